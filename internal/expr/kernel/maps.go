package kernel

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
)

// MergeKeys leaves one entry for each key in the last row of a vector of maps: the first key's place, and the last
// one's value.
func MergeKeys(out *column.Vector) {
	row := out.Len() - 1
	first, end := Cell{out, row}.Span()
	keys, values := out.Children[0], out.Children[1]
	if !hasRepeats(keys, first, end) {
		return
	}
	firsts, lasts := Distinct(keys, first, end)
	keptKeys, keptValues := column.New(keys.Type), column.New(values.Type)
	keptKeys.AppendRows(keys, firsts)
	keptValues.AppendRows(values, lasts)
	keys.Truncate(first)
	values.Truncate(first)
	keys.AppendAll(keptKeys)
	values.AppendAll(keptValues)
	out.Offsets[row+1] = keys.Len()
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

// Distinct returns where each different value first and last occurs among some rows, in order of first occurrence.
func Distinct(v *column.Vector, first, end int) (firsts, lasts []int32) {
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
