package dataflow

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Add adds a node that its caller has made, with its Inputs. It is for steps in a user's Go code.
func (j *Job) Add(n *Node) *Node { return j.add(n) }

// Name gives the node, and its state, a name that a user chose and that no other node has.
func (n *Node) Name(name string) { n.Label, n.State, n.meaning, n.synonym = name, name, name, "" }

// StampArrival appends the clock's reading to each row, to serve as its event time. A bounded scan stamps in its
// lanes and has no watermark until it ends. Anything else is stamped in one partition, whose watermark follows the
// clock even while no rows come.
func (n *Node) StampArrival() *Node {
	stamped := n.project(n.Refs()...).stampProcessingTime(0)
	if stamped.Label = "stamp the time of arrival"; n.Scan != nil && !n.Scan.Source.Endless() {
		stamped.Exchange, stamped.Ticks = Fused, false
	}
	return stamped
}

// Triggered adds an aggregation over windows that [Node.Aggregate] cannot fire. n has the operator's input, ending in
// the event time. Its columns are the keys, the calls' results and [operators.PaneFields].
func (n *Node) Triggered(spec operators.Triggering) *Node {
	keys := len(spec.Keys)
	node := &Node{Label: fmt.Sprintf("trigger %s in %s", list(spec.Calls), spec.Policy), Columns: slices.Clone(n.Columns[:keys]),
		Exchange: ByKey, Keys: keys, Ticks: spec.Policy.Early() || spec.Trigger != nil,
		Frees: "when its window closes", Unbounded: !spec.Policy.Timed(),
		Operator: func(env operators.Env) operators.Operator { return operators.NewTriggeredAggregate(env, spec) }}
	for _, call := range spec.Calls {
		node.Columns = append(node.Columns, types.Field{Name: call.String(), Type: call.Type})
	}
	node.Columns, node.State = append(node.Columns, operators.PaneFields...), node.Label
	if spec.Policy.Shape == windowing.GlobalShape {
		node.Frees = "at the end of input"
	}
	if spec.Policy.ProcessingTime {
		n = n.stampProcessingTime(keys)
		n.Feeds, node.Exchange = node, Fused
	}
	return n.then(node)
}
