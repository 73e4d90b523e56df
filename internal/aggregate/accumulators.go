package aggregate

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Calls are the aggregates of one operator.
type Calls []*Call

// Partials returns the type of each call's exported state.
func (calls Calls) Partials() []types.Type {
	all := make([]types.Type, len(calls))
	for i, call := range calls {
		all[i] = call.partial
	}
	return all
}

// Results returns the type of each call's result.
func (calls Calls) Results() []types.Type {
	all := make([]types.Type, len(calls))
	for i, call := range calls {
		all[i] = call.Type
	}
	return all
}

// KeepValues reports whether some call's state grows with the values of a single group.
func (calls Calls) KeepValues() bool {
	return slices.ContainsFunc(calls, func(call *Call) bool { return column.LayoutOf(call.partial) == column.Lists })
}

// FollowOrder reports whether some call's result can depend on the order of its rows, by more than rounding.
func (calls Calls) FollowOrder() bool {
	return slices.ContainsFunc(calls, func(call *Call) bool { return call.ordered })
}

// Accumulators hold the state of some calls for each of many slots. Where a method takes slots and rows, row rows[i]
// belongs to slots[i].
type Accumulators struct {
	calls       Calls
	columns     []accumulator
	slots, rows []int32
}

// NewAccumulators returns accumulators with no slots.
func NewAccumulators(calls Calls) *Accumulators {
	a := &Accumulators{calls: calls, columns: make([]accumulator, len(calls))}
	for i, call := range calls {
		a.columns[i] = call.create()
	}
	return a
}

// Grow makes sure of this many slots.
func (a *Accumulators) Grow(slots int) {
	for _, c := range a.columns {
		c.grow(slots)
	}
}

// Reset drops every slot and keeps the memory.
func (a *Accumulators) Reset() {
	for _, c := range a.columns {
		c.reset()
	}
}

// Add takes input rows. inputs starts with each call's [Call.Inputs] in turn.
func (a *Accumulators) Add(slots, rows []int32, inputs []*column.Vector) error {
	for i, call := range a.calls {
		var values *column.Vector
		keptSlots, keptRows := slots, rows
		if call.Arg != nil {
			values, inputs = inputs[0], inputs[1:]
			if !call.keepNulls {
				keptSlots, keptRows = a.keep(keptSlots, keptRows, values.Nulls, nil)
			}
		}
		if call.Filter != nil {
			keptSlots, keptRows = a.keep(keptSlots, keptRows, inputs[0].Nulls, inputs[0].Bools)
			inputs = inputs[1:]
		}
		if err := a.columns[i].add(keptSlots, keptRows, values); err != nil {
			return fmt.Errorf("%s: %w", call, err)
		}
	}
	return nil
}

// keep returns the rows that are not among nulls and, if there is a condition, meet it.
func (a *Accumulators) keep(slots, rows []int32, nulls column.Bitmap, condition []bool) (keptSlots, keptRows []int32) {
	if len(nulls) == 0 && condition == nil {
		return slots, rows
	}
	a.slots, a.rows = column.Resize(a.slots, len(rows)), column.Resize(a.rows, len(rows))
	n := 0
	for i, row := range rows {
		a.slots[n], a.rows[n] = slots[i], row
		if (condition == nil || condition[row]) && !nulls.Has(int(row)) {
			n++
		}
	}
	return a.slots[:n], a.rows[:n]
}

// Combine takes exported state. partials starts with a column for each call.
func (a *Accumulators) Combine(slots, rows []int32, partials []*column.Vector) error {
	for i := range a.columns {
		if err := a.combine(i, slots, rows, partials[i]); err != nil {
			return err
		}
	}
	return nil
}

func (a *Accumulators) combine(call int, slots, rows []int32, partials *column.Vector) error {
	slots, rows = a.keep(slots, rows, partials.Nulls, nil)
	if err := a.columns[call].combine(slots, rows, partials); err != nil {
		return fmt.Errorf("%s: %w", a.calls[call], err)
	}
	return nil
}

// Export appends the state of slots to a column for each call.
func (a *Accumulators) Export(slots []int32, into []*column.Vector) {
	for i, c := range a.columns {
		c.export(slots, into[i])
	}
}

// Results appends the results of slots to a column for each call.
func (a *Accumulators) Results(slots []int32, into []*column.Vector) error {
	for i, c := range a.columns {
		if err := c.result(slots, into[i]); err != nil {
			return fmt.Errorf("%s: %w", a.calls[i], err)
		}
	}
	return nil
}
