package state

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/column"
)

// Pace is embedded by a [Saver] that wants its rows in batches of bounded size, however much each key holds.
type Pace struct{ rows int }

// Note learns from a batch how large rows are.
func (p *Pace) Note(b *column.Batch) {
	const batchBytes = 512 << 10
	if b.Len > 0 {
		p.rows = min(max(batchBytes*b.Len/b.Size(), 1), column.BatchRows)
	}
}

func (p *Pace) batchRows() int {
	const firstRows = 32
	return cmp.Or(p.rows, firstRows)
}

// batchRows returns how many rows a saver should be given next.
func batchRows(saver Saver) int {
	if paced, is := saver.(interface{ batchRows() int }); is {
		return paced.batchRows()
	}
	return column.BatchRows
}
