// Package process is the operator that runs a user's keyed handlers. It owns their state and timers, and knows nothing
// of their types. Start at [New].
package process

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Fields are the operator's columns: the name of an output, an encoded value and its event time.
var Fields = []types.Field{{Name: "output", Type: types.String}, {Name: "value", Type: types.Bytes}, {Name: "time", Type: types.Timestamp(3)}}

// Input is one of the operator's inputs. Its columns are the key, unless it is broadcast, the value and the time.
type Input struct {
	Broadcast bool
	Handle    func(values *column.Vector, row int)
}

// Operator calls handlers for rows and timers. While it does, its methods are about that key and time.
type Operator struct {
	Inputs  []Input
	OnTimer func(name string)
	Scratch []byte // For a handler's own use.

	store
	where string
	clock func() int64

	now, watermark int64
	horizon        int64 // Event timers fire up to here.
	ended          bool
	slot           int32
	millis         int64

	in             *column.Batch
	row            int
	slots, parents []int32
	hashes         []uint64
	out            *column.Batch
}

// New returns an operator whose handlers are yet to be set. where names it in errors.
func New(env operators.Env, where string, key types.Type) *Operator {
	return &Operator{store: newStore(key), where: where, clock: env.Now, watermark: env.Watermark, horizon: env.Watermark,
		out: column.NewBatch(types.Of(Fields))}
}

// Watermark implements [state.Keyed]. The end of input is not a watermark.
func (o *Operator) Watermark() int64 { return o.watermark }

// Now returns the clock's reading as the batch or the signal in hand came.
func (o *Operator) Now() int64 { return o.now }

// Time returns the event time of the row or the timer in hand.
func (o *Operator) Time() int64 { return o.millis }

// Key returns where the key in hand is.
func (o *Operator) Key() (keys *column.Vector, row int) { return o.table.Keys[0], int(o.slot) }

// Emit adds a row to an output.
func (o *Operator) Emit(output string, encode func(dst []byte) []byte) {
	columns := o.out.Columns
	columns[0].AppendString(output)
	columns[1].Data = encode(columns[1].Data)
	columns[1].EndString()
	columns[2].Ints, o.parents = append(columns[2].Ints, o.millis), append(o.parents, int32(o.row))
}

// Push implements [operators.Operator].
func (o *Operator) Push(b *column.Batch) error {
	if o.in, o.row, o.now = b, 0, o.clock(); !o.Inputs[b.Input].Broadcast {
		o.hashes, o.parents = column.Hash(o.hashes, b.Columns[:1], b.Len), column.Sequence(o.parents, 0, b.Len)
		o.slots = o.table.Insert(o.slots, b.Columns[:1], o.hashes, o.parents)
		o.entries = column.Extend(o.entries, o.table.Len())
	}
	return nil
}

// Advance implements [operators.Operator]. The end of input fires event timers up to the last that is set by then, so
// that one which always sets another does not run for ever.
func (o *Operator) Advance(s operators.Signal) operators.Signal {
	switch o.now = o.clock(); {
	case s.Watermark != windowing.End:
		o.watermark = max(o.watermark, s.Watermark)
		o.horizon = o.watermark
	case !o.ended:
		o.ended = true
		for _, t := range o.timers {
			if t.Clock == EventTime {
				o.horizon = max(o.horizon, t.Due)
			}
		}
	}
	return s
}

// Next implements [operators.Operator]. A batch comes from timers or from rows, whose origins it then keeps.
func (o *Operator) Next() (_ *column.Batch, err error) {
	defer govalue.Guard(o.where, &err)
	o.out.Reset()
	for o.parents = o.parents[:0]; ; {
		if o.in == nil || o.row == 0 {
			for fired := true; fired && !o.full(); {
				fired = o.fire()
			}
			if o.out.Len = len(o.parents); o.out.Len > 0 {
				return o.out, nil
			}
		}
		if o.in == nil {
			o.compact()
			return nil, nil
		}
		if o.handleRows(); o.out.Len > 0 {
			return o.out, nil
		}
	}
}

func (o *Operator) full() bool { return len(o.parents) >= column.BatchRows }

func (o *Operator) handleRows() {
	in, input := o.in, o.Inputs[o.in.Input]
	values, times := in.Columns[len(in.Columns)-2], in.Columns[len(in.Columns)-1].Ints
	for ; o.row < in.Len && !o.full(); o.row++ {
		if o.millis = times[o.row]; input.Broadcast {
			o.sharedChanged = true
			input.Handle(values, o.row)
			continue
		}
		o.enter(o.slots[o.row])
		input.Handle(values, o.row)
		o.leave()
	}
	if o.out.SelectMarks(in, o.parents); o.row == in.Len {
		o.in = nil
	}
}

// enter makes a key the one in hand. A handler can change its state in place, so it always counts as changed.
func (o *Operator) enter(slot int32) {
	o.slot = slot
	o.changes.Touch(slot)
	o.count(slot, -1)
}

func (o *Operator) leave() { o.count(o.slot, +1) }

// fire deals with one timer that is due, if there is one.
func (o *Operator) fire() bool {
	t := o.pop(ProcessingTime, o.now)
	if t == nil {
		if t = o.pop(EventTime, o.horizon); t == nil {
			return false
		}
	}
	o.enter(t.slot)
	o.cancel(t)
	switch o.millis = t.Due; {
	case t.Expiry:
		o.Clear(t.Name)
	case t.Clock == ProcessingTime && o.watermark != windowing.Beginning:
		o.millis = o.watermark + 1 // The earliest that is not late.
		fallthrough
	default:
		o.OnTimer(t.Name)
	}
	o.leave()
	return true
}
