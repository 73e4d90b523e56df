package plan

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Rewrite returns an operator with each of its expressions rewritten, except a Match's conditions and measures, which
// do not read its input.
func Rewrite(operator Operator, rewrite func(*expr.Expr) *expr.Expr) Operator {
	optional := func(e *expr.Expr) *expr.Expr {
		if e == nil {
			return nil
		}
		return rewrite(e)
	}
	switch op := operator.(type) {
	case Filter:
		return Filter{rewrite(op.Condition)}
	case Project:
		return Project{Map(op.Exprs, rewrite), op.Names}
	case Aggregate:
		return op.Map(rewrite)
	case Unnest:
		op.Collection = rewrite(op.Collection)
		return op
	case Window:
		op.Windowing = op.Map(rewrite)
		return op
	case Join:
		op.Condition = optional(op.Condition)
		return op
	case Lookup:
		op.Condition, op.Keys, op.TableKeys = optional(op.Condition), Map(op.Keys, rewrite), Map(op.TableKeys, rewrite)
		return op
	case Sort:
		op.Order = op.Order.Map(rewrite)
		return op
	case Rank:
		op.PartitionBy, op.Order = Map(op.PartitionBy, rewrite), op.Order.Map(rewrite)
		return op
	case Over:
		op.PartitionBy, op.Order = Map(op.PartitionBy, rewrite), op.Order.Map(rewrite)
		op.Calls = Map(op.Calls, func(call OverCall) OverCall { return call.Map(rewrite) })
		return op
	case Match:
		op.Spec.Keys, op.Order = Map(op.Spec.Keys, rewrite), op.Order.Map(rewrite)
		op.Spec.Terms = Map(op.Spec.Terms, func(term dataflow.MatchTerm) dataflow.MatchTerm {
			if term.Value = optional(term.Value); term.Aggregate != nil {
				term.Aggregate = term.Aggregate.Map(rewrite)
			}
			return term
		})
		return op
	}
	return operator
}

// Exprs returns the expressions that [Rewrite] visits.
func Exprs(operator Operator) (exprs []*expr.Expr) {
	Rewrite(operator, func(e *expr.Expr) *expr.Expr {
		exprs = append(exprs, e)
		return e
	})
	return exprs
}

// Unique reports whether no two of n's rows can agree on some columns. It may say no when it cannot tell.
func (n *Node) Unique(columns []int) bool {
	switch op := n.Operator.(type) {
	case OneRow:
		return true
	case Scan:
		return len(op.Table.PrimaryKey) > 0 && within(op.Table.PrimaryKey, At(op.Columns, columns))
	case Project:
		return n.Input().Unique(Used(slices.DeleteFunc(At(op.Exprs, columns), func(e *expr.Expr) bool { return !IsColumn(e) })...))
	case Filter:
		for _, condition := range Conjuncts(op.Condition) {
			if column, least, most := IntRange(condition); column >= 0 && (least == most || n.Input().isRowNumber(column) && most == 1) {
				columns = append(slices.Clip(columns), column)
			}
		}
		return n.Input().Unique(columns)
	case Aggregate:
		return op.Window == nil && within(Range(0, len(op.Keys)), columns)
	case Rank:
		one := op.First == op.Last || slices.Contains(columns, len(op.Carried))
		carried := At(op.Carried, slices.DeleteFunc(slices.Clone(columns), func(i int) bool { return i >= len(op.Carried) }))
		return op.Function == dataflow.ByRowNumber && one && within(Used(op.PartitionBy...), carried)
	}
	return false
}

func within(some, all []int) bool { return len(Merge(some, all)) == len(Merge(all)) }

func (n *Node) isRowNumber(column int) bool {
	switch op := n.Operator.(type) {
	case Project:
		source, ok := op.Exprs[column].ColumnIndex()
		return ok && n.Input().isRowNumber(source)
	case Rank:
		return column == len(op.Carried)
	}
	return false
}
