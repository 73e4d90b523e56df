package aggregate

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Grouping is the shape of an aggregation. Its input rows are the keys and then the calls' inputs; its partial rows
// are the keys and then the calls' exported state. Either may have further columns, which are ignored.
type Grouping struct {
	Keys  []types.Type
	Calls Calls
}

// Partials returns the columns of a partial row.
func (g Grouping) Partials() []types.Type { return slices.Concat(g.Keys, g.Calls.Partials()) }

// Results returns the columns of a result: the keys and then the calls.
func (g Grouping) Results() []types.Type { return slices.Concat(g.Keys, g.Calls.Results()) }

// Groups aggregates rows by key.
type Groups struct {
	grouping     Grouping
	table        *state.Table
	accumulators *Accumulators
	changes      state.Changes
	slots        []int32

	// Scratch for taking in the state of other groups.
	partials *column.Batch
	hashes   []uint64
	rows     []int32
}

// NewGroups returns groups that have seen no rows.
func NewGroups(grouping Grouping) *Groups {
	return &Groups{grouping: grouping, table: state.NewTable(grouping.Keys), accumulators: NewAccumulators(grouping.Calls)}
}

// Len returns the number of groups. Their slots count from 0, in about the order of their first rows.
func (g *Groups) Len() int { return g.table.Len() }

// Reset drops every group and keeps the memory.
func (g *Groups) Reset() {
	g.table.Reset()
	g.accumulators.Reset()
	g.changes = state.Changes{}
}

// Rest frees the index and the scratch space, of groups that will be kept for long and take few more rows.
func (g *Groups) Rest() {
	g.table.Rest()
	g.slots, g.partials, g.hashes, g.rows = nil, nil, nil, nil
	g.accumulators.slots, g.accumulators.rows = nil, nil
}

// Locate returns the slot of each of the given rows, making groups for new keys. hashes are those of the batch's
// keys. The result is valid until the next call.
func (g *Groups) Locate(b *column.Batch, hashes []uint64, rows []int32) []int32 {
	g.slots = g.table.Insert(g.slots, b.Columns[:len(g.grouping.Keys)], hashes, rows)
	g.accumulators.Grow(g.table.Len())
	g.changes.TouchAll(g.slots)
	return g.slots
}

// Add takes input or partial rows, with the slots that Locate gave them.
func (g *Groups) Add(b *column.Batch, slots, rows []int32) error {
	values := b.Columns[len(g.grouping.Keys):]
	if b.Partial {
		return g.accumulators.Combine(slots, rows, values)
	}
	return g.accumulators.Add(slots, rows, values)
}

// Merge takes in the state of other groups, as if their rows followed these.
func (g *Groups) Merge(other *Groups) error {
	for first := 0; first < other.Len(); first += column.BatchRows {
		g.rows = column.Sequence(g.rows, first, min(first+column.BatchRows, other.Len()))
		partials := g.emptyPartials()
		other.Export(g.rows, partials)
		if err := g.Add(partials, g.locateAll(partials), g.rows); err != nil {
			return err
		}
	}
	return nil
}

func (g *Groups) emptyPartials() *column.Batch {
	if g.partials == nil {
		g.partials = column.NewBatch(g.grouping.Partials())
		g.partials.Partial = true
	}
	g.partials.Reset()
	return g.partials
}

// locateAll returns the slot of every row, and leaves the rows' numbers in g.rows.
func (g *Groups) locateAll(b *column.Batch) []int32 {
	g.hashes, g.rows = column.Hash(g.hashes, b.Columns[:len(g.grouping.Keys)], b.Len), column.Sequence(g.rows, 0, b.Len)
	return g.Locate(b, g.hashes, g.rows)
}

// Export appends a partial row for each slot.
func (g *Groups) Export(slots []int32, into *column.Batch) {
	g.accumulators.Export(slots, g.appendKeys(slots, into))
}

// Results appends a result for each slot.
func (g *Groups) Results(slots []int32, into *column.Batch) error {
	return g.accumulators.Results(slots, g.appendKeys(slots, into))
}

// appendKeys starts a row for each slot, and returns the columns that follow the keys.
func (g *Groups) appendKeys(slots []int32, into *column.Batch) []*column.Vector {
	for i, key := range g.table.Keys {
		into.Columns[i].AppendRows(key, slots)
	}
	into.Len += len(slots)
	return into.Columns[len(g.table.Keys):]
}

// Save writes the groups as a section of partial rows.
func (g *Groups) Save(saver state.Saver, name string) {
	defer func(scratch *column.Batch) { g.partials = scratch }(g.partials) // Saving is too rare to keep any for.
	g.changes.Save(saver, name, g.Len(), func(slots []int32, all bool) {
		partials := g.emptyPartials()
		values := g.appendKeys(slots, partials)
		for i, c := range g.accumulators.columns {
			if set, isSet := c.(*unique); isSet && !all {
				set.exportFrom(set.saved, slots, values[i])
			} else {
				c.export(slots, values[i])
			}
		}
		saver.Write(partials)
	})
	for _, c := range g.accumulators.columns {
		if set, isSet := c.(*unique); isSet {
			set.saved = int32(set.table.Len())
		}
	}
}

// Restore takes in a saved section, none of whose keys the groups have yet.
func (g *Groups) Restore(section state.Section) error {
	var newSlots, newRows []int32
	var versions []*column.Batch
	hasSets := slices.ContainsFunc(g.grouping.Calls, func(call *Call) bool { return call.distinct != nil })
	for partials, err := range section.Batches {
		if err != nil {
			return err
		}
		known := int32(g.Len())
		slots := g.locateAll(partials)
		newSlots, newRows = newSlots[:0], newRows[:0]
		for row, slot := range slots {
			if slot >= known {
				newSlots, newRows = append(newSlots, slot), append(newRows, int32(row))
			}
		}
		if err := g.restore(partials, newSlots, newRows, false); err != nil {
			return err
		}
		if hasSets {
			versions = append(versions, new(column.Batch))
			versions[len(versions)-1].Copy(partials)
		}
	}
	// A set is the sum of its versions, and its values must come back in the order that they first came.
	for i, partials := range slices.Backward(versions) {
		slots := g.locateAll(partials)
		if err := g.restore(partials, slots, g.rows, true); err != nil {
			return err
		}
		versions[i] = nil
	}
	return nil
}

// restore combines saved rows into either the calls that keep sets, or the others.
func (g *Groups) restore(partials *column.Batch, slots, rows []int32, sets bool) error {
	for i, call := range g.grouping.Calls {
		if call.distinct != nil == sets {
			if err := g.accumulators.combine(i, slots, rows, partials.Columns[len(g.grouping.Keys)+i]); err != nil {
				return err
			}
		}
	}
	return nil
}
