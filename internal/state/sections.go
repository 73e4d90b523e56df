package state

import (
	"iter"

	"github.com/millrace-engine/millrace/internal/column"
)

// Keyed is an operator whose state is in snapshots. That state is a watermark and some named sections, such as one
// for each slice of a window. A section is saved as rows that start with the columns which the operator is
// partitioned by, so that a restore can deal them out to any number of partitions.
type Keyed interface {
	// Watermark returns the time up to which the operator's results are final.
	Watermark() int64
	// Save describes every section. One that it leaves out has been freed.
	Save(Saver)
	// Restore adds a section that some partition saved. Sections of different partitions can share a name.
	Restore(Section) error
}

// Replicated starts the name of a section that is the same in every partition, because it comes from a broadcast
// input. One partition's is restored, whole, to each.
const Replicated = "replicated "

// Saver takes an operator's sections.
type Saver interface {
	// Section starts a section, and says whether all of its rows are wanted or only the changed and deleted ones.
	// fresh says that what was last saved under this name, if anything, no longer applies.
	Section(name string, fresh bool) (all bool)
	// Write adds rows to the section. It does not keep the batch.
	Write(*column.Batch)
}

// Section is saved state on its way back.
type Section struct {
	Name      string
	Watermark int64 // That of the partition which saved it.
	// Batches yields the rows that belong to this partition, the newest first: a row for a key that has been seen is
	// out of date.
	Batches iter.Seq2[*column.Batch, error]
}

// Changes remembers which slots differ from what was last saved. Its zero value has never been saved.
type Changes struct {
	saved   int // Slots from here on are new, and need no mark.
	changed column.Bitmap
}

// Touch marks a slot as changed.
func (c *Changes) Touch(slot int32) {
	if int(slot) < c.saved {
		c.changed.Add(int(slot))
	}
}

// TouchAll marks slots as changed.
func (c *Changes) TouchAll(slots []int32) {
	if c.saved > 0 {
		for _, slot := range slots {
			c.Touch(slot)
		}
	}
}

// Save starts a section whose slots are below limit, and calls write with the slots to save, a batch at a time.
func (c *Changes) Save(saver Saver, name string, limit int, write func(slots []int32, all bool)) {
	all := saver.Section(name, c.saved == 0)
	if all {
		*c = Changes{}
	}
	var slots []int32
	rows := batchRows(saver)
	add := func(slot int) {
		if slots = append(slots, int32(slot)); len(slots) == rows {
			write(slots, all)
			slots, rows = slots[:0], batchRows(saver)
		}
	}
	for slot := range c.changed.All() {
		add(slot)
	}
	for slot := c.saved; slot < limit; slot++ {
		add(slot)
	}
	if len(slots) > 0 {
		write(slots, all)
	}
	c.saved, c.changed = limit, c.changed[:0]
}

// Sparse reports whether so many of an owner's slots are dead that it should move the living to new ones. The cost
// of moving is then less than that of the work which killed them.
func Sparse(living, slots int) bool {
	const slack = 1024
	return slots > 2*living+slack || living == 0 && slots > 0
}
