package planner

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

const (
	useBatchMode     = "SET 'execution.runtime-mode' = 'batch'"
	useTimeAttribute = "use a column with a WATERMARK, a PROCTIME() or a window_time, passed on unchanged"
)

func (p *planner) window(n *plan.Node, op plan.Window, input flow) (flow, error) {
	window, err := p.windowing(n, op.Windowing, input)
	if err != nil {
		return flow{}, err
	}
	return flowOf(n, input.node.Windows(plan.At(input.columns, op.Carried), *window)), nil
}

func (p *planner) windowing(n *plan.Node, w plan.Windowing, input flow) (*dataflow.Window, error) {
	switch {
	case w.Time == nil && p.job.Batch:
		return nil, n.Pos.Errorf("batch mode has no processing time; put the rows in windows by a timestamp column")
	case w.Time != nil && !p.job.Batch && !n.Input().Describe(w.Time).SuitsWindows():
		return nil, n.Pos.Errorf("a stream's windows need a time attribute, and %s is not one; %s, or %s",
			cmp.Or(n.Input().Describe(w.Time).Name, w.Time.String()), useTimeAttribute, useBatchMode)
	case w.Time == nil && input.node.Updating:
		return nil, n.Pos.Errorf("rows that are themselves updated cannot be put in windows of processing time, since a retraction " +
			"could fall in another window than its row; use an event time")
	}
	w = w.Map(input.of)
	return &dataflow.Window{Time: w.Time, Fixed: w.Fixed, Gap: w.Gap}, nil
}

func (p *planner) aggregate(n *plan.Node, op plan.Aggregate, input flow) (flow, error) {
	mapped := op.Map(input.of)
	aggregation := dataflow.Aggregation{Keys: mapped.Keys, Calls: mapped.Calls, TTL: op.TTL}
	switch {
	case op.Window != nil:
		var err error
		if aggregation.Window, err = p.windowing(n, *op.Window, input); err != nil {
			return flow{}, err
		}
	case plan.InWindows(n.Columns):
		end := plan.Find(n.Columns, plan.WindowEnd)
		aggregation.Window = &dataflow.Window{Attached: mapped.Keys[end], Time: expr.Null(n.Columns[end].Clock.Type())}
	}
	columns := n.Refs()
	if !p.job.Batch { // So that the state is the same in whichever order an edit lists them.
		mapped.Keys = sortColumns(mapped.Keys, input.node.Spell, columns, 0)
		mapped.Calls = sortColumns(mapped.Calls, func(call *aggregate.Call) string { return call.Definition(input.node.Spell) }, columns, len(mapped.Keys))
		aggregation.Keys, aggregation.Calls = mapped.Keys, mapped.Calls
	}
	kind, exprs := fmt.Sprint("aggregate ", len(op.Keys), mapped.Calls, op.TTL), plan.Exprs(mapped)
	if w := aggregation.Window; w != nil {
		kind, exprs = fmt.Sprint(kind, w.Fixed), append(exprs, w.Time, w.Gap, w.Attached)
	}
	return flow{p.once(input.node, kind, exprs, func() *dataflow.Node { return input.node.Aggregate(aggregation) }), columns}, nil
}

// sortColumns returns what makes the columns from first on, sorted by its text, and has those refer to their new places.
func sortColumns[T any](makers []T, text func(T) string, columns []*expr.Expr, first int) []T {
	order := column.Sequence(nil, 0, len(makers))
	texts := plan.Map(makers, text)
	slices.SortStableFunc(order, func(a, b int32) int { return cmp.Compare(texts[a], texts[b]) })
	for place, was := range order {
		moved := &columns[first+int(was)]
		*moved = expr.Column(first+place, (*moved).String(), (*moved).Type)
	}
	return column.Gather(nil, makers, order)
}
