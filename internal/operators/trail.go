package operators

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/windowing"
)

// Trail passes rows on, and keeps the watermark a millisecond behind that of its input.
type Trail struct{ pending }

// Push implements [Operator].
func (t *Trail) Push(b *column.Batch) error {
	t.ready = b
	return nil
}

// Advance implements [Operator].
func (*Trail) Advance(s Signal) Signal {
	if s.Watermark != windowing.Beginning && s.Watermark != windowing.End {
		s.Watermark--
	}
	return s
}
