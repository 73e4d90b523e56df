package dataflow

import (
	"fmt"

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
	if sink.Mode() == connectors.Update && n.Updating && !keyed {
		input, node.Exchange = input.then(&Node{Label: "net each epoch's changes", Columns: n.Columns, Exchange: Gather,
			Operator: func(operators.Env) operators.Operator { return operators.NewNetChanges(columns) }}), Fused
	}
	switch feeders, _ := (&Node{Inputs: []*Node{input}}).feeders(); {
	case sink.Mode() == connectors.Complete:
		input, node.Exchange = input.wholeTable(n.Columns), Fused
	case n.Updating && wantsLedger(sink) && (!keyed || sink.Mode() != connectors.Update) && canRestate(feeders, nil):
		input, node.Exchange = input.then(&Node{Label: "keep what is written, for edits", Columns: n.Columns, Exchange: node.Exchange, role: ledger,
			State: fmt.Sprintf("the rows written to %s, as %s", sink, list(columns)), Frees: "when its row is retracted, or it grows too large",
			Shown:    func(operators.Env) operators.Stateful { return operators.NewWholeTable(columns) },
			Operator: func(operators.Env) operators.Operator { return operators.NewLedger(columns) }}), Fused
	}
	input.then(node)
}

// wantsLedger reports whether a sink's readers build a table from its changes, and so must have each row retracted.
func wantsLedger(sink connectors.Sink) bool {
	return sink.Mode() == connectors.Update || connectors.ChangesOf(sink) == connectors.Retractions
}

func (n *Node) wholeTable(fields []types.Field) *Node {
	columns := types.Of(fields)
	node := &Node{Label: "keep the whole table", Columns: fields, Exchange: Gather, Frees: "when its row is retracted",
		State:    fmt.Sprintf("the whole result of %s, holding %s as %s", n.tables(), types.Names(fields), list(columns)),
		Operator: func(operators.Env) operators.Operator { return operators.NewWholeTable(columns) }}
	if n.Updating {
		node.role = whole
	}
	return n.then(node)
}
