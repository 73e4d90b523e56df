package column

import (
	"iter"
	"math/bits"
)

// Bitmap is a set of rows. Rows past its end are absent, so an empty set costs nothing to keep up.
type Bitmap []uint64

// Has reports whether row is in the set.
func (b Bitmap) Has(row int) bool {
	word := uint(row) >> 6
	return word < uint(len(b)) && b[word]>>(uint(row)&63)&1 != 0
}

// Add puts row in the set.
func (b *Bitmap) Add(row int) {
	for len(*b) <= row>>6 {
		*b = append(*b, 0)
	}
	(*b)[row>>6] |= 1 << (uint(row) & 63)
}

// Remove takes row out of the set.
func (b Bitmap) Remove(row int) {
	if row>>6 < len(b) {
		b[row>>6] &^= 1 << (uint(row) & 63)
	}
}

// Union adds every row of other.
func (b *Bitmap) Union(other Bitmap) {
	for len(*b) < len(other) {
		*b = append(*b, 0)
	}
	for i, word := range other {
		(*b)[i] |= word
	}
}

// Truncate removes the rows from n on.
func (b *Bitmap) Truncate(n int) {
	if words := (n + 63) >> 6; words <= len(*b) {
		*b = (*b)[:words]
		if n&63 != 0 {
			(*b)[words-1] &= 1<<(n&63) - 1
		}
	}
}

// All yields the rows in rising order.
func (b Bitmap) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range b {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
