// Package rowstore keeps whole rows by key, for the operators that must give them back: joins and upserts. It owns
// their layout, the reuse of their memory and their snapshots. When a row is kept or freed is its caller's business.
//
// It saves and restores rows as a [state.Roster] does, by the same code, but is not one. A roster's items are born alive,
// and have two states and no index. Here a row is born free, since many are only compared and dropped, and has a third
// state; and the store puts its chains back itself, where the owner of a roster replays the living as input.
package rowstore

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Shape describes the rows of a [Store].
type Shape struct {
	Columns  []types.Type
	Keys     int  // How many leading columns rows are found by.
	Notes    int  // How many numbers the caller keeps beside each row.
	Distinct bool // Equal rows share an id.
	Ranked   bool // The caller links rows in the order of their first note, which then survives a restore.
}

// None is the id of no row.
const None int32 = -1

type status uint8

const (
	free   status = iota // Still readable, until the store is compacted.
	held                 // Kept, but not found by its key.
	linked               // In its key's chain.
)

// Store numbers rows in the order of their arrival. The rows of a key form a doubly linked chain, the last linked
// first, so that adding or freeing one costs the same however many the key has.
type Store struct {
	Columns []*column.Vector
	Notes   [][]int64 // By note and then by row. They start as zero. Call Touch after changing one.
	Widest  int       // No row has more bytes.

	shape    Shape
	identity *state.Table // Nil unless rows are distinct. Its keys are Columns.
	index    *state.Table
	first    []int32 // By slot of the index.
	links    []link
	status   []status
	living   int
	changes  state.Changes

	hashes      []uint64
	rows, slots []int32
	keys        []*column.Vector
	moved       *contents
}

type link struct{ slot, next, previous int32 }

// New returns an empty store.
func New(shape Shape) *Store {
	s := &Store{shape: shape, Notes: make([][]int64, shape.Notes), index: state.NewTable(shape.Columns[:shape.Keys]),
		Columns: column.NewVectors(shape.Columns), keys: column.NewVectors(shape.Columns[:shape.Keys]), moved: newContents(shape)}
	if shape.Distinct {
		s.identity = state.NewTable(shape.Columns)
		s.Columns = s.identity.Keys
	}
	return s
}

// Len returns the number of ids, those of freed rows included.
func (s *Store) Len() int { return len(s.status) }

// Add overwrites ids with one for each of the given rows of b. A new row is free until it is held or linked.
func (s *Store) Add(ids []int32, b *column.Batch, rows []int32) []int32 {
	if len(rows) > 0 {
		s.Widest = max(s.Widest, column.Widest(b.Columns[:len(s.Columns)]...))
	}
	if s.identity == nil {
		for i, v := range s.Columns {
			v.AppendRows(b.Columns[i], rows)
		}
		return s.grow(ids, len(rows))
	}
	s.hashes = column.Hash(s.hashes, b.Columns[:len(s.Columns)], b.Len)
	ids = s.identity.Insert(ids, b.Columns, s.hashes, rows)
	s.rows = s.grow(s.rows, s.identity.Len()-s.Len())
	return ids
}

// grow makes room for n rows that have just been copied in, and overwrites ids with theirs.
func (s *Store) grow(ids []int32, n int) []int32 {
	ids, s.status = column.Sequence(ids, s.Len(), s.Len()+n), column.Extend(s.status, s.Len()+n)
	for i, notes := range s.Notes {
		s.Notes[i] = column.Extend(notes, s.Len())
	}
	return ids
}

// number gives slots to the keys of the rows that have none. That waits until a slot is needed, since the rows of
// some stores are freed before anyone looks for them.
func (s *Store) number() {
	for first := len(s.links); first < s.Len(); first = len(s.links) {
		end := min(first+column.BatchRows, s.Len())
		for i, key := range s.keys {
			key.Reset()
			key.AppendRange(s.Columns[i], first, end)
		}
		s.hashes, s.rows = column.Hash(s.hashes, s.keys, end-first), column.Sequence(s.rows, 0, end-first)
		s.slots, s.links = s.index.Insert(s.slots, s.keys, s.hashes, s.rows), column.Resize(s.links, end)
		for i, slot := range s.slots {
			s.links[first+i].slot = slot
		}
	}
	for len(s.first) < s.index.Len() {
		s.first = append(s.first, None)
	}
}

