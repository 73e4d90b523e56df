package control

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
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
	if err := p.checkSources(ctx, job, rewound.Withdrawal); err != nil {
		return nil, err
	}
	if effects, err = p.Withdraw(ctx, withdrawalOf(rewound, true)); err != nil || dryRun {
		return effects, err
	}
	if err := p.verify(ctx, rewound.Record); err != nil {
		return nil, Conflict("epoch %d cannot be restored, so nothing was changed: %w", epoch, err)
	}
	if rewound, err = p.Apply(ctx, rewind); err != nil {
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	if err = p.mirrorRollback(ctx, rewound); err == nil {
		effects, err = p.Withdraw(ctx, withdrawalOf(rewound, false))
	}
	if err != nil {
		return nil, unavailable("the job is back at epoch %d, but its later output is not all withdrawn; roll it back again: %w", epoch, err)
	}
	_, err = p.Apply(ctx, &messages.Command{Job: name, Generation: rewound.Record.Generation, Change: &messages.Command_Withdrawn{}})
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
	record.Committed, record.History = catalog.Find(rewound.Record, rewound.Withdrawal.Epoch), nil
	return &messages.WithdrawRequest{Specs: rewound.Withdrawal.Specs, Record: record, DryRun: dryRun}
}

// WithdrawHere carries out a request for the sinks that this machine looks after.
func WithdrawHere(ctx context.Context, runtime Runtime, request *messages.WithdrawRequest, deadLetters connectors.Sink, only func(*dataflow.Node) bool) ([]string, error) {
	rollback := actors.Rollback{Record: request.Record, Chunks: runtime.Chunks(request.Record.Id), DeadLetters: deadLetters, Only: only, DryRun: request.DryRun}
	for _, spec := range request.Specs {
		graph, err := runtime.Compile(spec)
		if err != nil {
			return nil, errUnplanned(err)
		}
		rollback.Jobs = append(rollback.Jobs, graph)
	}
	effects, err := rollback.Withdraw(ctx)
	if err != nil {
		return nil, Conflict("%w", err)
	}
	return effects, nil
}
