package binder

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

func (b *Binder) setOperation(operation *ast.SetOperation) (*plan.Node, error) {
	inputs, err := each(operation.Inputs, func(input ast.Body) (*plan.Node, error) { return b.body(input, false) })
	if err != nil {
		return nil, err
	}
	rows := plan.Map(inputs, (*plan.Node).Refs)
	if err := b.unify(operation.Operator, rows, func(i int) ast.Node { return operation.Inputs[i] }); err != nil {
		return nil, err
	}
	for i, input := range inputs {
		inputs[i] = input.Then(plan.Project{Exprs: rows[i], Names: inputs[0].Names()})
	}
	switch {
	case operation.Operator == "UNION" && operation.All:
		return plan.New(operation.Pos, plan.Union{}, inputs...), nil
	case operation.Operator == "UNION":
		return plan.New(operation.Pos, plan.Union{}, inputs...).Distinct(), nil
	case operation.All:
		return countedSets(operation, inputs), nil
	}
	return b.joinedSets(operation, inputs)
}

// joinedSets computes INTERSECT or EXCEPT: the first input's distinct rows that are in all or in none of the others.
func (b *Binder) joinedSets(operation *ast.SetOperation, inputs []*plan.Node) (*plan.Node, error) {
	rows, op := inputs[0].Distinct(), plan.Join{Kind: dataflow.SemiJoin}
	if operation.Operator == "EXCEPT" {
		op.Kind = dataflow.AntiJoin
	}
	same, err := each(rows.Refs(), func(column *expr.Expr) (*expr.Expr, error) {
		return b.apply(operation, "IS NOT DISTINCT FROM", column, plan.Shift(column, len(rows.Columns)))
	})
	op.Condition = plan.And(same)
	for _, input := range inputs[1:] {
		rows = plan.New(operation.Pos, op, rows, input)
	}
	return rows, err
}

// countedSets computes INTERSECT ALL or EXCEPT ALL. It counts each row in each input, and repeats it as often as that
// leaves.
func countedSets(operation *ast.SetOperation, inputs []*plan.Node) *plan.Node {
	columns, number := inputs[0].All(), func(i int) *expr.Expr { return expr.Int(types.Int, int64(i)) }
	union := plan.New(operation.Pos, plan.Union{}, plan.Map(plan.Range(0, len(inputs)), func(i int) *plan.Node {
		return inputs[i].Then(plan.Project{Exprs: append(inputs[i].Refs(), number(i)), Names: append(inputs[i].Names(), "input")})
	})...)
	groups := union.Then(plan.Aggregate{Keys: plan.Map(columns, union.Ref), Calls: plan.Map(plan.Range(0, len(inputs)), func(i int) *aggregate.Call {
		count, _ := aggregate.Bind(aggregate.Request{Name: "COUNT", Filter: plan.Call("=", union.Ref(len(columns)), number(i))})
		return count
	})})
	counts := groups.Refs()[len(columns):]
	left := plan.Call("LEAST", counts...)
	if operation.Operator == "EXCEPT" {
		left = counts[0]
		for _, count := range counts[1:] {
			left = plan.Call("-", left, count)
		}
	}
	return groups.Then(plan.Unnest{Carried: columns, Collection: plan.Own(copies, left)}).Pick(columns)
}

var copies = function.Bound("COPIES(count INTEGER) ANY", "An array of so many elements, or of none if that is negative.",
	func(c *function.Call) (kernel.Kernel, error) {
		c.Result = types.Array(types.Boolean)
		return func(out *column.Vector, args []*column.Vector, n int) error {
			for row := range n {
				for range args[0].Ints[row&kernel.Mask(args[0])] {
					out.Children[0].Bools = append(out.Children[0].Bools, true)
				}
				out.EndList()
			}
			return nil
		}, nil
	})

// unify casts the values in each column of some rows to their common type.
func (b *Binder) unify(what string, rows [][]*expr.Expr, at func(row int) ast.Node) (err error) {
	common := slices.Repeat([]types.Type{types.Null}, len(rows[0]))
	for r, row := range rows {
		if len(row) != len(common) {
			return at(r).Position().Errorf("this part of %s has %d columns, and the first has %d", what, len(row), len(common))
		}
		for c, value := range row {
			wider, ok := expr.Common(common[c], value.Type)
			if !ok {
				return at(r).Position().Errorf("column %d of %s is %s here and %s before; CAST one of them", c+1, what, value.Type, common[c])
			}
			common[c] = wider
		}
	}
	for r, row := range rows {
		for c := 0; c < len(row) && err == nil; c++ {
			row[c], err = b.cast(at(r), row[c], common[c])
		}
	}
	return err
}
