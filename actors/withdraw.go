package actors

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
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
func (r Rollback) Withdraw(ctx context.Context) (effects []string, _ error) {
	told := map[string]bool{}
	for version, job := range r.Jobs {
		l := layoutAt(job, r.Record)
		for _, s := range l.stages {
			node := s.Nodes[len(s.Nodes)-1]
			sink := node.Sink
			if s == l.deadLetters() && version == 0 {
				sink = r.DeadLetters
			} else if sink != nil && r.Only != nil && !r.Only(node) {
				continue
			}
			if sink == nil {
				continue
			}
			what, err := r.withdraw(ctx, l, node, sink, version == 0)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", node.State, job.Hide(err))
			}
			if what != "" && !told[node.State] {
				effects, told[node.State] = append(effects, node.State+": "+what), true
			}
		}
	}
	return effects, nil
}

// withdraw sees to one sink. atEpoch says that the layout is of the job as it was then.
func (r Rollback) withdraw(ctx context.Context, l *Layout, node *dataflow.Node, sink connectors.Sink, atEpoch bool) (what string, err error) {
	epoch := r.Record.Committed
	request := connectors.WithdrawRequest{DryRun: r.DryRun, Published: connectors.Published{Epoch: epoch.GetEpoch(), EpochGeneration: epoch.GetGeneration()}}
	if request.WriteRequest, err = l.writeRequest(ctx, r.Chunks, node); err != nil {
		return "", err
	}
	saved := l.saved(node)
	if len(saved) > 0 {
		request.Bookmark = saved[0].Bookmark
	}
	withdrawer, withdraws := sink.(connectors.Withdrawer)
	if !withdraws {
		if atEpoch && !r.DryRun && len(request.Unpublished) > 0 {
			err = write(ctx, sink, request.WriteRequest, func(connectors.Writer) error { return nil })
		}
		return remains(node, sink, len(saved) > 0), err
	}
	what, err = withdrawer.Withdraw(ctx, request)
	if err != nil && len(saved) == 0 && showsNothing(ctx, withdrawer, request) {
		return "", nil // A place that could never be written may be the very reason for the rollback.
	} else if err != nil || !atEpoch || sink.Mode() != connectors.Complete {
		return what, err
	}
	if len(l.partsOf(node.Inputs[0].State)) == 0 { // Other code took the epoch.
		return strings.TrimPrefix(what+"; the table is written again when the job resumes", "; "), nil
	}
	if !r.DryRun {
		request.Unpublished = nil
		err = write(ctx, sink, request.WriteRequest, func(w connectors.Writer) error { return r.rewrite(ctx, l, node.Inputs[0], w) })
	}
	return strings.TrimPrefix(what+"; the table goes back to what it was", "; "), err
}

func showsNothing(ctx context.Context, sink connectors.Withdrawer, request connectors.WithdrawRequest) bool {
	request.DryRun = true
	what, err := sink.Withdraw(ctx, request)
	return what == "" && err == nil
}

// remains says what a sink that can take nothing back is left with.
func remains(node *dataflow.Node, sink connectors.Sink, existed bool) string {
	switch {
	case !existed:
		return "what later epochs wrote stays, and the job no longer writes there"
	case node.Updating && connectors.ChangesOf(sink) == connectors.Upserts:
		return "it is sent the whole result again when the job resumes; a key that only later epochs wrote stays until the job writes it again"
	case sink.Mode() == connectors.Update && len(node.Output.PrimaryKey) > 0:
		return "a key that later epochs wrote keeps their value until the job writes that key again"
	case node.Updating:
		return "the changes of later epochs stay and are not retracted, and their input will make changes again"
	}
	return "the rows of later epochs stay, and will be repeated as their input is read again"
}

// write opens a sink, which publishes what its epoch had not, for one use.
func write(ctx context.Context, sink connectors.Sink, request connectors.WriteRequest, use func(connectors.Writer) error) error {
	writer, err := sink.Open(ctx, request)
	if err != nil {
		return err
	}
	return errors.Join(use(writer), writer.Close(false))
}

// rewrite publishes a whole table as the epoch saved it.
func (r Rollback) rewrite(ctx context.Context, l *Layout, whole *dataflow.Node, writer connectors.Writer) error {
	table := whole.Operator(operators.Env{}).(operators.Stateful)
	share := snapshot.Share{State: whole.State, Groups: l.keyGroups(), Range: l.keyGroups().Range(0, 1)}
	if err := share.Restore(ctx, r.Chunks, l.partsOf(whole.State), table); err != nil {
		return err
	}
	table.Advance(operators.Signal{Flush: true})
	for rows, _ := table.Next(); rows != nil; rows, _ = table.Next() { // A whole table cannot fail.
		if err := writer.Write(rows); err != nil {
			return err
		}
	}
	parts, err := writer.Stage(r.Record.Committed.GetEpoch())
	if err != nil {
		return err
	}
	return writer.Publish(parts)
}
