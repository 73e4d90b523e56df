package operators

import (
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

// openSlices holds the slices that can still take rows.
type openSlices struct {
	grouping aggregate.Grouping
	byBounds map[windowing.Slice]*slice
	byFirst  windowing.Timers[*slice]
	spare    []*slice
	touched  []*slice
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
	firsts, lasts := b.Columns[len(b.Columns)-2].Ints, b.Columns[len(b.Columns)-1].Ints
	var current, previous *slice // Rows near a boundary go back and forth between two slices.
	for row := 0; row < b.Len; {
		bounds := boundsOf(b, row)
		if current, previous = previous, current; current == nil || current.Slice != bounds {
			current = o.get(bounds)
		}
		rows := current.rows
		if len(rows) == 0 {
			o.touched = append(o.touched, current)
		}
		for ; row < b.Len && firsts[row] == bounds.FirstEndMillis && lasts[row] == bounds.LastEndMillis; row++ {
			rows = append(rows, int32(row))
		}
		current.rows = rows
	}
	o.hashes = column.Hash(o.hashes, b.Columns[:len(o.grouping.Keys)], b.Len)
	for _, s := range o.touched {
		if err := s.Add(b, s.Locate(b, o.hashes, s.rows), s.rows); err != nil {
			return err
		}
		s.rows = s.rows[:0]
	}
	clear(o.touched)
	o.touched = o.touched[:0]
	return nil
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

// take removes a slice whose first window ends by the given time, or returns nil.
func (o *openSlices) take(endMillis int64) *slice {
	s, found := o.byFirst.Pop(endMillis)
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
