package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Savepoint describes one that has been written.
type Savepoint struct {
	Path  string
	Epoch uint64
	Bytes int64
}

// Savepoint writes a job's state to a file, which is given a name if the address is a folder's. A job that is running
// takes an epoch for it, and with stop is then cancelled. If the file cannot be written, the job goes on.
func (p Plane) Savepoint(ctx context.Context, name, address string, locator connectors.Locator, stop bool) (Savepoint, error) {
	if err := p.CheckSaved(ctx, name); err != nil {
		return Savepoint{}, err
	}
	job, err := p.Entry(ctx, name)
	if err != nil {
		return Savepoint{}, err
	}
	if job.Withdrawal != nil {
		return Savepoint{}, Refusal(catalog.ErrWithdrawing, name, nil)
	} else if err := p.withCheckpoints(job, func(start savepoint.Start) error { return start.CheckWithdrawn(ctx) }); err != nil {
		return Savepoint{}, Conflict("%w", err)
	} else if graph, err := p.Compile(job.Spec); err == nil && slices.ContainsFunc(graph.Nodes, overwrites) {
		return Savepoint{}, Conflict("job %s has an INSERT OVERWRITE, which no other job could finish", name)
	}
	place, err := savepoint.Locate(locator, address, job.Spec.Dir)
	if err != nil {
		return Savepoint{}, Invalid("%w", err)
	}
	target, err := savepoint.NewTarget(ctx, address, place)
	if err != nil {
		return Savepoint{}, Conflict("%w", err)
	}
	if stop {
		return p.stopWithSavepoint(ctx, job, target)
	}
	record, err := p.rollEpoch(ctx, job)
	if err != nil {
		return Savepoint{}, err
	}
	return p.save(ctx, name, record, target)
}

func overwrites(node *dataflow.Node) bool {
	_, is := node.Sink.(connectors.Overwriter)
	return is
}

func (p Plane) stopWithSavepoint(ctx context.Context, job *messages.Job, target savepoint.Target) (saved Savepoint, err error) {
	name, wasRunning := job.Spec.Name, catalog.Active(job) && !catalog.Stopping(job)
	tidying := context.WithoutCancel(ctx)
	if _, err = p.Pause(tidying, name); err == nil {
		job, err = p.Entry(ctx, name)
	}
	if err == nil && catalog.Active(job) {
		err = Refusal(catalog.ErrChanged, name, nil)
	} else if err == nil {
		saved, err = p.save(ctx, name, job.Record, target)
	}
	if err == nil {
		err = p.cancelAt(tidying, job, saved)
	} else if wasRunning {
		_, _ = p.Resume(tidying, name) // Its status says how that went.
	}
	return saved, err
}

// cancelAt cancels a job that was paused for a savepoint, which anyone can have started again while that was written.
func (p Plane) cancelAt(ctx context.Context, paused *messages.Job, saved Savepoint) error {
	status, err := p.Cancel(ctx, paused.Spec.Name)
	if err == nil && (status.Id != paused.Record.Id || status.Epoch != saved.Epoch) {
		return Conflict("someone changed job %s while its epoch %d was being saved, and it has stopped at epoch %d; "+
			"a start from %s could repeat or lose output, so take another savepoint", status.Name, saved.Epoch, status.Epoch, saved.Path)
	}
	return err
}

// rollEpoch has a job that is running take an epoch that leaves no file open, and returns its record as of that epoch
// once it has been published. The job's history keeps such an epoch for a while.
func (p Plane) rollEpoch(ctx context.Context, before *messages.Job) (record *messages.JobRecord, err error) {
	name, last := before.Spec.Name, before.Record.Committed.GetEpoch()
	var asked *messages.Job
	_, awaited := p.Await(ctx, name, func(job *messages.Job) bool {
		if record = job.Record; !catalog.Active(job) {
			return true
		}
		epochs := snapshot.Epochs(record)
		if at := slices.IndexFunc(epochs, func(r *messages.Retained) bool { return r.Manifest.Epoch > last && r.Manifest.Requested }); at >= 0 {
			record = &messages.JobRecord{Id: record.Id, Generation: record.Generation, KeyGroups: record.KeyGroups,
				Committed: epochs[at].Manifest, Published: record.Published || at < len(epochs)-1}
			return savepoint.Settled(record)
		}
		status, _ := p.Job(ctx, name)
		if status.GetState() == messages.JobState_RECOVERING && status.Detail != "" {
			err = Conflict("job %s cannot take an epoch now: %s\nPause it to save the one that it has", name, status.Detail)
		} else if status.GetState() == messages.JobState_RUNNING && asked.GetRecord().GetGeneration() != record.Generation {
			asked, err = job, p.TakeEpoch(ctx, name)
		}
		return err != nil
	})
	return record, cmp.Or(awaited, err)
}

func (p Plane) save(ctx context.Context, name string, record *messages.JobRecord, target savepoint.Target) (Savepoint, error) {
	if record.Committed == nil {
		return Savepoint{}, Conflict("job %s has not committed an epoch, so there is nothing to save", name)
	} else if !savepoint.Settled(record) {
		return Savepoint{}, Conflict("job %s did not stop cleanly, and some of the output of its epoch %d is not published yet; "+
			"run it again, and take the savepoint while it runs or once it has stopped", name, record.Committed.Epoch)
	}
	file := target.File(name, record.Committed.Epoch)
	bytes, err := savepoint.Write(ctx, file, name, record, p.Chunks(record.Id))
	if err != nil {
		return Savepoint{}, Conflict("%w", err)
	}
	return Savepoint{file.String(), record.Committed.Epoch, bytes}, nil
}
