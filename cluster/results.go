package cluster

import (
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/messages"
)

// answerPatience is how long a question about results waits for one node.
const answerPatience = 3 * time.Second

// resultsServer answers the nodes that have been asked about a job's results.
type resultsServer struct {
	messages.UnimplementedResultsServer
	node *Node
}

// Glance returns a job as this node last heard of it, or nil.
func (n *Node) Glance(name string) *messages.Job { return n.consensus.catalog().GetJobs()[name] }

// Tuning returns what the node's tasks run with.
func (n *Node) Tuning() actors.Tuning { return n.config.Tuning }

// Reaches reports whether this node can use a table that is pinned to one, or to "" for none.
func (n *Node) Reaches(pin string) bool { return pin == "" || pin == n.Name() }
