package operators

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/windowing"
)

// slice is the aggregates of the rows that count in one run of windows.
type slice struct {
	windowing.Slice
	*aggregate.Groups
	rows []int32 // Its share of the batch in hand.
}

// become replaces the slice's groups with those of some parts, in their order.
func (s *slice) become(parts []*slice) error {
	s.Reset()
	for _, part := range parts {
		if err := s.Merge(part.Groups); err != nil {
			return err
		}
	}
	return nil
}

// openSlices holds the slices that can still take rows.
type openSlices struct {
	grouping aggregate.Grouping
	byBounds map[windowing.Slice]*slice
	byFirst  windowing.OrderedTimers[*slice]
	spare    []*slice
	touched  []*slice
	recent   [1 << recentBits]*slice // Some of those, by a hash of their bounds.
	hashes   []uint64
}

func newOpenSlices(grouping aggregate.Grouping) openSlices {
	return openSlices{grouping: grouping, byBounds: map[windowing.Slice]*slice{}}
}

// boundsOf returns the slice in a row's last two columns.
func boundsOf(b *column.Batch, row int) windowing.Slice {
	ends := b.Columns[len(b.Columns)-2:]
	return windowing.Slice{FirstEndMillis: ends[0].Ints[row], LastEndMillis: ends[1].Ints[row]}
}

// add aggregates rows that have been through [AssignSlices].
func (o *openSlices) add(b *column.Batch) error {
	o.dealRows(b, o.dealRuns(b))
	o.hashes = column.Hash(o.hashes, b.Columns[:len(o.grouping.Keys)], b.Len)
	for _, s := range o.touched {
		if err := s.Add(b, s.Locate(b, o.hashes, s.rows), s.rows); err != nil {
			return err
		}
		s.rows, o.recent[placeOf(s.Slice)] = s.rows[:0], nil
	}
	clear(o.touched)
	o.touched = o.touched[:0]
	return nil
}

// dealRuns gives rows to their slices for as long as they come in long runs, and returns the first that it did not.
func (o *openSlices) dealRuns(b *column.Batch) (row int) {
	firsts, lasts := b.Columns[len(b.Columns)-2].Ints, b.Columns[len(b.Columns)-1].Ints
	for runs := 0; row < b.Len && !isJumbled(runs, row); runs++ {
		bounds := boundsOf(b, row)
		s := o.touch(bounds)
		rows := s.rows
		for ; row < b.Len && firsts[row] == bounds.FirstEndMillis && lasts[row] == bounds.LastEndMillis; row++ {
			rows = append(rows, int32(row))
		}
		s.rows = rows
	}
	return row
}

// isJumbled reports whether rows go back and forth between slices so often that it costs less to expect no runs.
func isJumbled(runs, rows int) bool { return runs > 64+rows/8 }

func (o *openSlices) dealRows(b *column.Batch, first int) {
	firsts, lasts := b.Columns[len(b.Columns)-2].Ints, b.Columns[len(b.Columns)-1].Ints
	for row := first; row < b.Len; row++ {
		bounds := windowing.Slice{FirstEndMillis: firsts[row], LastEndMillis: lasts[row]}
		s := o.recent[placeOf(bounds)]
		if s == nil || s.Slice != bounds {
			s = o.touch(bounds)
		}
		s.rows = append(s.rows, int32(row))
	}
}

const recentBits = 6

func placeOf(bounds windowing.Slice) uint64 {
	return uint64(bounds.FirstEndMillis+3*bounds.LastEndMillis) * 0x9e3779b97f4a7c15 >> (64 - recentBits)
}

// touch returns a slice that is about to be given a row of the batch in hand.
func (o *openSlices) touch(bounds windowing.Slice) *slice {
	s := &o.recent[placeOf(bounds)]
	if *s == nil || (*s).Slice != bounds {
		if *s = o.get(bounds); len((*s).rows) == 0 {
			o.touched = append(o.touched, *s)
		}
	}
	return *s
}

func (o *openSlices) get(bounds windowing.Slice) *slice {
	s := o.byBounds[bounds]
	if s == nil {
		s = o.empty(bounds)
		o.put(s)
	}
	return s
}

func (o *openSlices) put(s *slice) {
	o.byBounds[s.Slice] = s
	o.byFirst.Set(s.FirstEndMillis, s)
}

// take removes a slice whose first window ends by the given time, or returns nil. The oldest comes first, as
// results such as FIRST_VALUE need when a restore has left a whole window's slices open.
func (o *openSlices) take(endMillis int64) *slice {
	s, found := o.byFirst.Pop(endMillis, func(a, b *slice) int { return cmp.Compare(a.LastEndMillis, b.LastEndMillis) })
	if found {
		delete(o.byBounds, s.Slice)
	}
	return s
}

// empty returns a slice that is not among the open ones.
func (o *openSlices) empty(bounds windowing.Slice) *slice {
	if len(o.spare) == 0 {
		return &slice{Slice: bounds, Groups: aggregate.NewGroups(o.grouping)}
	}
	s := o.spare[len(o.spare)-1]
	o.spare, s.Slice = o.spare[:len(o.spare)-1], bounds
	return s
}

// free keeps a few small slices for reuse, and leaves the rest to the garbage collector.
func (o *openSlices) free(s *slice) {
	const maxSpare, maxSpareGroups = 16, 1 << 16
	if s != nil && len(o.spare) < maxSpare && s.Len() <= maxSpareGroups {
		s.Reset()
		o.spare = append(o.spare, s)
	}
}

// cursor walks the slots of a table a batch at a time.
type cursor struct {
	next  int
	slots []int32
}

// take returns the next slots below limit, as many as fit in out.
func (c *cursor) take(limit int, out *column.Batch) []int32 {
	end := min(limit, c.next+column.BatchRows-out.Len)
	c.slots, c.next = column.Sequence(c.slots, c.next, end), end
	return c.slots
}
