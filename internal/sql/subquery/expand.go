package subquery

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// Expand returns a plan with joins in place of its subqueries.
func (s *Set) Expand(n *plan.Node) (_ *plan.Node, err error) {
	if s.pending == nil {
		return n, nil
	}
	if known := s.expanded[n]; known != nil {
		return known, nil
	}
	inputs, result := slices.Clone(n.Inputs), n
	for i := range inputs {
		if inputs[i], err = s.Expand(inputs[i]); err != nil {
			return nil, err
		}
	}
	if !slices.Equal(inputs, n.Inputs) {
		result = n.With(n.Operator, inputs...)
	}
	if slices.ContainsFunc(plan.Exprs(n.Operator), In) {
		if result, err = s.expandNode(result); err != nil {
			return nil, err
		}
	}
	s.expanded[n], s.expanded[result] = result, result
	return result, nil
}

func (s *Set) expandNode(n *plan.Node) (*plan.Node, error) {
	switch op := n.Operator.(type) {
	case plan.Filter:
		return s.expandFilter(n, op)
	case plan.Join:
		return s.expandJoin(n, op)
	case plan.Lookup:
		return nil, n.Pos.Errorf("a subquery in the ON of a lookup is not supported; put it in WHERE")
	}
	h := s.host(n.Input())
	op := plan.Rewrite(n.Operator, h.resolve)
	return n.With(op, h.rows), h.err
}

// host is the rows that subqueries are being joined to. They only gain columns, after those that they have.
type host struct {
	*Set
	rows   *plan.Node
	values map[string]*expr.Expr // Of the subqueries that have been joined.
	err    error
}

func (s *Set) host(rows *plan.Node) *host {
	return &host{Set: s, rows: rows, values: map[string]*expr.Expr{}}
}

// resolve joins the subqueries of an expression, and rewrites it to read their results.
func (h *host) resolve(e *expr.Expr) *expr.Expr {
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		name := part.Function()
		if !isSubquery(part) || h.values[name] != nil {
			return h.values[name]
		}
		sub, d := h.decorrelator(part)
		if sub.exists {
			h.rows, h.values[name] = d.mark(sub.rows)
		} else {
			h.rows, h.values[name] = d.scalar(sub.rows)
		}
		h.err = cmp.Or(h.err, d.err)
		return h.values[name]
	})
}

func (h *host) decorrelator(call *expr.Expr) (pending, *decorrelator) {
	sub, args := h.pending[call.Function()], plan.Map(call.Args, h.resolve)
	return sub, newDecorrelator(sub.at, h.rows, Correlation{sub.parameters, args})
}

// expandFilter makes a semi or an anti join of each EXISTS that a row must pass or fail.
func (s *Set) expandFilter(n *plan.Node, op plan.Filter) (*plan.Node, error) {
	var plain, others []*expr.Expr
	for _, condition := range plan.Conjuncts(op.Condition) {
		if In(condition) {
			others = append(others, plan.Conjuncts(is(condition, true))...)
		} else {
			plain = append(plain, condition)
		}
	}
	h := s.host(n.Input().Where(plain...))
	for _, condition := range others {
		test, kind := condition, dataflow.SemiJoin
		if condition.Function() == "NOT" {
			test, kind = condition.Args[0], dataflow.AntiJoin
		}
		if !s.pending[test.Function()].exists {
			resolved := h.resolve(condition)
			h.rows = h.rows.Where(resolved)
			continue
		}
		sub, d := h.decorrelator(test)
		h.rows = d.join(kind, d.pull(sub.rows))
		h.err = cmp.Or(h.err, d.err)
	}
	return h.rows.Pick(n.All()), h.err
}

// is returns a condition that is TRUE just when e has a given value. Since it need not tell FALSE from NULL, it can
// do without the part of IN that does.
func is(e *expr.Expr, value bool) *expr.Expr {
	switch name := e.Function(); {
	case name == "NOT":
		return is(e.Args[0], !value)
	case name == "AND", name == "OR":
		if !value {
			name = map[string]string{"AND": "OR", "OR": "AND"}[name]
		}
		return plan.Logic(name, plan.Map(e.Args, func(arg *expr.Expr) *expr.Expr { return is(arg, value) }))
	case e.Equal(expr.Null(types.Boolean)):
		return expr.Bool(false)
	case value:
		return e
	}
	return plan.Call("NOT", e)
}

// expandJoin joins each subquery in an outer join's condition to the side whose columns it reads.
func (s *Set) expandJoin(n *plan.Node, op plan.Join) (*plan.Node, error) {
	width, end := len(n.Inputs[0].Columns), len(n.Columns)
	left, right := s.host(n.Inputs[0]), s.host(n.Inputs[1])
	var err error
	op.Condition.Replace(func(part *expr.Expr) *expr.Expr {
		switch {
		case !isSubquery(part):
			return nil
		case op.AsOf != nil:
			err = n.Pos.Errorf("a subquery in the ON of a temporal join is not supported; put it in WHERE")
		case plan.SideOf(part, width) == plan.LeftSide:
			left.resolve(part)
		case plan.SideOf(part, width) == plan.RightSide, len(plan.Used(part)) == 0:
			right.resolve(plan.Shift(part, -width))
		default:
			err = s.pending[part.Function()].at.Errorf("in the ON of an outer join, a subquery that reads both sides is not supported")
		}
		return part
	})
	if err = cmp.Or(err, left.err, right.err); err != nil {
		return nil, err
	}
	added := len(left.rows.Columns) - width
	place := func(old int) int {
		if old < width {
			return old
		}
		return old + added
	}
	op.Condition = plan.Move(op.Condition, place).Replace(func(part *expr.Expr) *expr.Expr {
		return cmp.Or(left.values[part.Function()], plan.Shift(right.values[part.Function()], width+added))
	})
	return n.With(op, left.rows, right.rows).Pick(plan.Map(plan.Range(0, end), place)), nil
}

// Lateral joins each row of left with the rows that an expanded query gives for it. The condition can be nil.
func Lateral(at ast.Pos, left *plan.Node, c *Correlation, rows *plan.Node, outer bool, on *expr.Expr) (*plan.Node, error) {
	d := newDecorrelator(at, left, *c)
	var joined *plan.Node
	var values []*expr.Expr
	switch f, total := d.top(rows); {
	case total && (!outer || on == nil):
		joined, values = d.join(dataflow.LeftJoin, f), d.anchor(f.values)
	case !outer:
		joined, values = d.join(dataflow.InnerJoin, f), d.anchor(f.values)
	default:
		f = d.stored(d.pull(rows))
		values = d.anchor(f.values)
		joined, on = d.join(dataflow.LeftJoin, f, plan.Conjuncts(plan.Substitute(append(left.Refs(), values...))(on))...), nil
	}
	joined = joined.Then(plan.Project{Exprs: append(left.Refs(), values...), Names: append(left.Names(), rows.Names()...)})
	return joined.Where(plan.Conjuncts(on)...), d.err
}
