// Package column holds rows as columns of pointer-free slices, and copies, compares, hashes and serialises them.
// Start at [Batch] and [Vector].
package column

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// Layout says which of a vector's slices hold its values. Many types share a layout, so that kernels are few.
type Layout uint8

// The layouts.
const (
	Bools    Layout = iota // BOOLEAN, and the type of a bare NULL.
	Ints                   // Integers, dates, times and intervals.
	Floats                 // FLOAT and DOUBLE.
	Decimals               // DECIMAL.
	Strings                // Text and bytes: row i is Data[Offsets[i]:Offsets[i+1]].
	Lists                  // Arrays and maps: row i is rows Offsets[i] to Offsets[i+1] of each child.
	Structs                // ROW: row i is row i of each child.
)

// LayoutOf returns how values of t are stored.
func LayoutOf(t types.Type) Layout {
	switch {
	case t.Kind == types.KindNull, t.Kind == types.KindBoolean:
		return Bools
	case t.IsFloating():
		return Floats
	case t.Kind == types.KindDecimal:
		return Decimals
	case t.IsText(), t.IsBinary():
		return Strings
	case t.Kind == types.KindRow:
		return Structs
	case t.IsNested():
		return Lists
	}
	return Ints
}

// Vector is one column. Kernels read and append to its slices directly. A NULL row has a place in them too, whose
// value is safe to read and means nothing.
//
// A vector with a Dictionary is coded: row i is Dictionary's row Codes[i], NULL or not, and its other slices are
// empty. Only decoders make coded vectors, and only expressions, lookups and the Append methods accept them.
type Vector struct {
	Type   types.Type
	Layout Layout
	Nulls  Bitmap

	Bools    []bool
	Ints     []int64
	Floats   []float64
	Decimals []decimal.Value
	Offsets  []int // Starts with 0, and has one more entry than there are rows.
	Data     []byte
	Children []*Vector

	Codes      []int32
	Dictionary *Vector // Never changed once shared, so its address identifies its contents.
}

// New returns an empty vector.
func New(t types.Type) *Vector {
	v := new(Vector)
	v.Retype(t)
	return v
}

// Retype empties v and gives it another type, keeping its memory.
func (v *Vector) Retype(t types.Type) {
	v.Type, v.Layout = t, LayoutOf(t)
	v.Children = retype(v.Children, len(t.Fields), func(i int) types.Type { return t.Fields[i].Type })
	v.Reset()
}

func retype(vectors []*Vector, n int, typeOf func(int) types.Type) []*Vector {
	vectors = Resize(vectors, n)
	for i := range vectors {
		if vectors[i] == nil {
			vectors[i] = new(Vector)
		}
		vectors[i].Retype(typeOf(i))
	}
	return vectors
}

// Reset empties v, keeping its memory.
func (v *Vector) Reset() {
	v.Nulls, v.Bools, v.Ints, v.Floats, v.Decimals = v.Nulls[:0], v.Bools[:0], v.Ints[:0], v.Floats[:0], v.Decimals[:0]
	v.Offsets, v.Data, v.Codes, v.Dictionary = v.Offsets[:0], v.Data[:0], v.Codes[:0], nil
	if v.Layout == Strings || v.Layout == Lists {
		v.Offsets = append(v.Offsets, 0)
	}
	for _, child := range v.Children {
		child.Reset()
	}
}

// Len returns the number of rows.
func (v *Vector) Len() int {
	switch {
	case v.Dictionary != nil:
		return len(v.Codes)
	case v.Layout == Strings, v.Layout == Lists:
		return len(v.Offsets) - 1
	case v.Layout == Structs:
		return v.Children[0].Len()
	}
	return len(v.Bools) + len(v.Ints) + len(v.Floats) + len(v.Decimals)
}

// Size returns about how many bytes the rows take.
func (v *Vector) Size() int {
	size := len(v.Bools) + len(v.Data) + 4*len(v.Codes) + 16*len(v.Decimals) +
		8*(len(v.Nulls)+len(v.Ints)+len(v.Floats)+len(v.Offsets))
	for _, child := range v.Children {
		size += child.Size()
	}
	return size
}

// IsNull reports whether a row is NULL.
func (v *Vector) IsNull(row int) bool { return v.Nulls.Has(row) }

// MayHaveNulls is false when no row is NULL, so that a kernel can skip asking.
func (v *Vector) MayHaveNulls() bool { return len(v.Nulls) > 0 }

// HasNulls reports whether some row is NULL. The vector may be coded.
func (v *Vector) HasNulls() bool {
	if v.Dictionary != nil {
		return v.Dictionary.MayHaveNulls() && slices.ContainsFunc(v.Codes, func(code int32) bool { return v.Dictionary.IsNull(int(code)) })
	}
	return slices.ContainsFunc(v.Nulls, func(word uint64) bool { return word != 0 })
}

// Bytes returns a row of text or bytes, without copying.
func (v *Vector) Bytes(row int) []byte { return v.Data[v.Offsets[row]:v.Offsets[row+1]] }

// AppendBytes adds a row of text or bytes.
func (v *Vector) AppendBytes(value []byte) {
	v.Data = append(v.Data, value...)
	v.EndString()
}

// AppendString adds a row of text.
func (v *Vector) AppendString(value string) {
	v.Data = append(v.Data, value...)
	v.EndString()
}

// EndString makes a row of what was appended to Data since the last one.
func (v *Vector) EndString() { v.Offsets = append(v.Offsets, len(v.Data)) }

// EndList makes a row of what was appended to the children since the last one.
func (v *Vector) EndList() { v.Offsets = append(v.Offsets, v.Children[0].Len()) }

// AppendNull adds a NULL row.
func (v *Vector) AppendNull() { v.PadNulls(v.Len() + 1) }

// PadNulls adds NULL rows until there are n.
func (v *Vector) PadNulls(n int) {
	for row := v.Len(); row < n; row++ {
		v.Nulls.Add(row)
	}
	switch v.Layout {
	case Bools:
		v.Bools = Extend(v.Bools, n)
	case Ints:
		v.Ints = Extend(v.Ints, n)
	case Floats:
		v.Floats = Extend(v.Floats, n)
	case Decimals:
		v.Decimals = Extend(v.Decimals, n)
	case Strings, Lists:
		end := len(v.Data)
		if v.Layout == Lists {
			end = v.Children[0].Len()
		}
		for len(v.Offsets) <= n {
			v.Offsets = append(v.Offsets, end)
		}
	case Structs:
		for _, child := range v.Children {
			child.PadNulls(n)
		}
	}
}

// Truncate drops the rows from n on, and any part of an unfinished row.
func (v *Vector) Truncate(n int) {
	v.Nulls.Truncate(n)
	switch v.Layout {
	case Bools:
		v.Bools = v.Bools[:n]
	case Ints:
		v.Ints = v.Ints[:n]
	case Floats:
		v.Floats = v.Floats[:n]
	case Decimals:
		v.Decimals = v.Decimals[:n]
	case Strings:
		v.Offsets, v.Data = v.Offsets[:n+1], v.Data[:v.Offsets[n]]
	case Lists:
		v.Offsets, n = v.Offsets[:n+1], v.Offsets[n]
	}
	for _, child := range v.Children {
		child.Truncate(n)
	}
}
