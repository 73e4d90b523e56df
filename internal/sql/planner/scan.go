package planner

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// reading is the one reading of a table, or of a [plan.Common], that all of a job's uses of it share.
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
	case plan.Shared:
		if r := p.commons[op.Common]; r == nil || timed && !r.timed {
			p.commons[op.Common] = &reading{timed: timed}
			p.survey(op.Query, timed)
		}
	case plan.Lookup:
		p.survey(n.Input(), timed) // The other input is read by a job of its own.
		return
	}
	for _, input := range n.Inputs {
		p.survey(input, !p.job.Batch && needsWatermarks(n, timed))
	}
}

// needsWatermarks reports whether n waits on the watermarks of its inputs, or passes them on to a step that does.
func needsWatermarks(n *plan.Node, wanted bool) bool {
	byEventTime := func(order plan.Order) bool {
		time := order.Time(n.Input())
		return time >= 0 && n.Input().Columns[time].IsEventTime()
	}
	switch op := n.Operator.(type) {
	case plan.Aggregate:
		end := plan.Find(n.Columns, plan.WindowEnd)
		return end >= 0 && n.Columns[end].Clock != plan.Processing
	case plan.Join:
		pairing := op.Pairing(n.Inputs[0], n.Inputs[1])
		return op.AsOf != nil || pairing.Interval != nil && pairing.Interval.Left != nil ||
			pairing.End >= 0 && n.Input().Describe(pairing.Keys[pairing.End].Left).Clock != plan.Processing
	case plan.Rank:
		return wanted || byEventTime(op.Order) && (op.Last == dataflow.NoLimit || op.Deduplicates(n.Input()))
	case plan.Sort:
		return byEventTime(op.Order)
	case plan.Over:
		return byEventTime(op.Order)
	case plan.Match:
		return byEventTime(op.Order)
	}
	return wanted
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
	scan := dataflow.Scan{Table: table.Name, Source: table.Source, Stored: table.Stored, KeepBad: table.KeepBad, Pin: table.Pin,
		Versions: table.Versions, IdleTimeout: table.IdleTimeout}
	needed, upserts := r.wanted, connectors.ChangesOf(table.Source) == connectors.Upserts || table.Repeats
	if upserts {
		needed = plan.Merge(needed, table.PrimaryKey)
	}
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
	if scan.Columns = needed; upserts {
		scan.PrimaryKey = plan.Map(table.PrimaryKey, func(stored int) int { return slices.Index(needed, stored) })
	}
	if !needsTime {
		return flow{p.add(table, scan), f.columns}
	}
	eventTime := f.of(table.Time)
	f.columns[time] = expr.Column(len(needed), table.TimeName, eventTime.Type)
	switch {
	case r.timed:
		scan.Time, scan.Watermark = eventTime, f.of(table.Watermark)
		f.node = p.add(table, scan)
	case plan.IsColumn(eventTime):
		f.node, f.columns[time] = p.add(table, scan), eventTime
	default:
		f.node = p.add(table, scan)
		f.node = f.node.Calc(nil, append(f.node.Refs(), eventTime))
	}
	return f
}

func (p *planner) add(table *plan.Table, scan dataflow.Scan) *dataflow.Node {
	if !table.Repeats || table.Versions {
		return p.job.Scan(scan)
	}
	scan.Versions = true // That is, just as they are read.
	return p.job.Scan(scan).Normalize(scan.PrimaryKey).Final()
}
