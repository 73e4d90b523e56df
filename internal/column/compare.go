package column

import (
	"bytes"
	"cmp"
	"math"
)

// Compare orders row i of a against row j of b, two flat vectors of one type. NULL sorts lowest and equals NULL;
// NaN sorts highest and equals NaN; maps are equal when they have the same entries in any order.
func Compare(a *Vector, i int, b *Vector, j int) int {
	if aNull, bNull := a.IsNull(i), b.IsNull(j); aNull || bNull {
		return compareBools(bNull, aNull)
	}
	switch a.Layout {
	case Bools:
		return compareBools(a.Bools[i], b.Bools[j])
	case Ints:
		return cmp.Compare(a.Ints[i], b.Ints[j])
	case Floats:
		return CompareFloats(a.Floats[i], b.Floats[j])
	case Decimals:
		return a.Decimals[i].Compare(b.Decimals[j])
	case Strings:
		return bytes.Compare(a.Bytes(i), b.Bytes(j))
	case Lists:
		return compareLists(a, i, b, j)
	}
	return CompareRows(a.Children, i, b.Children, j)
}

// CompareRows orders row i of the columns a against row j of the columns b.
func CompareRows(a []*Vector, i int, b []*Vector, j int) int {
	for c := range a {
		if order := Compare(a[c], i, b[c], j); order != 0 {
			return order
		}
	}
	return 0
}

// CompareFloats orders two numbers, with NaN above all others.
func CompareFloats(a, b float64) int {
	if aNaN, bNaN := math.IsNaN(a), math.IsNaN(b); aNaN || bNaN {
		return compareBools(aNaN, bNaN)
	}
	return cmp.Compare(a, b)
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}

func compareLists(a *Vector, i int, b *Vector, j int) int {
	aLen, bLen := a.Offsets[i+1]-a.Offsets[i], b.Offsets[j+1]-b.Offsets[j]
	for k := range min(aLen, bLen) {
		if order := CompareRows(a.Children, a.Offsets[i]+k, b.Children, b.Offsets[j]+k); order != 0 {
			if a.isMap() && aLen == bLen && sameEntries(a, i, b, j) {
				return 0
			}
			return order
		}
	}
	return cmp.Compare(aLen, bLen)
}

func (v *Vector) isMap() bool { return v.Layout == Lists && len(v.Children) == 2 }

// sameEntries reports whether map i of a and map j of b, which are equally long, differ only in order.
func sameEntries(a *Vector, i int, b *Vector, j int) bool {
	occurrences := func(entry int, in *Vector, row int) (n int) {
		for at := in.Offsets[row]; at < in.Offsets[row+1]; at++ {
			if CompareRows(a.Children, entry, in.Children, at) == 0 {
				n++
			}
		}
		return n
	}
	for entry := a.Offsets[i]; entry < a.Offsets[i+1]; entry++ {
		if occurrences(entry, a, i) != occurrences(entry, b, j) {
			return false
		}
	}
	return true
}
