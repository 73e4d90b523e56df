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
		timed = timed || !p.job.Batch && slices.Contains(op.Columns, op.Table.WatermarkPlace())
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
	time, watermark := len(table.Stored), table.WatermarkPlace() // Among what the table offers.
	scan := dataflow.Scan{Table: table.Name, Source: table.Source, Stored: table.Stored, KeepBad: table.KeepBad, Pin: table.Pin,
		Versions: table.Versions, IdleTimeout: table.IdleTimeout, ShowsWatermark: r.timed && slices.Contains(r.wanted, watermark)}
	needsTime := r.timed || slices.Contains(r.wanted, time)
	scan.Columns = slices.DeleteFunc(slices.Clone(r.wanted), func(place int) bool { return place >= time })
	if r.timed {
		scan.Columns = plan.Merge(scan.Columns, slices.DeleteFunc(plan.Used(table.Watermark), func(place int) bool { return place == time }))
	}
	if needsTime {
		scan.Columns = plan.Merge(scan.Columns, plan.Used(table.Time))
	}
	planChanges(&scan, table, r.timed)
	f := flow{columns: make([]*expr.Expr, watermark+1)}
	for place, stored := range scan.Columns {
		f.columns[stored] = expr.Column(place, table.Stored[stored].Name, table.Stored[stored].Type)
	}
	scan.NotNull = plan.Merge(plan.PlacesIn(scan.Columns, table.NotNull))
	next := len(scan.Columns)
	if slices.Contains(r.wanted, watermark) {
		field := dataflow.WatermarkField(table.Time)
		if f.columns[watermark] = expr.Null(field.Type); scan.ShowsWatermark { // Batch mode has none.
			f.columns[watermark], next = expr.Column(next, field.Name, field.Type), next+1
		}
	}
	if !needsTime {
		return flow{p.add(table, scan), f.columns}
	}
	eventTime := f.of(table.Time)
	f.columns[time] = expr.Column(next, table.TimeName, eventTime.Type)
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

// planChanges has a scan decode what it takes to pair each retraction with its row.
func planChanges(scan *dataflow.Scan, table *plan.Table, timed bool) {
	ofRecord := func(columns []int) bool { return len(plan.PlacesIn(columns, table.OfRecord)) > 0 }
	timeVaries := timed && (ofRecord(plan.Used(table.Time)) || expr.Varies(table.Time))
	switch changes := connectors.ChangesOf(table.Source); {
	case changes == connectors.Upserts, table.Repeats:
		scan.Columns = plan.Merge(scan.Columns, table.PrimaryKey)
	case changes == connectors.Retractions && !table.Versions && (ofRecord(scan.Columns) || scan.ShowsWatermark || timeVaries):
		scan.Columns = plan.Merge(scan.Columns, table.Identity())
		scan.Unrepeated = plan.PlacesIn(scan.Columns, table.OfRecord)
		next := len(scan.Columns)
		if scan.ShowsWatermark {
			scan.Unrepeated, next = append(scan.Unrepeated, next), next+1
		}
		if timeVaries {
			scan.Unrepeated = append(scan.Unrepeated, next)
		}
	default:
		return
	}
	scan.PrimaryKey = plan.PlacesIn(scan.Columns, table.PrimaryKey)
}

func (p *planner) add(table *plan.Table, scan dataflow.Scan) *dataflow.Node {
	if !table.Repeats || table.Versions {
		return p.job.Scan(scan)
	}
	scan.Versions = true // That is, just as they are read.
	return p.job.Scan(scan).Normalize(scan.PrimaryKey).Final()
}
