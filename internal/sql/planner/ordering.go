package planner

import (
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// sequence checks that a step can have its rows in some order. The advice is for a stream that cannot.
func (p *planner) sequence(n *plan.Node, order plan.Order, input flow, what, advice string) (dataflow.Sequence, error) {
	time := order.Time(n.Input())
	switch {
	case p.job.Batch:
	case time < 0:
		return dataflow.Sequence{}, n.Pos.Errorf("in a stream, %s must order rows first by a time attribute, rising; %s, or %s", what, advice, useBatchMode)
	case input.node.Updating:
		return dataflow.Sequence{}, n.Pos.Errorf("%s over rows that are themselves updated is not supported in a stream; %s", what, useBatchMode)
	case n.Input().Columns[time].IsProcessingTime():
		return dataflow.Sequence{Keys: order[1:].Map(input.of), ProcessingTime: true}, nil
	}
	return dataflow.Sequence{Keys: order.Map(input.of)}, nil
}

func (p *planner) sort(n *plan.Node, op plan.Sort, input flow) (flow, error) {
	sequence, err := p.sequence(n, op.Order, input, "ORDER BY", "keep the first few rows with LIMIT")
	if err != nil {
		return flow{}, err
	}
	return flowOf(n, input.node.Sort(plan.At(input.columns, op.Carried), sequence)), nil
}

func (p *planner) rank(n *plan.Node, op plan.Rank, input flow) (flow, error) {
	carried, keys := plan.At(input.columns, op.Carried), plan.Map(op.PartitionBy, input.of)
	switch {
	case op.Last == dataflow.NoLimit:
		return p.numberAll(n, op, input)
	case op.Deduplicates(n.Input()):
		d := dataflow.Deduplication{Carried: carried, Keys: keys, Last: op.Order[0].Descending, TTL: op.TTL}
		if time := op.Order[0].Value; !n.Input().Describe(time).IsProcessingTime() {
			d.Time = input.of(time)
		}
		node := input.node.Deduplicate(d)
		if op.Numbered {
			node = node.Calc(nil, append(node.Refs(), expr.Int(types.BigInt, 1)), n.Names()...)
		}
		return flowOf(n, node), nil
	}
	rank := dataflow.Rank{Carried: carried, Keys: keys, Order: op.Order.Map(input.of), Function: op.Function, First: op.First,
		Last: op.Last, Numbered: op.Numbered, TTL: op.TTL}
	if last := len(op.Order) - 1; last >= 0 && op.Function == dataflow.ByRowNumber && n.Input().Describe(op.Order[last].Value).IsProcessingTime() {
		rank.Order, rank.LaterWins = rank.Order[:last], op.Order[last].Descending
	}
	return flowOf(n, input.node.Rank(rank)), nil
}

// numberAll plans a Rank that has no limit.
func (p *planner) numberAll(n *plan.Node, op plan.Rank, input flow) (flow, error) {
	over := plan.Over{Carried: op.Carried, PartitionBy: op.PartitionBy, Order: op.Order, TTL: op.TTL,
		Calls: []plan.OverCall{{OverCall: dataflow.OverCall{Function: op.Function.String()}}}}
	if _, err := p.sequence(n, op.Order, input, "numbering or skipping rows with no limit", "keep the first few, with LIMIT or a condition on the number"); err != nil {
		return flow{}, err
	}
	return p.over(n, over, input)
}

func (p *planner) over(n *plan.Node, op plan.Over, input flow) (flow, error) {
	if !p.job.Batch && op.Order.Time(n.Input()) < 0 {
		return p.overChanges(n, op, input)
	}
	sequence, err := p.sequence(n, op.Order, input, "OVER", useTimeAttribute)
	if err != nil {
		return flow{}, err
	}
	node, err := input.node.Over(dataflow.Over{Carried: plan.At(input.columns, op.Carried), Keys: plan.Map(op.PartitionBy, input.of),
		Order: sequence, TTL: op.TTL, Calls: plan.Map(op.Calls, func(call plan.OverCall) dataflow.OverCall { return call.Map(input.of).OverCall })})
	return flowOf(n, node), n.Pos.Wrap(err)
}

func (p *planner) match(n *plan.Node, op plan.Match, input flow) (_ flow, err error) {
	spec := plan.Rewrite(op, input.of).(plan.Match).Spec
	if spec.Order, err = p.sequence(n, op.Order, input, "MATCH_RECOGNIZE", useTimeAttribute); err != nil {
		return flow{}, err
	}
	node, err := input.node.Match(spec)
	return flowOf(n, node), n.Pos.Wrap(err)
}
