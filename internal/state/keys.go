package state

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Keys is a [Table] of the leading columns of rows, for an owner that has no other use for their hashes.
type Keys struct {
	*Table
	hashes      []uint64
	rows, slots []int32
}

// NewKeys returns an empty table for keys with the given columns.
func NewKeys(keys []types.Type) *Keys { return &Keys{Table: NewTable(keys)} }

// Locate returns the slot of each of the n rows of columns, giving new keys the next slots. The result is valid
// until the next call.
func (k *Keys) Locate(columns []*column.Vector, n int) []int32 {
	keys := columns[:len(k.Keys)]
	k.hashes, k.rows = column.Hash(k.hashes, keys, n), column.Sequence(k.rows, 0, n)
	k.slots = k.Insert(k.slots, keys, k.hashes, k.rows)
	return k.slots
}

// Export returns new vectors with the keys of some slots.
func (k *Keys) Export(slots []int32) []*column.Vector {
	var keys column.Batch
	keys.Select(&column.Batch{Columns: k.Keys}, slots)
	return keys.Columns
}

// Keep drops all keys but the given ones, and returns the new slot of each.
func (k *Keys) Keep(slots []int32) []int32 {
	kept, keyTypes := k.Export(slots), make([]types.Type, len(k.Keys))
	for i, key := range k.Keys {
		keyTypes[i] = key.Type
	}
	k.Table = NewTable(keyTypes)
	return k.Locate(kept, len(slots))
}

// Numbers keeps a number for each key, which starts as 0.
type Numbers struct {
	*Keys
	Values []int64 // By slot.
	Changes
}

// NewNumbers returns numbers for keys with the given columns.
func NewNumbers(keys []types.Type) *Numbers { return &Numbers{Keys: NewKeys(keys)} }

// Locate is [Keys.Locate], and makes room for the numbers.
func (n *Numbers) Locate(columns []*column.Vector, rows int) []int32 {
	slots := n.Keys.Locate(columns, rows)
	n.Values = column.Extend(n.Values, n.Len())
	return slots
}

// Save writes a section whose rows are a key and its number.
func (n *Numbers) Save(saver Saver, name string) {
	values := column.New(types.BigInt)
	n.Changes.Save(saver, name, n.Len(), func(slots []int32, _ bool) {
		values.Ints = column.Gather(values.Ints[:0], n.Values, slots)
		saver.Write(&column.Batch{Len: len(slots), Columns: append(n.Export(slots), values)})
	})
}

// Restore takes in a saved section.
func (n *Numbers) Restore(section Section) error {
	var seen column.Bitmap
	for b, err := range section.Batches {
		if err != nil {
			return err
		}
		for row, slot := range n.Locate(b.Columns, b.Len) {
			if !seen.Has(int(slot)) {
				seen.Add(int(slot))
				n.Values[slot] = b.Columns[len(b.Columns)-1].Ints[row]
			}
		}
	}
	return nil
}
