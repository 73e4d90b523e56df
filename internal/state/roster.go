package state

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/types"
)

// Roster numbers items from 0 as they are born, knows which are alive, and saves those that have changed. Their
// owner keeps their contents. Its zero value is empty.
type Roster struct {
	born, living int
	dead         column.Bitmap
	changes      Changes
}

// Born returns how many items there have been.
func (r *Roster) Born() int { return r.born }

// Living returns how many are alive.
func (r *Roster) Living() int { return r.living }

// Alive reports whether an item is.
func (r *Roster) Alive(item int32) bool { return !r.dead.Has(int(item)) }

// Add makes n living items, and returns the number of the first.
func (r *Roster) Add(n int) int32 {
	r.born, r.living = r.born+n, r.living+n
	return int32(r.born - n)
}

// Touch notes that an item's contents have changed.
func (r *Roster) Touch(item int32) { r.changes.Touch(item) }

// Free ends the life of a living item.
func (r *Roster) Free(item int32) {
	r.dead.Add(int(item))
	r.living--
	r.Touch(item)
}

// Revive undoes Free.
func (r *Roster) Revive(item int32) {
	r.dead.Remove(int(item))
	r.living++
	r.Touch(item)
}

// Sparse reports whether the owner should move the living to a new roster.
func (r *Roster) Sparse() bool { return Sparse(r.living, r.born) }

// Survivors returns the living items in rising order.
func (r *Roster) Survivors() []int32 {
	items := make([]int32, 0, r.living)
	for item := range int32(r.born) {
		if r.Alive(item) {
			items = append(items, item)
		}
	}
	return items
}

// Save writes a section for [Replay]. export returns the rows of some items, living or dead.
func (r *Roster) Save(saver Saver, name string, export func(items []int32) []*column.Vector) {
	numbers := column.New(types.Int)
	var saved column.Batch
	r.changes.SaveItems(saver, name, r.born, r.Alive, func(items []int32) {
		numbers.Reset()
		saved.Len, saved.Changes = len(items), saved.Changes[:0]
		for _, item := range items {
			change := column.Insert
			if !r.Alive(item) {
				change = column.Delete
			}
			numbers.Ints, saved.Changes = append(numbers.Ints, int64(item)), append(saved.Changes, change)
		}
		saved.Columns = append(append(saved.Columns[:0], export(items)...), numbers)
		saver.Write(&saved)
	})
}

// SaveItems is [Changes.Save] of items that can die, for [EachLiving] to read. It leaves out a dead item unless an
// earlier row of the section may say that it lives.
func (c *Changes) SaveItems(saver Saver, name string, born int, alive func(item int32) bool, write func(items []int32)) {
	known := int32(c.saved)
	c.Save(saver, name, born, func(items []int32, all bool) {
		write(slices.DeleteFunc(items, func(item int32) bool { return (all || item >= known) && !alive(item) }))
	})
}

// Replay reads a section that a [Roster] saved, and gives load the rows of its living items, the oldest first.
func Replay(section Section, load func(*column.Batch) error) error {
	living, err := readLiving(section)
	if err != nil || living.Len == 0 {
		return err
	}
	last, rows := len(living.Columns)-1, column.Sequence(nil, 0, living.Len)
	new(order.Sorter).Sort(rows, living.Columns, order.By{{Field: last}})
	living.Columns = living.Columns[:last]
	return loadRows(living, rows, load)
}

func readLiving(section Section) (*column.Batch, error) {
	living := new(column.Batch)
	items := func(b *column.Batch) []int64 { return b.Columns[len(b.Columns)-1].Ints }
	return living, EachLiving(section, items, func(b *column.Batch, rows []int32) error {
		if living.Columns == nil {
			living.ResetLike(b)
		}
		for i, v := range living.Columns {
			v.AppendRows(b.Columns[i], rows)
		}
		living.Len += len(rows)
		return nil
	})
}

// numberSet is a set of saved numbers. Its size follows how many there are, and not how large a savepoint says that they are.
type numberSet map[int64]uint64

// add reports whether a number was new.
func (s numberSet) add(number int64) bool {
	word, bit := s[number>>6], uint64(1)<<(number&63)
	s[number>>6] = word | bit
	return word&bit == 0
}

// EachLiving reads a section whose rows are of numbered items. It gives load the newest row of each item, unless that
// deletes it.
func EachLiving(section Section, items func(*column.Batch) []int64, load func(b *column.Batch, rows []int32) error) error {
	seen := numberSet{}
	for b, err := range section.Batches {
		if err != nil {
			return err
		}
		var rows []int32
		for row, item := range items(b) {
			if seen.add(item) && b.Change(row) != column.Delete {
				rows = append(rows, int32(row))
			}
		}
		if err := load(b, rows); err != nil {
			return err
		}
	}
	return nil
}

func loadRows(from *column.Batch, rows []int32, load func(*column.Batch) error) error {
	var b column.Batch
	for chunk := range slices.Chunk(rows, column.BatchRows) {
		b.Select(from, chunk)
		if err := load(&b); err != nil {
			return err
		}
	}
	return nil
}

// Rows holds whole rows, which start with the columns that their operator is partitioned by. A row lives from
// when it is appended, and only its owner can find it, by an order of its own. Package rowstore is for rows that are
// found by key.
type Rows struct {
	Roster
	Columns []*column.Vector
}

// NewRows returns an empty store of rows with the given columns.
func NewRows(columns []types.Type) *Rows { return &Rows{Columns: column.NewVectors(columns)} }

// Append copies some rows of columns, and returns the number of the first.
func (r *Rows) Append(columns []*column.Vector, rows []int32) int32 {
	for i, v := range r.Columns {
		v.AppendRows(columns[i], rows)
	}
	return r.Add(len(rows))
}

// AppendAll copies the n rows of columns, and returns the number of the first.
func (r *Rows) AppendAll(columns []*column.Vector, n int) int32 {
	for i, v := range r.Columns {
		v.AppendRange(columns[i], 0, n)
	}
	return r.Add(n)
}

// Compact drops the dead rows and renumbers the living. It returns their old numbers, in rising order.
func (r *Rows) Compact() []int32 {
	survivors := r.Survivors()
	var moved column.Vector
	for _, v := range r.Columns {
		moved.Retype(v.Type)
		moved.AppendRows(v, survivors)
		const keptRows = 16 * column.BatchRows // Memory for up to this many is about to be used again.
		if r.born > keptRows+4*r.living {
			*v = *column.New(v.Type)
		}
		v.Reset()
		v.AppendAll(&moved)
	}
	r.Roster = Roster{}
	r.Add(len(survivors))
	return survivors
}

// Save writes a section for [Replay].
func (r *Rows) Save(saver Saver, name string) {
	var saved column.Batch
	r.Roster.Save(saver, name, func(rows []int32) []*column.Vector {
		saved.Select(&column.Batch{Columns: r.Columns}, rows)
		return saved.Columns
	})
}
