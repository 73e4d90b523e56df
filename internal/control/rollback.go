package control

import (
	"cmp"
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Epoch is one that a job can go back to.
type Epoch struct {
	*messages.Retained
	Current bool
	Offsets []actors.Offset
	Fault   error // Why its offsets could not be read.
}

// Epochs lists a job's retained epochs, newest first.
func (p Plane) Epochs(ctx context.Context, name string) ([]Epoch, error) {
	job, err := p.Entry(ctx, name)
	if err != nil || p.Chunks(job.Record.Id) == nil {
		return nil, err
	}
	var epochs []Epoch
	graphs, chunks := map[*messages.JobSpec]*dataflow.Job{}, p.Chunks(job.Record.Id)
	for _, retained := range slices.Backward(snapshot.Epochs(job.Record)) {
		epoch, spec := Epoch{Retained: retained, Current: len(epochs) == 0}, catalog.SpecAt(job, retained.Manifest)
		if graphs[spec] == nil {
			graphs[spec], epoch.Fault = p.Compile(spec)
		}
		if epoch.Fault == nil {
			epoch.Offsets, epoch.Fault = actors.Offsets(ctx, graphs[spec], retained.Manifest, chunks)
		}
		epochs = append(epochs, epoch)
	}
	return epochs, nil
}

// Rollback pauses a job at one of its retained epochs, with the spec that it had then, and withdraws what output it can
// of the later ones. It says what became of each sink's.
func (p Plane) Rollback(ctx context.Context, name string, epoch uint64, dryRun bool) (effects []string, err error) {
	if err := p.CheckSaved(ctx, name); err != nil {
		return nil, err
	}
	job, err := p.Entry(ctx, name)
	if err != nil {
		return nil, err
	}
	rewind := &messages.Command{Job: name, Change: &messages.Command_Rewind{Rewind: epoch}}
	rewound, err := catalog.Change(job, rewind)
	if err != nil {
		return nil, Refusal(err, name, nil)
	}
	// There is no way forward again, so all that could go wrong is tried first.
	trial := withdrawalOf(rewound, true)
	trial.Running = catalog.Active(job)
	if trial.Later, err = p.epochsToReplay(job, rewound.Withdrawal); err != nil {
		return nil, err
	}
	if err := p.withCheckpoints(job, func(start savepoint.Start) error { return start.CheckNotBehind(ctx) }); err != nil {
		return nil, Conflict("job %s cannot be rolled back: %w", name, err)
	}
	if effects, err = p.Withdraw(ctx, trial); err != nil || dryRun {
		return effects, err
	}
	if err := p.verify(ctx, rewound.Record); err != nil {
		return nil, Conflict("epoch %d cannot be restored, so nothing was changed: %w", epoch, err)
	}
	if rewound, err = p.Apply(ctx, rewind); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if effects, err = p.withdraw(ctx, rewound); err != nil {
		return nil, unavailable("the job is back at epoch %d, but its later output is not all withdrawn; roll it back again: %w", epoch, err)
	}
	_, err = p.Apply(ctx, &messages.Command{Job: name, Generation: rewound.Record.Generation, Change: &messages.Command_Withdrawn{}})
	return effects, err
}

// withdraw first takes back the job's checkpoint folders, which must not vouch for output that is gone. Until the output
// has followed, they say so, in case nothing else of the job survives.
func (p Plane) withdraw(ctx context.Context, rewound *messages.Job) ([]string, error) {
	folders := map[string]savepoint.Start{}
	for version, spec := range rewound.Withdrawal.Specs {
		job := &messages.Job{Spec: spec, Record: rewound.Record}
		if err := p.withCheckpoints(job, func(start savepoint.Start) error {
			// A later version's folder that could never be reached may be the very reason for the rollback.
			if _, done := folders[start.Checkpoints.String()]; done || version > 0 && !start.HasCheckpoint(ctx) {
				return nil
			}
			folders[start.Checkpoints.String()] = start
			if err := start.Withdrawing(ctx); err != nil {
				return err
			}
			failpoint.Reach("before-rewound-checkpoint")
			return p.mirrorRollback(ctx, job)
		}); err != nil {
			return nil, err
		}
	}
	failpoint.Reach("before-withdrawal")
	effects, err := p.Withdraw(ctx, withdrawalOf(rewound, false))
	failpoint.Reach("after-withdrawal")
	for _, start := range folders {
		if err == nil {
			err = start.Withdrawn(ctx)
		}
	}
	return effects, err
}

func errUnplanned(cause error) error {
	return Conflict("the job's tables cannot be found, since a version of it no longer compiles: %w", cause)
}

func (p Plane) verify(ctx context.Context, record *messages.JobRecord) error {
	chunks := p.Chunks(record.Id)
	for _, part := range catalog.Needed(record) {
		for ref := range snapshot.Refs(part) {
			if _, err := chunks.Get(ctx, ref, part.Holders); err != nil {
				return err
			}
		}
	}
	return nil
}

func withdrawalOf(rewound *messages.Job, dryRun bool) *messages.WithdrawRequest {
	record := proto.CloneOf(rewound.Record)
	record.Committed, record.History = catalog.Find(record, rewound.Withdrawal.Epoch), nil
	// If an earlier rollback made this epoch, that may not have finished.
	record.Committed.Generation = cmp.Or(record.Committed.FirstGeneration, record.Committed.Generation)
	return &messages.WithdrawRequest{Specs: rewound.Withdrawal.Specs, Record: record, DryRun: dryRun}
}

// WithdrawHere carries out a request for the tables that this machine looks after.
func WithdrawHere(ctx context.Context, runtime Runtime, request *messages.WithdrawRequest, deadLetters connectors.Sink, only func(*dataflow.Node) bool) ([]string, error) {
	rollback := actors.Rollback{Record: request.Record, Chunks: runtime.Chunks(request.Record.Id), DeadLetters: deadLetters, Only: only, DryRun: request.DryRun}
	for _, spec := range request.Specs {
		graph, err := runtime.Compile(spec)
		if err != nil {
			return nil, errUnplanned(err)
		}
		rollback.Jobs = append(rollback.Jobs, graph)
	}
	if err := checkInput(ctx, rollback, request); err != nil {
		return nil, Conflict("%w", err)
	}
	effects, err := rollback.Withdraw(ctx)
	if err != nil {
		return nil, Conflict("%w", err)
	}
	return effects, nil
}
