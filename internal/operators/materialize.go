package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// bag is how many times each row is in a table, as a changelog leaves it. A count can be below zero, since the halves
// of an update can arrive in either order.
type bag struct {
	columns []types.Type
	table   *state.Table
	counts  []int64
	last    []column.Change // What last moved each count away from zero.
	living  int
	changes state.Changes

	hashes      []uint64
	rows, slots []int32
	next        int   // The slot being emitted.
	copies      int64 // How many times it has been so far.
	out         *column.Batch
}

func newBag(columns []types.Type) bag {
	return bag{columns: columns, table: state.NewTable(columns), out: column.NewBatch(columns)}
}

func (g *bag) locate(b *column.Batch) []int32 {
	keys := b.Columns[:len(g.columns)]
	g.hashes, g.rows = column.Hash(g.hashes, keys, b.Len), column.Sequence(g.rows, 0, b.Len)
	g.slots = g.table.Insert(g.slots, keys, g.hashes, g.rows)
	g.counts, g.last = column.Extend(g.counts, g.table.Len()), column.Extend(g.last, g.table.Len())
	return g.slots
}

// Push implements [Operator].
func (g *bag) Push(b *column.Batch) error {
	for row, slot := range g.locate(b) {
		change, delta := b.Change(row), int64(1)
		if change.Retracts() {
			delta = -1
		}
		if g.counts[slot] == 0 {
			g.last[slot] = change
			g.living++
		}
		if g.counts[slot] += delta; g.counts[slot] == 0 {
			g.living--
		}
		g.changes.Touch(slot)
	}
	if state.Sparse(g.living, g.table.Len()) {
		g.compact()
	}
	return nil
}

func (g *bag) compact() {
	living := slices.DeleteFunc(column.Sequence(nil, 0, g.table.Len()), func(slot int32) bool { return g.counts[slot] == 0 })
	old := *g
	*g = newBag(old.columns)
	slots := g.table.Insert(nil, old.table.Keys, column.Hash(nil, old.table.Keys, old.table.Len()), living)
	g.counts, g.last, g.living = make([]int64, len(slots)), make([]column.Change, len(slots)), len(slots)
	for i, slot := range slots {
		g.counts[slot], g.last[slot] = old.counts[living[i]], old.last[living[i]]
	}
}

// emit returns the next rows whose count has the given sign, each as many times as that count.
func (g *bag) emit(sign int64) *column.Batch {
	g.out.Reset()
	for g.slots = g.slots[:0]; g.next < g.table.Len() && len(g.slots) < column.BatchRows; {
		if g.copies < sign*g.counts[g.next] {
			g.slots, g.copies = append(g.slots, int32(g.next)), g.copies+1
		} else {
			g.next, g.copies = g.next+1, 0
		}
	}
	for i, key := range g.table.Keys {
		g.out.Columns[i].AppendRows(key, g.slots)
	}
	g.out.Len = len(g.slots)
	return g.out
}

// NetChanges holds a changelog until the next flush, and then emits what is left of it when changes that cancel are
// taken out: first the retractions, then the rest.
type NetChanges struct {
	bag
	sign int64 // Of the rows being emitted; 0 between flushes.
}

// NewNetChanges returns a NetChanges.
func NewNetChanges(columns []types.Type) *NetChanges { return &NetChanges{bag: newBag(columns)} }

// Advance implements [Operator].
func (n *NetChanges) Advance(s Signal) Signal {
	if s.Flush {
		n.sign = -1
	}
	return s
}

// Next implements [Operator].
func (n *NetChanges) Next() (*column.Batch, error) {
	for n.sign != 0 {
		if out := n.emit(n.sign); out.Len > 0 {
			out.Changes = column.Gather(out.Changes, n.last, n.slots)
			return out, nil
		}
		if n.sign < 0 {
			n.sign, n.next = 1, 0
		} else {
			n.sign, n.bag = 0, newBag(n.columns)
		}
	}
	return nil, nil
}

// WholeTable applies a changelog, and at each flush that follows a change emits the whole table: at least one batch,
// even if that is empty.
type WholeTable struct {
	bag
	shown             bool
	emitting, started bool
}

// NewWholeTable returns a WholeTable.
func NewWholeTable(columns []types.Type) *WholeTable { return &WholeTable{bag: newBag(columns)} }

// Push implements [Operator].
func (w *WholeTable) Push(b *column.Batch) error {
	w.shown = w.shown && b.Len == 0
	return w.bag.Push(b)
}

// Advance implements [Operator].
func (w *WholeTable) Advance(s Signal) Signal {
	if s.Flush && !w.shown {
		w.shown, w.emitting, w.started, w.next = true, true, false, 0
	}
	return s
}

// Next implements [Operator].
func (w *WholeTable) Next() (*column.Batch, error) {
	if w.emitting {
		if out := w.emit(1); out.Len > 0 || !w.started {
			w.started = true
			return out, nil
		}
	}
	w.emitting = false
	return nil, nil
}

// Watermark implements [state.Keyed].
func (*bag) Watermark() int64 { return windowing.Beginning }

// Save implements [state.Keyed]. A row is saved with its count.
func (g *bag) Save(saver state.Saver) {
	saved := column.NewBatch(append(slices.Clone(g.columns), types.BigInt))
	g.changes.Save(saver, "rows", g.table.Len(), func(slots []int32, _ bool) {
		saved.Reset()
		for i, key := range g.table.Keys {
			saved.Columns[i].AppendRows(key, slots)
		}
		counts := saved.Columns[len(g.columns)]
		counts.Ints, saved.Len = column.Gather(counts.Ints, g.counts, slots), len(slots)
		saved.Changes = column.Gather(saved.Changes, g.last, slots)
		saver.Write(saved)
	})
}

// Restore implements [state.Keyed].
func (g *bag) Restore(section state.Section) error {
	for b, err := range section.Batches {
		if err != nil {
			return err
		}
		known := g.table.Len()
		for row, slot := range g.locate(b) {
			if count := b.Columns[len(g.columns)].Ints[row]; int(slot) >= known && count != 0 {
				g.counts[slot], g.last[slot] = count, b.Change(row)
				g.living++
			}
		}
	}
	return nil
}
