package operators

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// repeater is embedded by operators that pair each input row with any number of others.
type repeater struct {
	in   *column.Batch
	row  int     // The input row in hand.
	rows []int32 // The input row behind each output row.
	room int     // How many output rows make a batch.
	out  *column.Batch
}

// begin starts on a batch, whose first columns will be repeated beside values of up to addedBytes.
func (r *repeater) begin(b *column.Batch, columns, addedBytes int) {
	r.in, r.row, r.room = b, 0, column.RowsOfWidth(column.Widest(b.Columns[:columns]...)+addedBytes)
}

// more reports whether there is input left and room for output.
func (r *repeater) more() bool {
	return r.in != nil && r.row < r.in.Len && len(r.rows) < r.room
}

// repeat fills the output's first columns with the repeated rows, and returns its other, empty columns.
func (r *repeater) repeat(columns int) []*column.Vector {
	r.out.Reset()
	if len(r.rows) > 0 {
		for i, v := range r.out.Columns[:columns] {
			v.AppendRows(r.in.Columns[i], r.rows)
		}
		r.out.SelectMarks(r.in, r.rows)
	} else {
		r.in = nil
	}
	r.rows = r.rows[:0]
	return r.out.Columns[columns:]
}

// Unnest replaces its input's last column, an array or a map, with a row for each element. The output has the other
// columns, then the element or the key and the value, then the element's place from 1.
type Unnest struct {
	timeless
	repeater
	outer    bool
	place    int // How many elements of the row in hand are done.
	elements []int32
	places   []int64
}

// NewUnnest returns an Unnest with the given output. If outer, an empty or NULL collection gives one row of NULLs.
func NewUnnest(output []types.Type, outer bool) *Unnest {
	return &Unnest{repeater: repeater{out: column.NewBatch(output)}, outer: outer}
}

// Push implements [Operator].
func (u *Unnest) Push(b *column.Batch) error {
	u.begin(b, len(b.Columns)-1, 0)
	return nil
}

// Next implements [Operator].
func (u *Unnest) Next() (*column.Batch, error) {
	if u.in == nil {
		return nil, nil
	}
	carried := len(u.in.Columns) - 1
	lists := u.in.Columns[carried]
	u.elements, u.places = u.elements[:0], u.places[:0]
	for u.more() {
		u.take(lists)
	}
	added := u.repeat(carried)
	for i, child := range lists.Children {
		added[i].AppendRows(child, u.elements)
	}
	places := added[len(added)-1]
	places.Ints = append(places.Ints, u.places...)
	if u.outer {
		for row, element := range u.elements {
			if element < 0 {
				places.Nulls.Add(row)
			}
		}
	}
	return nonEmpty(u.out)
}

// take emits as many elements of the row in hand as fit.
func (u *Unnest) take(lists *column.Vector) {
	first, end := lists.Offsets[u.row], lists.Offsets[u.row+1]
	if lists.IsNull(u.row) {
		end = first
	}
	if first == end && u.outer {
		first, end = -1, 0
	}
	stop := min(end, first+u.place+u.room-len(u.rows))
	for element := first + u.place; element < stop; element++ {
		u.rows, u.elements = append(u.rows, int32(u.row)), append(u.elements, int32(element))
		u.places = append(u.places, int64(element-first+1))
	}
	if u.place = stop - first; stop == end {
		u.row, u.place = u.row+1, 0
	}
}
