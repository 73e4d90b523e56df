package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// rankByAggregating turns a Rank by window into an aggregation that keeps each partition's first rows, and an Unnest
// of them. It so gets every kind of window, and pre-aggregation, for nothing.
func rankByAggregating(n *plan.Node) *plan.Node {
	op, ok := n.Operator.(plan.Rank)
	if !ok || !op.ByWindow(n.Input()) {
		return n
	}
	input, places := n.Input().Extend(plan.Exprs(op))
	// The other bounds follow from the two that are keys, and are of more use as keys than packed in a row.
	keys := plan.Merge(places[:len(op.PartitionBy)], slices.DeleteFunc(slices.Clone(op.Carried), func(i int) bool { return !input.Columns[i].IsBound() }))
	var ranking aggregate.Ranking
	if op.Last != dataflow.NoLimit {
		ranking.Limit = op.Last
	}
	for i, key := range op.Order {
		place := places[len(op.PartitionBy)+i]
		by := input.Columns[place]
		if by.Role == plan.RowTime && len(op.Order) == 1 {
			ranking.LaterWins = key.Descending
		}
		// Rows arrive in the order of processing time, and do not differ in a key.
		if byArrival := by.IsProcessingTime() && len(op.Order) == 1; !byArrival && !slices.Contains(keys, place) {
			ranking.Order = append(ranking.Order, aggregate.SortKey{Field: place, Descending: key.Descending, NullsFirst: key.NullsFirst})
		}
	}
	rows, columns := regroup(n.With(op, input), op.Carried, keys, ranking, plan.Aggregate{})
	number := plan.Must(expr.Session{}.Cast(rows.Ref(len(rows.Columns)-1), types.BigInt))
	if op.First > 1 {
		rows = rows.Where(plan.Call(">=", number, expr.Int(types.BigInt, op.First)))
	}
	if op.Numbered {
		columns = append(columns, number)
	}
	return rows.Then(plan.Project{Exprs: columns, Names: n.Names()})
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
	packed := plan.Merge(plan.Map(ranking.Order, func(key aggregate.SortKey) int { return key.Field }),
		slices.DeleteFunc(slices.Clone(carried), func(i int) bool { return slices.Contains(keys, i) }))
	fields := plan.Map(packed, input.Ref)
	if len(fields) == 0 {
		fields = append(fields, expr.Bool(true)) // A row has at least one field.
	}
	for i, key := range ranking.Order {
		ranking.Order[i].Field = slices.Index(packed, key.Field)
	}
	op.Keys, op.Calls = plan.Map(keys, input.Ref), aggregate.Calls{aggregate.Top(plan.Call("ROW", fields...), ranking)}
	groups := n.With(op, input)
	rows := groups.Then(plan.Unnest{Carried: slices.Delete(groups.All(), len(keys), len(keys)+1), Collection: groups.Ref(len(keys))})
	return rows, plan.Map(carried, func(column int) *expr.Expr {
		if key := slices.Index(keys, column); key >= 0 {
			return rows.Ref(key)
		}
		return expr.Field(rows.Ref(len(rows.Columns)-2), slices.Index(packed, column))
	})
}
