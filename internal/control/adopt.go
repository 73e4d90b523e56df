package control

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
)

// startOf returns how a job finds its state, given its own record and the address of any savepoint.
func (p Plane) startOf(spec *messages.JobSpec, graph *dataflow.Job, own *messages.JobRecord, from string, log *slog.Logger) (s savepoint.Start, err error) {
	s = savepoint.Start{Name: spec.Name, Own: own, Owner: p.ClusterID(), Chunks: p.Chunks, Log: cmp.Or(log, slog.New(slog.DiscardHandler)),
		Fits: func(record *messages.JobRecord) error { return refuseLoss(actors.FitOf(graph, record)) }}
	if p.Chunks(own.Id) == nil {
		if from != "" && !graph.Batch { // A backfill, or a query over results, has the settings of a job and none of its state.
			return s, Conflict("a job that starts from a savepoint needs a data directory")
		}
		return s, nil
	}
	if from != "" {
		s.Savepoint, err = savepoint.Locate(graph.Locator, from, spec.Dir)
	}
	if graph.CheckpointDir != "" && err == nil {
		s.Checkpoints, err = savepoint.Locate(graph.Locator, graph.CheckpointDir, spec.Dir)
	}
	if err != nil {
		return s, Invalid("%w", err)
	}
	return s, nil
}

func fitsAnyhow(*messages.JobRecord) error { return nil }

// adopt has a submission bring the state that a job is to start with, if that comes from a savepoint or a checkpoint.
func (p Plane) adopt(ctx context.Context, r Request, earlier *messages.Job, submit *messages.Command_Submit) error {
	own := cmp.Or(earlier.GetRecord(), submit.Record)
	start, err := p.startOf(r.Spec, r.Graph, own, r.savepoint(), r.Log)
	switch {
	case err != nil:
		return err
	case catalog.Active(earlier) && start.Savepoint != nil && start.Savepoint.String() != own.Origin.GetPath():
		return Conflict("job %s is running; to start it from %s, cancel it first", r.Spec.Name, start.Savepoint)
	case catalog.Active(earlier), earlier.GetWithdrawal() != nil:
		return nil
	}
	// Flink's setting stays in a script, and must not excuse the edits that come later.
	if r.Graph.IgnoreUnclaimed && start.Savepoint != nil && (own.Origin.GetPath() != start.Savepoint.String() || earlier.GetDropState()) {
		submit.DropState = true
	}
	if start.DropState = r.DropState; submit.DropState {
		start.Fits = fitsAnyhow
	}
	if submit.Record, err = start.Adopt(ctx); err != nil {
		return Conflict("%w", err)
	}
	submit.Adopt = submit.Record != own
	return nil
}

func (r Request) savepoint() string { return cmp.Or(r.Savepoint, r.Graph.Savepoint) }

// Begin comes before each generation. It refuses a graph that would lose state, as that of a new build can. It takes
// over the job's checkpoint folder, if it has one, and returns the mirror for that generation. If the folder knows more
// than the catalog, it also returns the command that tells the catalog.
// suspect says that the job's own chunks may be damaged.
func (p Plane) Begin(ctx context.Context, job *messages.Job, graph *dataflow.Job, suspect bool, log *slog.Logger) (*savepoint.Mirror, *messages.Command, error) {
	start, err := p.startOf(job.Spec, graph, job.Record, "", log)
	if start.Suspect = suspect; job.DropState {
		start.Fits = fitsAnyhow
	}
	if err != nil {
		return nil, nil, err
	} else if err := start.Fits(job.Record); err != nil {
		return nil, nil, actors.Permanent(err)
	}
	record, mirror, err := start.Begin(ctx)
	if err != nil || record == job.Record {
		return mirror, nil, err
	}
	return mirror, &messages.Command{Job: job.Spec.Name, Generation: job.Record.Generation, Change: &messages.Command_Adopt{Adopt: record}}, nil
}

// withCheckpoints calls use if a job has a checkpoint folder. One that no longer compiles is not known to.
func (p Plane) withCheckpoints(job *messages.Job, use func(savepoint.Start) error) error {
	graph, unknown := p.Compile(job.Spec)
	if unknown != nil {
		return nil
	}
	start, err := p.startOf(job.Spec, graph, job.Record, "", nil)
	if start.Fits = fitsAnyhow; err != nil || start.Checkpoints == nil {
		return err
	}
	return use(start)
}

// mirrorRollback tells a job's checkpoint folder of a rollback, before the output that it vouches for is withdrawn.
func (p Plane) mirrorRollback(ctx context.Context, rewound *messages.Job) error {
	return p.withCheckpoints(rewound, func(start savepoint.Start) error {
		record, err := start.Adopt(ctx)
		if err == nil && record.Committed.GetGeneration() != rewound.Record.Committed.Generation {
			return errors.New("its checkpoint folder says that it has gone on somewhere else; resume it here, or roll it back there")
		}
		return err
	})
}
