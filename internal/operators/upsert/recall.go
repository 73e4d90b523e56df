package upsert

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/types"
)

// retractsNote says that a stored row is a retraction, which has overtaken its insert.
const retractsNote = 0

// Recall mends a changelog whose last columns differ each time that they are computed, as the clock does. It gives
// a retraction the values that the row with its first columns had.
type Recall struct {
	table
	keys   int
	values *column.Batch
	out    column.Batch
	ready  bool
}

// NewRecall returns a Recall of rows whose first columns are the same in an insert and its retraction.
func NewRecall(columns []types.Type, keys int) *Recall {
	return &Recall{table: table{store: rowstore.New(rowstore.Shape{Columns: columns, Keys: keys, Notes: 1})}, keys: keys,
		values: column.NewBatch(columns[keys:])}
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
	r.store.Compact()
	return nil
}

// pair frees and returns the stored row that a new one cancels. If there is none, it keeps and returns the new one.
func (r *Recall) pair(id int32, change column.Change) int32 {
	retracts := r.store.Notes[retractsNote]
	if change.Retracts() {
		retracts[id] = 1
	}
	if other := r.current(id); other != rowstore.None && retracts[other] != retracts[id] {
		r.store.Free(other)
		return other
	}
	r.store.Link(id)
	return id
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
