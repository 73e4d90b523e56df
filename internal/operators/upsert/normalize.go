// Package upsert holds the operators that stand between a changelog, in which a retraction repeats its row, and
// upserts, in which a row replaces or deletes whatever has its primary key.
package upsert

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// table is rows that start with their primary key, and its part in [state.Keyed].
type table struct {
	store     *rowstore.Store
	rows, ids []int32
	restating *restatement
}

func (t *table) add(b *column.Batch) []int32 {
	t.rows = column.Sequence(t.rows, 0, b.Len)
	t.ids = t.store.Add(t.ids, b, t.rows)
	return t.ids
}

// current returns the row that has the key of the given one, or None.
func (t *table) current(id int32) int32 { return t.store.First(t.store.Slot(id)) }

// fill gives a batch whose columns are empty some stored rows.
func (t *table) fill(out *column.Batch, ids []int32) *column.Batch {
	for i, v := range out.Columns {
		v.AppendRows(t.store.Columns[i], ids)
	}
	out.Len = len(ids)
	return out
}

// Watermark implements [state.Keyed].
func (*table) Watermark() int64 { return windowing.Beginning }

// Save implements [state.Keyed].
func (t *table) Save(saver state.Saver) { t.store.Save(saver, "rows") }

// Restore implements [state.Keyed].
func (t *table) Restore(section state.Section) error { return t.store.Restore(section) }

// Normalize turns upserts into a changelog. Of a retraction only the key counts, and a row that changes nothing is
// dropped, so it also mends a changelog that repeats events or leaves out the old values.
type Normalize struct {
	table
	emitted []int32
	out     *column.Batch
	ready   bool
}

// NewNormalize returns a Normalize of rows whose first columns are the key.
func NewNormalize(columns []types.Type, keys int) *Normalize {
	return &Normalize{table: table{store: rowstore.New(rowstore.Shape{Columns: columns, Keys: keys})}, out: column.NewBatch(columns)}
}

// Push implements [operators.Operator].
func (n *Normalize) Push(b *column.Batch) error {
	n.out.Reset()
	n.emitted = n.emitted[:0]
	for row, id := range n.add(b) {
		if change := b.Change(row); change.Retracts() {
			n.remove(n.current(id), change)
		} else {
			n.put(id)
		}
	}
	n.ready = n.fill(n.out, n.emitted).Len > 0
	n.store.Compact()
	return nil
}

func (n *Normalize) remove(id int32, change column.Change) {
	if id != rowstore.None {
		n.store.Free(id)
		n.emit(id, change)
	}
}

func (n *Normalize) put(id int32) {
	old, columns := n.current(id), n.store.Columns
	if old != rowstore.None && column.CompareRows(columns, int(old), columns, int(id)) == 0 {
		return
	}
	n.remove(old, column.UpdateBefore)
	n.store.Link(id)
	if last := len(n.emitted) - 1; last >= 0 && n.out.Changes[last] == column.UpdateBefore {
		n.emit(id, column.UpdateAfter)
	} else {
		n.emit(id, column.Insert)
	}
}

func (n *Normalize) emit(id int32, change column.Change) {
	n.emitted, n.out.Changes = append(n.emitted, id), append(n.out.Changes, change)
}

// Advance implements [operators.Operator].
func (*Normalize) Advance(s operators.Signal) operators.Signal { return s }

// Next implements [operators.Operator].
func (n *Normalize) Next() (*column.Batch, error) {
	if n.restating != nil {
		return n.restateSome(n.store.Linked), nil
	}
	if !n.ready {
		return nil, nil
	}
	n.ready = false
	return n.out, nil
}
