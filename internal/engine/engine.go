// Package engine runs jobs in one process: the same actors, coordinator and catalog rules as a cluster has, with a local
// store, and no listener, gossip or Raft. Start at [Run], or at [OpenProcess] for jobs that are operated as they run.
package engine

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Options say how to run a job.
type Options struct {
	// Store keeps the job's state under Name. Without one, nothing is saved, and a job that ends publishes only then.
	Store *snapshot.Store
	Name  string
	// Spec is what the job was compiled from, if it can be compiled again.
	Spec *messages.JobSpec
	// Process, which has the same store, lets others operate the job while it runs.
	Process *Process
	// DeadLetterDir is made when the first late row or bad record needs it.
	DeadLetterDir string

	Parallelism int                // 0 takes the job's own setting, or else the number of cores.
	Once        bool               // Read what is there now, commit, and leave windows open.
	DropState   bool               // Go on even though some saved state does not fit the job.
	Savepoint   string             // The address of one to start from.
	StopTimeout time.Duration      // How long a stop waits for its epoch; 0 is for ever.
	System      *actor.ActorSystem // Nil makes one.
	Tuning      actors.Tuning
	Log         *slog.Logger
	Progress    func(actors.Progress)
	Record      func(monitor.Record) // Is given that of each epoch.
}

// Run runs a job, through any pauses and updates, until its input ends, it fails or it is cancelled. Cancelling ctx asks
// it to commit an epoch and stop.
func Run(ctx context.Context, graph *dataflow.Job, options Options) actors.Outcome {
	spec := proto.CloneOf(cmp.Or(options.Spec, new(messages.JobSpec)))
	spec.Name, spec.Parallelism = options.Name, uint32(options.Parallelism)
	p := options.Process
	if p == nil {
		p = newProcess(ctx, options, nil)
		if err := p.load(spec.Name); err != nil {
			return actors.Outcome{Err: err}
		}
	}
	j := p.supervisorOf(spec.Name)
	j.adopt(ctx, options, spec, graph)
	request := control.Request{Spec: spec, Graph: graph, DropState: options.DropState, Savepoint: options.Savepoint, Log: options.Log}
	if _, err := (control.Plane{Runtime: p}).Submit(ctx, request); err != nil {
		return actors.Outcome{Err: err}
	}
	return j.awaitEnd(ctx)
}
