package socket

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
)

const (
	// queuedChunks bounds what is received and not yet read. Beyond it, TCP holds the sender back.
	queuedChunks   = 4
	reconnectDelay = 500 * time.Millisecond
	// onceWindow is how long "what is there now" lasts on a socket.
	onceWindow = time.Second
	// patiencePerByte is how long to wait for more of an unfinished record before looking for its end again. It is
	// nothing for a line, and keeps a huge record from being searched once for each packet.
	patiencePerByte = 10 * time.Nanosecond
)

// reader is also its own one split. A goroutine receives and cuts the text, so that Read never waits.
type reader struct {
	*source
	request connectors.ReadRequest
	stop    context.CancelFunc
	chunks  chan connectors.Chunk // Closed when the goroutine ends.
	err     error                 // Why it ended, if it failed. Set before chunks is closed.
	news    chan struct{}         // Signalled after each chunk and at the end, and then closed.
}

func newReader(s *source, conn net.Conn, request connectors.ReadRequest) *reader {
	r := &reader{source: s, request: request, chunks: make(chan connectors.Chunk, queuedChunks), news: make(chan struct{}, 1)}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	go func() {
		r.err = r.receiveAll(ctx, conn)
		close(r.chunks)
		r.signal()
		close(r.news)
	}()
	return r
}

func (r *reader) signal() {
	select {
	case r.news <- struct{}{}:
	default:
	}
}

func (r *reader) receiveAll(ctx context.Context, conn net.Conn) error {
	connected := ctx
	if r.request.Once {
		var cancel context.CancelFunc
		connected, cancel = context.WithTimeout(ctx, onceWindow)
		defer cancel()
	}
	for conn != nil {
		hangUp := context.AfterFunc(connected, closer(conn))
		err := r.receive(ctx, conn)
		hangUp()
		closer(conn)()
		_, broken := errors.AsType[*net.OpError](err)
		switch {
		case broken && connected.Err() != nil:
			return nil
		case !r.reconnect, err != nil && !broken:
			return err
		}
		conn = r.redial(connected)
	}
	return nil
}

// closer ignores errors, since nothing is ever sent.
func closer(conn net.Conn) func() { return func() { _ = conn.Close() } }

// redial returns nil if it is told to stop first.
func (r *reader) redial(ctx context.Context) net.Conn {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reconnectDelay):
		}
		if conn, err := r.dial(ctx); err == nil {
			return conn
		}
	}
}

// receive reads one connection, which is one input to the format: it has its own header and line numbers.
func (r *reader) receive(ctx context.Context, conn net.Conn) error {
	input := &burst{conn: conn}
	cutter := textchunk.Cutter{Name: r.address, Format: r.format, Columns: r.request.Columns, Input: input}
	for {
		input.patience = time.Duration(len(cutter.Held())) * patiencePerByte
		chunk, err := cutter.Next(r.request.ChunkBytes)
		if chunk != nil {
			select {
			case r.chunks <- chunk:
				r.signal()
			case <-ctx.Done():
				return nil
			}
		}
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && !textchunk.Ended(err):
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
		if err = b.conn.SetReadDeadline(time.Time{}); err == nil {
			err = textchunk.ErrPause
		}
	case err == nil && !b.running:
		b.running = true
		err = b.conn.SetReadDeadline(time.Now().Add(b.patience))
	}
	return n, err
}

func (r *reader) Poll() (connectors.Listing, error) {
	return connectors.Listing{Ready: []connectors.Split{r}}, nil
}

func (r *reader) Wait(ctx context.Context) error {
	select {
	case _, open := <-r.news:
		if !open {
			return io.EOF
		}
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) Close() error {
	r.stop()
	for chunk := range r.chunks {
		chunk.Release()
	}
	return nil
}

func (r *reader) ID() string                      { return r.address }
func (r *reader) Peek() (connectors.Chunk, error) { return nil, nil }

func (r *reader) Read() (connectors.Fetch, error) {
	select {
	case chunk, open := <-r.chunks:
		if !open {
			return connectors.Fetch{Then: connectors.Drained}, r.err
		}
		return connectors.Fetch{Chunk: chunk}, nil
	default:
		return connectors.Fetch{Then: connectors.Waiting}, nil
	}
}
