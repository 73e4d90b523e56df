package upsert

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// retractsNote says that a stored row is a retraction, which has overtaken its insert.
const retractsNote = 0

// Recall mends a changelog whose last columns differ each time that they are computed, as the clock does. It gives
// a retraction the values that the row with its first columns had. Of several such rows it takes the oldest, so an
// update that leaves those columns alone ends with the new values, whichever of its halves comes first.
type Recall struct {
	table
	keys    int
	forgets bool
	oldest  []int32 // By slot: the end of its chain, if it has one.
	values  *column.Batch
	out     column.Batch
	ready   bool
}

// NewRecall returns a Recall of rows whose first columns are the same in an insert and its retraction. If its
// state has a time to live, it takes a retraction that has no row for that of one that it forgot, and does not keep it.
func NewRecall(columns []types.Type, keys int, forgets bool) *Recall {
	return &Recall{table: table{store: rowstore.New(rowstore.Shape{Columns: columns, Keys: keys, Notes: 1})}, keys: keys,
		forgets: forgets, values: column.NewBatch(columns[keys:])}
}

// Push implements [operators.Operator].
func (r *Recall) Push(b *column.Batch) error {
	for row, id := range r.add(b) {
		r.ids[row] = r.pair(id, b.Change(row))
	}
	r.values.Reset()
	for i, v := range r.values.Columns {
		v.AppendRows(r.store.Columns[r.keys+i], r.ids)
	}
	columns := append(append(r.out.Columns[:0], b.Columns[:r.keys]...), r.values.Columns...)
	r.out, r.ready = *b, b.Len > 0
	r.out.Columns = columns
	if r.store.Compact() {
		r.index(0)
	}
	return nil
}

// pair frees and returns the stored row that a new one cancels. If there is none, it keeps and returns the new one.
func (r *Recall) pair(id int32, change column.Change) int32 {
	retracts, slot := r.store.Notes[retractsNote], r.store.Slot(id)
	if change.Retracts() {
		retracts[id] = 1
	}
	if r.store.First(slot) == rowstore.None {
		r.noteOldest(slot, id)
	} else if other := r.oldest[slot]; retracts[other] != retracts[id] {
		r.oldest[slot] = r.store.Previous(other)
		r.store.Free(other)
		return other
	}
	if !r.forgets || !change.Retracts() {
		r.store.Link(id)
	}
	return id
}

func (r *Recall) noteOldest(slot, id int32) {
	r.oldest = column.Extend(r.oldest, int(slot)+1)
	r.oldest[slot] = id
}

// index takes note of the rows from an id on, which are new to it.
func (r *Recall) index(first int) {
	for id := int32(first); int(id) < r.store.Len(); id++ {
		if r.store.Next(id) == rowstore.None {
			r.noteOldest(r.store.Slot(id), id)
		}
	}
}

// Restore implements [state.Keyed].
func (r *Recall) Restore(section state.Section) error {
	defer r.index(r.store.Len())
	return r.table.Restore(section)
}

// Advance implements [operators.Operator].
func (*Recall) Advance(s operators.Signal) operators.Signal { return s }

// Next implements [operators.Operator].
func (r *Recall) Next() (*column.Batch, error) {
	if r.restating != nil {
		return r.restateSome(func(id int32) bool { return r.store.Notes[retractsNote][id] == 0 }), nil
	}
	if !r.ready {
		return nil, nil
	}
	r.ready = false
	return &r.out, nil
}
