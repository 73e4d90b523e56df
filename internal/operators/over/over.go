// Package over computes OVER windows: for each row, its number within its key and aggregates of the rows around it.
// Its input is in order already. Start at [Operator].
package over

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// The numbers that every row is given, as BIGINT columns, and how many they are.
const (
	RowNumber = iota
	Rank
	DenseRank
	Numbers
)

// Spec describes an [Operator].
type Spec struct {
	Columns []types.Type // Of the input.
	Keys    int          // How many leading columns are the key.
	Order   order.By     // That each key's rows come in.
	Frames  []Frame
	// Carried is the columns to emit before the frames' results. The numbers follow the input's columns.
	Carried []int

	// Timed says that the input is from an [operators.Sort] by time. No row then ties with one from before a signal,
	// and a straggler is late unless it follows all of its key's rows.
	Timed          bool
	KeepMillis     int64 // If not 0, a key is forgotten this long after the time of its newest row.
	HoldsWatermark bool  // A row can wait for those after it, and the watermark must not pass it.
	Final          bool  // No input follows the end.
}

// Operator emits each row once its frames are whole.
type Operator struct {
	partitions
	late func(*column.Batch, int) error

	arrived   []arrival // The rows whose keys have yet to be looked at.
	done      int       // How many of those have been.
	waiting   []int32   // The keys that had rows left over, since the last signal.
	isWaiting column.Bitmap
	closing   bool // A signal is being handled.
	ended     bool
	watermark int64
	passed    int64 // The last watermark to be passed on.

	origins origins
	kept    column.Batch
	due     []int32
	out     *column.Batch
}

// arrival says that a key's rows may be ready, up to a given one.
type arrival struct{ key, row int32 }

// New returns an Operator.
func New(env operators.Env, spec Spec) *Operator {
	o := &Operator{partitions: newPartitions(spec), late: env.Late, watermark: windowing.Beginning, passed: windowing.Beginning}
	var output []types.Type
	for _, carried := range spec.Carried {
		output = append(output, o.rows.Columns[carried].Type)
	}
	for _, f := range spec.Frames {
		output = append(output, f.Calls.Results()...)
	}
	o.out = column.NewBatch(output)
	return o
}

// Push implements [operators.Operator].
func (o *Operator) Push(b *column.Batch) (err error) {
	keys := o.locate(b.Columns, b.Len)
	if o.Timed && b.HasOrigins() {
		if b, keys, err = o.dropLate(b, keys); err != nil {
			return err
		}
	}
	first := o.store(b, keys)
	o.origins.keep(b, first)
	for i, key := range keys {
		o.arrived = append(o.arrived, arrival{key, first + int32(i)})
	}
	return nil
}

// dropLate judges a batch of stragglers, all of one watermark, against the rows from before that watermark.
func (o *Operator) dropLate(b *column.Batch, keys []int32) (*column.Batch, []int32, error) {
	var rows []int32
	first := o.origins.firstBehind(b.Origins.Children[column.OriginWatermark].Ints[0], int32(o.rows.Born()))
	for row, millis := range b.Columns[o.Order[0].Field].Ints {
		if newest := o.lists[keys[row]].newest; newest < 0 || newest >= first || millis > o.times.Ints[newest] {
			rows = append(rows, int32(row))
		} else if err := o.late(b, row); err != nil {
			return nil, nil, err
		}
	}
	o.kept.Select(b, rows)
	return &o.kept, column.Gather(nil, keys, rows), nil
}

// Advance implements [operators.Operator].
func (o *Operator) Advance(s operators.Signal) operators.Signal {
	if o.closing, o.ended = !o.Final, s.Watermark == windowing.End; o.ended {
		o.waiting = column.Sequence(o.waiting, 0, len(o.lists))
	} else {
		o.watermark = s.Watermark
	}
	if o.closing || o.ended {
		for _, key := range o.waiting {
			o.isWaiting.Remove(int(key))
			o.arrived = append(o.arrived, arrival{key, o.lists[key].newest})
		}
		o.waiting = o.waiting[:0]
	}
	if o.HoldsWatermark && !o.ended {
		o.passed = max(o.passed, min(s.Watermark, o.earliestHeld()-1))
		s.Watermark = o.passed
	}
	return s
}

