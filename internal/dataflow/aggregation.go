package dataflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
)

// Aggregation groups rows by key, and by window if it has one.
type Aggregation struct {
	Keys   []*expr.Expr
	Calls  aggregate.Calls
	Window *Window
}

func (a Aggregation) grouping() aggregate.Grouping {
	return aggregate.Grouping{Keys: types.Of(fieldsOf(a.Keys)), Calls: a.Calls}
}

// Aggregate adds an aggregation of an input that is not Updating. Its columns are the keys, the calls' results and,
// with a window, window_start, window_end and window_time. It is Updating if it has no window, outside batch mode.
func (n *Node) Aggregate(a Aggregation) *Node {
	inputs := slices.Clone(a.Keys)
	node := &Node{Label: "aggregate " + list(a.Calls) + " by " + list(a.Keys), Columns: fieldsOf(a.Keys), Exchange: ByKey, Keys: len(a.Keys)}
	for _, call := range a.Calls {
		inputs = append(inputs, call.Inputs()...)
		node.Columns = append(node.Columns, types.Field{Name: call.String(), Type: call.Type})
	}
	if a.Window != nil {
		inputs, node.Label = append(inputs, a.Window.inputs()...), node.Label+" in "+n.job.describe(a.Window)
	}
	node.State = fmt.Sprintf("%s of %s, as %s", node.Label, n.tables(), list(a.grouping().Partials()))
	input := n.project(inputs...)
	if a.Window == nil {
		return input.aggregateAll(a, node)
	}
	node.Columns, node.Frees = append(node.Columns, a.Window.bounds()...), "when its window closes"
	if a.Window.processingTime() {
		input = input.stampProcessingTime(len(a.Keys))
		input.Feeds, node.Exchange = node, Fused
	}
	if a.Window.Gap != nil {
		return input.aggregateSessions(a, node)
	}
	return input.aggregateSlices(a, node)
}

func (n *Node) tables() string {
	var names []string
	for _, scan := range n.Scans() {
		names = append(names, scan.Table)
	}
	return strings.Join(names, " and ")
}

func (n *Node) aggregateAll(a Aggregation, node *Node) *Node {
	if n.job.Batch {
		node.State, node.Frees = "final "+node.State, "at the end of input"
		node.Operator = func(env operators.Env) operators.Operator { return operators.NewFinalAggregate(env, a.grouping()) }
	} else {
		node.Updating, node.Frees = true, "never"
		node.Operator = func(operators.Env) operators.Operator { return operators.NewUpdatingAggregate(a.grouping()) }
	}
	return n.preAggregate(a).then(node)
}

func (n *Node) aggregateSessions(a Aggregation, node *Node) *Node {
	clock := n.job.windows(a.Window).Clock
	node.Operator = func(env operators.Env) operators.Operator {
		return operators.NewSessionAggregate(env, clock, a.Window.constantGap(), a.grouping(), types.Of(node.Columns))
	}
	return n.then(node)
}

func (n *Node) aggregateSlices(a Aggregation, node *Node) *Node {
	windows := n.job.windows(a.Window)
	node.Operator = func(env operators.Env) operators.Operator {
		return operators.NewWindowAggregate(env, windows, a.grouping(), types.Of(node.Columns))
	}
	sliced := n.then(&Node{Label: "assign slices", Feeds: node,
		Operator: func(env operators.Env) operators.Operator { return operators.NewAssignSlices(env, windows) }})
	if node.Exchange != Fused {
		sliced = sliced.preAggregate(a)
	}
	return sliced.then(node)
}

func (n *Node) preAggregate(a Aggregation) *Node {
	return n.then(&Node{Label: "pre-aggregate",
		Operator: func(operators.Env) operators.Operator {
			return operators.NewPreAggregate(a.grouping(), a.Window != nil)
		}})
}
