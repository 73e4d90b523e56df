package operators

import "github.com/millrace-engine/millrace/internal/column"

// Relay passes rows on unchanged.
type Relay struct {
	timeless
	maxRows int
	in      *column.Batch
	cursor  cursor
	out     column.Batch
}

// NewRelay returns a Relay that cuts batches down to maxRows, unless that is 0.
func NewRelay(maxRows int) *Relay { return &Relay{maxRows: maxRows} }

// Push implements [Operator].
func (r *Relay) Push(b *column.Batch) error {
	r.in, r.cursor.next = b, 0
	return nil
}

// Next implements [Operator].
func (r *Relay) Next() (*column.Batch, error) {
	in := r.in
	if in == nil || r.maxRows == 0 || in.Len <= r.maxRows {
		r.in = nil
		return in, nil
	}
	r.out.Len = 0
	r.out.Select(in, r.cursor.take(min(in.Len, r.cursor.next+r.maxRows), &r.out))
	if r.out.Input = in.Input; r.cursor.next == in.Len {
		r.in = nil
	}
	return &r.out, nil
}