func (o *Operator) earliestHeld() int64 {
	for o.held.Len() > 0 {
		millis := o.held.Earliest()
		if row, _ := o.held.Pop(millis); !o.emitted.Bools[row] {
			o.held.Set(millis, row)
			return millis
		}
	}
	return windowing.End
}

// Next implements [operators.Operator].
func (o *Operator) Next() (*column.Batch, error) {
	for o.due = o.due[:0]; o.done < len(o.arrived); o.done++ {
		if o.done%stride == 0 {
			o.warmArrivals(o.arrived[o.done:])
		}
		if !o.advance(o.arrived[o.done]) {
			break
		}
	}
	if len(o.due) == 0 && o.closing {
		o.expire()
	}
	if err := o.compute(); err != nil {
		return nil, err
	}
	if len(o.due) > 0 {
		return o.out, nil
	}
	o.rest()
	return nil, nil
}

// advance takes a key's rows that are ready. It returns false if the output filled up first.
func (o *Operator) advance(a arrival) bool {
	l, at := &o.lists[a.key], o.cursorsOf(a.key)
	for ; l.pending >= 0 && l.pending <= a.row; l.pending = o.next[l.pending] {
		if len(o.due) == column.BatchRows {
			return false
		}
		if !o.ready(l.pending, l.newest) {
			if !o.closing && !o.isWaiting.Has(int(a.key)) {
				o.isWaiting.Add(int(a.key))
				o.waiting = append(o.waiting, a.key)
			}
			break
		}
		for i := range o.frames {
			o.slide(&o.frames[i], &at[i], a.key, l.pending)
		}
		o.emitted.Bools[l.pending], o.due = true, append(o.due, l.pending)
		o.rows.Touch(l.pending)
	}
	o.trim(a.key)
	return true
}

// expire frees the keys whose rows are all too old for any frame to come. Rows are stored in about the order of their
// times, and one that is not only delays this.
func (o *Operator) expire() {
	for ; o.KeepMillis > 0 && int(o.swept) < o.rows.Born() && o.times.Ints[o.swept]+o.KeepMillis <= o.watermark; o.swept++ {
		if o.next[o.swept] >= 0 || !o.rows.Alive(o.swept) {
			continue
		}
		key := o.keyOf[o.swept]
		l, at := &o.lists[key], o.cursorsOf(key)
		for i := range at {
			for at[i].start >= 0 {
				o.leave(&o.frames[i], &at[i], key)
			}
		}
		for row := l.oldest; row >= 0; row = o.next[row] {
			o.rows.Free(row)
		}
		*l = list{-1, -1, -1}
	}
}

// compute plays the frames' steps, and puts the rows that are due in the output.
func (o *Operator) compute() error {
	o.out.Reset()
	o.out.Len = len(o.due)
	for i, carried := range o.Carried {
		o.out.Columns[i].AppendRows(o.rows.Columns[carried], o.due)
	}
	o.origins.give(o.out, o.due)
	results := o.out.Columns[len(o.Carried):]
	for i := range o.frames {
		f := &o.frames[i]
		if err := f.running.Play(f.steps, f.inputs, results); err != nil {
			return err
		}
		f.steps, results = f.steps[:0], results[len(f.Calls):]
	}
	return nil
}

// rest tidies up once the output is drained.
func (o *Operator) rest() {
	if o.closing || len(o.waiting) == 0 && !o.Timed {
		o.origins.reset()
	}
	switch {
	case o.ended && o.Final:
		o.partitions = newPartitions(o.Spec)
	case o.rows.Sparse() && o.origins.empty() && (len(o.waiting) == 0 || o.KeepMillis == 0):
		o.compact() // Which can renumber the keys only if they are forgotten.
	}
	o.arrived, o.done, o.closing = o.arrived[:0], 0, false
}
