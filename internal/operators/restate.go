package operators

import (
	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
)

// Restater is an operator whose output is a changelog, and whose state says what that adds up to.
type Restater interface {
	// Restate has Next give the operator's current rows, as inserts, until it gives nil. It changes no state, and
	// comes only when Next has nothing else to give, such as straight after a restore.
	Restate()
}

// Restate implements [Restater], if the operator inside does.
func (e *Expiring) Restate() { e.Stateful.(Restater).Restate() }

// Restate implements [Restater].
func (u *UpdatingAggregate) Restate() { u.restating = new(cursor) }

// Next implements [Operator].
func (u *UpdatingAggregate) Next() (*column.Batch, error) {
	if u.restating == nil {
		return u.pending.Next()
	}
	u.results.Reset()
	if err := u.groups.Results(u.restating.take(u.groups.Len(), u.results), u.results); err != nil {
		return nil, err
	}
	if u.results.Len == 0 {
		u.restating = nil
	}
	return nonEmpty(u.results)
}

// Restate implements [Restater].
func (r *RetractingAggregate) Restate() { r.restating = new(cursor) }

// restateSome makes the next groups ready as if a batch had just made them.
func (r *RetractingAggregate) restateSome() error {
	r.running.Grow(r.sizes.Len())
	r.touched, r.steps = r.touched[:0], r.steps[:0]
	for at := r.restating; at.next < r.sizes.Len() && len(r.steps) < column.BatchRows; at.next++ {
		if slot := int32(at.next); r.ask(slot) {
			r.touched = append(r.touched, touchedGroup{slot, -1})
		}
	}
	if len(r.touched) == 0 {
		r.restating = nil
		return nil
	}
	if err := r.play(noInputs(r.grouping.Calls)); err != nil {
		return err
	}
	r.living -= len(r.touched) // Which emit takes for new.
	r.emit(0)
	return nil
}

func noInputs(calls aggregate.Calls) (inputs []*column.Vector) {
	for _, call := range calls {
		for _, input := range call.Inputs() {
			inputs = append(inputs, column.New(input.Type))
		}
	}
	return inputs
}

// Restate implements [Restater].
func (w *WholeTable) Restate() { w.emitting, w.started, w.next = true, true, 0 }
