package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// pushIntoJoin sorts a join's condition, and those above it, into filters on each side and the rest. As in Flink, a
// condition on one side is tested before the join, and so on rows that have no match too.
func pushIntoJoin(n *plan.Node, op plan.Join, above []*expr.Expr) *plan.Node {
	width := len(n.Input().Columns)
	op.Kind = narrowed(op, above, width)
	on := plan.Conjuncts(op.Condition)
	if op.Kind == dataflow.InnerJoin {
		var varying []*expr.Expr
		above, varying = partition(above, (*expr.Expr).Deterministic)
		on, above = append(on, above...), varying
	}
	on = slices.Concat(plan.Map(on, factored)...)
	var below [2][]*expr.Expr
	for side := range below {
		if op.AsOf != nil && side == plan.RightSide {
			continue // A version that is filtered out must still replace the one before it.
		}
		oneSided := func(condition *expr.Expr) bool {
			return condition.Deterministic() && plan.SideOf(condition, width) == side
		}
		if dropsUnmatched(op, side) {
			below[side], on = partition(on, oneSided)
		}
		if !op.Pads(side) {
			var moved []*expr.Expr
			moved, above = partition(above, oneSided)
			below[side] = append(below[side], moved...)
		}
	}
	below = withImplied(op, below, on, width)
	op.Condition = plan.And(on)
	right := plan.Map(below[plan.RightSide], func(condition *expr.Expr) *expr.Expr { return plan.Shift(condition, -width) })
	return n.With(op, pushFilters(n.Inputs[0], below[plan.LeftSide]), pushFilters(n.Inputs[1], right)).Where(above...)
}

// partition returns the conditions that pass a test, and those that do not.
func partition(conditions []*expr.Expr, test func(*expr.Expr) bool) (passed, failed []*expr.Expr) {
	for _, condition := range conditions {
		if test(condition) {
			passed = append(passed, condition)
		} else {
			failed = append(failed, condition)
		}
	}
	return passed, failed
}

// dropsUnmatched reports whether a row of one side counts for nothing unless it has a match.
func dropsUnmatched(op plan.Join, side int) bool {
	return !op.Pads(1-side) && (op.Kind != dataflow.AntiJoin || side == plan.RightSide)
}

// narrowed returns the kind that an outer join has once the conditions above it have dropped its padded rows.
func narrowed(op plan.Join, above []*expr.Expr, width int) dataflow.JoinKind {
	if !op.Kind.Pairs() {
		return op.Kind
	}
	pads := func(side int) bool {
		return op.Pads(side) && !slices.ContainsFunc(above, func(condition *expr.Expr) bool { return rejectsNulls(condition, side, width) })
	}
	switch left, right := pads(plan.LeftSide), pads(plan.RightSide); {
	case left && right:
		return dataflow.FullJoin
	case left:
		return dataflow.RightJoin
	case right:
		return dataflow.LeftJoin
	}
	return dataflow.InnerJoin
}

// rejectsNulls reports whether a condition cannot be TRUE when all of one side's columns are NULL.
func rejectsNulls(condition *expr.Expr, side, width int) bool {
	rejects := func(arg *expr.Expr) bool { return rejectsNulls(arg, side, width) }
	switch condition.Function() {
	case "AND":
		return slices.ContainsFunc(condition.Args, rejects)
	case "OR":
		return !slices.ContainsFunc(condition.Args, func(arg *expr.Expr) bool { return !rejects(arg) })
	case "IS NOT NULL", "IS TRUE", "IS FALSE":
		return isNullWith(condition.Args[0], side, width)
	}
	return isNullWith(condition, side, width)
}

// strict lists operators that are NULL when any of their arguments is.
var strict = []string{"=", "<>", "<", "<=", ">", ">=", "+", "-", "*", "/", "%", "NOT", "LIKE", "CAST", "TIMESTAMPADD"}

func isNullWith(e *expr.Expr, side, width int) bool {
	isNull := func(arg *expr.Expr) bool { return isNullWith(arg, side, width) }
	switch {
	case plan.IsColumn(e):
		return plan.SideOf(e, width) == side
	case e.Function() == "IN":
		return isNull(e.Args[0])
	}
	return slices.Contains(strict, e.Function()) && slices.ContainsFunc(e.Args, isNull)
}

// factored takes out of an OR what all of its branches require, which may be the join's key.
func factored(condition *expr.Expr) []*expr.Expr {
	if condition.Function() != "OR" || !condition.Deterministic() {
		return []*expr.Expr{condition}
	}
	branches := plan.Map(condition.Args, plan.Conjuncts)
	common, _ := partition(branches[0], func(term *expr.Expr) bool {
		return !canFail(term) && !slices.ContainsFunc(branches, func(branch []*expr.Expr) bool { return !slices.ContainsFunc(branch, term.Equal) })
	})
	if len(common) == 0 {
		return []*expr.Expr{condition}
	}
	return append(common, plan.Conjuncts(plan.Logic("OR", plan.Map(branches, func(branch []*expr.Expr) *expr.Expr {
		return plan.Logic("AND", slices.DeleteFunc(branch, func(term *expr.Expr) bool { return slices.ContainsFunc(common, term.Equal) }))
	})))...)
}

// withImplied adds to each side's filters those that the other side has on a key.
func withImplied(op plan.Join, below [2][]*expr.Expr, on []*expr.Expr, width int) [2][]*expr.Expr {
	twin := map[int]int{}
	for _, condition := range on {
		if key, ok := plan.KeyOf(condition, width); ok && plan.IsColumn(key.Left) && plan.IsColumn(key.Right) {
			columns := plan.Used(condition)
			twin[columns[0]], twin[columns[1]] = columns[1], columns[0]
		}
	}
	for side, conditions := range below {
		for _, condition := range conditions {
			used := plan.Used(condition)
			other, isKey := twin[used[0]]
			if !isKey || len(used) > 1 || canFail(condition) || !dropsUnmatched(op, 1-side) || op.AsOf != nil {
				continue
			}
			if implied := plan.Move(condition, func(int) int { return other }); !slices.ContainsFunc(below[1-side], implied.Equal) {
				below[1-side] = append(below[1-side], implied)
			}
		}
	}
	return below
}

func pruneJoin(n *plan.Node, op plan.Join, wanted []int) pruned {
	width, end := len(n.Inputs[0].Columns), len(n.Inputs[0].Columns)+len(n.Inputs[1].Columns)
	needed := plan.Merge(wanted, plan.Used(op.Condition))
	if op.AsOf != nil {
		needed = plan.Merge(needed, []int{op.AsOf.Time, width + op.AsOf.VersionTime}, plan.Map(op.AsOf.Key, func(i int) int { return width + i }))
	}
	left := pruneExactly(n.Inputs[0], within(needed, 0, width))
	right := pruneExactly(n.Inputs[1], plan.Map(within(needed, width, end), func(i int) int { return i - width }))
	if op.Condition = (pruned{kept: needed}).rewrite(op.Condition); op.AsOf != nil {
		op.AsOf = &plan.AsOf{Time: left.place(op.AsOf.Time), VersionTime: right.place(op.AsOf.VersionTime), Key: right.places(op.AsOf.Key)}
	}
	return pruned{n.With(op, left.node, right.node), within(needed, 0, len(n.Columns))}
}
