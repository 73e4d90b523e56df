package upsert

import (
	"github.com/millrace-engine/millrace/internal/column"
)

// restatement is how far a [table] has got in giving its current rows.
type restatement struct {
	next int32
	out  column.Batch
}

// Restate implements [operators.Restater].
func (n *Normalize) Restate() { n.restating = new(restatement) }

// Restate implements [operators.Restater]. It gives each key's row as it was last emitted.
func (n *Net) Restate() { n.restating = new(restatement) }

// Restate implements [operators.Restater].
func (r *Recall) Restate() { r.restating = new(restatement) }

// restateSome returns the next of the living rows that count, or nil after the last.
func (t *table) restateSome(counts func(id int32) bool) *column.Batch {
	at := t.restating
	for t.ids = t.ids[:0]; int(at.next) < t.store.Len() && len(t.ids) < column.BatchRows; at.next++ {
		if t.store.Living(at.next) && counts(at.next) {
			t.ids = append(t.ids, at.next)
		}
	}
	if len(t.ids) == 0 {
		t.restating = nil
		return nil
	}
	at.out.Select(&column.Batch{Columns: t.store.Columns}, t.ids)
	return &at.out
}
