package dataflow

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/upsert"
	"github.com/millrace-engine/millrace/internal/types"
)

// recalledCalc is [Node.Calc] of updating rows when something, such as NOW(), would not come out the same for a
// retraction as it did for its row.
func (n *Node) recalledCalc(filter *expr.Expr, columns []*expr.Expr, names []string) *Node {
	if expr.Varies(filter) {
		tested, outcome := n.recall(nil, []*expr.Expr{filter})
		return tested.Calc(outcome[0], columns, names...)
	}
	recalled, values := n.recall(filter, slices.DeleteFunc(slices.Clone(columns), (*expr.Expr).Deterministic))
	columns = slices.Clone(columns)
	for i, e := range columns {
		if expr.Varies(e) {
			columns[i], values = values[0], values[1:]
		}
	}
	return recalled.Calc(nil, columns, names...)
}

// recall appends some values to the rows that pass a filter, and keeps them for the rows' retractions.
func (n *Node) recall(filter *expr.Expr, values []*expr.Expr) (*Node, []*expr.Expr) {
	input, first := n.calc(filter, append(n.Refs(), values...), types.Names(n.Columns)), len(n.Columns)
	node := input.recallColumns(list(values), input.places()[first:], nil)
	return node, node.Refs()[first:]
}

func (n *Node) places() []int {
	places := make([]int, len(n.Columns))
	for i := range places {
		places[i] = i
	}
	return places
}

// recallColumns gives each retraction, in the varying columns, the values of the row that agrees with it in the others.
// It is partitioned by those of the others that are a unique key. With none it runs in one partition, since a shuffle
// by whole rows would part the halves of each update.
func (n *Node) recallColumns(what string, varying, unique []int) *Node {
	steady := slices.Concat(unique, slices.DeleteFunc(n.places(), func(place int) bool {
		return slices.Contains(varying, place) || slices.Contains(unique, place)
	}))
	input, restore := n.keyFirst(steady)
	node := &Node{Label: "recall " + what + " for retractions", Columns: input.Columns, Exchange: ByKey, Keys: len(unique), role: derived}
	if len(unique) > 0 {
		node.Label += ", by " + list(input.Refs()[:len(unique)])
	}
	node.State = input.holding(node.Label)
	columns := types.Of(input.Columns)
	n.job.expiring(node, columns[:len(steady)], 2*n.job.StateTTL, "when its row is retracted", // Longer than any step before it keeps that row.
		func(operators.Env) operators.Stateful { return upsert.NewRecall(columns, len(steady), node.forgets) })
	return restore(input.then(node))
}

// recallInputs recalls the keys and arguments of an aggregation that vary, and has it read those.
func (n *Node) recallInputs(a Aggregation) (*Node, Aggregation) {
	recalled := func(e *expr.Expr) *expr.Expr {
		if !expr.Varies(e) {
			return e
		}
		var values []*expr.Expr
		n, values = n.recall(nil, []*expr.Expr{e})
		return values[0]
	}
	a.Keys, a.Calls = slices.Clone(a.Keys), slices.Clone(a.Calls)
	for i, key := range a.Keys {
		a.Keys[i] = recalled(key)
	}
	for i, call := range a.Calls {
		a.Calls[i] = call.Map(recalled)
	}
	return n, a
}