// Find overwrites slots with that of the key of each of the given rows of b, or None.
func (s *Store) Find(slots []int32, b *column.Batch, rows []int32) []int32 {
	s.number()
	s.hashes = column.Hash(s.hashes, b.Columns[:s.shape.Keys], b.Len)
	return s.index.Find(slots, b.Columns, s.hashes, rows)
}

// Slot returns the number of a row's key.
func (s *Store) Slot(id int32) int32 {
	if int(id) >= len(s.links) {
		s.number()
	}
	return s.links[id].slot
}

// First returns the row of a key that was linked last, or None.
func (s *Store) First(slot int32) int32 {
	if slot == None {
		return None
	}
	return s.first[slot]
}

// Next returns the row that follows one in its chain, or None.
func (s *Store) Next(id int32) int32 { return s.links[id].next }

// Previous returns the row that comes before one in its chain, or None.
func (s *Store) Previous(id int32) int32 { return s.links[id].previous }

// Living reports whether a row is held or linked.
func (s *Store) Living(id int32) bool { return s.status[id] != free }

// Linked reports whether a row is found by its key.
func (s *Store) Linked(id int32) bool { return s.status[id] == linked }

// Touch says that a row's notes have changed.
func (s *Store) Touch(id int32) { s.changes.Touch(id) }

// Hold keeps a row out of its key's chain.
func (s *Store) Hold(id int32) { s.set(id, held) }

// Free lets go of a row.
func (s *Store) Free(id int32) { s.set(id, free) }

// Link keeps a row at the front of its key's chain.
func (s *Store) Link(id int32) {
	s.set(id, linked)
	slot := s.Slot(id)
	l := &s.links[id]
	l.next, l.previous, s.first[slot] = s.first[slot], None, id
	if l.next != None {
		s.links[l.next].previous = id
	}
}

func (s *Store) set(id int32, to status) {
	switch s.status[id] {
	case linked:
		s.unlink(s.links[id])
	case free:
		s.living++
	}
	if s.status[id] = to; to == free {
		s.living--
	}
	s.changes.Touch(id)
}

func (s *Store) unlink(l link) {
	if l.previous == None {
		s.first[l.slot] = l.next
	} else {
		s.links[l.previous].next = l.next
	}
	if l.next != None {
		s.links[l.next].previous = l.previous
	}
}

// Compact gives back the memory of the freed rows if they are most of the store, and reports whether it did. The
// rows then have new ids, in the same order.
func (s *Store) Compact() bool {
	if !state.Sparse(s.living, s.Len()) {
		return false
	}
	s.Keep(slices.DeleteFunc(column.Sequence(nil, 0, s.Len()), func(id int32) bool { return !s.Living(id) }))
	return true
}

// Keep frees all but the given living rows, and numbers those from 0.
func (s *Store) Keep(ids []int32) {
	// A small store is refilled often, and keeps its memory. A large one is rebuilt, so that it shrinks.
	const smallRows = 1 << 18
	moved := s.moved
	moved.gather(s, ids)
	if s.Len() > smallRows {
		*s = *New(s.shape)
	} else {
		s.reset()
	}
	s.load(moved, column.Sequence(nil, 0, len(ids)))
}

func (s *Store) reset() {
	if s.index.Reset(); s.identity != nil {
		s.identity.Reset()
	}
	for _, v := range s.Columns {
		v.Reset()
	}
	for i := range s.Notes {
		s.Notes[i] = s.Notes[i][:0]
	}
	s.first, s.links, s.status = s.first[:0], s.links[:0], s.status[:0]
	s.Widest, s.living, s.changes = 0, 0, state.Changes{}
}

// load adds some rows with their notes, as they were.
func (s *Store) load(from *contents, rows []int32) {
	ids := s.Add(nil, from.Batch, rows)
	for note, notes := range s.Notes {
		for i, row := range rows {
			notes[ids[i]] = from.note(note).Ints[row]
		}
	}
	order, statuses := column.Sequence(nil, 0, len(rows)), from.status().Ints
	if s.shape.Ranked {
		slices.SortFunc(order, func(a, b int32) int { return cmp.Compare(s.Notes[0][ids[a]], s.Notes[0][ids[b]]) })
	}
	for _, i := range order {
		if status(statuses[rows[i]]) == linked {
			s.Link(ids[i])
		} else {
			s.Hold(ids[i])
		}
	}
}
