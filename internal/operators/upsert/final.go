package upsert

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// The notes of the rows of a changelog.
const (
	rankNote    = iota // Among the rows of a key, the one that was inserted last has the highest.
	countNote          // Below zero while a retraction waits for its row.
	shownNote          // It is the row that a [Net] last emitted for its key.
	writtenNote        // When it last arrived.
	changelogNotes
)

func newChangelog(columns []types.Type, keys int) table {
	return table{store: rowstore.New(rowstore.Shape{Columns: columns, Keys: keys, Notes: changelogNotes, Distinct: true, Ranked: true})}
}

// count applies one change to a table that [newChangelog] made.
func (t *table) count(id int32, change column.Change) {
	counts, ranks := t.store.Notes[countNote], t.store.Notes[rankNote]
	if change.Retracts() {
		counts[id]--
	} else if counts[id]++; counts[id] > 0 {
		if current := t.current(id); current != rowstore.None {
			ranks[id] = ranks[current] + 1
		}
		t.store.Link(id)
	}
	t.file(id)
}

// file keeps a row of a changelog for as long as its notes say anything.
func (t *table) file(id int32) {
	switch count := t.store.Notes[countNote][id]; {
	case count > 0:
		t.store.Touch(id)
	case count < 0 || t.store.Notes[shownNote][id] != 0:
		t.store.Hold(id)
	default:
		t.store.Free(id)
	}
}

// Final applies a changelog, and when that ends emits the rows that it leaves.
type Final struct {
	table
	late         func(*column.Batch, int) error
	ended, final bool
	next         int32
	out          *column.Batch
}

// NewFinal returns a Final.
func NewFinal(env operators.Env, columns []types.Type) *Final {
	return &Final{table: newChangelog(columns, 0), late: env.Late, final: env.Watermark == windowing.End, out: column.NewBatch(columns)}
}

// Push implements [operators.Operator].
func (f *Final) Push(b *column.Batch) error {
	if f.final && b.Len > 0 {
		return f.late(b, 0)
	}
	for row, id := range f.add(b) {
		f.count(id, b.Change(row))
	}
	f.store.Compact()
	return nil
}

// Advance implements [operators.Operator].
func (f *Final) Advance(s operators.Signal) operators.Signal {
	f.ended = s.Watermark == windowing.End
	return s
}

// Next implements [operators.Operator].
func (f *Final) Next() (*column.Batch, error) {
	if !f.ended || f.final {
		return nil, nil
	}
	counts := f.store.Notes[countNote]
	for f.ids = f.ids[:0]; int(f.next) < len(counts) && len(f.ids) < column.BatchRows; {
		if counts[f.next] > 0 {
			counts[f.next]--
			f.ids = append(f.ids, f.next)
		} else {
			f.next++
		}
	}
	if f.final = len(f.ids) == 0; f.final {
		f.store.Keep(nil)
		return nil, nil
	}
	f.out.Reset()
	return f.fill(f.out, f.ids), nil
}

// Watermark implements [state.Keyed].
func (f *Final) Watermark() int64 {
	if f.final {
		return windowing.End
	}
	return windowing.Beginning
}
