package column

import (
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// nullHash stands for NULL of any type.
const nullHash = 0x6d696c6c72616365

// Hash overwrites hashes with one for each of the n rows of the flat columns. Rows that [CompareRows] finds equal
// hash alike. Saved state is found by these values, so they never change.
func Hash(hashes []uint64, columns []*Vector, n int) []uint64 {
	hashes = Resize(hashes, n)
	clear(hashes)
	for _, v := range columns {
		switch {
		case v.Layout == Ints && !v.MayHaveNulls():
			for row, value := range v.Ints[:n] {
				hashes[row] = combine(hashes[row], hashWord(uint64(value)))
			}
		case v.Layout == Strings && !v.MayHaveNulls():
			for row := range hashes {
				hashes[row] = combine(hashes[row], xxh3.Hash(v.Bytes(row)))
			}
		default:
			for row := range hashes {
				hashes[row] = combine(hashes[row], v.hashRow(row))
			}
		}
	}
	return hashes
}

func (v *Vector) hashRow(row int) uint64 {
	if v.IsNull(row) {
		return nullHash
	}
	switch v.Layout {
	case Bools:
		return hashWord(uint64(compareBools(v.Bools[row], false)))
	case Ints:
		return hashWord(uint64(v.Ints[row]))
	case Floats:
		if math.IsNaN(v.Floats[row]) {
			return hashWord(math.MaxUint64)
		}
		return hashWord(math.Float64bits(v.Floats[row] + 0)) // Adding zero turns -0 into 0.
	case Decimals:
		return combine(hashWord(uint64(v.Decimals[row].Hi)), hashWord(v.Decimals[row].Lo))
	case Strings:
		return xxh3.Hash(v.Bytes(row))
	case Lists:
		var hash uint64
		for at := v.Offsets[row]; at < v.Offsets[row+1]; at++ {
			if v.isMap() {
				hash += v.hashChildren(at) // The order of entries does not count.
			} else {
				hash = combine(hash, v.hashChildren(at))
			}
		}
		return hashWord(hash)
	}
	return v.hashChildren(row)
}

func (v *Vector) hashChildren(row int) (hash uint64) {
	for _, child := range v.Children {
		hash = combine(hash, child.hashRow(row))
	}
	return hash
}

func combine(sofar, next uint64) uint64 {
	return bits.RotateLeft64(sofar*0x9e3779b97f4a7c15, 29) ^ next
}

// hashWord is XXH3 of a word's eight little-endian bytes, written out so that it inlines.
func hashWord(word uint64) uint64 {
	const secret, prime = 0x1cad21f72c81017c ^ 0xdb979083e96dd4de, 0x9fb21c651e98df25
	h := bits.RotateLeft64(word, 32) ^ secret
	h = (h ^ bits.RotateLeft64(h, 49) ^ bits.RotateLeft64(h, 24)) * prime
	h = (h ^ (h>>35 + 8)) * prime
	return h ^ h>>28
}
