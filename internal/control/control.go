// Package control is what can be done to a job: start, update, stop, roll back and delete it. Each operation is written
// once, against a [Runtime], which is one process or any node of a cluster. Start at [Plane].
package control

import (
	"context"
	"time"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Runtime keeps a catalog of jobs, and runs those that are active. Its errors have gRPC status codes.
type Runtime interface {
	Monitoring
	// Jobs describes the jobs, by name.
	Jobs(context.Context) []*messages.JobStatus
	// Entry returns a job as the catalog has it, which must not be changed. Its specs can hold passwords.
	Entry(ctx context.Context, name string) (*messages.Job, error)
	// Apply changes a job by the rules of package catalog, and returns what it has become.
	Apply(context.Context, *messages.Command) (*messages.Job, error)
	// Compile builds a job's graph.
	Compile(*messages.JobSpec) (*dataflow.Job, error)
	// Admit says why a job could not run here, if it could not.
	Admit(context.Context, *messages.JobSpec, *dataflow.Job) error
	// Chunks reads a job's snapshots from wherever they are, and writes them as safely as its epochs do. It is nil if
	// nothing is saved.
	Chunks(jobID string) snapshot.Chunks
	// ClusterID is empty for one process.
	ClusterID() string
	// TakeEpoch asks a running job to start an epoch now, for a savepoint.
	TakeEpoch(ctx context.Context, name string) error
	// Withdraw takes back what it can of the output that follows an epoch, and says what became of each sink's.
	Withdraw(context.Context, *messages.WithdrawRequest) ([]string, error)
}

// Plane operates a runtime's jobs.
type Plane struct{ Runtime }

// Job describes one job.
func (p Plane) Job(ctx context.Context, name string) (*messages.JobStatus, error) {
	for _, job := range p.Jobs(ctx) {
		if job.Name == name {
			return job, nil
		}
	}
	entry, err := p.Entry(ctx, name) // Which knows why it is missing.
	if err != nil {
		return nil, err
	}
	return Describe(entry), nil
}

// Cancel stops a job soon, after a last epoch if that is quick, and keeps its state.
func (p Plane) Cancel(ctx context.Context, name string) (*messages.JobStatus, error) {
	return p.stop(ctx, name, messages.JobState_CANCELLED)
}

// Pause stops a job after a last epoch, until it is resumed.
func (p Plane) Pause(ctx context.Context, name string) (*messages.JobStatus, error) {
	if err := p.CheckSaved(ctx, name); err != nil {
		return nil, err
	}
	return p.stop(ctx, name, messages.JobState_PAUSED)
}

func (p Plane) stop(ctx context.Context, name string, as messages.JobState) (*messages.JobStatus, error) {
	if _, err := p.Apply(ctx, &messages.Command{Job: name, Change: &messages.Command_Stop{Stop: as}}); err != nil {
		return nil, err
	}
	if _, err := p.Await(ctx, name, func(job *messages.Job) bool { return !catalog.Stopping(job) }); err != nil {
		return nil, err
	}
	return p.Job(ctx, name)
}

// Delete forgets a job that is not running, and frees its state and its checkpoints.
func (p Plane) Delete(ctx context.Context, name string) error {
	if job, err := p.Entry(ctx, name); err == nil && !catalog.Active(job) {
		if err := p.withCheckpoints(job, func(start savepoint.Start) error { return start.Forget(ctx) }); err != nil {
			return Conflict("the checkpoints of job %s cannot be deleted, and a new job would resume from them: %w", name, err)
		}
	}
	_, err := p.Apply(ctx, &messages.Command{Job: name, Change: &messages.Command_Delete{}})
	return err
}

// Await returns a job's entry once a condition holds of it.
func (p Plane) Await(ctx context.Context, name string, holds func(*messages.Job) bool) (*messages.Job, error) {
	for ticks := time.Tick(20 * time.Millisecond); ; {
		if job, err := p.Entry(ctx, name); err != nil || holds(job) {
			return job, err
		}
		select {
		case <-ticks:
		case <-ctx.Done():
			return nil, unavailable("job %s is still being changed; `millrace status %[1]s` says how far it is", name)
		}
	}
}

// CheckSaved refuses a job that has no snapshots to start again from.
func (p Plane) CheckSaved(ctx context.Context, name string) error {
	job, err := p.Entry(ctx, name)
	if err == nil && p.Chunks(job.Record.Id) == nil {
		return Conflict("job %s saves no state; run it with --data-dir", name)
	}
	return err
}
