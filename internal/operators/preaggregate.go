package operators

import (
	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// PreAggregate turns rows into partial aggregates before they are shuffled, and holds them until the next signal.
// Where that does not shrink them it passes rows on as they are, and tries again less and less often.
type PreAggregate struct {
	open     openSlices
	windowed bool
	rows     []int32

	draining bool
	emitting *slice
	cursor   cursor
	out      *column.Batch

	passing           *column.Batch
	bytesIn, bytesOut int
	skip, backoff     int // In batches.
}

// NewPreAggregate returns a PreAggregate. If windowed, its input and output end with the columns of a slice.
func NewPreAggregate(grouping aggregate.Grouping, windowed bool) *PreAggregate {
	output := grouping.Partials()
	if windowed {
		output = append(output, types.BigInt, types.BigInt)
	}
	p := &PreAggregate{open: newOpenSlices(grouping), windowed: windowed, out: column.NewBatch(output)}
	p.out.Partial = true
	return p
}

// Push implements [Operator].
func (p *PreAggregate) Push(b *column.Batch) error {
	if p.skip > 0 {
		p.skip, p.passing = p.skip-1, b
		return nil
	}
	const maxHeldBytes = 4 << 20 // Of input, which UNNEST can make far larger than a chunk.
	p.bytesIn += b.Size()
	p.draining = p.bytesIn > maxHeldBytes
	if p.windowed {
		return p.open.add(b)
	}
	whole := p.open.get(windowing.Slice{})
	p.rows = column.Sequence(p.rows, 0, b.Len)
	p.open.hashes = column.Hash(p.open.hashes, b.Columns[:len(p.open.grouping.Keys)], b.Len)
	return whole.Add(b, whole.Locate(b, p.open.hashes, p.rows), p.rows)
}

// Advance implements [Operator].
func (p *PreAggregate) Advance(s Signal) Signal {
	p.draining = p.bytesIn > 0
	return s
}

// Next implements [Operator].
func (p *PreAggregate) Next() (*column.Batch, error) {
	if passing := p.passing; passing != nil {
		p.passing = nil
		return passing, nil
	}
	for p.out.Reset(); p.draining && p.out.Len < column.BatchRows; {
		if p.emitting == nil {
			if p.emitting, p.cursor.next = p.open.take(windowing.End), 0; p.emitting == nil {
				p.draining = false
				p.adapt(p.bytesOut + p.out.Size())
				return nonEmpty(p.out)
			}
		}
		p.export()
	}
	if p.draining {
		p.bytesOut += p.out.Size()
	}
	return nonEmpty(p.out)
}

func (p *PreAggregate) export() {
	slots := p.cursor.take(p.emitting.Len(), p.out)
	p.emitting.Export(slots, p.out)
	if p.windowed {
		ends := p.out.Columns[len(p.out.Columns)-2:]
		ends[0].Ints = appendCopies(ends[0].Ints, p.emitting.FirstEndMillis, len(slots))
		ends[1].Ints = appendCopies(ends[1].Ints, p.emitting.LastEndMillis, len(slots))
	}
	if p.cursor.next == p.emitting.Len() {
		p.open.free(p.emitting)
		p.emitting = nil
	}
}

// adapt judges the round that has just been emitted. Aggregating twice pays only if it more than halves the rows.
func (p *PreAggregate) adapt(bytesOut int) {
	const maxBackoff = 256
	if 5*bytesOut > 2*p.bytesIn {
		p.backoff = min(maxBackoff, 4*p.backoff+1)
	} else {
		p.backoff = 0
	}
	p.skip, p.bytesIn, p.bytesOut = p.backoff, 0, 0
}
