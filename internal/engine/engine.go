// Package engine runs a job in one process: the same actors and coordinator as a cluster has, with a local store for
// a catalog, and no listener, gossip or Raft.
package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Options say how to run a job.
type Options struct {
	// Store keeps the job's state under Name. Without one, nothing is saved, and a job that ends publishes only then.
	Store *snapshot.Store
	Name  string
	// DeadLetterDir is made when the first late row or bad record needs it.
	DeadLetterDir string

	Parallelism int                // 0 takes the job's own setting, or else the number of cores.
	Once        bool               // Read what is there now, commit, and leave windows open.
	DropState   bool               // Go on even though some saved state does not fit the job.
	StopTimeout time.Duration      // How long a stop waits for its epoch; 0 is for ever.
	System      *actor.ActorSystem // Nil makes one.
	Tuning      actors.Tuning
	Log         *slog.Logger
	Progress    func(actors.Progress)
}

// ErrAbandoned is the outcome of stopping a job that has no store and can publish only at its end.
var ErrAbandoned = errors.New("stopped before the end of input, so nothing was published; " +
	"give the job a data directory to have it publish as it goes and resume where it stopped")

// Run runs a job until its input ends or it fails. Cancelling ctx asks it to commit an epoch and stop.
func Run(ctx context.Context, job *dataflow.Job, options Options) actors.Outcome {
	parallelism := cmp.Or(options.Parallelism, job.Parallelism, runtime.GOMAXPROCS(0))
	if err := job.Check(ctx, false); err != nil {
		return actors.Outcome{Err: err}
	}
	catalog, layout, err := prepare(job, options, parallelism)
	if err != nil {
		return actors.Outcome{Err: err}
	}
	if options.System == nil {
		options.System = actors.NewSystem()
	}
	host := actors.Host{System: options.System, Chunks: catalog.chunks(), Log: cmp.Or(options.Log, slog.New(slog.DiscardHandler)), Tuning: options.Tuning,
		DeadLetters: DeadLetterFolder(options.DeadLetterDir, job.DeadLetterRetention)}
	for _, state := range layout.Added() {
		host.Log.Info("this is new, and knows nothing of the input that earlier runs read: " + state)
	}
	host.Workers = cmp.Or(host.Workers, min(parallelism, runtime.GOMAXPROCS(0)))

	supervision := actors.Supervision{Catalog: catalog, EpochInterval: job.EpochInterval, Progress: options.Progress, PollInterval: 100 * time.Millisecond}
	// Output that a second run could not resume from would be repeated by it.
	allOrNothing := options.Store == nil && !job.Endless() && slices.ContainsFunc(job.Nodes, func(n *dataflow.Node) bool {
		return n.Sink != nil && n.Sink.Transactional()
	})
	if allOrNothing {
		supervision.EpochInterval = 0
	}
	generation := actors.NewGeneration(layout, host)
	defer generation.Stop()
	coordinator := generation.Coordinate(supervision)
	select {
	case outcome := <-coordinator.Done:
		return outcome
	case <-ctx.Done():
	}
	if allOrNothing {
		coordinator.AbandonUnlessEnding(ErrAbandoned)
	} else {
		coordinator.Stop()
	}
	slow := time.AfterFunc(time.Second, func() { host.Log.Info("stopping, once the output that is under way has been written and committed") })
	defer slow.Stop()
	if limit := options.StopTimeout; limit > 0 {
		stuck := time.AfterFunc(limit, func() {
			coordinator.Abandon(fmt.Errorf("its last epoch had not finished %s after it was told to stop; a step or a sink may be blocked", limit))
		})
		defer stuck.Stop()
	}
	return <-coordinator.Done
}

// prepare starts the job's next generation, if the state that it has saved still fits it.
func prepare(job *dataflow.Job, options Options, parallelism int) (*catalog, *actors.Layout, error) {
	c := &catalog{store: options.Store, name: "job/" + options.Name}
	if err := c.load(job.KeyGroups); err != nil {
		return nil, nil, err
	}
	plan := &messages.Plan{Job: c.nextGeneration(), Parallelism: uint32(parallelism), Once: options.Once && !job.Batch}
	layout := actors.NewLayout(job, plan)
	if err := layout.CheckFit(); err != nil && !options.DropState {
		return nil, nil, fmt.Errorf("%w\nUndo the change, use another data directory, or pass --drop-state to go on without what is lost", err)
	}
	return c, layout, c.save()
}
