package dataflow

import (
	"fmt"
	"slices"
	"strings"
	"time"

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
	TTL    time.Duration // Without a window. 0 for [Settings.StateTTL], or [KeepForever].
}

func (a Aggregation) grouping() aggregate.Grouping {
	return aggregate.Grouping{Keys: types.Of(fieldsOf(a.Keys)), Calls: a.Calls}
}

// Aggregate adds an aggregation of any input. Its columns are the keys, the calls' results and, with a window,
// window_start, window_end and window_time. It is Updating if it has no window, outside batch mode, unless it only
// finds the distinct keys of inserts.
func (n *Node) Aggregate(a Aggregation) *Node {
	if n.Updating && (a.Window != nil || n.job.Batch) {
		return n.aggregateChanges(a)
	}
	inputs := slices.Clone(a.Keys)
	node := &Node{Label: "aggregate " + list(a.Calls) + " by " + list(a.Keys), Columns: fieldsOf(a.Keys), Exchange: ByKey, Keys: len(a.Keys)}
	var definitions []string
	for _, call := range a.Calls {
		inputs, definitions = append(inputs, call.Inputs()...), append(definitions, call.Definition(n.Spell))
		node.Columns = append(node.Columns, types.Field{Name: call.String(), Type: call.Type})
	}
	if a.Window != nil {
		inputs, node.Label = append(inputs, a.Window.inputs()...), node.Label+" in "+n.job.describe(a.Window)
	}
	if node.State = fmt.Sprintf("%s of %s, as %s", node.Label, n.tables(), list(a.grouping().Partials())); n.job.Batch {
		node.State = "final " + node.State
	}
	node.synonym = strings.Replace(node.State, list(a.Calls)+" by "+list(a.Keys), fmt.Sprintf("%q by %d keys", definitions, len(a.Keys)), 1)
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
	grouping := a.grouping()
	switch {
	case n.job.Batch:
		node.Frees = "at the end of input"
		node.Operator = func(env operators.Env) operators.Operator { return operators.NewFinalAggregate(env, grouping) }
	case n.Updating:
		node.role = derived
		n.job.expiring(node, grouping.Keys, a.TTL, "when its row is retracted",
			func(operators.Env) operators.Stateful { return operators.NewRetractingAggregate(grouping) })
		return n.then(node)
	default:
		node.Updating = len(a.Calls) > 0 // Otherwise each group is emitted once, when it is first seen.
		n.job.expiring(node, grouping.Keys, a.TTL, neverIf(a.Calls.KeepValues()),
			func(operators.Env) operators.Stateful { return operators.NewUpdatingAggregate(grouping) })
	}
	return n.preAggregate(a).then(node)
}

// aggregateChanges gives final results over a changelog. It makes the changes plain rows, for calls that know their
// signs, and leaves out the groups whose rows were all retracted.
func (n *Node) aggregateChanges(a Aggregation) *Node {
	n, a = n.recallInputs(a)
	marked := n.then(&Node{Label: "mark retractions", Columns: append(slices.Clone(n.Columns), types.Field{Name: "retracts", Type: types.Boolean}),
		Operator: func(operators.Env) operators.Operator { return operators.NewMarkRetractions() }})
	marked.Updating = false
	a.Calls = append(a.Calls, countRows())
	for i, call := range a.Calls {
		a.Calls[i] = call.Signed(marked.Refs()[len(n.Columns)])
	}
	groups := marked.Aggregate(a)
	columns, size := groups.Refs(), len(a.Keys)+len(a.Calls)-1
	var hasRows *expr.Expr
	if len(a.Keys) > 0 || a.Window != nil {
		hasRows = mustCall(">", columns[size], expr.Int(types.BigInt, 0))
	}
	return groups.Calc(hasRows, slices.Delete(columns, size, size+1))
}

// must unwraps a call whose arguments are known to suit it.
func must[T any](call T, err error) T {
	if err != nil {
		panic(err)
	}
	return call
}

func countRows() *aggregate.Call { return must(aggregate.Bind(aggregate.Request{Name: "COUNT"})) }

func mustCall(name string, args ...*expr.Expr) *expr.Expr {
	return must(expr.Session{}.Call(name, args...))
}

func mustCast(e *expr.Expr, to types.Type) *expr.Expr { return must(expr.Session{}.Cast(e, to)) }

func (n *Node) aggregateSessions(a Aggregation, node *Node) *Node {
	clock := n.job.windows(a.Window).Clock
	node.Operator = func(env operators.Env) operators.Operator {
		return operators.NewSessionAggregate(env, clock, a.Window.constantGap(), a.grouping(), types.Of(node.Columns))
	}
	// A step that holds rows back gives a watermark just short of the next one. That would close a session which the
	// row, exactly one gap after the last, belongs to.
	mayHoldRows := func(step *Node) bool { return step.Exchange != Fused && step.State != "" }
	if !n.job.Batch && !a.Window.processingTime() && slices.ContainsFunc(n.upstream(), mayHoldRows) {
		n = n.then(&Node{Label: "hold the watermark back 1 ms", Columns: n.Columns,
			Operator: func(operators.Env) operators.Operator { return new(operators.Trail) }})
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
