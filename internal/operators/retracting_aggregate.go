package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// RetractingAggregate aggregates a changelog by key, and emits the keys and results of each group that a batch
// changes. A group is deleted with its last row. A retraction for a group that has no rows is ignored.
type RetractingAggregate struct {
	pending
	grouping aggregate.Grouping
	sizes    *state.Numbers // How many rows each group has.
	running  *aggregate.Running
	living   int
	failure  error

	touched   []touchedGroup
	isTouched column.Bitmap
	steps     []aggregate.Step
	results   []*column.Vector // Of the touched groups that were there before the batch, then of those that are after it.
	slots     []int32
	rows      []int32
	out       *column.Batch
	restating *cursor
}

type touchedGroup struct {
	slot   int32
	before int32 // Its row of results, or -1.
}

// NewRetractingAggregate returns a RetractingAggregate.
func NewRetractingAggregate(grouping aggregate.Grouping) *RetractingAggregate {
	return &RetractingAggregate{grouping: grouping, sizes: state.NewNumbers(grouping.Keys),
		running: aggregate.NewRunning(grouping.Calls, aggregate.Changing),
		results: column.NewVectors(grouping.Calls.Results()), out: column.NewBatch(grouping.Results())}
}

// Push implements [Operator].
func (r *RetractingAggregate) Push(b *column.Batch) error {
	if err := r.tidy(); err != nil {
		return err
	}
	slots := r.sizes.Locate(b.Columns, b.Len)
	r.running.Grow(r.sizes.Len())
	known := r.touch(slots)
	for row, slot := range slots {
		op := aggregate.Add
		if b.Change(row).Retracts() {
			op = aggregate.Retract
		}
		if size := &r.sizes.Values[slot]; *size+int64(op) >= 0 {
			*size += int64(op)
			r.steps = append(r.steps, aggregate.Step{Slot: slot, Row: int32(row), Op: op})
		}
	}
	for _, group := range r.touched {
		r.ask(group.slot)
	}
	if err := r.play(b.Columns[len(r.grouping.Keys):]); err != nil {
		return err
	}
	r.emit(known)
	return nil
}

func (r *RetractingAggregate) play(inputs []*column.Vector) error {
	for _, v := range r.results {
		v.Reset()
	}
	return r.running.Play(r.steps, inputs, r.results)
}

// touch lists the batch's groups, and starts a script that asks for their old results. It returns how many do.
func (r *RetractingAggregate) touch(slots []int32) int32 {
	r.touched, r.steps = r.touched[:0], r.steps[:0]
	for _, slot := range slots {
		if !r.isTouched.Has(int(slot)) {
			r.isTouched.Add(int(slot))
			r.sizes.Touch(slot)
			group := touchedGroup{slot, -1}
			if r.ask(slot) {
				group.before = int32(len(r.steps) - 1)
			}
			r.touched = append(r.touched, group)
		}
	}
	return int32(len(r.steps))
}

// ask adds a step for a group's result, if the group has rows.
func (r *RetractingAggregate) ask(slot int32) bool {
	if r.sizes.Values[slot] > 0 {
		r.steps = append(r.steps, aggregate.Step{Slot: slot, Op: aggregate.Emit})
	}
	return r.sizes.Values[slot] > 0
}

// emit compares each touched group's results. The new ones start at the given row.
func (r *RetractingAggregate) emit(after int32) {
	r.out.Reset()
	r.slots, r.rows = r.slots[:0], r.rows[:0]
	add := func(slot, row int32, change column.Change) {
		r.slots, r.rows, r.out.Changes = append(r.slots, slot), append(r.rows, row), append(r.out.Changes, change)
	}
	for _, group := range r.touched {
		r.isTouched.Remove(int(group.slot))
		switch {
		case r.sizes.Values[group.slot] == 0:
			if group.before >= 0 {
				add(group.slot, group.before, column.Delete)
				r.living--
			}
			continue
		case group.before < 0:
			add(group.slot, after, column.Insert)
			r.living++
		case column.CompareRows(r.results, int(group.before), r.results, int(after)) != 0:
			add(group.slot, group.before, column.UpdateBefore)
			add(group.slot, after, column.UpdateAfter)
		}
		after++
	}
	for i, key := range r.sizes.Table.Keys {
		r.out.Columns[i].AppendRows(key, r.slots)
	}
	for i, result := range r.results {
		r.out.Columns[len(r.grouping.Keys)+i].AppendRows(result, r.rows)
	}
	r.out.Len = len(r.rows)
	r.ready, _ = nonEmpty(r.out)
}

// tidy frees dead groups and values, once they outnumber the living.
func (r *RetractingAggregate) tidy() error {
	living, born := r.running.Items()
	if !state.Sparse(r.living+living, r.sizes.Len()+born) {
		return nil
	}
	old := *r
	*r = *NewRetractingAggregate(r.grouping)
	return state.Move(&old, r, func(b *column.Batch) []int32 {
		slots := old.sizes.Locate(b.Columns, b.Len)
		return slices.DeleteFunc(column.Sequence(nil, 0, b.Len), func(row int32) bool { return old.sizes.Values[slots[row]] == 0 })
	})
}

// Advance implements [Operator]. At a flush, no update is half applied.
func (r *RetractingAggregate) Advance(s Signal) Signal {
	if s.Flush {
		if r.failure = r.running.Check(); r.failure == nil {
			r.failure = r.tidy()
		}
	}
	return s
}

// Next implements [Operator].
func (r *RetractingAggregate) Next() (*column.Batch, error) {
	if r.restating != nil {
		r.failure = r.restateSome()
	}
	if r.failure != nil {
		return nil, r.failure
	}
	return r.pending.Next()
}

// Watermark implements [state.Keyed]: no result is ever final.
func (*RetractingAggregate) Watermark() int64 { return windowing.Beginning }

const sizesSection = "sizes"

// Save implements [state.Keyed].
func (r *RetractingAggregate) Save(saver state.Saver) {
	r.sizes.Save(saver, sizesSection)
	r.running.Save(saver, "", r.sizes.Keys)
}

// Restore implements [state.Keyed].
func (r *RetractingAggregate) Restore(section state.Section) error {
	if section.Name != sizesSection {
		return r.running.Restore(section, r.sizes.Keys)
	}
	known := r.sizes.Len()
	err := r.sizes.Restore(section)
	for _, size := range r.sizes.Values[known:] {
		r.living += int(min(size, 1))
	}
	return err
}

// MarkRetractions turns a changelog into inserts that end with a BOOLEAN, which is TRUE for a retraction.
type MarkRetractions struct {
	timeless
	pending
	marks *column.Vector
	out   column.Batch
}

// NewMarkRetractions returns a MarkRetractions.
func NewMarkRetractions() *MarkRetractions { return &MarkRetractions{marks: column.New(types.Boolean)} }

// Push implements [Operator].
func (m *MarkRetractions) Push(b *column.Batch) error {
	m.marks.Bools = column.Resize(m.marks.Bools, b.Len)
	for row := range b.Len {
		m.marks.Bools[row] = b.Change(row).Retracts()
	}
	m.ready = extend(&m.out, b, b.Columns, m.marks)
	m.out.Changes = nil
	return nil
}
