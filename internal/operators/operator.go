// Package operators holds the steps that a job is made of. An operator turns batches and signals into batches, and
// knows nothing of goroutines, channels, clocks or storage: the runtime pushes to it and pulls from it. One whose
// state must survive also implements [state.Keyed].
package operators

import (
	"context"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/windowing"
)

// Operator is one step of a job. After each Push or Advance, its caller calls Next until that gives nil, pausing
// between calls for as long as it likes: however much output an input causes, it comes a batch at a time.
type Operator interface {
	// Push gives it a batch, which stays valid until Next gives nil, and which it must not change.
	Push(*column.Batch) error
	// Advance tells it of progress, and returns what the steps after it are told once its output is drained.
	Advance(Signal) Signal
	// Next returns some output, which is valid until the next call.
	Next() (*column.Batch, error)
}

// Windowed is an [Operator] that holds rows until their windows end.
type Windowed interface {
	// NextEnd returns when, by the watermark's clock, its next window may end; windowing.End if it has none.
	NextEnd() int64
}

// Signal is progress that is not a row.
type Signal struct {
	Watermark int64 // Never less than that of an earlier signal. It is windowing.End when the input has ended.
	Flush     bool  // Emit what is being held back for efficiency, as a snapshot is about to be taken.
}

// Env is what an operator needs from the runtime.
type Env struct {
	// Watermark is that of the restored state which the operator owns or feeds; windowing.Beginning if none.
	Watermark int64
	// Now reads the clock, in milliseconds. Operators that use it are also sent a signal every few moments.
	Now func() int64
	// Late takes a row that can no longer count. An error stops the job.
	Late func(b *column.Batch, row int) error
	// Context is done once the job has stopped, for a user's code that waits.
	Context context.Context
}

// timeless is embedded by operators that signals mean nothing to.
type timeless struct{}

func (timeless) Advance(s Signal) Signal { return s }

// pending is embedded by operators that make at most one batch for each that they are given.
type pending struct{ ready *column.Batch }

func (p *pending) Next() (*column.Batch, error) {
	ready := p.ready
	p.ready = nil
	return ready, nil
}

// extend makes out the rows of in with other columns, copying nothing.
func extend(out, in *column.Batch, kept []*column.Vector, added ...*column.Vector) *column.Batch {
	columns := append(append(out.Columns[:0], kept...), added...)
	*out = *in
	out.Columns = columns
	return out
}

// progress is the watermark of an operator whose windows follow a wall clock.
type progress struct {
	clock     windowing.WallClock
	watermark int64
	local     int64 // The watermark on the wall clock.
	lastEnd   int64 // Of the windows that have fired.
}

func newProgress(clock windowing.WallClock, watermark int64) progress {
	return progress{clock, watermark, clock.Watermark(watermark), windowing.Beginning}
}

// Advance moves the watermark. The end of input closes every window, but is not remembered as a watermark.
func (p *progress) Advance(s Signal) Signal {
	if s.Watermark == windowing.End {
		p.local = windowing.End
	} else if s.Watermark > p.watermark {
		p.watermark, p.local = s.Watermark, p.clock.Watermark(s.Watermark)
	}
	return s
}

// Watermark covers the windows that the end of input fired, so that a job which is given more never repeats one.
func (p *progress) Watermark() int64 {
	if p.lastEnd == windowing.Beginning {
		return p.watermark
	}
	return max(p.watermark, p.clock.Instant(p.lastEnd-1))
}

// instant returns the watermark's time for one on the wall clock.
func (p *progress) instant(local int64) int64 {
	if local == windowing.End {
		return local
	}
	return p.clock.Instant(local)
}

// judge returns the watermark, on the wall clock, that a row is judged by.
func (p *progress) judge(b *column.Batch, row int) int64 {
	if watermark := b.RowWatermark(row, p.watermark); watermark > p.watermark {
		return max(p.local, p.clock.Watermark(watermark))
	}
	return p.local
}

// appendBounds appends n copies of window_start, window_end and window_time to the last three columns.
func (p *progress) appendBounds(out *column.Batch, window windowing.Span, n int) {
	p.lastEnd = max(p.lastEnd, window.EndMillis)
	bounds := out.Columns[len(out.Columns)-3:]
	for i, millis := range [...]int64{window.StartMillis, window.EndMillis, p.clock.Instant(window.EndMillis - 1)} {
		bounds[i].Ints = appendCopies(bounds[i].Ints, millis, n)
	}
}

func appendCopies(values []int64, value int64, n int) []int64 {
	values = column.Resize(values, len(values)+n)
	for i := len(values) - n; i < len(values); i++ {
		values[i] = value
	}
	return values
}

// nonEmpty is what Next returns for a batch that may have no rows.
func nonEmpty(b *column.Batch) (*column.Batch, error) {
	if b.Len == 0 {
		return nil, nil
	}
	return b, nil
}
