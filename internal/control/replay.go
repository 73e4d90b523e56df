package control

import (
	"context"
	"errors"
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
func checkInput(ctx context.Context, r actors.Rollback, request *messages.WithdrawRequest) error {
	for _, node := range r.Jobs[0].Nodes {
		source, perishes := node.Table().(connectors.Perishable)
		if node.Scan == nil || !perishes || len(request.Later) == 0 || r.Only != nil && !r.Only(node) {
			continue
		}
		if err := checkKept(ctx, r, node, source, request); errors.Is(err, errMovedOn) {
			return err
		} else if err != nil {
			return fmt.Errorf("the job cannot go back to epoch %d, since rows of table %q would be lost: %w\n"+
				"Put its input back, or choose a later epoch", r.Record.Committed.Epoch, node.Scan.Table, r.Jobs[0].Hide(err))
		}
	}
	return nil
}

var errMovedOn = errors.New("the job's latest epoch cannot be read, perhaps since it has taken another; pause it, and then roll it back")

// checkKept asks about the last epoch of each revision, since an edit can drop a table's positions. An epoch that is
// damaged is no reason to stay, unless it is the one to go back to, which is verified.
func checkKept(ctx context.Context, r actors.Rollback, node *dataflow.Node, source connectors.Perishable, request *messages.WithdrawRequest) error {
	from, unreadable := actors.Positions(ctx, r.Jobs[0], node, r.Record.Committed, r.Chunks)
	if unreadable != nil {
		return nil
	}
	asked := map[uint32]bool{}
	for _, epoch := range slices.Backward(request.Later) {
		if asked[epoch.Revision] {
			continue
		}
		if to, unreadable := actors.Positions(ctx, r.Jobs[0], node, epoch, r.Chunks); unreadable == nil {
			if err := source.CheckKept(ctx, from, to); err != nil {
				return err
			}
			asked[epoch.Revision] = true
		} else if request.Running && len(asked) == 0 {
			return errMovedOn
		}
	}
	return nil
}
