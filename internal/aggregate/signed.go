package aggregate

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// Signed returns the call over a changelog whose rows say in a BOOLEAN whether they are retractions. It is an
// ordinary call, with state that merges, so every kind of window can use it. Sums keep just their totals; other
// calls keep the changes until their result is wanted.
func (c *Call) Signed(retracts *expr.Expr) *Call {
	signed := &Call{Type: c.Type, Arg: row(retracts), Filter: c.Filter, label: c.label}
	if c.Arg != nil {
		if signed.Arg = row(retracts, c.Arg); !c.keepNulls {
			signed.Filter = both(c.Filter, present(c.Arg))
		}
	}
	if c.totals != nil {
		signed.partial = newTotals(c, false).stateType()
		signed.create = func() accumulator { return &signedTotals{flatRunner: newTotals(c, false), call: c} }
		return signed
	}
	signed.partial = types.Array(signed.Arg.Type)
	signed.create = func() accumulator { return &signedList{list: &list{store: column.New(signed.Arg.Type)}, call: c} }
	return signed
}

// unsigned returns the values in a vector of a signed call's argument.
func unsigned(changes *column.Vector) *column.Vector {
	return changes.Children[len(changes.Children)-1]
}

func opOf(changes *column.Vector, row int32) Op {
	if changes.Children[0].Bools[row] {
		return Retract
	}
	return Add
}

type signedTotals struct {
	flatRunner
	call  *Call
	steps []Step
}

func (s *signedTotals) reset() { s.flatRunner = newTotals(s.call, false) }

func (s *signedTotals) add(slots, rows []int32, changes *column.Vector) error {
	s.steps = s.steps[:0]
	for i, row := range rows {
		s.steps = append(s.steps, Step{slots[i], row, opOf(changes, row)})
	}
	return s.play(s.steps, unsigned(changes), &column.Vector{Type: s.call.Type})
}

func (s *signedTotals) result(slots []int32, into *column.Vector) error {
	s.steps = s.steps[:0]
	for _, slot := range slots {
		s.steps = append(s.steps, Step{Slot: slot, Op: Emit})
	}
	return s.play(s.steps, nil, into)
}

type signedList struct {
	*list
	call *Call
}

func (s *signedList) result(slots []int32, into *column.Vector) error {
	var steps []Step
	for i, slot := range slots {
		s.entries = s.appendEntries(s.entries[:0], slot, 0)
		// Slices and sessions merge in any order, so a retraction may be ahead of its row.
		for _, op := range [...]Op{Add, Retract} {
			for _, entry := range s.entries {
				if opOf(s.store, entry) == op {
					steps = append(steps, Step{int32(i), entry, op})
				}
			}
		}
		steps = append(steps, Step{Slot: int32(i), Op: Emit})
	}
	running := NewRunning(Calls{s.call}, Changing)
	running.Grow(len(slots))
	if err := running.runners[0].play(steps, unsigned(s.store), into); err != nil {
		return err
	}
	return running.Check()
}
