package operators

import (
	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/windowing"
)

// keyedGroups is the state of an aggregation with no windows.
type keyedGroups struct {
	grouping aggregate.Grouping
	groups   *aggregate.Groups
	hashes   []uint64
	rows     []int32
}

func (k *keyedGroups) locate(b *column.Batch) []int32 {
	k.hashes, k.rows = column.Hash(k.hashes, b.Columns[:len(k.grouping.Keys)], b.Len), column.Sequence(k.rows, 0, b.Len)
	return k.groups.Locate(b, k.hashes, k.rows)
}

// Save implements [state.Keyed].
func (k *keyedGroups) Save(saver state.Saver) { k.groups.Save(saver, "groups") }

// Restore implements [state.Keyed].
func (k *keyedGroups) Restore(section state.Section) error { return k.groups.Restore(section) }

// UpdatingAggregate aggregates inserts by key, and emits the keys and results of each group that a batch changes.
type UpdatingAggregate struct {
	timeless
	pending
	keyedGroups
	marked         column.Bitmap
	known, created []int32
	results        *column.Batch // The known groups before the batch, then after it, then the created ones.
	order          []int32
	changes        []column.Change
	out            column.Batch
	restating      *cursor
}

// NewUpdatingAggregate returns an UpdatingAggregate.
func NewUpdatingAggregate(grouping aggregate.Grouping) *UpdatingAggregate {
	return &UpdatingAggregate{keyedGroups: keyedGroups{grouping: grouping, groups: aggregate.NewGroups(grouping)},
		results: column.NewBatch(grouping.Results())}
}

// Watermark implements [state.Keyed]: no result is ever final.
func (*UpdatingAggregate) Watermark() int64 { return windowing.Beginning }

// Push implements [Operator].
func (u *UpdatingAggregate) Push(b *column.Batch) error {
	before := u.groups.Len()
	slots := u.locate(b)
	u.known, u.created = u.known[:0], column.Sequence(u.created, before, u.groups.Len())
	for _, slot := range slots {
		if int(slot) < before && !u.marked.Has(int(slot)) {
			u.marked.Add(int(slot))
			u.known = append(u.known, slot)
		}
	}
	u.results.Reset()
	if err := u.groups.Results(u.known, u.results); err != nil {
		return err
	}
	if err := u.groups.Add(b, slots, u.rows); err != nil {
		return err
	}
	for _, slots := range [][]int32{u.known, u.created} {
		if err := u.groups.Results(slots, u.results); err != nil {
			return err
		}
	}
	u.emit()
	return nil
}

func (u *UpdatingAggregate) emit() {
	u.order, u.changes = u.order[:0], u.changes[:0]
	values, known := u.results.Columns[len(u.grouping.Keys):], len(u.known)
	for i, slot := range u.known {
		u.marked.Remove(int(slot))
		if column.CompareRows(values, i, values, known+i) != 0 {
			u.order, u.changes = append(u.order, int32(i), int32(known+i)), append(u.changes, column.UpdateBefore, column.UpdateAfter)
		}
	}
	for i := range u.created {
		u.order, u.changes = append(u.order, int32(2*known+i)), append(u.changes, column.Insert)
	}
	u.out.Select(u.results, u.order)
	u.out.Changes = append(u.out.Changes, u.changes...)
	u.ready, _ = nonEmpty(&u.out)
}

// FinalAggregate aggregates by key, and emits the keys and results once, when the input ends.
type FinalAggregate struct {
	keyedGroups
	late         func(*column.Batch, int) error
	ended, final bool
	cursor       cursor
	out          *column.Batch
}

// NewFinalAggregate returns a FinalAggregate. With no keys it gives one row even for no input.
func NewFinalAggregate(env Env, grouping aggregate.Grouping) *FinalAggregate {
	f := &FinalAggregate{keyedGroups: keyedGroups{grouping: grouping, groups: aggregate.NewGroups(grouping)},
		late: env.Late, final: env.Watermark == windowing.End, out: column.NewBatch(grouping.Results())}
	return f
}

// Watermark implements [state.Keyed].
func (f *FinalAggregate) Watermark() int64 {
	if f.final {
		return windowing.End
	}
	return windowing.Beginning
}

// Push implements [Operator].
func (f *FinalAggregate) Push(b *column.Batch) error {
	if f.final && b.Len > 0 {
		return f.late(b, 0)
	}
	slots := f.locate(b)
	return f.groups.Add(b, slots, f.rows)
}

// Advance implements [Operator].
func (f *FinalAggregate) Advance(s Signal) Signal {
	if f.ended = s.Watermark == windowing.End; f.ended && !f.final && len(f.grouping.Keys) == 0 {
		f.locate(&column.Batch{Len: 1})
	}
	return s
}

// Next implements [Operator].
func (f *FinalAggregate) Next() (*column.Batch, error) {
	if !f.ended || f.final {
		return nil, nil
	}
	f.out.Reset()
	if err := f.groups.Results(f.cursor.take(f.groups.Len(), f.out), f.out); err != nil {
		return nil, err
	}
	if f.final = f.out.Len == 0; f.final {
		f.groups = aggregate.NewGroups(f.grouping)
	}
	return nonEmpty(f.out)
}
