package control

import (
	"cmp"
	"context"
	"slices"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// Update replaces a job's script, or its compiled-in job and arguments, and starts it. One that is running takes a last
// epoch first. What the spec leaves out, of the directory, the parallelism and the arguments, stays as it was.
func (p Plane) Update(ctx context.Context, r Request, dryRun bool) (*messages.JobStatus, actors.Fit, error) {
	spec := r.Spec
	job, err := p.Entry(ctx, spec.Name)
	if err != nil {
		return nil, actors.Fit{}, err
	}
	spec.Dir, spec.Parallelism = cmp.Or(spec.Dir, job.Spec.Dir), cmp.Or(spec.Parallelism, job.Spec.Parallelism)
	if spec.GoJob == "" {
		spec.Statement = job.Spec.Statement
	} else if spec.GoJob == job.Spec.GoJob && len(spec.Args) == 0 {
		spec.Args = job.Spec.Args
	}
	c, err := p.prepare(r, job)
	if err != nil {
		return nil, actors.Fit{}, err
	}
	var status *messages.JobStatus
	if dryRun {
		status, err = p.Job(ctx, spec.Name)
	} else {
		status, err = p.restart(ctx, c)
	}
	return status, c.fit, err
}

// fit says what would become of a job's state under a graph.
func (p Plane) fit(graph *dataflow.Job, job *messages.Job) actors.Fit {
	if !catalog.Active(job) {
		return actors.FitOf(graph, job.Record)
	}
	// A running job publishes its output before it stops, and can fill any state that is empty now.
	saved := actors.FitAfterStop(graph, job.Record.Committed)
	old, err := p.Compile(job.Spec)
	if err != nil { // Which may be what the update is for.
		return saved
	}
	fit := actors.Compare(old, graph)
	if !job.DropState {
		fit.Dropped = slices.Compact(slices.Sorted(slices.Values(append(fit.Dropped, saved.Dropped...))))
	}
	return fit
}

// refuseLoss returns an error if any state would be lost.
func refuseLoss(fit actors.Fit) error {
	if err := fit.Err(); err != nil {
		return Conflict("%w\nUndo the change, start a new job with another name or data directory, or pass --drop-state to go on without what is lost", err)
	}
	return nil
}
