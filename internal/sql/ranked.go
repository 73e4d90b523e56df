package sql

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// RankedSink is a sink of results that shows the table that they leave. A changelog has no order, so the sink is told
// the query's ORDER BY, up to the first key that is not selected.
type RankedSink interface {
	RankBy(keys []RankKey)
}

// RankKey is a column that a result is ordered by.
type RankKey struct {
	Column                 int
	Descending, NullsFirst bool
}

// rankKeys returns the order of the LIMIT that a plan ends in, if it does.
func rankKeys(n *plan.Node) (keys []RankKey) {
	var outputs []*expr.Expr
	switch op := n.Operator.(type) {
	case plan.Filter:
		return rankKeys(n.Input())
	case plan.Project:
		keys, outputs = rankKeys(n.Input()), op.Exprs
	case plan.Rank:
		for _, key := range op.Order {
			index, isColumn := key.Value.ColumnIndex()
			if !isColumn || len(op.PartitionBy) > 0 {
				break
			}
			keys = append(keys, RankKey{index, key.Descending, key.NullsFirst})
		}
		outputs = plan.Map(op.Carried, n.Input().Ref)
	}
	for i, key := range keys {
		if keys[i].Column = slices.IndexFunc(outputs, func(e *expr.Expr) bool {
			index, isColumn := e.ColumnIndex()
			return isColumn && index == key.Column
		}); keys[i].Column < 0 {
			return keys[:i]
		}
	}
	return keys
}
