package kernel

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
)

// MergeKeys leaves one entry for each key in the last row of a vector of maps, with the first key's place and the
// last one's value. In a vector of arrays it leaves the first occurrence of each element.
func MergeKeys(out *column.Vector) {
	row := out.Len() - 1
	first, end := Cell{out, row}.Span()
	if !hasRepeats(out.Children[0], first, end) {
		return
	}
	firsts, lasts := Distinct(Cell{out, row})
	for i, child := range out.Children {
		kept := column.New(child.Type)
		kept.AppendRows(child, [...][]int32{firsts, lasts}[i])
		child.Truncate(first)
		child.AppendAll(kept)
	}
	out.Offsets[row+1] = first + len(firsts)
}

// hasRepeats allocates nothing for a few rows, and assumes the worst of many.
func hasRepeats(v *column.Vector, first, end int) bool {
	const few = 16
	if end-first > few {
		return true
	}
	for i := first; i < end; i++ {
		for j := first; j < i; j++ {
			if column.Compare(v, i, v, j) == 0 {
				return true
			}
		}
	}
	return false
}

// Distinct returns where each different element of an array, or key of a map, first and last occurs in the
// vector's children, in order of first occurrence.
func Distinct(collection Cell) (firsts, lasts []int32) {
	v := collection.Vector.Children[0]
	first, end := collection.Span()
	sorted := column.Sequence(nil, first, end)
	order := func(i, j int32) int { return column.Compare(v, int(i), v, int(j)) }
	slices.SortStableFunc(sorted, order)
	lastOf := make([]int32, end-first)
	for i, row := range sorted {
		if i == 0 || order(sorted[i-1], row) != 0 {
			firsts = append(firsts, row)
		}
		lastOf[int(firsts[len(firsts)-1])-first] = row
	}
	slices.Sort(firsts)
	for _, row := range firsts {
		lasts = append(lasts, lastOf[int(row)-first])
	}
	return firsts, lasts
}
