package over

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/order"
)

// Frame is some aggregates over the rows between two bounds.
type Frame struct {
	Start, End Bound
	Calls      aggregate.Calls
	Inputs     []int // The columns of each call's inputs in turn.
}

// Bound is one end of a frame.
type Bound struct {
	Unit   Unit
	Offset int64 // From the current row, for Rows and Millis; negative for PRECEDING.
	// For Values: the bound lies where Key, a column in the rows' order, reaches the current row's value of Limit.
	Key   order.Key
	Limit int
}

// Unit is what a bound is measured in.
type Unit uint8

// The units.
const (
	Unbounded Unit = iota
	Rows
	Peers // The rows that tie with the current one.
	Millis
	Values
)

// frame is a [Frame] with its state.
type frame struct {
	Frame
	running *aggregate.Running
	steps   []aggregate.Step
	inputs  []*column.Vector
	added   *column.Vector // For a frame that only grows: whether each row is in running.
}

func (f *frame) grows() bool { return f.Start.Unit == Unbounded }

// cursors are the rows of one key that a frame's aggregates hold: from start up to end. -1 is the row yet to come.
type cursors struct{ start, end int32 }

// compare says on which side of the current row's bound another row of its key lies.
func (o *Operator) compare(b *Bound, row, current int32) int {
	var measure []int64
	switch b.Unit {
	case Rows:
		measure = o.numbers[RowNumber].Ints
	case Peers:
		measure = o.numbers[Rank].Ints
	case Millis:
		measure = o.times.Ints
	default:
		return b.Key.Compare(o.rows.Columns[b.Key.Field], int(row), o.rows.Columns[b.Limit], int(current))
	}
	return cmp.Compare(measure[row]-measure[current], b.Offset)
}

// ready reports whether all of a row's frames have all of their rows, given the newest of its key.
func (o *Operator) ready(current, newest int32) bool {
	for i := range o.frames {
		switch end := &o.frames[i].End; {
		case o.ended:
		case end.Unit == Unbounded:
			return false
		case end.Unit == Rows:
			if o.compare(end, newest, current) < 0 {
				return false
			}
		case !o.closing && o.compare(end, newest, current) <= 0:
			return false
		}
	}
	return true
}

// slide moves a frame to the current row, and asks for its results. Each row enters and leaves once.
func (o *Operator) slide(f *frame, at *cursors, key, current int32) {
	for !f.grows() && at.start >= 0 && o.compare(&f.Start, at.start, current) < 0 {
		o.leave(f, at, key)
	}
	for ; at.end >= 0 && (f.End.Unit == Unbounded || o.compare(&f.End, at.end, current) <= 0); at.end = o.next[at.end] {
		if f.steps = append(f.steps, aggregate.Step{Slot: key, Row: at.end, Op: aggregate.Add}); f.grows() {
			f.added.Bools[at.end] = true
			o.rows.Touch(at.end)
		}
	}
	if f.grows() {
		at.start = at.end // The rows themselves are no longer needed.
	}
	f.steps = append(f.steps, aggregate.Step{Slot: key, Op: aggregate.Emit})
}

// leave moves a frame's start past one row, which may never have entered it.
func (o *Operator) leave(f *frame, at *cursors, key int32) {
	if at.start == at.end {
		at.end = o.next[at.end]
	} else {
		f.steps = append(f.steps, aggregate.Step{Slot: key, Row: at.start, Op: aggregate.Retract})
	}
	at.start = o.next[at.start]
}
