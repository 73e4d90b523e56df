package process

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// store is the state and timers of every key. It is saved as a row for each: the key and a [record].
type store struct {
	table   *state.Table
	entries []entry
	living  int
	timers  map[timerID]*timer
	queues  [2]windowing.OrderedTimers[*timer]
	changes state.Changes

	shared        []cell
	sharedChanged bool
}

type entry struct {
	cells  []cell
	timers []*timer
}

func (e *entry) empty() bool { return len(e.cells) == 0 && len(e.timers) == 0 }

func newStore(key types.Type) store {
	return store{table: state.NewTable([]types.Type{key}), timers: map[timerID]*timer{}}
}

// count keeps up the number of keys that hold something, before and after one is changed.
func (s *store) count(slot int32, change int) {
	if e := &s.entries[slot]; e.empty() {
		*e = entry{}
	} else {
		s.living += change
	}
}

// compact frees the keys that hold nothing and the timers that were cancelled, once they are most of either.
func (s *store) compact() {
	if !state.Sparse(s.living, s.table.Len()) && !state.Sparse(s.living+len(s.timers), s.queues[0].Len()+s.queues[1].Len()) {
		return
	}
	old := *s
	*s = newStore(old.table.Keys[0].Type)
	s.shared, s.sharedChanged, s.living = old.shared, old.sharedChanged, old.living
	kept := slices.DeleteFunc(column.Sequence(nil, 0, len(old.entries)), func(slot int32) bool { return old.entries[slot].empty() })
	slots := s.table.Insert(nil, old.table.Keys, column.Hash(nil, old.table.Keys, old.table.Len()), kept)
	s.entries = make([]entry, len(slots))
	for i, slot := range slots {
		s.entries[slot].cells = old.entries[kept[i]].cells
		for _, t := range old.entries[kept[i]].timers {
			s.set(slot, t.Timer)
		}
	}
}

// record is an entry as it is saved. An empty one says that its key has been freed.
type record struct {
	States []namedState
	Timers []Timer
}

type namedState struct {
	Name string
	Data []byte
}

var records, _ = govalue.ColumnFor[record]()

func (e *entry) record() (r record) {
	for _, c := range e.cells {
		r.States = append(r.States, namedState{c.name, c.value.encode()})
	}
	for _, t := range e.timers {
		r.Timers = append(r.Timers, t.Timer)
	}
	return r
}

func (r record) cells() (cells []cell) {
	for _, saved := range r.States {
		cells = append(cells, cell{saved.Name, encoded(saved.Data)})
	}
	return cells
}

const sharedSection = state.Replicated + "broadcasts"

// Save implements [state.Keyed].
func (s *store) Save(saver state.Saver) {
	b := column.NewBatch([]types.Type{s.table.Keys[0].Type, records.Type})
	s.changes.Save(saver, "keys", len(s.entries), func(slots []int32, all bool) {
		if all {
			slots = slices.DeleteFunc(slots, func(slot int32) bool { return s.entries[slot].empty() })
		}
		b.Reset()
		b.Columns[0].AppendRows(s.table.Keys[0], slots)
		for _, slot := range slots {
			records.Put(b.Columns[1], []record{s.entries[slot].record()})
		}
		b.Len = len(slots)
		saver.Write(b)
	})
	if len(s.shared) > 0 && saver.Section(sharedSection, s.sharedChanged) {
		b.Reset()
		b.Columns[0].AppendNull()
		records.Put(b.Columns[1], []record{(&entry{cells: s.shared}).record()})
		b.Len, s.sharedChanged = 1, false
		saver.Write(b)
	}
}

// Restore implements [state.Keyed].
func (s *store) Restore(section state.Section) error {
	for b, err := range section.Batches {
		if err != nil {
			return err
		}
		saved := make([]record, b.Len)
		if records.Get(saved, b.Columns[1], 0); section.Name == sharedSection {
			s.shared = saved[0].cells()
			continue
		}
		known := int32(s.table.Len())
		slots := s.table.Insert(nil, b.Columns[:1], column.Hash(nil, b.Columns[:1], b.Len), column.Sequence(nil, 0, b.Len))
		s.entries = column.Extend(s.entries, s.table.Len())
		for row, slot := range slots {
			if slot < known {
				continue // A newer row has been seen.
			}
			s.entries[slot].cells = saved[row].cells()
			for _, t := range saved[row].Timers {
				s.set(slot, t)
			}
			s.count(slot, +1)
		}
	}
	return nil
}
