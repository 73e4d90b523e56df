package subquery

import (
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// top is [decorrelator.pull] for a whole subquery. If that is an aggregation with no keys, the form is total: it has
// one row for every outer row, in which the columns of its node are NULL if the conditions find none.
func (d *decorrelator) top(n *plan.Node) (f form, total bool) {
	switch op := n.Operator.(type) {
	case plan.Aggregate:
		if isGlobal(op) {
			return orEmpty(d.aggregate(n.Pos, d.pull(n.Input()), op), op), true
		}
	case plan.Project:
		if f, total = d.top(n.Input()); total {
			if f.values = plan.Map(op.Exprs, plan.Substitute(f.values)); !slices.ContainsFunc(f.values, isLarge) {
				return f, true
			}
		}
	}
	return d.pull(n), false
}

// orEmpty gives each result of an aggregation with no keys its value for no rows, such as COUNT's 0, in place of NULL.
func orEmpty(f form, op plan.Aggregate) form {
	grouping := aggregate.Grouping{Calls: op.Calls}
	groups, empty := aggregate.NewGroups(grouping), column.NewBatch(grouping.Results())
	if groups.Results(groups.Locate(&column.Batch{Len: 1}, []uint64{0}, []int32{0}), empty) != nil {
		return f // A function that fails on no rows has no value for them.
	}
	f.values = slices.Clone(f.values)
	for i, value := range empty.Columns {
		if !value.IsNull(0) {
			f.values[i] = plan.Must(expr.Session{}.Cast(plan.Call("COALESCE", f.values[i], expr.Constant(value)), value.Type))
		}
	}
	return f
}

// scalar joins a subquery of one column to the outer rows, and returns its value over the join.
func (d *decorrelator) scalar(rows *plan.Node) (*plan.Node, *expr.Expr) {
	f, total := d.top(rows)
	if !total {
		f = d.stored(f)
		keys, _ := d.keys(f)
		if !f.node.Unique(plan.Used(slices.DeleteFunc(plan.Map(keys, widened), func(key *expr.Expr) bool { return !plan.IsColumn(key) })...)) {
			f, _ = d.top(d.onlyRow(rows))
		}
	}
	return d.join(dataflow.LeftJoin, f), d.anchor(f.values)[0]
}

// widened returns the integer that e is a cast of, or else e.
func widened(e *expr.Expr) *expr.Expr {
	if e.Function() == "CAST" && e.Type.Kind == types.KindBigInt && e.Args[0].Type.IsInteger() {
		return e.Args[0]
	}
	return e
}

// onlyRow returns a query of one row with the value of another, which fails if that has several.
func (d *decorrelator) onlyRow(rows *plan.Node) *plan.Node {
	count, _ := aggregate.Bind(aggregate.Request{Name: "COUNT"})
	value, _ := aggregate.Bind(aggregate.Request{Name: "ANY_VALUE", Args: rows.Refs()}) // They take any type.
	groups := plan.New(d.at, plan.Aggregate{Calls: aggregate.Calls{value, count}}, rows)
	return groups.Then(plan.Project{Exprs: []*expr.Expr{plan.Own(onlyValue, groups.Refs()...).At(d.at.String())}, Names: rows.Names()})
}

var errSeveralRows = errors.New("a subquery that is used as a value gave more than one row; aggregate its rows, or add LIMIT 1")

var onlyValue = function.New("ONLY_VALUE(value ANY, rows INTEGER) ANY", "The value, unless there are several rows.",
	func(out *column.Vector, args []*column.Vector, n int) error {
		for row := range n {
			if args[1].Ints[row&kernel.Mask(args[1])] > 1 {
				return errSeveralRows
			}
		}
		return kernel.Copy(out, args[0], n)
	}).As(function.SeesNulls)

// mark joins to each outer row at most one row of a subquery, and returns whether there was one.
func (d *decorrelator) mark(rows *plan.Node) (*plan.Node, *expr.Expr) {
	f := d.pull(rows)
	if _, complete := d.keys(f); !complete {
		// Each set of arguments is to meet each of these rows, so there had better be few.
		used := plan.Used(f.conditions...)
		f.node = plan.New(d.at, plan.Aggregate{Keys: plan.Map(used, f.node.Ref)}, f.node)
		f.conditions = plan.Map(f.conditions, func(e *expr.Expr) *expr.Expr {
			return plan.Move(e, func(old int) int { return slices.Index(used, old) })
		})
	}
	f.values = nil
	f = d.aggregate(d.at, f, plan.Aggregate{Keys: []*expr.Expr{expr.Bool(true)}})
	return d.join(dataflow.LeftJoin, f), plan.Call("IS NOT NULL", d.anchor(f.values)[0])
}
