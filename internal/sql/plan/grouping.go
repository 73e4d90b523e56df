package plan

import (
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Windowing says how rows are put in windows: in sessions if it has a Gap, and otherwise in fixed ones.
type Windowing struct {
	Time  *expr.Expr // A timestamp of precision 3 or less; nil for processing time.
	Fixed windowing.Fixed
	Gap   *expr.Expr
}

// Map returns the windowing with its expressions rewritten.
func (w Windowing) Map(rewrite func(*expr.Expr) *expr.Expr) Windowing {
	if w.Time != nil {
		w.Time = rewrite(w.Time)
	}
	if w.Gap != nil {
		w.Gap = rewrite(w.Gap)
	}
	return w
}

// Bounds returns the columns that describe a window.
func (w Windowing) Bounds() []Column {
	clock := Processing
	if w.Time != nil {
		clock = eventClock(w.Time.Type)
	}
	return []Column{
		{types.Field{Name: "window_start", Type: types.Timestamp(3)}, WindowStart, clock},
		{types.Field{Name: "window_end", Type: types.Timestamp(3)}, WindowEnd, clock},
		{types.Field{Name: "window_time", Type: clock.Type()}, WindowTime, clock},
	}
}

// Window repeats each row for each of its windows. Its columns are the carried ones and then the bounds.
type Window struct {
	Windowing
	Carried     []int
	PartitionBy []int // Each value of these has sessions of its own.
}

func (w Window) columns(inputs []*Node) []Column {
	columns := At(inputs[0].Columns, w.Carried)
	for i, c := range columns {
		// Sessions hold rows back, and windows of processing time put the clock in place of the watermark.
		if c.IsBound() || w.Gap != nil || w.Time == nil && c.Clock != Processing {
			columns[i] = c.plain()
		}
	}
	return append(columns, w.Bounds()...)
}

// Aggregate groups rows. Its columns are the keys, the results of the calls and, if it has a Window, the bounds.
// With no Window, keys that are [InWindows] still make it a window aggregation.
type Aggregate struct {
	Keys   []*expr.Expr
	Calls  aggregate.Calls
	Window *Windowing
	TTL    time.Duration // As [dataflow.Aggregation] has it.
}

// Map returns the aggregation with its expressions rewritten.
func (a Aggregate) Map(rewrite func(*expr.Expr) *expr.Expr) Aggregate {
	a.Keys = Map(a.Keys, rewrite)
	a.Calls = Map(a.Calls, func(call *aggregate.Call) *aggregate.Call { return call.Map(rewrite) })
	if a.Window != nil {
		a.Window = new(a.Window.Map(rewrite))
	}
	return a
}

func (a Aggregate) columns(inputs []*Node) []Column {
	keys := Map(a.Keys, inputs[0].Describe)
	columns := held(keys, a.Window == nil && InWindows(keys))
	for i, key := range a.Keys {
		if columns[i].Name == "" {
			columns[i].Name = brief(key.String())
		}
	}
	for _, call := range a.Calls {
		columns = append(columns, plainColumns(types.Field{Name: brief(call.String()), Type: call.Type})...)
	}
	if a.Window != nil {
		columns = append(columns, a.Window.Bounds()...)
	}
	return columns
}

// brief shortens a name that is made from an expression, which can hold other such names.
func brief(name string) string {
	const longest = 100
	if runes := []rune(name); len(runes) > longest {
		return string(runes[:longest]) + "..."
	}
	return name
}

// Distinct drops repeated rows.
func (n *Node) Distinct() *Node { return n.Then(Aggregate{Keys: n.Refs()}) }

// Extend returns n with more columns after its own, and the place of each of exprs. A plain column is not added again.
func (n *Node) Extend(exprs []*expr.Expr) (*Node, []int) {
	project := Project{Exprs: n.Refs(), Names: n.Names()}
	places := Map(exprs, func(e *expr.Expr) int {
		if index, ok := e.ColumnIndex(); ok {
			return index
		}
		project.Exprs, project.Names = append(project.Exprs, e), append(project.Names, brief(e.String()))
		return len(project.Exprs) - 1
	})
	if !slices.ContainsFunc(places, func(place int) bool { return place >= len(n.Columns) }) {
		return n, places
	}
	return n.Then(project), places
}
