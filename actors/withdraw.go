package actors

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Rollback is a job's return to an earlier epoch.
type Rollback struct {
	// Jobs is the job as it was at the epoch, and then each version that it has had since.
	Jobs []*dataflow.Job
	// Record has the epoch as its Committed, which is Published unless it is the latest and was not. Its Generation is
	// later than any that has run, and none may run under it.
	Record      *messages.JobRecord
	Chunks      snapshot.Chunks
	DeadLetters connectors.Sink           // Nil leaves them out.
	Only        func(*dataflow.Node) bool // The sinks to see to; nil is all of them.
	DryRun      bool
}

// Withdraw takes back the output of later epochs where it can, and says in a sentence for each sink what it did, or
// what will repeat. No generation may be running. It can be repeated, and leaves the epoch published.
func (r Rollback) Withdraw(ctx context.Context) (effects []string, err error) {
	for _, job := range r.Jobs {
		l := layoutAt(job, r.Record)
		for _, node := range job.Nodes {
			if node.Sink == nil || r.Only != nil && !r.Only(node) {
				continue
			}
			what, err := r.withdraw(ctx, l, node, node.Sink)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", node.Sink, err)
			}
			if what = fmt.Sprintf("%s: %s", node.Sink, what); !slices.Contains(effects, what) {
				effects = append(effects, what)
			}
		}
	}
	return effects, nil
}

func (r Rollback) withdraw(context.Context, *Layout, *dataflow.Node, connectors.Sink) (string, error) {
	return "rows written after the epoch stay, and will be written again", nil
}
