package dataflow

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
)

// Refs returns an expression for each of the node's columns.
func (n *Node) Refs() []*expr.Expr {
	refs := make([]*expr.Expr, len(n.Columns))
	for i, field := range n.Columns {
		refs[i] = expr.Column(i, field.Name, field.Type)
	}
	return refs
}

// Calc keeps the rows where filter, unless it is nil, is TRUE, and computes columns from them. Without names, the
// columns are named by their expressions.
func (n *Node) Calc(filter *expr.Expr, columns []*expr.Expr, names ...string) *Node {
	if n.Updating && (expr.Varies(filter) || slices.ContainsFunc(columns, expr.Varies)) {
		return n.recalledCalc(filter, columns, names)
	}
	return n.calc(filter, columns, names)
}

func (n *Node) calc(filter *expr.Expr, columns []*expr.Expr, names []string) *Node {
	fields := fieldsOf(columns)
	for i, name := range names {
		fields[i].Name = name
	}
	label := "select " + list(columns)
	if filter != nil {
		label += " where " + filter.String()
	}
	calc := &Node{Label: label, Columns: fields, computed: columns, filter: filter}
	// The job's own functions must not be given the entries of a dictionary that an earlier filter dropped.
	if !slices.ContainsFunc(calc.expressions(), (*expr.Expr).CallsOwn) {
		calc.takesCoded = func(int) bool { return true }
	}
	calc.Operator = func(operators.Env) operators.Operator { return operators.NewCalc(filter, columns, calc.mayGiveCoded) }
	return n.then(calc)
}

// mayGiveCoded reports whether a column goes only to steps that accept it coded. The job must be complete.
func (n *Node) mayGiveCoded(place int) (may bool) {
	for _, step := range n.job.Nodes {
		if slices.Contains(step.Inputs, n) {
			if may = step.takesCoded != nil && step.takesCoded(place); !may {
				break
			}
		}
	}
	return may
}

// project returns a node with the given columns, which is n if it has them already. Every step starts with it, and so
// meets no coded vectors unless it asks for them.
func (n *Node) project(columns ...*expr.Expr) *Node {
	same := n.Scan == nil && len(columns) == len(n.Columns)
	for i, e := range columns {
		index, isColumn := e.ColumnIndex()
		same = same && isColumn && index == i
	}
	if same {
		return n
	}
	return n.Calc(nil, columns)
}

func fieldsOf(columns []*expr.Expr) []types.Field {
	fields := make([]types.Field, len(columns))
	for i, e := range columns {
		fields[i] = types.Field{Name: e.String(), Type: e.Type}
	}
	return fields
}

func list[T fmt.Stringer](items []T) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = item.String()
	}
	return "(" + strings.Join(texts, ", ") + ")"
}

// Unnest gives a row for each element of an array, or entry of a map or multiset. Its columns are carried, then the
// element or the key and the value, then the place as an INT from 1. If outer, an empty or NULL collection gives one
// row, with NULLs.
func (n *Node) Unnest(carried []*expr.Expr, collection *expr.Expr, outer bool) *Node {
	columns := slices.Concat(fieldsOf(carried), collection.Type.Fields, []types.Field{{Name: "ordinality", Type: types.Int}})
	return n.project(append(slices.Clone(carried), collection)...).then(&Node{Label: "unnest " + collection.String(), Columns: columns,
		Operator: func(operators.Env) operators.Operator { return operators.NewUnnest(types.Of(columns), outer) }})
}

// Union gives the rows of all of its inputs, whose columns have the same types.
func (j *Job) Union(inputs ...*Node) *Node {
	union := &Node{Label: "union", Columns: inputs[0].Columns, Exchange: Gather}
	for _, input := range inputs {
		union.Inputs, union.Updating = append(union.Inputs, input.project(input.Refs()...)), union.Updating || input.Updating
	}
	return j.add(union)
}
