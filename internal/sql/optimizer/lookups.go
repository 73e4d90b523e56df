package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// pushIntoLookup sorts a lookup's condition, and those above it, into filters on each side, keys, and the rest.
func pushIntoLookup(n *plan.Node, op plan.Lookup, above []*expr.Expr) *plan.Node {
	input, table := n.Inputs[0], n.Inputs[1]
	carried := append(plan.Map(op.Carried, input.Ref), make([]*expr.Expr, len(op.Values))...)
	values := append(make([]*expr.Expr, len(op.Carried)), plan.Map(op.Values, table.Ref)...)
	on := plan.Conjuncts(op.Condition)
	if !op.Outer {
		on, above = append(on, above...), nil
	}
	takeKeys := func(constants bool) {
		on = slices.DeleteFunc(on, func(condition *expr.Expr) bool {
			key, tableKey, ok := keysOf(condition, carried, values)
			if ok = ok && (constants || len(plan.Used(key)) > 0); ok {
				op.Keys, op.TableKeys = append(slices.Clip(op.Keys), key), append(slices.Clip(op.TableKeys), tableKey)
			}
			return ok
		})
	}
	if takeKeys(false); len(op.Keys) == 0 {
		takeKeys(true) // Otherwise a constant does more good as a filter on the table.
	}
	var onTable []*expr.Expr
	on = slices.DeleteFunc(on, func(condition *expr.Expr) bool {
		// What can fail waits for a match, so that a bad row of the table matters only if it is looked up.
		filter, ok := inline(condition, values)
		if ok = ok && !canFail(filter); ok {
			onTable = append(onTable, filter)
		}
		return ok
	})
	if op.Condition = plan.And(on); !op.Outer {
		op.Condition, above = nil, on
	}
	onInput, above := split(above, carried, len(n.Columns))
	return n.With(op, pushFilters(input, onInput), pushFilters(table, onTable)).Where(above...)
}

// keysOf takes apart a condition that equates something of the input, or a constant, with something of the table.
func keysOf(condition *expr.Expr, carried, values []*expr.Expr) (key, tableKey *expr.Expr, ok bool) {
	if condition.Function() != "=" || !condition.Deterministic() {
		return nil, nil, false
	}
	for side := range 2 {
		mine, theirs := condition.Args[side], condition.Args[1-side]
		key, fromInput := inline(mine, carried)
		tableKey, fromTable := inline(theirs, values)
		if fromInput && fromTable && len(plan.Used(theirs)) > 0 {
			return key, tableKey, key.Type.Equal(tableKey.Type)
		}
	}
	return nil, nil, false
}
