package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// rankByAggregating turns a Rank into an aggregation that keeps each partition's first rows, and an Unnest of them.
// Ranking so gets every kind of window, pre-aggregation and snapshots for nothing.
func rankByAggregating(n *plan.Node) *plan.Node {
	op, ok := n.Operator.(plan.Rank)
	if !ok {
		return n
	}
	input, keys := n.Input(), plan.Merge(op.PartitionBy)
	if plan.InWindows(plan.At(input.Columns, keys)) {
		// The other bounds follow from those two, and are of more use as keys than packed in a row.
		keys = plan.Merge(keys, slices.DeleteFunc(slices.Clone(op.Carried), func(i int) bool { return !input.Columns[i].IsBound() }))
	}
	ranking := aggregate.Ranking{Limit: op.Limit}
	for _, key := range op.Order {
		by := input.Columns[key.Field]
		if by.Role == plan.RowTime && len(op.Order) == 1 {
			ranking.LaterWins = key.Descending
		}
		// Rows arrive in the order of processing time, and do not differ in a key.
		if byArrival := by.IsProcessingTime() && len(op.Order) == 1; !byArrival && !slices.Contains(keys, key.Field) {
			ranking.Order = append(ranking.Order, key)
		}
	}
	settled := op.Limit == 1 && len(ranking.Order) == 0 && !ranking.LaterWins
	rows, carried := regroup(n, op.Carried, keys, ranking, plan.Aggregate{Settled: settled})
	number := plan.Must(expr.Session{}.Cast(rows.Ref(len(rows.Columns)-1), n.Columns[len(op.Carried)].Type))
	return rows.Then(plan.Project{Exprs: append(carried, number), Names: n.Names()})
}

// labelSessionsByAggregating turns a Window of sessions into an aggregation that keeps each session's rows until its
// bounds are known, and an Unnest of them.
func labelSessionsByAggregating(n *plan.Node) *plan.Node {
	op, ok := n.Operator.(plan.Window)
	if !ok || op.Gap == nil {
		return n
	}
	keys := plan.Merge(op.PartitionBy)
	rows, carried := regroup(n, op.Carried, keys, aggregate.Ranking{}, plan.Aggregate{Window: &op.Windowing})
	bounds := rows.Refs()[len(keys):][:len(op.Bounds())]
	return rows.Then(plan.Project{Exprs: append(carried, bounds...), Names: n.Names()})
}

// regroup completes an aggregation of n's input so that it collects rows by keys, which are in rising order, and
// unnests them. The result has the keys, any bounds, the row and its place. Carried columns are returned as
// expressions over that.
func regroup(n *plan.Node, carried, keys []int, ranking aggregate.Ranking, op plan.Aggregate) (*plan.Node, []*expr.Expr) {
	input := n.Input()
	packed := plan.Merge(sortedBy(ranking.Order), slices.DeleteFunc(slices.Clone(carried), func(i int) bool { return slices.Contains(keys, i) }))
	fields := plan.Map(packed, input.Ref)
	if len(fields) == 0 {
		fields = append(fields, expr.Bool(true)) // A row has at least one field.
	}
	ranking.Order = moveOrder(ranking.Order, func(column int) int { return slices.Index(packed, column) })
	op.Keys, op.Calls = plan.Map(keys, input.Ref), aggregate.Calls{aggregate.Top(plan.Call("ROW", fields...), ranking)}
	op.KeepsAll = ranking.Limit == 0
	groups := n.With(op, input)
	rows := groups.Then(plan.Unnest{Carried: slices.Delete(groups.All(), len(keys), len(keys)+1), Collection: groups.Ref(len(keys))})
	return rows, plan.Map(carried, func(column int) *expr.Expr {
		if key := slices.Index(keys, column); key >= 0 {
			return rows.Ref(key)
		}
		return expr.Field(rows.Ref(len(rows.Columns)-2), slices.Index(packed, column))
	})
}
