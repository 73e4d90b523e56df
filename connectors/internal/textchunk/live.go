package textchunk

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/millrace-engine/millrace/connectors"
)

const (
	// queuedChunks bounds what is received and not yet read. Beyond it, the sender is held back.
	queuedChunks = 4
	// patiencePerByte is how long to wait for more of an unfinished record before looking for its end again. It is
	// nothing for a line, and keeps a huge record from being searched once for each packet.
	patiencePerByte = 10 * time.Nanosecond
)

// Live reads text that arrives in its own time, and cannot be read again. It is also its own one split. A goroutine
// receives and cuts the text, so that Read never waits.
type Live struct {
	name    string
	format  connectors.TextFormat
	request connectors.ReadRequest
	stop    context.CancelFunc
	chunks  chan connectors.Chunk // Closed when the goroutine ends.
	err     error                 // Why it ended, if it failed. Set before chunks is closed.
	news    chan struct{}         // Signalled after each chunk and at the end, and then closed.
}

// NewLive starts a goroutine that runs feed, which calls [Live.Receive] and must return once its context has ended.
func NewLive(name string, format connectors.TextFormat, request connectors.ReadRequest, feed func(context.Context, *Live) error) *Live {
	l := &Live{name: name, format: format, request: request, chunks: make(chan connectors.Chunk, queuedChunks), news: make(chan struct{}, 1)}
	var ctx context.Context
	ctx, l.stop = context.WithCancel(context.Background())
	go func() {
		l.err = feed(ctx, l)
		close(l.chunks)
		l.signal()
		close(l.news)
	}()
	return l
}

func (l *Live) signal() {
	select {
	case l.news <- struct{}{}:
	default:
	}
}

// Receive reads one connection, which is one input to the format: it has its own header and line numbers.
func (l *Live) Receive(ctx context.Context, conn net.Conn) error {
	input := &burst{conn: conn}
	cutter := Cutter{Name: l.name, Format: l.format, Columns: l.request.Columns, Input: input}
	for {
		input.patience = time.Duration(len(cutter.Held())) * patiencePerByte
		chunk, err := cutter.Next(l.request.ChunkBytes)
		if chunk != nil {
			select {
			case l.chunks <- chunk:
				l.signal()
			case <-ctx.Done():
				return nil
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !Ended(err):
			return err
		}
	}
}

// burst reads a connection in runs: it waits for the first bytes of each, and then pauses as soon as its patience ends.
type burst struct {
	conn     net.Conn
	patience time.Duration
	running  bool
}

func (b *burst) Read(into []byte) (int, error) {
	n, err := b.conn.Read(into)
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		b.running = false
		_, err = b.conn.SetReadDeadline(time.Time{}), ErrPause // If it has been closed, the next read says so.
	case err == nil && !b.running:
		b.running = true
		_ = b.conn.SetReadDeadline(time.Now().Add(b.patience))
	}
	return n, err
}

// Poll implements [connectors.Reader].
func (l *Live) Poll() (connectors.Listing, error) {
	return connectors.Listing{Ready: []connectors.Split{l}}, nil
}

// Wait implements [connectors.Reader].
func (l *Live) Wait(ctx context.Context) error {
	select {
	case _, open := <-l.news:
		if !open {
			return io.EOF
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close implements [connectors.Reader].
func (l *Live) Close() error {
	l.stop()
	for chunk := range l.chunks {
		chunk.Release()
	}
	return nil
}

// ID implements [connectors.Split].
func (l *Live) ID() string { return l.name }

// Peek implements [connectors.Split].
func (l *Live) Peek() (connectors.Chunk, error) { return nil, nil }

// Read implements [connectors.Split].
func (l *Live) Read() (connectors.Fetch, error) {
	select {
	case chunk, open := <-l.chunks:
		if !open {
			return connectors.Fetch{Then: connectors.Drained}, l.err
		}
		return connectors.Fetch{Chunk: chunk}, nil
	default:
		return connectors.Fetch{Then: connectors.Waiting}, nil
	}
}
