package ranking

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
)

// changelog queues the changes that a [TopN] has yet to emit.
type changelog struct {
	difference
	pairs bool // A rank has one row, so a row that takes another's rank is an update of it.

	queued  []int32
	ranks   []int64
	changes []column.Change
	sent    int
	out     *column.Batch
}

func (c *changelog) waiting() int { return len(c.queued) - c.sent }

func (c *changelog) discard() {
	c.queued, c.ranks, c.changes, c.sent = c.queued[:0], c.ranks[:0], c.changes[:0], 0
}

func (c *changelog) queue(p placing, change column.Change) {
	c.queued, c.ranks, c.changes = append(c.queued, p.row), append(c.ranks, int64(p.rank)), append(c.changes, change)
}

// record queues the difference, by rank.
func (c *changelog) record() {
	gone := c.gone
	if c.pairs && len(gone) > 1 {
		slices.SortFunc(gone, func(a, b placing) int { return int(a.rank - b.rank) })
	}
	for _, come := range c.come {
		for ; len(gone) > 0 && (!c.pairs || gone[0].rank < come.rank); gone = gone[1:] {
			c.queue(gone[0], column.Delete)
		}
		if len(gone) > 0 && gone[0].rank == come.rank {
			c.queue(gone[0], column.UpdateBefore)
			c.queue(come, column.UpdateAfter)
			gone = gone[1:]
		} else {
			c.queue(come, column.Insert)
		}
	}
	for _, p := range gone {
		c.queue(p, column.Delete)
	}
}

// emit returns the next changes, whose rows are in the given columns. It does not part the halves of an update.
func (c *changelog) emit(columns []*column.Vector) *column.Batch {
	first, end := c.sent, min(len(c.queued), c.sent+2*column.BatchRows)
	if c.changes[end-1] == column.UpdateBefore {
		end++
	}
	c.out.Reset()
	for i, v := range columns {
		c.out.Columns[i].AppendRows(v, c.queued[first:end])
	}
	if len(c.out.Columns) > len(columns) {
		ranks := c.out.Columns[len(columns)]
		ranks.Ints = append(ranks.Ints, c.ranks[first:end]...)
	}
	if c.out.Len = end - first; slices.Max(c.changes[first:end]) != column.Insert {
		c.out.Changes = append(c.out.Changes, c.changes[first:end]...)
	}
	if c.sent = end; c.waiting() == 0 {
		c.discard()
	}
	return c.out
}
