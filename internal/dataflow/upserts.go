package dataflow

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/upsert"
	"github.com/millrace-engine/millrace/internal/types"
)

// Normalize turns upserts into a changelog with the same columns. Each row of n replaces the one with its key, which
// is the given columns, and of a retraction only the key counts. Nothing may filter the rows before it, except by key.
func (n *Node) Normalize(key []int) *Node { return n.normalize(key, 0) }

func (n *Node) normalize(key []int, ttl time.Duration) *Node {
	input, restore := n.keyFirst(key)
	columns := types.Of(input.Columns)
	node := &Node{Label: "normalize upserts by " + list(input.Refs()[:len(key)]), Columns: input.Columns, Exchange: ByKey, Keys: len(key),
		Updating: true, byKeyAlone: true}
	n.job.expiring(node, columns[:len(key)], ttl, "when its key is deleted",
		func(operators.Env) operators.Stateful { return upsert.NewNormalize(columns, len(key)) })
	node.State = fmt.Sprintf("the latest %s of %s, by its first %d, as %s", list(input.Refs()), n.tables(), len(key), list(columns))
	return restore(input.then(node))
}

// upserts leaves one row for each primary key of a table that takes net changes or is written whole.
func (n *Node) upserts(output Output) *Node {
	mode, keys := output.Sink.Mode(), len(output.PrimaryKey)
	switch {
	case mode != connectors.Update && mode != connectors.Complete:
		return n
	case mode == connectors.Complete && !n.Updating:
		return n.normalize(output.PrimaryKey, KeepForever)
	}
	input, restore := n.keyFirst(output.PrimaryKey)
	columns := types.Of(input.Columns)
	node := &Node{Label: "net each epoch's changes by " + list(input.Refs()[:keys]), Columns: input.Columns, Exchange: ByKey, Keys: keys,
		Operator: func(operators.Env) operators.Operator { return upsert.NewLatest(columns, keys) }}
	if n.Updating {
		retractions := mode == connectors.Complete || connectors.ChangesOf(output.Sink) == connectors.Retractions
		node.State, node.role = fmt.Sprintf("the rows written of %s, by a primary key of %s", n.tables(), list(columns[:keys])), upserted
		node.Shown = func(operators.Env) operators.Stateful { return upsert.NewShown(columns, keys) }
		if mode == connectors.Complete {
			node.role = whole
		}
		var ttlMillis int64
		if !retractions { // A row that was forgotten could not be retracted.
			ttlMillis = 2 * n.job.StateTTL.Milliseconds() // Longer than any step before it keeps that row.
		}
		node.Frees = freesRow(true, ttlMillis)
		node.Operator = func(env operators.Env) operators.Operator {
			return upsert.NewNet(env, columns, keys, retractions, ttlMillis)
		}
	}
	return restore(input.then(node))
}

// Final returns, in batch mode, the rows that an Updating node leaves when its input ends. Otherwise it returns n.
func (n *Node) Final() *Node {
	if !n.job.Batch || !n.Updating {
		return n
	}
	columns := types.Of(n.Columns)
	final := n.project(n.Refs()...).then(&Node{Label: "keep the final rows", Columns: n.Columns, Exchange: ByKey, Keys: len(columns),
		State: fmt.Sprintf("the final rows of %s, as %s", n.tables(), list(columns)), Frees: "at the end of input",
		Operator: func(env operators.Env) operators.Operator { return upsert.NewFinal(env, columns) }})
	final.Updating = false
	return final
}

// keyFirst moves some columns to the front, and returns a function that puts a later node's columns back as n has them.
func (n *Node) keyFirst(key []int) (*Node, func(*Node) *Node) {
	order := slices.Clone(key)
	for i := range n.Columns {
		if !slices.Contains(key, i) {
			order = append(order, i)
		}
	}
	refs, moved := n.Refs(), make([]*expr.Expr, len(order))
	for at, i := range order {
		moved[at] = refs[i]
	}
	return n.project(moved...), func(later *Node) *Node {
		back := make([]*expr.Expr, len(order))
		for at, i := range order {
			back[i] = expr.Column(at, n.Columns[i].Name, n.Columns[i].Type)
		}
		return later.project(back...)
	}
}
