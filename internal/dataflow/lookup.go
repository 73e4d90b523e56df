package dataflow

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
)

// Lookup joins rows with a bounded table, which is read when the job starts unless it can be searched.
type Lookup struct {
	Carried, Keys []*expr.Expr // Over the input.
	// Table is the last node of a job of its own that has only a Scan and Calcs. Its columns are the keys, with the
	// types of Keys, and then the values. NULL matches nothing.
	Table     *Node
	Condition *expr.Expr // Over the output; nil if equal keys are enough.
	Outer     bool       // Keep a row that has no match, with NULLs.
	// Unique is the places in Carried of a key of the input's rows, if they have one. What rows that are Updating
	// have matched is then kept in many partitions.
	Unique []int
}

// Lookup adds a lookup join. Its columns are the carried ones and then the table's values. A retraction withdraws
// what its row matched, however the table has changed since.
func (n *Node) Lookup(lookup Lookup) *Node {
	input := n.project(slices.Concat(lookup.Carried, lookup.Keys)...)
	if n.Updating {
		return input.lookUpChanges(lookup)
	}
	node := lookup.node(func(table *operators.LookupTable, pairs []types.Type) operators.Operator {
		return operators.NewLookup(table, pairs, lookup.Condition, lookup.Outer)
	})
	node.takesCoded = func(place int) bool {
		return node.Side.Search == nil && len(lookup.Keys) == 1 && place == len(lookup.Carried)
	}
	return input.then(node)
}

// lookUpChanges gives each row its matches as one value, which can be recalled like any other, and then unnests that.
// A retraction is looked up too, in case its row has yet to come or has been forgotten.
func (n *Node) lookUpChanges(lookup Lookup) *Node {
	values := lookup.Table.Columns[len(lookup.Keys):]
	if len(values) == 0 { // A row has at least one field.
		lookup.Table = lookup.Table.Calc(nil, append(lookup.Table.Refs(), expr.Bool(true)))
	}
	matches := types.Field{Name: "matches", Type: types.Array(types.Row(lookup.Table.Columns[len(lookup.Keys):]...))}
	node := lookup.node(func(table *operators.LookupTable, pairs []types.Type) operators.Operator {
		return operators.NewMatches(table, matches.Type, pairs, lookup.Condition)
	})
	node.Columns = append(slices.Clone(n.Columns), matches)

	carried, last := len(lookup.Carried), len(n.Columns)
	recalled := n.then(node).recallColumns("the matches in "+lookup.Table.tables(), []int{last}, lookup.Unique)
	pairs := recalled.Unnest(recalled.Refs()[:carried], recalled.Refs()[last], lookup.Outer)
	columns, match := pairs.Refs()[:carried], pairs.Refs()[carried]
	for i := range values {
		columns = append(columns, expr.Field(match, i))
	}
	return pairs.Calc(nil, columns, types.Names(slices.Concat(n.Columns[:carried], values))...)
}

// node returns the step that searches the table, with the columns of a pair. It is not yet in the job.
func (l Lookup) node(create func(table *operators.LookupTable, pairs []types.Type) operators.Operator) *Node {
	rows := l.Table.project(l.Table.Refs()...)
	keys, values := rows.Columns[:len(l.Keys)], rows.Columns[len(l.Keys):]
	columns := slices.Concat(fieldsOf(l.Carried), values)
	side := &Side{Job: rows.job, Table: func() (*operators.LookupTable, func(operators.Env) operators.Operator) {
		table := operators.NewLookupTable(types.Of(keys), types.Of(values))
		return table, func(operators.Env) operators.Operator { return create(table, types.Of(columns)) }
	}}
	scan := rows.Scans()[0]
	label := fmt.Sprintf("look up %s in %s: %s", list(l.Keys), scan.Table, scan.Source)
	if side.Search = rows.search(len(keys), len(l.Carried)); side.Search != nil {
		label += ", asked for each batch's keys"
	}
	if l.Condition != nil {
		label += " where " + l.Condition.String()
	}
	return &Node{Label: label, Columns: columns, Side: side, Pin: scan.Pin}
}
