package dataflow

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
)

// Output is a table that a job writes.
type Output struct {
	Table   string
	Sink    connectors.Sink
	NotNull []int // The columns in which a NULL stops the job.
	// PrimaryKey is the columns by which an Update or Complete sink's rows replace one another, if it has any.
	PrimaryKey []int
	Pin        string // See [Node.Pin].
	// Redeclare returns the sink that the table would have with some options changed.
	Redeclare func(options map[string]string) (connectors.Sink, error)
}

// Write sends the node's rows to a table with the same columns. An Updating node cannot go to an Append sink.
func (n *Node) Write(output Output) {
	input, columns, table, sink := n.project(n.Refs()...), types.Of(n.Columns), output.Table, output.Sink
	if len(output.NotNull) > 0 {
		names := map[int]string{}
		for _, i := range output.NotNull {
			names[i] = n.Columns[i].Name
		}
		input = input.then(&Node{Label: "check NOT NULL", Columns: n.Columns, computed: n.Refs(),
			Operator: func(operators.Env) operators.Operator { return operators.NewNotNull(table, names) }})
	}
	node := &Node{Label: fmt.Sprintf("write %s: %s", table, sink), Columns: n.Columns, Sink: sink, Output: &output, Pin: output.Pin, Exchange: Gather,
		State: fmt.Sprintf("the output to %s", sink)}
	keyed := len(output.PrimaryKey) > 0
	if keyed {
		input = input.upserts(output)
	}
	switch {
	case sink.Mode() == connectors.Update && n.Updating && !keyed:
		node.Lineage = input.lineage()
		input, node.Exchange = input.then(&Node{Label: "net each epoch's changes", Columns: n.Columns, Exchange: Gather,
			Operator: func(operators.Env) operators.Operator { return operators.NewNetChanges(columns) }}), Fused
	case sink.Mode() == connectors.Complete:
		input, node.Exchange = input.then(&Node{Label: "keep the whole table", Columns: n.Columns, Exchange: Gather,
			State: fmt.Sprintf("the whole of %s, as %s%s", table, list(columns), input.lineage()), Frees: "when its row is retracted",
			Operator: func(operators.Env) operators.Operator { return operators.NewWholeTable(columns) }}), Fused
	}
	input.then(node)
}

// lineage describes the steps that make a node's retractions. Those match the rows that were saved downstream only
// for as long as the steps stay the same.
func (n *Node) lineage() string {
	steps := slices.DeleteFunc(n.upstream(), func(node *Node) bool { return !node.Updating })
	if len(steps) == 0 {
		return ""
	}
	return ", from " + labels(steps)
}
