package actors

import (
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/windowing"
)

// lane takes one chunk at a time through a source's fused steps, on a goroutine of its own, into an outbox. The
// source actor owns it while it rests. Many lanes work on one split at once: they take turns only to read, and to
// hand on the split's watermark.
type lane struct {
	decoder *decoder
	steps   []*step
	letters *deadLetters

	// The chunk in hand.
	split        *split
	announcement int   // The split's count of them when the chunk was asked for.
	floor        int64 // The watermark that the rest of the job had passed by then.
	passed       int64 // The split's, when the chunk was asked for.
	before, turn *turn
	fetch        connectors.Fetch
	rowCount     int

	outbox      []addressed
	outboxBytes int
	flushed     bool
	running     bool
	took        time.Duration // When it last ran.
	done        bool
	err         error
}

// turn is a chunk's place among those of its split.
type turn struct {
	read, timed chan struct{}
	watermark   int64 // The split's, after the chunk. It is set before timed is closed.
}

func newTurn() *turn { return &turn{read: make(chan struct{}), timed: make(chan struct{})} }

// passedTurn stands before a split's first chunk.
func passedTurn(watermark int64) *turn {
	t := newTurn()
	t.watermark = watermark
	close(t.read)
	close(t.timed)
	return t
}

type addressed struct {
	output int
	batch  *column.Batch
}

// start reads and decodes a chunk, and runs the steps on it.
func (l *lane) start() error {
	l.rowCount, l.flushed, l.done = 0, false, false
	rows, err := l.decode()
	if err != nil || rows == nil || rows.Len == 0 {
		l.finish()
		return err
	}
	l.rowCount = rows.Len
	l.decoder.markBehind(max(l.before.watermark, l.floor))
	if l.decoder.shown != nil {
		l.decoder.showWatermarks(max(l.before.watermark, l.passed))
	}
	if err := l.steps[0].push(rows); err != nil {
		return err
	}
	return l.resume()
}

func (l *lane) decode() (rows *column.Batch, err error) {
	reach := windowing.Beginning
	defer func() { // Even after a panic, since later chunks are waiting.
		<-l.before.timed
		l.turn.watermark = max(l.before.watermark, reach)
		close(l.turn.timed)
	}()
	if l.fetch, err = l.read(); err != nil || l.fetch.Chunk == nil {
		return nil, err
	}
	rows, err = l.decoder.decode(l.fetch.Chunk, func(record connectors.BadRecord) error {
		return l.letters.badRecord(record, l.decoder.scan.KeepBad)
	})
	if err == nil {
		reach = l.decoder.reach()
	}
	return rows, err
}

func (l *lane) read() (connectors.Fetch, error) {
	<-l.before.read
	defer close(l.turn.read)
	return l.split.Read()
}

// resume runs the steps until they are done with the chunk, or the outbox is full.
func (l *lane) resume() error {
	for {
		if drained, err := l.steps[0].drain(l); !drained {
			return err
		}
		if l.flushed {
			l.finish()
			return nil
		}
		l.flushed = true
		l.steps[0].advance(operators.Signal{Watermark: windowing.Beginning, Flush: true})
	}
}

func (l *lane) finish() {
	if l.done = true; l.fetch.Chunk != nil {
		l.fetch.Chunk.Release()
		l.fetch.Chunk = nil
	}
}

// A lane is the port of its steps.

func (l *lane) rows(output int, b *column.Batch) {
	l.outbox, l.outboxBytes = append(l.outbox, addressed{output, b}), l.outboxBytes+b.Size()
}

// watermark has nothing to do: the source sends watermarks, after it has put the chunks in order.
func (*lane) watermark(*edge, int64) {}

// paused bounds the output of a chunk that UNNEST or a join multiplies.
func (l *lane) paused() bool {
	const maxOutboxBytes = 4 << 20
	return l.outboxBytes > maxOutboxBytes
}
