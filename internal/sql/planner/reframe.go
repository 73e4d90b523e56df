package planner

import (
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// longestFrame bounds the ROWS of a frame that is not ordered by time, since each row is copied into each of its frames.
const longestFrame = 1000

// orderless lists the aggregates whose results do not depend on the order of their rows.
var orderless = strings.Fields(`COUNT COUNT_IF APPROX_COUNT_DISTINCT SUM AVG MIN MAX BOOL_AND BOOL_OR EVERY VAR_POP VAR_SAMP
	VARIANCE STDDEV STDDEV_POP STDDEV_SAMP PERCENTILE MEDIAN COLLECT`)

// framing is some rows, and each of them again for every frame that it is in. A frame is known by its partition and
// by its end, which is an expression over each of the two, or nothing if it is the whole partition.
type framing struct {
	rows, spread   *plan.Node
	ownEnd, itsEnd []*expr.Expr
}

// overChanges plans an OVER in a stream whose order is not that of time, where any row can change the results of
// others. It aggregates each frame as a group, and joins the groups back to the rows.
func (p *planner) overChanges(n *plan.Node, op plan.Over, input flow) (flow, error) {
	f, ok := frames(n, op, input)
	if !ok {
		return flow{}, n.Pos.Errorf("in a stream, this OVER must order rows first by a time attribute, rising; %s, or %s. Without one there "+
			"are aggregates such as SUM, over one frame: the whole partition, ROWS n PRECEDING, or RANGE UNBOUNDED PRECEDING of one key",
			useTimeAttribute, useBatchMode)
	}
	keys := slices.Concat(op.PartitionBy, f.itsEnd)
	groups := f.spread.Then(plan.Aggregate{Keys: keys, Calls: plan.Map(op.Calls, func(call plan.OverCall) *aggregate.Call { return call.Aggregate })})
	joined := joinOnKeys(f.rows, groups, slices.Concat(op.PartitionBy, f.ownEnd))
	return p.plan(joined.Pick(slices.Concat(op.Carried, joined.All()[len(f.rows.Columns)+len(keys):])))
}

// joinOnKeys joins rows with the groups whose keys they have, and that meet any further conditions.
func joinOnKeys(rows, groups *plan.Node, keys []*expr.Expr, on ...*expr.Expr) *plan.Node {
	for i, key := range keys {
		on = append(on, plan.Call("IS NOT DISTINCT FROM", key, plan.Shift(groups.Ref(i), len(rows.Columns))))
	}
	return rows.With(plan.Join{Kind: dataflow.InnerJoin, Condition: plan.And(on)}, rows, groups)
}

func frames(n *plan.Node, op plan.Over, input flow) (framing, bool) {
	frame := op.Calls[0].Frame
	fromStart := frame.Start.Kind == dataflow.DefaultBound || frame.Start.Kind == dataflow.Unbounded
	toRow := frame.End.Kind == dataflow.DefaultBound || frame.End.Kind == dataflow.CurrentRow
	if slices.ContainsFunc(op.Calls, func(call plan.OverCall) bool {
		return call.Aggregate == nil || call.Frame.String() != frame.String() || len(op.Order) > 0 && !isOrderless(call.Aggregate)
	}) {
		return framing{}, false
	}
	if frame.Rows && toRow && frame.Start.Kind == dataflow.Preceding {
		return countedFrames(n, op, input, frame.Start.Offset)
	}
	rows := plan.New(n.Pos, plan.Stream{Node: input.node.Calc(nil, input.columns, n.Input().Names()...)})
	switch {
	case fromStart && (frame.End.Kind == dataflow.Unbounded || toRow && !frame.Rows && len(op.Order) == 0):
		return framing{rows: rows, spread: rows}, true
	case fromStart && toRow && !frame.Rows && len(op.Order) == 1:
		return runningFrames(rows, op.PartitionBy, op.Order[0]), true
	}
	return framing{}, false
}

func isOrderless(call *aggregate.Call) bool {
	name, _, _ := strings.Cut(call.String(), "(")
	return slices.Contains(orderless, name)
}

// countedFrames numbers the rows. Each is in the frames that end at it and at the few that follow.
func countedFrames(n *plan.Node, op plan.Over, input flow, preceding *expr.Expr) (framing, bool) {
	count, _ := plan.IntOf(preceding)
	if !preceding.Type.IsInteger() || count < 0 || count > longestFrame {
		return framing{}, false
	}
	rows := plan.New(n.Pos, plan.Stream{Node: input.node.Rank(dataflow.Rank{Carried: input.columns, Keys: plan.Map(op.PartitionBy, input.of),
		Order: op.Order.Map(input.of), First: 1, Last: dataflow.NoLimit, Numbered: true})})
	steps := plan.Map(plan.Range(0, int(count)+1), func(step int) *expr.Expr { return expr.Int(types.BigInt, int64(step)) })
	spread, number := rows.Then(plan.Unnest{Carried: rows.All(), Collection: plan.Call("ARRAY", steps...)}), rows.Ref(len(input.columns))
	return framing{rows, spread, []*expr.Expr{number}, []*expr.Expr{plan.Call("+", number, spread.Ref(len(rows.Columns)))}}, true
}

// runningFrames has a frame for each value of the order, and puts each row in those that do not come before its own.
func runningFrames(rows *plan.Node, keys []*expr.Expr, order dataflow.SortKey) framing {
	ends := rows.Then(plan.Aggregate{Keys: append(slices.Clip(keys), order.Value)})
	end, reaches := plan.Shift(ends.Ref(len(keys)), len(rows.Columns)), "<="
	if order.Descending {
		reaches = ">="
	}
	outermost := end // Whichever of the two puts the row in the frame by being NULL.
	if order.NullsFirst {
		outermost = order.Value
	}
	inFrame := plan.Call("OR", plan.Call("IS NULL", outermost), plan.Call(reaches, order.Value, end))
	return framing{rows, joinOnKeys(rows, ends, keys, inFrame), []*expr.Expr{order.Value}, []*expr.Expr{end}}
}
