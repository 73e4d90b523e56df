package plan

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Identity returns the columns that say which of n's rows a retraction is of, in rising order; none if n only
// inserts. A step that gives equal rows different values, as a lookup or NOW() can, needs them even if the query
// does not, or it could withdraw one row's values for another.
func (n *Node) Identity() []int {
	return slices.DeleteFunc(Merge(n.identity()), func(place int) bool { return place >= len(n.Columns) || n.Columns[place].IsProcessingTime() })
}

func (n *Node) identity() []int {
	switch op := n.Operator.(type) {
	case Scan:
		return op.identity()
	case Shared:
		return PlacesIn(op.Columns, op.Identity)
	case Stream:
		return n.allIf(op.Node.Updating)
	case Union:
		return n.allIf(slices.ContainsFunc(n.Inputs, func(input *Node) bool { return len(input.Identity()) > 0 }))
	case Filter:
		return n.Input().Identity()
	case Project:
		return op.identity(n.Input().Identity())
	case Unnest:
		return PlacesIn(op.Carried, n.Input().Identity())
	case Window:
		return PlacesIn(op.Carried, n.Input().Identity())
	case Lookup:
		return PlacesIn(op.Carried, n.Input().Identity())
	case Rank:
		return PlacesIn(op.Carried, op.identity(n.Input()))
	case Join:
		return op.identity(n.Inputs[0], n.Inputs[1])
	case Over:
		if op.Order.Time(n.Input()) < 0 {
			return PlacesIn(op.Carried, Merge(n.Input().Identity(), Used(Exprs(op)...)))
		}
	case Aggregate:
		if op.Window == nil && !InWindows(n.Columns) && (len(op.Calls) > 0 || len(n.Input().Identity()) > 0) {
			return Range(0, len(op.Keys))
		}
	}
	return nil
}

func (n *Node) allIf(updating bool) []int {
	if updating {
		return n.All()
	}
	return nil
}

// PlacesIn returns where among some columns the wanted ones are, leaving out those that are not there.
func PlacesIn(columns, wanted []int) []int {
	return slices.DeleteFunc(Map(wanted, func(column int) int { return slices.Index(columns, column) }), func(place int) bool { return place < 0 })
}

// Identity is like [Node.Identity], as places in Stored.
func (t *Table) Identity() []int {
	switch {
	case connectors.ChangesOf(t.Source) == connectors.Inserts:
		return nil
	case len(t.PrimaryKey) > 0:
		return t.PrimaryKey
	}
	return slices.DeleteFunc(Range(0, len(t.Stored)), func(place int) bool { return slices.Contains(t.OfRecord, place) })
}

func (s Scan) identity() []int {
	time := len(s.Table.Stored)
	return PlacesIn(s.Columns, Map(s.Table.Identity(), func(stored int) int {
		if slices.Contains(s.Columns, time) && IsColumn(s.Table.Time) && Used(s.Table.Time)[0] == stored {
			return time // Which is what a query reads in its place.
		}
		return stored
	}))
}

// identity is the input's if all of that is passed on, and otherwise whatever is left to go by.
func (p Project) identity(input []int) []int {
	passed := PlacesIn(Map(p.Exprs, func(e *expr.Expr) int {
		if index, isColumn := e.ColumnIndex(); isColumn {
			return index
		}
		return -1
	}), input)
	if len(passed) == len(input) {
		return passed
	}
	return slices.DeleteFunc(Range(0, len(p.Exprs)), func(place int) bool { return expr.Varies(p.Exprs[place]) })
}

func (r Rank) identity(input *Node) []int {
	keepsFirst := r.Deduplicates(input) && !r.Order[0].Descending
	switch {
	case r.ByWindow(input), r.Last == dataflow.NoLimit, keepsFirst && len(input.Identity()) == 0:
		return nil
	case r.Function == dataflow.ByRowNumber && r.First == r.Last:
		return Used(r.PartitionBy...)
	}
	return Merge(input.Identity(), Used(Exprs(r)...))
}

func (j Join) identity(left, right *Node) []int {
	if p := j.Pairing(left, right); j.AsOf != nil || p.End >= 0 || p.Interval != nil {
		return nil
	}
	rights := Map(right.Identity(), func(place int) int { return len(left.Columns) + place })
	if j.Kind == dataflow.InnerJoin || j.Kind == dataflow.SemiJoin && len(rights) == 0 {
		return Merge(left.Identity(), rights)
	}
	return Merge(left.Identity(), rights, Used(j.Condition)) // Rows are also withdrawn for gaining or losing a partner.
}
