package subquery

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// form is a subquery with its parameters pulled out of its plan. For one outer row, the subquery's rows are the
// values of those rows of node that meet the conditions.
type form struct {
	node       *plan.Node   // It has no parameter in it.
	values     []*expr.Expr // Over node, with parameters.
	conditions []*expr.Expr // Likewise.
	// grounded says that node's first columns are the parameters themselves, and that the conditions say just that.
	grounded bool
}

func formOf(n *plan.Node) form { return form{node: n, values: n.Refs()} }

// decorrelator joins one subquery to the rows round it. It keeps its first error and goes on.
type decorrelator struct {
	Correlation
	at     ast.Pos
	outer  *plan.Node
	domain *plan.Node // Each set of arguments that the outer rows have, once. It is made on first use.
	pulled map[*plan.Node]form
	err    error
}

func newDecorrelator(at ast.Pos, outer *plan.Node, c Correlation) *decorrelator {
	return &decorrelator{Correlation: c, at: at, outer: outer, pulled: map[*plan.Node]form{}}
}

// correlated reports whether an expression has one of this subquery's parameters in it.
func (d *decorrelator) correlated(e *expr.Expr) bool {
	return has(e, func(part *expr.Expr) bool { return slices.ContainsFunc(d.parameters, part.Equal) })
}

// bind puts values in place of the parameters.
func (d *decorrelator) bind(e *expr.Expr, values []*expr.Expr) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if part.Deterministic() {
			return part
		}
		if at := slices.IndexFunc(d.parameters, part.Equal); at >= 0 {
			return values[at]
		}
		return nil
	})
}

// over returns a function that rewrites an expression over a subquery's columns into one over its form's node.
func (d *decorrelator) over(f form) func(*expr.Expr) *expr.Expr {
	return func(e *expr.Expr) *expr.Expr { return d.settle(f, plan.Substitute(f.values)(e)) }
}

// settle reads the parameters from a form's node, if it has them.
func (d *decorrelator) settle(f form, e *expr.Expr) *expr.Expr {
	if !f.grounded {
		return e
	}
	return d.bind(e, plan.Map(plan.Range(0, len(d.parameters)), f.node.Ref))
}

// where adds conditions over a form's node.
func (d *decorrelator) where(f form, conditions ...*expr.Expr) form {
	var own []*expr.Expr
	for _, condition := range conditions {
		if condition = d.settle(f, condition); d.correlated(condition) {
			f.conditions = append(slices.Clip(f.conditions), condition)
		} else {
			own = append(own, condition)
		}
	}
	f.node = f.node.Where(own...)
	return f
}

func shifted(exprs []*expr.Expr, by int) []*expr.Expr {
	return plan.Map(exprs, func(e *expr.Expr) *expr.Expr { return plan.Shift(e, by) })
}

// groundedOn returns the form of a node whose first columns are the parameters.
func (d *decorrelator) groundedOn(node *plan.Node, values []*expr.Expr) form {
	f := form{node: node, values: values, grounded: true}
	for i, parameter := range d.parameters {
		f.conditions = append(f.conditions, plan.Call("IS NOT DISTINCT FROM", node.Ref(i), parameter))
	}
	return f
}

// ground computes a subquery for every set of arguments, by a join with them. That always works, and is what is left
// when the parameters are used in more than equalities.
func (d *decorrelator) ground(f form) form { return d.groundBy(dataflow.InnerJoin, f) }

func (d *decorrelator) groundBy(kind dataflow.JoinKind, f form) form {
	if f.grounded && kind == dataflow.InnerJoin {
		return f
	}
	if d.domain == nil {
		d.domain = plan.New(d.at, plan.Aggregate{Keys: d.args}, d.outer)
	}
	after := func(e *expr.Expr) *expr.Expr { return d.bind(plan.Shift(e, len(d.args)), d.domain.Refs()) }
	node := plan.New(d.at, plan.Join{Kind: kind, Condition: plan.And(plan.Map(f.conditions, after))}, d.domain, f.node)
	return d.groundedOn(node, plan.Map(f.values, after))
}

// stored makes each of a form's values a column of its node, which an outer join can make NULL.
func (d *decorrelator) stored(f form) form {
	if slices.ContainsFunc(f.values, d.correlated) {
		f = d.ground(f)
	}
	node, places := f.node.Extend(plan.Map(f.values, func(e *expr.Expr) *expr.Expr { return d.settle(f, e) }))
	f.node, f.values = node, plan.Map(places, node.Ref)
	return f
}

// keyOf returns what a condition equates with something of the outer row alone, or nil.
func (d *decorrelator) keyOf(condition *expr.Expr) *expr.Expr {
	if name := condition.Function(); name == "=" || name == "IS NOT DISTINCT FROM" {
		for side, inner := range condition.Args {
			if inner.Deterministic() && len(plan.Used(condition.Args[1-side])) == 0 && inner.Type.Equal(condition.Args[1-side].Type) {
				return inner
			}
		}
	}
	return nil
}

// keys returns the values by which a form's rows belong to an outer row, and whether they say all of that.
func (d *decorrelator) keys(f form) (keys []*expr.Expr, complete bool) {
	complete = true
	for _, condition := range f.conditions {
		if key := d.keyOf(condition); key != nil {
			keys = append(keys, key)
		} else if len(plan.Used(condition)) > 0 {
			complete = false
		}
	}
	return keys, complete
}

// keyed readies a form for an operator that works on each outer row's rows apart. It returns the operator over the
// form's node, and the keys that tell those rows apart.
func (d *decorrelator) keyed(f form, op plan.Operator) (form, plan.Operator, []*expr.Expr) {
	if _, complete := d.keys(f); !complete || slices.ContainsFunc(plan.Exprs(plan.Rewrite(op, d.over(f))), d.correlated) {
		f = d.ground(f)
	}
	keys, _ := d.keys(f)
	return f, plan.Rewrite(op, d.over(f)), keys
}

// anchor rewrites expressions over a form's node to read its join with the outer rows.
func (d *decorrelator) anchor(exprs []*expr.Expr) []*expr.Expr {
	return plan.Map(shifted(exprs, len(d.outer.Columns)), func(e *expr.Expr) *expr.Expr { return d.bind(e, d.args) })
}

// join joins a form to the outer rows, on its own conditions and any more that are anchored already.
func (d *decorrelator) join(kind dataflow.JoinKind, f form, more ...*expr.Expr) *plan.Node {
	return plan.New(d.at, plan.Join{Kind: kind, Condition: plan.And(append(d.anchor(f.conditions), more...))}, d.outer, f.node)
}
