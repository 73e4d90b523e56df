package dataflow

import (
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Holding is a node whose saved state can give rows of a table again, and the stateless steps that those go through.
type Holding struct {
	*Node
	Steps []*Node
}

// Holdings returns where all of a sink's current rows are held, or nil if some are held nowhere.
func (n *Node) Holdings() []Holding {
	input := n.Inputs[0]
	if n.Sink.Mode() != connectors.Complete {
		return input.holdings()
	}
	// The whole table is kept, but not by key. The step before it is as good, unless that forgets.
	earlier := input.Inputs[0].holdings()
	if earlier != nil && !slices.ContainsFunc(earlier, func(h Holding) bool { return !h.Unbounded || !h.Updating }) {
		return earlier
	}
	return []Holding{{Node: input}}
}

func (n *Node) holdings() (all []Holding) {
	switch {
	case n.Restates(), n.remembersInserts():
		return []Holding{{Node: n}}
	case n.role == ledger:
		return n.Inputs[0].holdings()
	case n.State != "", n.Side != nil, n.Stamps:
		return nil
	}
	for _, input := range n.Inputs {
		some := input.holdings()
		if some == nil {
			return nil
		}
		all = append(all, some...)
	}
	if n.Exchange == Fused { // Otherwise it is a union, or nets changes.
		for i := range all {
			all[i].Steps = append(all[i].Steps, n)
		}
	}
	return all
}

// remembersInserts reports whether a node that retracts nothing can restate its rows all the same, as DISTINCT can.
func (n *Node) remembersInserts() bool {
	if n.Updating || n.State == "" || n.Operator == nil || n.job.Batch {
		return false
	}
	trial := n.Operator(operators.Env{Watermark: windowing.Beginning})
	if expiring, is := trial.(*operators.Expiring); is {
		trial = expiring.Stateful
	}
	_, restates := trial.(operators.Restater)
	return restates
}

// KeyColumns returns the table's column for each of the keys that the state is saved by, or -1 if none has it as it is.
func (h Holding) KeyColumns() []int {
	places := make([]int, h.Keys)
	for key := range places {
		if places[key] = key; len(h.Inputs) > 1 { // A join's rows do not start with its keys.
			places[key] = -1
		}
		for _, step := range h.Steps {
			places[key] = slices.IndexFunc(step.computed, func(e *expr.Expr) bool { return carries(e, places[key]) })
		}
	}
	return places
}

// carries reports whether an expression has the value of a column, stored in the same way.
func carries(e *expr.Expr, place int) bool {
	if e.Function() == "CAST" {
		from := e.Args[0]
		return (e.Type.IsInteger() && from.Type.IsInteger() || e.Type.Equal(types.String) && from.Type.IsText()) && carries(from, place)
	}
	index, isColumn := e.ColumnIndex()
	return isColumn && index == place
}

// NaturalKey returns the columns that a sink's rows are most likely to be asked for by: its primary key, or those that
// it was last grouped by, or one that is named key, or its first.
func (n *Node) NaturalKey() []int {
	if len(n.Output.PrimaryKey) > 0 {
		return n.Output.PrimaryKey
	}
	h := Holding{Node: n.Inputs[0]}
	for ; h.Keys == 0 && len(h.Inputs) == 1; h.Node = h.Inputs[0] {
		if h.Exchange == Fused && h.role != ledger {
			h.Steps = slices.Insert(h.Steps, 0, h.Node)
		}
	}
	if key := slices.DeleteFunc(h.KeyColumns(), func(place int) bool { return place < 0 }); len(key) > 0 {
		return key
	}
	return []int{max(0, slices.IndexFunc(n.Columns, func(f types.Field) bool { return strings.EqualFold(f.Name, "key") }))}
}
