package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// aggregateInWindows merges a Window into an aggregation that groups by its bounds, so that a row is aggregated
// once, and not once for each of its windows. The steps between the two, which must not read the bounds, then come
// before the windows. As in Flink, that means that a filter there decides which rows make up the sessions.
func aggregateInWindows(n *plan.Node) *plan.Node {
	op, ok := n.Operator.(plan.Aggregate)
	if !ok || op.Window != nil || !plan.InWindows(n.Columns) {
		return n
	}
	input := n.Input()
	op.Keys = slices.DeleteFunc(slices.Clone(op.Keys), func(key *expr.Expr) bool { return input.Describe(key).IsBound() })
	if readsBounds(input, plan.Exprs(op)...) {
		return n
	}
	rows, window := withoutWindow(input)
	if rows == nil || window.Gap != nil && !arePartitions(input, op.Keys, window) {
		return n
	}
	op = op.Map(shifted(rows))
	if op.Window = &window.Windowing; window.Time != nil {
		op.Window.Time = rows.Ref(0)
	}
	merged, next := window.node.With(op, rows), 0
	return merged.Pick(plan.Map(n.Columns, func(c plan.Column) int {
		if c.IsBound() {
			return plan.Find(merged.Columns, c.Role)
		}
		next++
		return next - 1
	}))
}

// removedWindow is a Window that was taken out of a plan.
type removedWindow struct {
	plan.Window
	node *plan.Node
}

// withoutWindow rebuilds the steps from n down to a Window as they would be without it. Each has a new first column,
// the time that the windows are over, and NULL for their bounds. It returns nil if that cannot be done.
func withoutWindow(n *plan.Node) (*plan.Node, removedWindow) {
	if op, ok := n.Operator.(plan.Window); ok {
		return inPlaceOfWindow(n, op), removedWindow{op, n}
	}
	if len(n.Inputs) == 0 {
		return nil, removedWindow{}
	}
	input, window := withoutWindow(n.Input())
	if input == nil {
		return nil, window
	}
	shift := shifted(input)
	switch op := n.Operator.(type) {
	case plan.Filter:
		if !readsBounds(n.Input(), op.Condition) {
			return input.Where(shift(op.Condition)), window
		}
	case plan.Project:
		if !readsBounds(n.Input(), slices.DeleteFunc(slices.Clone(op.Exprs), plan.IsColumn)...) {
			op.Exprs = slices.Insert(plan.Map(op.Exprs, shift), 0, input.Ref(0))
			op.Names = slices.Concat(input.Names()[:1], op.Names)
			return n.With(op, input), window
		}
	case plan.Unnest:
		if window.Gap == nil && !readsBounds(n.Input(), op.Collection) {
			op.Carried, op.Collection = carryingTime(op.Carried), shift(op.Collection)
			return n.With(op, input), window
		}
	case plan.Lookup:
		if window.Gap == nil && !readsBounds(n.Input(), op.Keys...) && !readsBounds(n, op.Condition) {
			op.Carried, op.Keys = carryingTime(op.Carried), plan.Map(op.Keys, shift)
			op.Condition = shifted(n.With(op, input, n.Inputs[1]))(op.Condition)
			return n.With(op, input, n.Inputs[1]), window
		}
	}
	return nil, window
}

func inPlaceOfWindow(n *plan.Node, op plan.Window) *plan.Node {
	time, name := op.Time, ""
	if time == nil {
		time = expr.Null(plan.Processing.Type())
	} else {
		name = n.Input().Columns[plan.Used(time)[0]].Name
	}
	exprs := slices.Insert(plan.Map(op.Carried, n.Input().Ref), 0, time)
	for _, bound := range op.Bounds() {
		exprs = append(exprs, expr.Null(bound.Type))
	}
	return n.With(plan.Project{Exprs: exprs, Names: slices.Insert(n.Names(), 0, name)}, n.Input())
}

// shifted rewrites expressions for a node that has gained a first column.
func shifted(n *plan.Node) func(*expr.Expr) *expr.Expr { return plan.Substitute(n.Refs()[1:]) }

func carryingTime(carried []int) []int {
	return slices.Insert(plan.Map(carried, func(column int) int { return column + 1 }), 0, 0)
}

func readsBounds(n *plan.Node, exprs ...*expr.Expr) bool {
	return slices.ContainsFunc(plan.At(n.Columns, plan.Used(exprs...)), plan.Column.IsBound)
}

// arePartitions reports whether keys over n are just the columns that a Window below it is partitioned by.
func arePartitions(n *plan.Node, keys []*expr.Expr, window removedWindow) bool {
	sources := plan.Map(keys, func(key *expr.Expr) int { return sourceOf(n, key) })
	return slices.Equal(plan.Merge(sources), plan.Merge(window.PartitionBy))
}

// sourceOf follows an expression down through filters and projections to a column of a Window's input, or gives -1.
func sourceOf(n *plan.Node, e *expr.Expr) int {
	column, ok := e.ColumnIndex()
	if !ok {
		return -1
	}
	switch op := n.Operator.(type) {
	case plan.Window:
		return op.Carried[column]
	case plan.Project:
		e = op.Exprs[column]
	}
	return sourceOf(n.Input(), e)
}
