// Package plan is the logical plan: a graph of relational operators that says what a query computes and not how.
// Any front end can build one. Nodes are immutable, and expressions refer to their input's columns by place. Start
// at [New].
package plan

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
)

// Node is an operator applied to its inputs.
type Node struct {
	Pos      ast.Pos // What an error about it points at.
	Operator Operator
	Inputs   []*Node
	Columns  []Column
}

// Operator is what a node does.
type Operator interface {
	columns(inputs []*Node) []Column
}

// New applies an operator.
func New(at ast.Pos, operator Operator, inputs ...*Node) *Node {
	return &Node{Pos: at, Operator: operator, Inputs: inputs, Columns: operator.columns(inputs)}
}

// Then applies an operator to n, at n's place.
func (n *Node) Then(operator Operator) *Node { return New(n.Pos, operator, n) }

// With returns a node in n's place that does something else.
func (n *Node) With(operator Operator, inputs ...*Node) *Node { return New(n.Pos, operator, inputs...) }

// Input returns the first input.
func (n *Node) Input() *Node { return n.Inputs[0] }

// Ref returns an expression for one of the node's columns.
func (n *Node) Ref(index int) *expr.Expr {
	return expr.Column(index, n.Columns[index].Name, n.Columns[index].Type)
}

// Refs returns an expression for each of the node's columns.
func (n *Node) Refs() []*expr.Expr { return Map(n.All(), n.Ref) }

// All returns the place of each of the node's columns.
func (n *Node) All() []int { return Range(0, len(n.Columns)) }

// Fields returns the names and types of the node's columns.
func (n *Node) Fields() []types.Field {
	return Map(n.Columns, func(c Column) types.Field { return c.Field })
}

// Names returns the names of the node's columns.
func (n *Node) Names() []string { return types.Names(n.Fields()) }

// Where keeps the rows that meet all of the conditions.
func (n *Node) Where(conditions ...*expr.Expr) *Node {
	if len(conditions) == 0 {
		return n
	}
	return n.Then(Filter{And(conditions)})
}

// Pick keeps some of the node's columns.
func (n *Node) Pick(columns []int) *Node {
	if slices.Equal(columns, n.All()) {
		return n
	}
	return n.Then(Project{Exprs: Map(columns, n.Ref), Names: At(n.Names(), columns)})
}

// Output sends a query's rows somewhere. A job is one or more of them.
type Output struct {
	Pos        ast.Pos
	Name       string
	Query      *Node
	PrimaryKey []int
	NotNull    []int  // The columns in which a NULL stops the job.
	Pin        string // The only node of a cluster that can reach it.
	Timed      bool   // It waits on the query's watermarks.
	// Sink is called once it is known whether the rows can be retracted, and whether they ever end.
	Sink func(updating, endless bool) (connectors.Sink, error)
	// Redeclare, after Sink, returns the sink that the table would have with some options changed.
	Redeclare func(options map[string]string) (connectors.Sink, error)
}

// Map returns f of each item.
func Map[From, To any](items []From, f func(From) To) []To {
	mapped := make([]To, len(items))
	for i, item := range items {
		mapped[i] = f(item)
	}
	return mapped
}

// At returns the items at some places.
func At[T any](items []T, places []int) []T { return Map(places, func(i int) T { return items[i] }) }

// Range returns the numbers from first up to end.
func Range(first, end int) []int {
	numbers := make([]int, end-first)
	for i := range numbers {
		numbers[i] = first + i
	}
	return numbers
}
