package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// largestInlined bounds the parts of what is copied into another expression, since copies of copies grow without end.
const largestInlined = 200

// mergeProjects makes one Project of two, unless something would then be computed twice.
func mergeProjects(n *plan.Node) *plan.Node {
	outer, ok := n.Operator.(plan.Project)
	if !ok {
		return n
	}
	inner, ok := n.Input().Operator.(plan.Project)
	if !ok {
		return n
	}
	uses := make([]int, len(inner.Exprs))
	for _, e := range outer.Exprs {
		countUses(e, uses)
	}
	for i, e := range inner.Exprs {
		if len(e.Args) > 0 && plan.Size(e) > largestInlined || uses[i] > 1 && !isFree(e) {
			return n
		}
	}
	outer.Exprs = plan.Map(outer.Exprs, plan.Substitute(inner.Exprs))
	return n.With(outer, n.Input().Input())
}

func countUses(e *expr.Expr, uses []int) {
	if index, ok := e.ColumnIndex(); ok {
		uses[index]++
	}
	for _, arg := range e.Args {
		countUses(arg, uses)
	}
}

// isFree reports whether a value takes no computing.
func isFree(e *expr.Expr) bool {
	_, constant := e.ConstantValue()
	return constant || plan.IsColumn(e)
}

// inline rewrites a condition on some columns into one on what they are computed from, if that is safe and small.
// A column whose value is nil cannot be rewritten.
func inline(condition *expr.Expr, values []*expr.Expr) (*expr.Expr, bool) {
	if slices.ContainsFunc(plan.Used(condition), func(i int) bool {
		return values[i] == nil || !values[i].Deterministic() || plan.Size(values[i]) > largestInlined
	}) {
		return nil, false
	}
	inlined := plan.Substitute(values)(condition)
	return inlined, plan.Size(inlined) <= max(largestInlined, plan.Size(condition))
}
