package optimizer

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// largestFolded keeps a script from making huge values while it is only being planned.
const largestFolded = 1 << 20

// foldConstants computes what has become constant since it was bound, as when a view's literal meets a function.
func foldConstants(n *plan.Node) *plan.Node {
	switch op := n.Operator.(type) {
	case plan.Filter:
		return n.Input().Where(plan.Conjuncts(fold(op.Condition))...)
	case plan.Project:
		return n.With(plan.Rewrite(op, fold), n.Inputs...)
	}
	return n
}

func fold(e *expr.Expr) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		switch name := part.Function(); {
		case name == "AND", name == "OR":
			return plan.Logic(name, plan.Map(part.Args, fold))
		case name == "" || !part.Deterministic() || len(plan.Used(part)) > 0:
			return nil
		}
		// One that fails is kept, since it may be in a branch that no row takes.
		if values, err := expr.Compile(part).Eval(&column.Batch{Len: 1}); err == nil && values[0].Size() <= largestFolded {
			return expr.Constant(values[0])
		}
		return part
	})
}
