package rowstore

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// contents is rows outside their store: their columns, then their ids, their statuses and their notes.
type contents struct {
	*column.Batch
	width int
}

func newContents(shape Shape) *contents {
	numbers := slices.Repeat([]types.Type{types.BigInt}, 2+shape.Notes)
	return &contents{column.NewBatch(slices.Concat(shape.Columns, numbers)), len(shape.Columns)}
}

func (c *contents) id() *column.Vector        { return c.Columns[c.width] }
func (c *contents) status() *column.Vector    { return c.Columns[c.width+1] }
func (c *contents) note(i int) *column.Vector { return c.Columns[c.width+2+i] }

func (c *contents) gather(s *Store, ids []int32) {
	c.Reset()
	c.Len = len(ids)
	for i, v := range s.Columns {
		c.Columns[i].AppendRows(v, ids)
	}
	numbers, statuses := column.Resize(c.id().Ints, c.Len), column.Resize(c.status().Ints, c.Len)
	for i, id := range ids {
		numbers[i], statuses[i] = int64(id), int64(s.status[id])
	}
	c.id().Ints, c.status().Ints = numbers, statuses
	for i, notes := range s.Notes {
		c.note(i).Ints = column.Gather(c.note(i).Ints, notes, ids)
	}
}

// Save writes the rows that have changed, as one section.
func (s *Store) Save(saver state.Saver, name string) {
	s.changes.SaveItems(saver, name, s.Len(), s.Living, func(ids []int32) {
		s.moved.gather(s, ids)
		saver.Write(s.moved.Batch)
	})
}

// SavedWidth returns how many columns the rows had in a batch that a store with as many notes has saved.
func (s *Store) SavedWidth(saved *column.Batch) int {
	return len(saved.Columns) - len(s.moved.Columns) + s.moved.width
}

// Restore adds the living rows of a section, in the order that they first arrived, after those that it has. They can
// have been saved with more notes, which are dropped, or with fewer.
func (s *Store) Restore(section state.Section) error {
	all := newContents(s.shape)
	idsOf := func(b *column.Batch) []int64 { return (&contents{b, all.width}).id().Ints }
	if err := state.EachLiving(section, idsOf, all.addLiving); err != nil {
		return err
	}
	rows, ids := column.Sequence(nil, 0, all.Len), all.id().Ints
	slices.SortFunc(rows, func(a, b int32) int { return cmp.Compare(ids[a], ids[b]) })
	s.load(all, rows)
	return nil
}

// addLiving appends those of some saved rows that were not free.
func (c *contents) addLiving(saved *column.Batch, rows []int32) error {
	statuses := (&contents{saved, c.width}).status().Ints
	rows = slices.DeleteFunc(rows, func(row int32) bool { return status(statuses[row]) == free })
	c.Len += len(rows)
	for i, v := range c.Columns {
		if i < len(saved.Columns) {
			v.AppendRows(saved.Columns[i], rows)
		} else {
			v.Ints = column.Extend(v.Ints, c.Len)
		}
	}
	return nil
}
