package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// pushFilters returns n filtered by some conditions, with those and its own as near to the scans as they can go.
// None goes into a scan, so the rows that they drop still move the watermark. Conditions keep their order, since an
// earlier one can guard a later one from an error.
func pushFilters(n *plan.Node, conditions []*expr.Expr) *plan.Node {
	switch op := n.Operator.(type) {
	case plan.Filter:
		own := plan.Conjuncts(op.Condition)
		repeats := func(e *expr.Expr) bool { return e.Deterministic() && slices.ContainsFunc(own, e.Equal) }
		return pushFilters(n.Input(), slices.Concat(own, slices.DeleteFunc(slices.Clone(conditions), repeats)))
	case plan.Project:
		return pushThrough(n, conditions, op.Exprs)
	case plan.Unnest:
		return pushThrough(n, conditions, plan.Map(op.Carried, n.Input().Ref))
	case plan.Window:
		if op.Gap != nil {
			return pushThrough(n, conditions, wholePartitions(n, op.Carried, plan.Map(op.PartitionBy, n.Input().Ref)))
		}
		return pushThrough(n, conditions, plan.Map(op.Carried, n.Input().Ref))
	case plan.Rank:
		op, conditions = limited(op, conditions)
		return pushThrough(n.With(op, n.Inputs...), conditions, wholePartitions(n, op.Carried, op.PartitionBy))
	case plan.Over:
		return pushThrough(n, conditions, wholePartitions(n, op.Carried, op.PartitionBy))
	case plan.Sort:
		return pushThrough(n, conditions, plan.Map(op.Carried, n.Input().Ref))
	case plan.Match:
		return pushThrough(n, conditions, op.Spec.Keys)
	case plan.Join:
		return pushIntoJoin(n, op, conditions)
	case plan.Aggregate:
		return pushIntoAggregate(n, op, conditions)
	case plan.Lookup:
		return pushIntoLookup(n, op, conditions)
	case plan.Union:
		return n.With(op, plan.Map(n.Inputs, func(input *plan.Node) *plan.Node {
			return pushFilters(input, plan.Map(conditions, plan.Substitute(input.Refs())))
		})...)
	}
	return n.Where(conditions...)
}

// pushIntoAggregate moves conditions on keys below an aggregate. They also stay above one with no window,
// whose state can have keys from before they were added to the job.
func pushIntoAggregate(n *plan.Node, op plan.Aggregate, conditions []*expr.Expr) *plan.Node {
	below, above := split(conditions, plan.Map(op.Keys, func(key *expr.Expr) *expr.Expr { return unlessBound(n.Input(), key) }), len(n.Columns))
	if op.Window == nil && len(op.Calls) > 0 && !plan.InWindows(n.Columns) {
		above = conditions
	}
	return n.With(op, pushFilters(n.Input(), below)).Where(above...)
}

// pushThrough moves below n the conditions that need only the first columns, which have the given values there.
func pushThrough(n *plan.Node, conditions, values []*expr.Expr) *plan.Node {
	below, above := split(conditions, values, len(n.Columns))
	return n.With(n.Operator, pushFilters(n.Input(), below)).Where(above...)
}

// split rewrites the conditions that can be said of values, and returns the rest apart.
func split(conditions, values []*expr.Expr, columns int) (moved, kept []*expr.Expr) {
	values = append(slices.Clone(values), make([]*expr.Expr, columns-len(values))...)
	for _, condition := range conditions {
		// A constant stays put: an aggregate of no rows can still give one.
		inlined, ok := inline(condition, values)
		if ok && condition.Deterministic() && len(plan.Used(condition)) > 0 && (len(kept) == 0 || !canFail(inlined)) {
			moved = append(moved, inlined)
		} else {
			kept = append(kept, condition)
		}
	}
	return moved, kept
}

// infallible lists operators that never raise an error, and so need no guard.
var infallible = []string{"=", "<>", "<", "<=", ">", ">=", "AND", "OR", "NOT", "IN", "IS NULL", "IS NOT NULL", "IS TRUE",
	"IS NOT TRUE", "IS FALSE", "IS NOT FALSE", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"}

func canFail(e *expr.Expr) bool {
	widens := e.Function() == "CAST" && e.Type.Kind == types.KindBigInt && e.Args[0].Type.IsInteger()
	return !isFree(e) && (!widens && !slices.Contains(infallible, e.Function()) || slices.ContainsFunc(e.Args, canFail))
}

// wholePartitions returns the values of those carried columns by which a condition drops whole partitions.
func wholePartitions(n *plan.Node, carried []int, partitionBy []*expr.Expr) []*expr.Expr {
	return plan.Map(carried, func(column int) *expr.Expr {
		if !slices.ContainsFunc(partitionBy, n.Input().Ref(column).Equal) {
			return nil
		}
		return unlessBound(n.Input(), n.Input().Ref(column))
	})
}

// unlessBound keeps conditions on a window's bounds above its aggregation, which can then work by slices.
func unlessBound(input *plan.Node, key *expr.Expr) *expr.Expr {
	if input.Describe(key).IsBound() {
		return nil
	}
	return key
}

// limited makes the conditions that bound a rank's number its limits, if they leave it a last one, and returns the rest.
func limited(rank plan.Rank, conditions []*expr.Expr) (plan.Rank, []*expr.Expr) {
	first, last := rank.First, rank.Last
	_, rest := partition(conditions, func(condition *expr.Expr) bool {
		column, least, most := plan.IntRange(condition)
		if column == len(rank.Carried) {
			first, last = max(first, least), min(last, most)
		}
		return column == len(rank.Carried)
	})
	for _, condition := range rest {
		last = min(last, greatest(condition, len(rank.Carried)))
	}
	switch {
	case last == dataflow.NoLimit:
		return rank, conditions
	case last < first:
		first, last, rest = 1, 1, []*expr.Expr{expr.Bool(false)}
	}
	rank.First, rank.Last = first, last
	return rank, rest
}

// greatest returns a value of an integer column above which no row meets a condition, or [dataflow.NoLimit].
func greatest(condition *expr.Expr, column int) int64 {
	ofEach := func(conditions []*expr.Expr) []int64 {
		return plan.Map(conditions, func(part *expr.Expr) int64 { return greatest(part, column) })
	}
	switch name, args := condition.Function(), condition.Args; {
	case name == "AND":
		return slices.Min(ofEach(args))
	case name == "OR":
		return slices.Max(ofEach(args))
	case name == "IN":
		return slices.Max(plan.Map(args[1:], func(value *expr.Expr) int64 { return greatestBy("=", args[0], value, column) }))
	case plan.Mirrored(name) != "":
		return min(greatestBy(name, args[0], args[1], column), greatestBy(plan.Mirrored(name), args[1], args[0], column))
	}
	return dataflow.NoLimit
}

func greatestBy(operator string, subject, limit *expr.Expr, column int) int64 {
	for subject.Function() == "CAST" && subject.Type.IsInteger() {
		subject = subject.Args[0]
	}
	index, isColumn := subject.ColumnIndex()
	most, constant := plan.IntOf(limit)
	switch {
	case !isColumn || index != column || !constant || !limit.Type.IsInteger() || operator == ">" || operator == ">=":
		return dataflow.NoLimit
	case operator == "<":
		return max(most, 0) - 1
	}
	return most
}
