package planner

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

const useBatchMode = "SET 'execution.runtime-mode' = 'batch'"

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
	case w.Time != nil && !p.job.Batch && !n.Input().Describe(w.Time).IsTime():
		return nil, n.Pos.Errorf("a stream's windows need a time attribute, and %s is not one; use a column with a WATERMARK, "+
			"a PROCTIME() or a window_time, passed on unchanged, or %s", cmp.Or(n.Input().Describe(w.Time).Name, w.Time.String()), useBatchMode)
	}
	w = w.Map(input.of)
	return &dataflow.Window{Time: w.Time, Fixed: w.Fixed, Gap: w.Gap}, nil
}

func (p *planner) aggregate(n *plan.Node, op plan.Aggregate, input flow) (flow, error) {
	mapped := op.Map(input.of)
	aggregation := dataflow.Aggregation{Keys: mapped.Keys, Calls: mapped.Calls}
	switch {
	case op.Window != nil:
		var err error
		if aggregation.Window, err = p.windowing(n, *op.Window, input); err != nil {
			return flow{}, err
		}
	case plan.InWindows(n.Columns):
		end := plan.Find(n.Columns, plan.WindowEnd)
		aggregation.Window = &dataflow.Window{Attached: mapped.Keys[end], Time: expr.Null(n.Columns[end].Clock.Type())}
	case op.KeepsAll && !p.job.Batch:
		return flow{}, n.Pos.Errorf("sorting or numbering all of a stream's rows is not supported; "+
			"keep the first few, with LIMIT or a condition on the row number, or %s", useBatchMode)
	}
	if input.node.Updating {
		return flow{}, n.Pos.Errorf("aggregating, ranking or limiting rows that are themselves updated is not supported in a stream; "+
			"group the inner query by window_start and window_end, or %s", useBatchMode)
	}
	node := input.node.Aggregate(aggregation)
	if op.Settled || len(op.Calls) == 0 {
		node.Updating = false // Each group is emitted once, when it is first seen.
	}
	return flowOf(n, node), nil
}
