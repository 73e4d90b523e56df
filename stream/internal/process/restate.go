package process

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
)

// RestateTimer is the name that OnTimer is given when a [Restating] wants the result of the key in hand.
const RestateTimer = "\x00restate"

// Restating is an [Operator] whose state says what each key's latest result is.
type Restating struct {
	*Operator
	next, end int
}

// Restate implements [operators.Restater].
func (r *Restating) Restate() { r.next, r.end = 0, len(r.entries) }

// Next implements [operators.Operator].
func (r *Restating) Next() (_ *column.Batch, err error) {
	if r.next == r.end {
		return r.Operator.Next()
	}
	defer govalue.Guard(r.where, &err)
	r.out.Reset()
	for r.parents = r.parents[:0]; r.next < r.end && !r.full(); r.next++ {
		r.slot = int32(r.next)
		r.OnTimer(RestateTimer)
	}
	r.out.Len = len(r.parents)
	return r.out, nil
}
