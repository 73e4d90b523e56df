package control

import (
	"context"
	"maps"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// checkSources refuses to take back rows that could not be read again. A job that has stopped where it is to go back
// to has read none.
func (p Plane) checkSources(ctx context.Context, job *messages.Job, withdrawal *messages.Withdrawal) error {
	if !catalog.Active(job) && (withdrawal.Epoch == job.Record.Committed.Epoch || withdrawal.Epoch == job.Withdrawal.GetEpoch()) {
		return nil
	}
	for version, spec := range withdrawal.Specs {
		graph, err := p.Compile(spec)
		if err != nil {
			return errUnplanned(err)
		}
		for _, node := range graph.Nodes {
			if node.Scan != nil && forgets(node.Scan.Source) {
				return Conflict("job %s cannot be rolled back: table %q is %s, which cannot be read again, so the rows since epoch %d "+
					"would be lost; `millrace update` goes on from where it is", spec.Name, node.Scan.Table, node.Scan.Source, withdrawal.Epoch)
			}
			if version > 0 {
				continue
			}
			if err := p.checkKept(ctx, job.Record, graph, node, withdrawal.Epoch); err != nil {
				return Conflict("job %s cannot be rolled back to epoch %d, since rows of table %q would be lost: %w\n"+
					"Put its input back, or choose a later epoch", spec.Name, withdrawal.Epoch, node.Scan.Table, graph.Hide(err))
			}
		}
	}
	return nil
}

func forgets(source connectors.Source) bool {
	forgetful, is := source.(connectors.Forgetful)
	return is && forgetful.Forgets() || source.Endless() && !source.Replayable()
}

// checkKept looks for the input that a node has read after an epoch. A job forgets a split that has gone, so it takes
// all of the later epochs to know what that was.
func (p Plane) checkKept(ctx context.Context, record *messages.JobRecord, graph *dataflow.Job, node *dataflow.Node, epoch uint64) error {
	source, perishes := node.Table().(connectors.Perishable)
	if node.Scan == nil || !perishes || node.Pin != "" && p.ClusterID() != "" {
		return nil
	}
	from, to, chunks := map[string][]byte{}, map[string][]byte{}, p.Chunks(record.Id)
	for _, retained := range snapshot.Epochs(record) {
		if retained.Manifest.Epoch < epoch {
			continue
		}
		// An epoch that cannot be read is no reason to stay, unless it is the one to go back to, which is verified.
		positions, err := actors.Positions(ctx, graph, node, retained.Manifest, chunks)
		if retained.Manifest.Epoch > epoch {
			maps.Copy(to, positions)
		} else if from = positions; err != nil {
			return nil
		}
	}
	return source.CheckKept(ctx, from, to)
}
