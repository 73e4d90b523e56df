package aggregate

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// sets keeps a set of values for each slot, all in one table whose keys are a slot and a value.
type sets struct {
	chains
	table    *state.Table
	pairs    []*column.Vector
	hashes   []uint64
	rows     []int32
	entries  []int32
	elements elements
}

func newSets(of types.Type) sets {
	key := []types.Type{types.Int, of}
	return sets{table: state.NewTable(key), pairs: column.NewVectors(key)}
}

func (s *sets) reset() {
	s.chains.reset()
	s.table.Reset()
}

func (s *sets) values() *column.Vector { return s.table.Keys[1] }

// insert adds values to their slots' sets, and returns the entry of each.
func (s *sets) insert(slots, rows []int32, values *column.Vector) []int32 {
	owners := s.pairs[0]
	owners.Ints = column.Resize(owners.Ints, len(slots))
	for i, slot := range slots {
		owners.Ints[i] = int64(slot)
	}
	s.pairs[1].Reset()
	s.pairs[1].AppendRows(values, rows)
	s.hashes, s.rows = column.Hash(s.hashes, s.pairs, len(rows)), column.Sequence(s.rows, 0, len(rows))
	s.entries = s.table.Insert(s.entries, s.pairs, s.hashes, s.rows)
	for _, slot := range s.table.Keys[0].Ints[len(s.previous):] {
		s.link(int32(slot))
	}
	return s.entries
}

// unique passes each slot's values on to another accumulator the first time that it sees them. Its partial state is
// the set alone, from which the other's follows.
type unique struct {
	sets
	inner accumulator
	saved int32 // How many entries the snapshots have.
	slots []int32
}

func distinct(inner *Call) *Call {
	call := *inner
	call.partial, call.reversal = types.Array(inner.Arg.Type), reversal{distinct: inner}
	call.create = func() accumulator { return &unique{sets: newSets(inner.Arg.Type), inner: inner.create()} }
	return &call
}

func (u *unique) grow(slots int) {
	u.sets.grow(slots)
	u.inner.grow(slots)
}

func (u *unique) reset() {
	u.sets.reset()
	u.inner.reset()
	u.saved = 0
}

func (u *unique) add(slots, rows []int32, values *column.Vector) error {
	known := u.table.Len()
	u.insert(slots, rows, values)
	u.rows = column.Sequence(u.rows, known, u.table.Len())
	u.slots = column.Resize(u.slots, len(u.rows))
	for i, slot := range u.table.Keys[0].Ints[known:] {
		u.slots[i] = int32(slot)
	}
	return u.inner.add(u.slots, u.rows, u.values())
}

func (u *unique) combine(slots, rows []int32, partials *column.Vector) error {
	slots, rows = u.elements.of(slots, rows, partials)
	return u.add(slots, rows, partials.Children[0])
}

func (u *unique) export(slots []int32, into *column.Vector) { u.exportFrom(0, slots, into) }

// exportFrom exports only the entries from first on. Combining a set twice does no harm, so a snapshot takes just
// the values that are new, and a restore combines every version of the set.
func (u *unique) exportFrom(first int32, slots []int32, into *column.Vector) {
	u.entries = u.endLists(u.entries, slots, first, into)
	into.Children[0].AppendRows(u.values(), u.entries)
}

func (u *unique) result(slots []int32, into *column.Vector) error { return u.inner.result(slots, into) }

// multiset is COLLECT: how often each value occurs.
type multiset struct {
	sets
	counts count // By entry.
}

func bindMultiset(r Request) *Call {
	arg := r.Args[0]
	return &Call{Type: types.Multiset(arg.Type), Arg: arg, partial: types.Multiset(arg.Type), reversal: reversal{counted: true},
		create: func() accumulator { return &multiset{sets: newSets(arg.Type)} }}
}

func (m *multiset) reset() {
	m.sets.reset()
	m.counts.reset()
}

func (m *multiset) add(slots, rows []int32, values *column.Vector) error {
	entries := m.insert(slots, rows, values)
	m.counts.grow(m.table.Len())
	return m.counts.add(entries, rows, values)
}

func (m *multiset) combine(slots, rows []int32, partials *column.Vector) error {
	slots, rows = m.elements.of(slots, rows, partials)
	entries := m.insert(slots, rows, partials.Children[0])
	m.counts.grow(m.table.Len())
	return m.counts.combine(entries, rows, partials.Children[1])
}

func (m *multiset) export(slots []int32, into *column.Vector) {
	m.entries = m.endLists(m.entries, slots, 0, into)
	into.Children[0].AppendRows(m.values(), m.entries)
	m.counts.export(m.entries, into.Children[1])
}

func (m *multiset) result(slots []int32, into *column.Vector) error {
	m.export(slots, into)
	return nil
}
