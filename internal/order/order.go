// Package order compares and sorts rows as ORDER BY does. Start at [By].
package order

import (
	"encoding/binary"
	"math"

	"github.com/millrace-engine/millrace/internal/column"
)

// Key orders rows by one of their fields.
type Key struct {
	Field      int
	Descending bool
	NullsFirst bool // Whichever the direction.
}

// Compare orders row i of a against row j of b, two vectors of the key's type.
func (k Key) Compare(a *column.Vector, i int, b *column.Vector, j int) int {
	order, reversed := column.Compare(a, i, b, j), k.Descending
	if a.IsNull(i) || b.IsNull(j) {
		reversed = !k.NullsFirst
	}
	if reversed {
		return -order
	}
	return order
}

// By is an order: each key breaks the ties of those before it. With no keys, all rows tie.
type By []Key

// Compare orders row i of the columns a against row j of the columns b.
func (by By) Compare(a []*column.Vector, i int, b []*column.Vector, j int) int {
	for _, key := range by {
		if order := key.Compare(a[key.Field], i, b[key.Field], j); order != 0 {
			return order
		}
	}
	return 0
}

// Prefix sums up a row's place in one word. Rows whose prefixes differ are in the order of those; rows whose prefixes
// are equal have yet to be compared.
func (by By) Prefix(columns []*column.Vector, row int) uint64 { return by.prefixAfter(0, columns, row) }

const prefixBytes = 8

// prefixAfter leaves out the first bytes of a key that is text.
func (by By) prefixAfter(skip int, columns []*column.Vector, row int) uint64 {
	if len(by) == 0 {
		return 0
	}
	switch key, v := by[0], columns[by[0].Field]; {
	case v.IsNull(row) && key.NullsFirst:
		return 0
	case v.IsNull(row):
		return math.MaxUint64
	case key.Descending:
		return ^prefix(v, row, skip)
	default:
		return prefix(v, row, skip)
	}
}

const signBit = 1 << 63

func prefix(v *column.Vector, row, skip int) uint64 {
	switch v.Layout {
	case column.Ints:
		return uint64(v.Ints[row]) ^ signBit
	case column.Floats:
		if math.IsNaN(v.Floats[row]) {
			return math.MaxUint64
		}
		bits := math.Float64bits(v.Floats[row] + 0) // Adding zero turns -0 into 0.
		return bits ^ (uint64(int64(bits)>>63) | signBit)
	case column.Decimals:
		if small, fits := v.Decimals[row].Int64(); fits {
			return uint64(small) ^ signBit
		}
		return ^uint64(v.Decimals[row].Hi >> 63)
	case column.Strings:
		var word [prefixBytes]byte
		text := v.Bytes(row)
		copy(word[:], text[min(skip, len(text)):])
		return binary.BigEndian.Uint64(word[:])
	}
	return 0
}
