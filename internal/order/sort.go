package order

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
)

// Sorter sorts rows, and keeps its buffers from one call to the next. Its zero value is ready.
type Sorter struct{ items, spare []item }

type item struct {
	prefix uint64
	row    int32
}

// Sort puts rows of the columns in order. Rows that tie must be given in rising order, and stay so.
func (s *Sorter) Sort(rows []int32, columns []*column.Vector, by By) {
	s.items = column.Resize(s.items, len(rows))
	for i, row := range rows {
		s.items[i].row = row
	}
	s.sort(s.items, columns, by, 0)
	for i, item := range s.items {
		rows[i] = item.row
	}
}

// fewItems is below how many a comparison sort beats counting.
const fewItems = 48

// sort orders items whose first key, if it is text, is known to start with the same skip bytes.
func (s *Sorter) sort(items []item, columns []*column.Vector, by By, skip int) {
	if len(by) == 0 {
		return
	}
	first := columns[by[0].Field]
	for i := range items {
		items[i].prefix = by.prefixAfter(skip, columns, int(items[i].row))
	}
	s.sortPrefixes(items)
	exact := (first.Layout == column.Ints || first.Layout == column.Floats) && !first.MayHaveNulls()
	for len(items) > 0 && (!exact || len(by) > 1) {
		n := 1
		for n < len(items) && items[n].prefix == items[0].prefix {
			n++
		}
		longest, same := 0, exact
		if n >= fewItems && first.Layout == column.Strings {
			longest, same = lengths(items[:n], first)
			same = same && longest <= skip+prefixBytes
		}
		switch {
		case n > 1 && same:
			s.sort(items[:n], columns, by[1:], 0)
		case longest > skip+prefixBytes && skip < maxSkipBytes:
			s.sort(items[:n], columns, by, skip+prefixBytes)
		case n > 1:
			slices.SortFunc(items[:n], func(a, b item) int {
				return cmp.Or(by.Compare(columns, int(a.row), columns, int(b.row)), int(a.row-b.row))
			})
		}
		items = items[n:]
	}
}

// maxSkipBytes bounds how deep the sort of text goes by prefixes.
const maxSkipBytes = 128

// lengths returns that of the longest of some texts, and whether all have it. It returns 0 if any is NULL.
func lengths(items []item, texts *column.Vector) (longest int, alike bool) {
	shortest := math.MaxInt
	for _, item := range items {
		if texts.IsNull(int(item.row)) {
			return 0, false
		}
		length := len(texts.Bytes(int(item.row)))
		shortest, longest = min(shortest, length), max(longest, length)
	}
	return longest, shortest == longest
}

// sortPrefixes is a stable radix sort, on only as many bytes as the prefixes span.
func (s *Sorter) sortPrefixes(items []item) {
	if len(items) < fewItems {
		slices.SortStableFunc(items, func(a, b item) int { return cmp.Compare(a.prefix, b.prefix) })
		return
	}
	least, greatest, sorted := items[0].prefix, items[0].prefix, true
	for _, item := range items {
		sorted = sorted && item.prefix >= greatest
		least, greatest = min(least, item.prefix), max(greatest, item.prefix)
	}
	if sorted {
		return
	}
	s.spare = column.Resize(s.spare, len(items))
	from, to := items, s.spare
	for shift := 0; shift < bits.Len64(greatest-least); shift += 8 {
		var places [256]int
		for _, item := range from {
			places[byte((item.prefix-least)>>shift)]++
		}
		total := 0
		for digit, count := range places {
			places[digit], total = total, total+count
		}
		for _, item := range from {
			digit := byte((item.prefix - least) >> shift)
			to[places[digit]] = item
			places[digit]++
		}
		from, to = to, from
	}
	copy(items, from)
}
