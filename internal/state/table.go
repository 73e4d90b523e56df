// Package state is what keyed operators keep their state in, and how they hand it to a snapshot. A [Table] gives
// each key a slot, and operators keep their own columns indexed by slot.
package state

import (
	"bytes"
	"math/bits"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Table numbers distinct keys from 0. NULL is a key like any other. Keys are never removed: an owner whose keys die
// moves the living to a new table when the dead outnumber them.
//
// A batch is looked up in two passes, first by hash alone and then by comparing a column at a time, so that neither
// loop depends on the keys' types. The few rows that a hash misled are then looked up one by one.
type Table struct {
	Keys []*column.Vector // The key of each slot.

	index []entry // Open addressing with linear probing, at most half full.
	shift uint    // Turns an entry or a hash into its home in index.
	size  int
	fresh []int32
	wrong []int32
}

// cachedEntries is about how many keys stay in a core's own cache.
const cachedEntries = 1 << 16

// stride is how many rows are inserted at a time.
const stride = 256

// entry is the high half of a key's hash, then its slot plus 1. Zero is vacant.
type entry uint64

const tagMask = 0xffffffff_00000000

func (e entry) slot() int32              { return int32(e) - 1 }
func (e entry) matches(hash uint64) bool { return (uint64(e)^hash)&tagMask == 0 }

// NewTable returns an empty table for keys with the given columns. With none, there is only one key.
func NewTable(keys []types.Type) *Table {
	t := &Table{Keys: column.NewVectors(keys)}
	t.reindex(8)
	return t
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.size }

// Reset empties the table. It keeps the memory, unless the last use needed far less.
func (t *Table) Reset() {
	for _, key := range t.Keys {
		key.Reset()
	}
	// However few the keys, Insert wants room for a stride of new ones.
	if needed := max(8<<bits.Len(uint(t.size)), 2*stride); needed < len(t.index)/4 {
		t.index = nil
		t.reindex(needed)
	}
	clear(t.index)
	t.size = 0
}

// Rest frees the index of a table that will be kept for long. Until Insert makes it again, Find cannot be used.
func (t *Table) Rest() { t.index, t.fresh, t.wrong = nil, nil, nil }

// wake indexes the keys of a table that has rested.
func (t *Table) wake() {
	t.reindex(8 << bits.Len(uint(t.size/4)))
	for slot, hash := range column.Hash(nil, t.Keys, t.size) {
		t.place(entry(hash&tagMask | uint64(slot+1)))
	}
}

// Insert overwrites slots with the slot of each of the given rows of keys, giving new keys the next slots. hashes
// is [column.Hash] of keys.
func (t *Table) Insert(slots []int32, keys []*column.Vector, hashes []uint64, rows []int32) []int32 {
	if t.index == nil {
		t.wake()
	}
	slots, t.fresh = column.Resize(slots, len(rows)), t.fresh[:0]
	for first := 0; first < len(rows); first += stride {
		end := min(first+stride, len(rows))
		t.reserve(end - first)
		t.warm(hashes, rows[first:end])
		t.claim(slots[first:end], hashes, rows[first:end])
	}
	for i, key := range t.Keys {
		key.AppendRows(keys[i], t.fresh)
	}
	if len(t.fresh) == len(rows) {
		return slots
	}
	t.wrong = t.mismatches(t.wrong[:0], slots, keys, rows)
	for _, i := range t.wrong {
		slots[i] = t.insertRow(keys, hashes[rows[i]], int(rows[i]))
	}
	return slots
}

// claim finds for each row the first entry with its hash, or else makes one.
func (t *Table) claim(slots []int32, hashes []uint64, rows []int32) {
	index, shift, mask := t.index, t.shift&63, uint64(len(t.index)-1)
	for i, row := range rows {
		hash := hashes[row]
		at := hash >> shift
		for index[at] != 0 && !index[at].matches(hash) {
			at = (at + 1) & mask
		}
		if index[at] == 0 {
			t.size++
			index[at] = entry(hash&tagMask | uint64(t.size))
			t.fresh = append(t.fresh, row)
		}
		slots[i] = index[at].slot()
	}
}

// warm loads the rows' entries in a loop with no branches, so that the cache misses of a large index overlap.
//
//go:noinline
func (t *Table) warm(hashes []uint64, rows []int32) (unused entry) { //nolint:unparam // The result keeps the loads from being compiled away.
	if len(t.index) > cachedEntries {
		for _, row := range rows {
			unused += t.index[hashes[row]>>(t.shift&63)]
		}
	}
	return unused
}

func (t *Table) insertRow(keys []*column.Vector, hash uint64, row int) int32 {
	t.reserve(1)
	found := t.locate(keys, hash, row)
	if *found == 0 {
		t.size++
		*found = entry(hash&tagMask | uint64(t.size))
		for i, key := range t.Keys {
			key.AppendRow(keys[i], row)
		}
	}
	return found.slot()
}

// locate returns the entry of one key, or the vacant one where it belongs.
func (t *Table) locate(keys []*column.Vector, hash uint64, row int) *entry {
	for at := hash >> t.shift; ; at = (at + 1) & uint64(len(t.index)-1) {
		e := &t.index[at]
		if *e == 0 || e.matches(hash) && column.CompareRows(t.Keys, int(e.slot()), keys, row) == 0 {
			return e
		}
	}
}

// Find is like Insert, but gives -1 for a key that is absent. Many goroutines can call it at once.
func (t *Table) Find(slots []int32, keys []*column.Vector, hashes []uint64, rows []int32) []int32 {
	slots = column.Resize(slots, len(rows))
	t.warm(hashes, rows)
	index, shift, mask := t.index, t.shift&63, uint64(len(t.index)-1)
	for i, row := range rows {
		at := hashes[row] >> shift
		for index[at] != 0 && !index[at].matches(hashes[row]) {
			at = (at + 1) & mask
		}
		slots[i] = index[at].slot()
	}
	for _, i := range t.mismatches(nil, slots, keys, rows) {
		slots[i] = t.locate(keys, hashes[rows[i]], int(rows[i])).slot()
	}
	return slots
}

// mismatches appends each place where a slot's key differs from its row's, once for every column that does.
func (t *Table) mismatches(wrong, slots []int32, keys []*column.Vector, rows []int32) []int32 {
	for c, stored := range t.Keys {
		given := keys[c]
		plain := !stored.MayHaveNulls() && !given.MayHaveNulls()
		switch {
		case plain && stored.Layout == column.Ints:
			for i, slot := range slots {
				if slot >= 0 && stored.Ints[slot] != given.Ints[rows[i]] {
					wrong = append(wrong, int32(i))
				}
			}
		case plain && stored.Layout == column.Strings:
			wrong = stringMismatches(wrong, stored, slots, given, rows)
		case stored.Layout == column.Ints || stored.Layout == column.Strings:
			wrong = nullableMismatches(wrong, stored, slots, given, rows)
		default:
			for i, slot := range slots {
				if slot >= 0 && column.Compare(stored, int(slot), given, int(rows[i])) != 0 {
					wrong = append(wrong, int32(i))
				}
			}
		}
	}
	return wrong
}

// nullableMismatches is for a column of integers or text that has NULLs.
func nullableMismatches(wrong []int32, stored *column.Vector, slots []int32, given *column.Vector, rows []int32) []int32 {
	if stored.Layout == column.Strings && len(stored.Offsets) > cachedEntries {
		warmStrings(stored, slots)
	}
	for i, slot := range slots {
		var equal bool
		switch row := int(rows[i]); {
		case slot < 0:
			continue
		case stored.IsNull(int(slot)) || given.IsNull(row):
			equal = stored.IsNull(int(slot)) && given.IsNull(row)
		case stored.Layout == column.Ints:
			equal = stored.Ints[slot] == given.Ints[row]
		default:
			equal = bytes.Equal(stored.Bytes(int(slot)), given.Bytes(row))
		}
		if !equal {
			wrong = append(wrong, int32(i))
		}
	}
	return wrong
}

func (t *Table) reserve(keys int) {
	if needed := 2 * (t.size + keys); needed > len(t.index) {
		t.reindex(1 << bits.Len(uint(needed-1)))
	}
}

// reindex moves to an index of the given length. Homes come from the hash's high bits, so both the old index and the
// new are walked in order, and no key is hashed again.
func (t *Table) reindex(length int) {
	old := t.index
	t.index, t.shift = column.Resize([]entry(nil), length), uint(64-bits.TrailingZeros(uint(length)))
	for _, e := range old {
		if e != 0 {
			t.place(e)
		}
	}
}

func (t *Table) place(e entry) {
	at := uint64(e) >> t.shift
	for t.index[at] != 0 {
		at = (at + 1) & uint64(len(t.index)-1)
	}
	t.index[at] = e
}
