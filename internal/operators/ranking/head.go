package ranking

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Head numbers each key's inserts as they arrive, and passes on those whose number is wanted. That is LIMIT, and
// deduplication that keeps the first row. It keeps only a count for each key, and retracts nothing.
type Head struct {
	Spec
	counts  *state.Numbers
	rows    []int32
	numbers *column.Vector
	kept    column.Batch
	out     column.Batch
	ready   bool
}

// NewHead returns a Head. Of the spec it ignores the order and the function.
func NewHead(spec Spec) *Head {
	return &Head{Spec: spec, counts: state.NewNumbers(spec.Columns[:spec.Keys]), numbers: column.New(types.BigInt)}
}

// Push implements [operators.Operator].
func (h *Head) Push(b *column.Batch) error {
	h.rows, h.numbers.Ints = h.rows[:0], h.numbers.Ints[:0]
	for row, slot := range h.counts.Locate(b.Columns, b.Len) {
		if count := &h.counts.Values[slot]; *count < h.Last {
			h.counts.Touch(slot)
			if *count++; *count >= h.First {
				h.rows, h.numbers.Ints = append(h.rows, int32(row)), append(h.numbers.Ints, *count)
			}
		}
	}
	if h.ready = len(h.rows) > 0; len(h.rows) < b.Len {
		h.kept.Select(b, h.rows)
		b = &h.kept
	}
	h.out = column.Batch{Len: b.Len, Columns: append(h.out.Columns[:0], b.Columns...), Origins: b.Origins}
	if h.Numbered {
		h.out.Columns = append(h.out.Columns, h.numbers)
	}
	return nil
}

// Advance implements [operators.Operator].
func (*Head) Advance(s operators.Signal) operators.Signal { return s }

// Next implements [operators.Operator].
func (h *Head) Next() (*column.Batch, error) {
	if !h.ready {
		return nil, nil
	}
	h.ready = false
	return &h.out, nil
}

// Watermark implements [state.Keyed].
func (*Head) Watermark() int64 { return windowing.Beginning }

// Save implements [state.Keyed].
func (h *Head) Save(saver state.Saver) { h.counts.Save(saver, "counts") }

// Restore implements [state.Keyed].
func (h *Head) Restore(section state.Section) error { return h.counts.Restore(section) }
