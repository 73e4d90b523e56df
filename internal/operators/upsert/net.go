package upsert

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Net turns a changelog into upserts. At each flush it emits one change for each key whose row differs from what it
// last emitted. A key's row is the last inserted of those that have not been retracted, so it does not matter in
// which order the halves of an update come, or that several of the query's rows can share the key.
type Net struct {
	table
	retractions        bool
	now                func() int64
	ttlMillis, sweepAt int64

	shown    []int32 // By slot: the row last emitted, plus 1.
	touched  []int32 // The slots that may have to be emitted.
	marked   column.Bitmap
	flushing bool
	out      *column.Batch
}

// NewNet returns a Net of rows whose first columns are the key. With retractions, each +U follows a -U. Unless
// ttlMillis is 0, it forgets a row that has been emitted and has not changed for that long, or half as long again.
func NewNet(env operators.Env, columns []types.Type, keys int, retractions bool, ttlMillis int64) *Net {
	return &Net{table: newChangelog(columns, keys), retractions: retractions, now: env.Now, ttlMillis: ttlMillis,
		out: column.NewBatch(columns)}
}

// Push implements [operators.Operator].
func (n *Net) Push(b *column.Batch) error {
	if b.Input == operators.Remembered || b.Input == operators.Doubted {
		n.remember(b)
		return nil
	}
	now := n.now()
	for row, id := range n.add(b) {
		slot, change := n.store.Slot(id), b.Change(row)
		n.touch(slot)
		n.store.Notes[writtenNote][id] = now
		switch forgotten := n.ttlMillis > 0 && change.Retracts() && n.store.Notes[countNote][id] == 0; {
		case !forgotten:
			n.count(id, change)
		case n.shown[slot] == 0: // The sink still has it.
			n.shown[slot] = id + 1
			n.mark(id, 1)
		}
	}
	return nil
}

func (n *Net) touch(slot int32) {
	if !n.marked.Has(int(slot)) {
		n.marked.Add(int(slot))
		n.touched, n.shown = append(n.touched, slot), column.Extend(n.shown, int(slot)+1)
	}
}

// Advance implements [operators.Operator].
func (n *Net) Advance(s operators.Signal) operators.Signal {
	n.flushing = s.Flush
	return s
}

// Next implements [operators.Operator].
func (n *Net) Next() (*column.Batch, error) {
	if n.restating != nil {
		return n.restateSome(func(id int32) bool { return n.store.Notes[shownNote][id] != 0 }), nil
	}
	n.out.Reset()
	for n.ids = n.ids[:0]; n.flushing && len(n.touched) > 0 && len(n.ids) < column.BatchRows; n.touched = n.touched[1:] {
		n.marked.Remove(int(n.touched[0]))
		n.show(n.touched[0])
	}
	if len(n.ids) > 0 {
		return n.fill(n.out, n.ids), nil
	}
	if n.flushing && n.ttlMillis > 0 {
		n.expire()
	}
	if n.flushing = false; n.store.Compact() {
		n.shown, n.touched, n.marked = nil, nil, nil
		n.index(0)
	}
	return nil, nil
}

// expire runs after a flush, so that it loses no change.
func (n *Net) expire() {
	now, notes := n.now(), n.store.Notes
	if now < n.sweepAt {
		return
	}
	n.sweepAt = now + n.ttlMillis/2
	for id := range int32(n.store.Len()) {
		if !n.store.Living(id) || now-notes[writtenNote][id] < n.ttlMillis {
			continue
		}
		if notes[shownNote][id] != 0 {
			n.shown[n.store.Slot(id)] = 0
		}
		notes[countNote][id], notes[shownNote][id] = 0, 0
		n.store.Free(id)
	}
}

func (n *Net) show(slot int32) {
	old, current := n.shown[slot]-1, n.store.First(slot)
	switch {
	case old == current && (old == rowstore.None || n.store.Notes[shownNote][old] != perhapsShown):
		return
	case old == rowstore.None:
		n.emit(current, column.Insert)
	case current == rowstore.None:
		n.emit(old, column.Delete)
	case n.retractions:
		n.emit(old, column.UpdateBefore)
		fallthrough
	default:
		n.emit(current, column.UpdateAfter)
	}
	n.shown[slot] = current + 1
	n.mark(old, 0)
	n.mark(current, 1)
}

func (n *Net) emit(id int32, change column.Change) {
	n.ids, n.out.Changes = append(n.ids, id), append(n.out.Changes, change)
}

func (n *Net) mark(id int32, shown int64) {
	if id != rowstore.None {
		n.store.Notes[shownNote][id] = shown
		n.file(id)
	}
}

// index takes note of the rows from an id on, which are new to it.
func (n *Net) index(first int) {
	for id := int32(first); int(id) < n.store.Len(); id++ {
		slot := n.store.Slot(id)
		if n.touch(slot); n.store.Notes[shownNote][id] != 0 {
			n.shown[slot] = id + 1
		}
	}
}

// Restore implements [state.Keyed].
func (n *Net) Restore(section state.Section) error {
	defer n.index(n.store.Len())
	return n.table.Restore(section)
}

// Latest holds inserts until the next flush, and then emits the last for each key. It keeps nothing past that.
type Latest struct {
	rows     table
	flushing bool
	next     int32
	out      *column.Batch
}

// NewLatest returns a Latest of rows whose first columns are the key.
func NewLatest(columns []types.Type, keys int) *Latest {
	return &Latest{rows: table{store: rowstore.New(rowstore.Shape{Columns: columns, Keys: keys})}, out: column.NewBatch(columns)}
}

// Push implements [operators.Operator].
func (l *Latest) Push(b *column.Batch) error {
	for _, id := range l.rows.add(b) {
		if old := l.rows.current(id); old != rowstore.None {
			l.rows.store.Free(old)
		}
		l.rows.store.Link(id)
	}
	l.rows.store.Compact()
	return nil
}

// Advance implements [operators.Operator].
func (l *Latest) Advance(s operators.Signal) operators.Signal {
	l.flushing, l.next = s.Flush, 0
	return s
}

// Next implements [operators.Operator].
func (l *Latest) Next() (*column.Batch, error) {
	if !l.flushing {
		return nil, nil
	}
	store, ids := l.rows.store, l.rows.ids[:0]
	for ; int(l.next) < store.Len() && len(ids) < column.BatchRows; l.next++ {
		if store.Living(l.next) {
			ids = append(ids, l.next)
		}
	}
	if l.rows.ids, l.flushing = ids, len(ids) > 0; !l.flushing {
		store.Keep(nil)
		return nil, nil
	}
	l.out.Reset()
	return l.rows.fill(l.out, ids), nil
}
