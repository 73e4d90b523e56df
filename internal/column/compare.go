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
			if a.isMap() && aLen == bLen && hasEntries(b, j, a, i) {
				return 0
			}
			return order
		}
	}
	return cmp.Compare(aLen, bLen)
}

func (v *Vector) isMap() bool { return v.Layout == Lists && len(v.Children) == 2 }

// hasEntries reports whether map i of a has every entry of map j of b.
func hasEntries(a *Vector, i int, b *Vector, j int) bool {
	for wanted := b.Offsets[j]; wanted < b.Offsets[j+1]; wanted++ {
		at := a.Offsets[i]
		for at < a.Offsets[i+1] && CompareRows(a.Children, at, b.Children, wanted) != 0 {
			at++
		}
		if at == a.Offsets[i+1] {
			return false
		}
	}
	return true
}
