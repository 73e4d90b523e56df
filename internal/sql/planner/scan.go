package planner

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// reading is the one reading of a table that all of a job's scans of it share.
type reading struct {
	wanted []int // Of the columns that the table offers.
	timed  bool  // Some step waits on the table's watermark.
	flow         // Of all that the table offers, with nil for what is not read. It is made on first use.
}

// survey notes what the scans below n need of their tables.
func (p *planner) survey(n *plan.Node, timed bool) {
	switch op := n.Operator.(type) {
	case plan.Scan:
		if p.readings[op.Table] == nil {
			p.readings[op.Table] = new(reading)
		}
		r := p.readings[op.Table]
		r.wanted, r.timed = plan.Merge(r.wanted, op.Columns), r.timed || timed && op.Table.Time != nil
	case plan.Lookup:
		p.survey(n.Input(), timed) // The other input is read by a job of its own.
		return
	case plan.Aggregate:
		end := plan.Find(n.Columns, plan.WindowEnd)
		timed = !p.job.Batch && end >= 0 && n.Columns[end].Clock != plan.Processing
	}
	for _, input := range n.Inputs {
		p.survey(input, timed)
	}
}

func (p *planner) scan(n *plan.Node, op plan.Scan) (flow, error) {
	if p.job.Batch && op.Table.Source.Endless() {
		return flow{}, n.Pos.Errorf("table %q never ends, so batch mode cannot read it; "+
			"SET 'execution.runtime-mode' = 'streaming', or declare a table that ends", op.Table.Name)
	}
	r := p.readings[op.Table]
	if r.node == nil {
		r.flow = p.read(op.Table, r)
	}
	return flow{r.node, plan.At(r.columns, op.Columns)}, nil
}

func (p *planner) read(table *plan.Table, r *reading) flow {
	time := len(table.Stored) // The place of the event time among what the table offers.
	scan := dataflow.Scan{Table: table.Name, Source: table.Source, Stored: table.Stored, KeepBad: table.KeepBad, Pin: table.Pin}
	needed := r.wanted
	if r.timed {
		needed = plan.Merge(needed, plan.Used(table.Watermark), []int{time})
	}
	needsTime := slices.Contains(needed, time)
	if needsTime {
		needed = plan.Merge(needed[:len(needed)-1], plan.Used(table.Time))
	}
	f := flow{columns: make([]*expr.Expr, time+1)}
	for place, stored := range needed {
		f.columns[stored] = expr.Column(place, table.Stored[stored].Name, table.Stored[stored].Type)
		if slices.Contains(table.NotNull, stored) {
			scan.NotNull = append(scan.NotNull, place)
		}
	}
	scan.Columns = needed
	if !needsTime {
		return flow{p.job.Scan(scan), f.columns}
	}
	eventTime := f.of(table.Time)
	f.columns[time] = expr.Column(len(needed), table.TimeName, eventTime.Type)
	switch {
	case r.timed:
		scan.Time, scan.Watermark = eventTime, f.of(table.Watermark)
		f.node = p.job.Scan(scan)
	case plan.IsColumn(eventTime):
		f.node, f.columns[time] = p.job.Scan(scan), eventTime
	default:
		f.node = p.job.Scan(scan)
		f.node = f.node.Calc(nil, append(f.node.Refs(), eventTime))
	}
	return f
}
