package order

import (
	"cmp"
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
	s.sort(s.items, columns, by)
	for i, item := range s.items {
		rows[i] = item.row
	}
}

// fewItems is below how many a comparison sort beats counting.
const fewItems = 48

func (s *Sorter) sort(items []item, columns []*column.Vector, by By) {
	if len(by) == 0 {
		return
	}
	for i := range items {
		items[i].prefix = by.Prefix(columns, int(items[i].row))
	}
	s.sortPrefixes(items)
	first := columns[by[0].Field]
	exact := (first.Layout == column.Ints || first.Layout == column.Floats) && !first.MayHaveNulls()
	for len(items) > 0 && (!exact || len(by) > 1) {
		n := 1
		for n < len(items) && items[n].prefix == items[0].prefix {
			n++
		}
		switch {
		case n > 1 && exact:
			s.sort(items[:n], columns, by[1:])
		case n > 1:
			slices.SortFunc(items[:n], func(a, b item) int {
				return cmp.Or(by.Compare(columns, int(a.row), columns, int(b.row)), int(a.row-b.row))
			})
		}
		items = items[n:]
	}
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
