package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// epochsToReplay returns the retained epochs whose input a job would read again, or refuses if one of its tables can
// never give that. A job that has stopped where it is to go back to has read none.
func (p Plane) epochsToReplay(job *messages.Job, withdrawal *messages.Withdrawal) (later []*messages.Manifest, _ error) {
	if !catalog.Active(job) && (withdrawal.Epoch == job.Record.Committed.Epoch || withdrawal.Epoch == job.Withdrawal.GetEpoch()) {
		return nil, nil
	}
	for _, spec := range withdrawal.Specs {
		graph, err := p.Compile(spec)
		if err != nil {
			return nil, errUnplanned(err)
		}
		for _, node := range graph.Nodes {
			if node.Scan != nil && forgets(node.Scan.Source) {
				return nil, Conflict("job %s cannot be rolled back: table %q is %s, which cannot be read again, so the rows since epoch %d "+
					"would be lost; `millrace update` goes on from where it is", spec.Name, node.Scan.Table, node.Scan.Source, withdrawal.Epoch)
			}
		}
	}
	for _, retained := range snapshot.Epochs(job.Record) {
		if retained.Manifest.Epoch > withdrawal.Epoch {
			later = append(later, retained.Manifest)
		}
	}
	return later, nil
}

func forgets(source connectors.Source) bool {
	forgetful, is := source.(connectors.Forgetful)
	return is && forgetful.Forgets() || source.Endless() && !source.Replayable()
}

// checkInput looks for what a rollback's later epochs have read, in the tables that this machine looks after.
func checkInput(ctx context.Context, r actors.Rollback, later []*messages.Manifest) error {
	for _, node := range r.Jobs[0].Nodes {
		source, perishes := node.Table().(connectors.Perishable)
		if node.Scan == nil || !perishes || len(later) == 0 || r.Only != nil && !r.Only(node) {
			continue
		}
		if err := checkKept(ctx, r, node, source, later); err != nil {
			return fmt.Errorf("the job cannot go back to epoch %d, since rows of table %q would be lost: %w\n"+
				"Put its input back, or choose a later epoch", r.Record.Committed.Epoch, node.Scan.Table, r.Jobs[0].Hide(err))
		}
	}
	return nil
}

// checkKept asks about the last epoch of each revision, since an edit can drop a table's positions. An epoch that cannot
// be read is no reason to stay, unless it is the one to go back to, which is verified.
func checkKept(ctx context.Context, r actors.Rollback, node *dataflow.Node, source connectors.Perishable, later []*messages.Manifest) error {
	from, unreadable := actors.Positions(ctx, r.Jobs[0], node, r.Record.Committed, r.Chunks)
	if unreadable != nil {
		return nil
	}
	asked := map[uint32]bool{}
	for _, epoch := range slices.Backward(later) {
		if asked[epoch.Revision] {
			continue
		}
		if to, unreadable := actors.Positions(ctx, r.Jobs[0], node, epoch, r.Chunks); unreadable == nil {
			if err := source.CheckKept(ctx, from, to); err != nil {
				return err
			}
			asked[epoch.Revision] = true
		}
	}
	return nil
}
