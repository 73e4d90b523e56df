package subquery

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// largestPulled bounds the parts of a value that is copied into others, since copies of copies grow without end.
const largestPulled = 200

// pull returns the form of a part of the subquery.
func (d *decorrelator) pull(n *plan.Node) form {
	if len(d.parameters) == 0 {
		return formOf(n)
	}
	if known, ok := d.pulled[n]; ok {
		return known
	}
	inputs, free := plan.Map(n.Inputs, d.pull), !slices.ContainsFunc(plan.Exprs(n.Operator), d.correlated)
	for i, input := range inputs {
		free = free && input.node == n.Inputs[i] && input.conditions == nil && slices.EqualFunc(input.values, input.node.Refs(), (*expr.Expr).Equal)
	}
	if d.pulled[n] = formOf(n); !free {
		d.pulled[n] = d.pullThrough(n, inputs)
	}
	return d.pulled[n]
}

func (d *decorrelator) pullThrough(n *plan.Node, inputs []form) form {
	f := inputs[0]
	switch op := n.Operator.(type) {
	case plan.Filter:
		return d.where(f, plan.Map(plan.Conjuncts(op.Condition), d.over(f))...)
	case plan.Project:
		if f.values = plan.Map(op.Exprs, d.over(f)); slices.ContainsFunc(f.values, isLarge) || !slices.ContainsFunc(f.values, d.correlated) {
			return d.stored(f)
		}
		return f
	case plan.Aggregate:
		if f = d.aggregate(n.Pos, f, op); isGlobal(op) {
			return d.groundBy(dataflow.LeftJoin, orEmpty(f, op)) // It has a row even for arguments that find none.
		}
		return f
	case plan.Rank, plan.Over, plan.Unnest:
		return d.extend(n, f)
	case plan.Union:
		union := n.With(op, plan.Map(inputs, d.withArguments)...)
		return d.groundedOn(union, union.Refs()[len(d.args):])
	case plan.Join:
		if op.AsOf == nil && !op.Pads(plan.LeftSide) {
			return d.pullThroughJoin(n, op, f, inputs[1])
		}
	}
	d.err = cmp.Or(d.err, n.Pos.Errorf("a window function, a MATCH_RECOGNIZE, or a RIGHT, FULL, lookup or temporal join is not "+
		"supported where it depends on an outer query; move the correlated condition to a WHERE after it"))
	return formOf(n)
}

func isLarge(e *expr.Expr) bool { return plan.Size(e) > largestPulled }

func isGlobal(op plan.Aggregate) bool { return len(op.Keys) == 0 && op.Window == nil }

// aggregate groups each outer row's rows apart.
func (d *decorrelator) aggregate(at ast.Pos, f form, op plan.Aggregate) form {
	f, rewritten, keys := d.keyed(f, op)
	op = rewritten.(plan.Aggregate)
	op.Keys = slices.Concat(keys, op.Keys)
	grouped, next := plan.New(at, op, f.node), 0
	f.conditions = plan.Map(f.conditions, func(condition *expr.Expr) *expr.Expr {
		key := d.keyOf(condition)
		if key == nil {
			return condition
		}
		next++
		return condition.Replace(func(part *expr.Expr) *expr.Expr {
			if part == key {
				return grouped.Ref(next - 1)
			}
			return nil
		})
	})
	f.node, f.values = grouped, grouped.Refs()[len(keys):]
	return f
}

// extend is for an operator that carries columns and adds others after them.
func (d *decorrelator) extend(n *plan.Node, f form) form {
	var carried []int
	var extended plan.Operator
	switch op := n.Operator.(type) {
	case plan.Unnest:
		if d.correlated(d.over(f)(op.Collection)) {
			f = d.ground(f)
		}
		carried, extended = op.Carried, plan.Unnest{Carried: f.node.All(), Collection: d.over(f)(op.Collection), Outer: op.Outer}
	case plan.Rank:
		var keys []*expr.Expr
		f, extended, keys = d.keyed(f, op)
		carried, op = op.Carried, extended.(plan.Rank)
		op.Carried, op.PartitionBy = f.node.All(), append(keys, op.PartitionBy...)
		extended = op
	case plan.Over:
		var keys []*expr.Expr
		f, extended, keys = d.keyed(f, op)
		carried, op = op.Carried, extended.(plan.Over)
		op.Carried, op.PartitionBy = f.node.All(), append(keys, op.PartitionBy...)
		extended = op
	}
	width := len(f.node.Columns)
	f.node = n.With(extended, f.node)
	f.values = append(plan.At(f.values, carried), f.node.Refs()[width:]...)
	return f
}

// withArguments returns a form's rows for every set of arguments, which are their first columns.
func (d *decorrelator) withArguments(f form) *plan.Node {
	f = d.stored(d.ground(f))
	return f.node.Pick(append(plan.Range(0, len(d.args)), plan.Map(f.values, func(e *expr.Expr) int { return plan.Used(e)[0] })...))
}

func (d *decorrelator) pullThroughJoin(n *plan.Node, op plan.Join, left, right form) form {
	if op.Kind == dataflow.LeftJoin {
		right = d.stored(right)
	}
	pair := func() (form, []*expr.Expr) {
		pairs, width := left, len(left.node.Columns)
		pairs.values = slices.Concat(left.values, shifted(right.values, width))
		on := append(shifted(right.conditions, width), plan.Map(plan.Conjuncts(op.Condition), plan.Substitute(pairs.values))...)
		return pairs, plan.Map(on, func(condition *expr.Expr) *expr.Expr { return d.settle(left, condition) })
	}
	pairs, on := pair()
	var after []*expr.Expr
	if op.Kind == dataflow.InnerJoin {
		on, after = nil, on
	} else if slices.ContainsFunc(on, d.correlated) {
		left = d.ground(left)
		pairs, on = pair()
	}
	op.Condition = plan.And(on)
	pairs.node, pairs.values = n.With(op, left.node, right.node), pairs.values[:len(n.Columns)]
	return d.where(pairs, after...)
}
