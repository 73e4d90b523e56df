package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
)

// generation is one run of a job, from its committed epoch until it ends or is stopped. It implements [actors.Catalog].
type generation struct {
	supervisor *supervisor
	ctx        context.Context
	options    Options
	entry      *messages.Job // As it was when the generation began.
	mirror     *savepoint.Mirror
}

// ErrAbandoned is the outcome of stopping a job that has no store and can publish only at its end.
var ErrAbandoned = errors.New("stopped before the end of input, so nothing was published; " +
	"give the job a data directory to have it publish as it goes and resume where it stopped")

// errCutShort ends a generation that someone asked to stop, and so is no failure.
var errCutShort = errors.New("it was stopped without a last epoch")

// run records how the generation ended, unless a rollback has superseded it.
func (g *generation) run() actors.Outcome {
	outcome := g.attempt()
	if errors.Is(outcome.Err, errCutShort) || errors.Is(outcome.Err, catalog.ErrFenced) {
		outcome.Err = nil
	}
	end := &messages.Command_End{State: cmp.Or(g.supervisor.job().GetStopping(), messages.JobState_PAUSED)}
	if outcome.Err != nil {
		end.State, end.Failure = messages.JobState_FAILED, outcome.Err.Error()
	} else if outcome.Finished {
		end.State = messages.JobState_FINISHED
	}
	g.events().Info("job has ended", "state", end.State, "failure", end.Failure)
	after, err := g.apply(&messages.Command{Change: &messages.Command_End_{End: end}})
	if errors.As(err, new(storageError)) {
		outcome.Err = cmp.Or(outcome.Err, err)
	} else if after = cmp.Or(after, g.supervisor.job()); after.GetState() == messages.JobState_PAUSED && g.ctx.Err() == nil {
		g.options.Log.Info(fmt.Sprintf("job %s is paused at epoch %d, until it is resumed or updated", g.supervisor.name, after.Record.Committed.GetEpoch()))
	}
	return outcome
}

func (g *generation) apply(command *messages.Command) (*messages.Job, error) {
	command.Generation = g.entry.Record.Generation
	return g.supervisor.apply(command)
}

func (g *generation) attempt() actors.Outcome {
	graph, layout, err := g.begin()
	if err != nil {
		return actors.Outcome{Err: err}
	}
	s, options := g.supervisor, g.options
	host := actors.Host{System: options.System, Chunks: s.process.Chunks(g.entry.Record.Id), Log: options.Log, Tuning: options.Tuning,
		Taps: &s.process.taps, DeadLetters: DeadLetterFolder(options.DeadLetterDir, graph.DeadLetterRetention)}
	host.SpillDir = options.Store.Dir()
	if host.System == nil {
		host.System = actors.NewSystem()
	}
	for _, state := range layout.Fit().Added {
		host.Log.Info("this is new: " + state)
	}
	host.Workers = cmp.Or(host.Workers, min(int(g.entry.Placement.Parallelism), runtime.GOMAXPROCS(0)))

	supervision := g.supervision(graph)
	g.events().Info("generation is starting", "generation", g.entry.Record.Generation, "epoch", g.entry.Record.Committed.GetEpoch())
	tasks := actors.NewGeneration(layout, host)
	defer tasks.Stop()
	coordinator := tasks.Coordinate(supervision)
	s.locked(func() { s.coordinator = coordinator })

	running, ended := context.WithCancel(context.Background())
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer ended()
	watchers.Go(func() { g.obeyCatalog(running, coordinator) })
	watchers.Go(func() { g.obeyContext(running, coordinator, supervision.EpochInterval == 0) })
	outcome := <-coordinator.Done
	g.note(outcome.Progress)
	return outcome
}

// begin starts the next generation in the catalog, if the state that the job has saved still fits it.
func (g *generation) begin() (*dataflow.Job, *actors.Layout, error) {
	if !catalog.Active(g.entry) || catalog.Stopping(g.entry) {
		return nil, nil, errCutShort
	}
	graph, err := g.supervisor.process.Compile(g.entry.Spec)
	if err == nil {
		err = g.takeCheckpoints(graph)
	}
	if err != nil {
		return nil, nil, err
	}
	parallelism := cmp.Or(g.entry.Spec.Parallelism, uint32(graph.Parallelism), uint32(runtime.GOMAXPROCS(0)))
	begun, err := g.apply(&messages.Command{Change: &messages.Command_Begin{Begin: &messages.Placement{Parallelism: parallelism}}})
	if err != nil {
		return nil, nil, err
	}
	g.entry = begun
	return graph, actors.NewLayout(graph, &messages.Plan{Job: begun.Record, Parallelism: parallelism, Once: g.options.Once && !graph.Batch}), nil
}

// takeCheckpoints always suspects the job's own chunks, since a generation that fails on them is not tried again.
func (g *generation) takeCheckpoints(graph *dataflow.Job) error {
	mirror, adopt, err := control.Plane{Runtime: g.supervisor.process}.Begin(g.ctx, g.entry, graph, true, g.options.Log)
	if g.mirror = mirror; err != nil && g.ctx.Err() != nil {
		return errCutShort
	} else if adopt == nil {
		return err
	}
	adopted, err := g.apply(adopt)
	g.entry = cmp.Or(adopted, g.entry)
	return err
}

func (g *generation) supervision(graph *dataflow.Job) actors.Supervision {
	show := g.options.Progress
	supervision := actors.Supervision{Catalog: g, EpochInterval: graph.EpochInterval, PollInterval: 500 * time.Millisecond,
		Progress: func(progress actors.Progress) {
			if g.note(progress); show != nil {
				show(progress)
			}
		}}
	if show != nil {
		supervision.PollInterval = 100 * time.Millisecond
	}
	// Output that a second run could not resume from would be repeated by it.
	if g.options.Store == nil && !graph.Endless() && slices.ContainsFunc(graph.Nodes, func(n *dataflow.Node) bool {
		return n.Sink != nil && n.Sink.Transactional()
	}) {
		supervision.EpochInterval = 0
	}
	return supervision
}

// obeyCatalog ends the generation when the job is told to stop, or is rolled back.
func (g *generation) obeyCatalog(running context.Context, coordinator *actors.Coordinator) {
	s := g.supervisor
	superseded := func(job *messages.Job) bool { return job.GetRecord().GetGeneration() != g.entry.Record.Generation }
	if !s.await(running, func() bool { return superseded(s.entry) || catalog.Stopping(s.entry) }) {
		return
	}
	if g.options.Store == nil {
		coordinator.AbandonUnlessEnding(errCutShort)
		return
	}
	control.Stop(running, coordinator, func() *messages.Job {
		if job := s.job(); !superseded(job) {
			return job
		}
		return nil
	}, errCutShort)
}

// obeyContext stops the generation when its caller's context ends.
func (g *generation) obeyContext(running context.Context, coordinator *actors.Coordinator, allOrNothing bool) {
	select {
	case <-running.Done():
		return
	case <-g.ctx.Done():
	}
	if allOrNothing {
		coordinator.AbandonUnlessEnding(ErrAbandoned)
	} else {
		coordinator.Stop()
	}
	slow := time.AfterFunc(time.Second, func() {
		g.options.Log.Info("stopping, once the output that is under way has been written and committed")
	})
	defer slow.Stop()
	if limit := g.options.StopTimeout; limit > 0 {
		stuck := time.AfterFunc(limit, func() {
			coordinator.Abandon(fmt.Errorf("its last epoch had not finished %s after it was told to stop; a step or a sink may be blocked", limit))
		})
		defer stuck.Stop()
	}
	<-running.Done()
}

func (g *generation) Commit(ctx context.Context, manifest *messages.Manifest) error {
	if err := g.mirror.Commit(ctx, manifest); err != nil {
		return err
	}
	_, err := g.apply(&messages.Command{Change: &messages.Command_Commit{Commit: manifest}})
	return err
}

func (g *generation) Published(ctx context.Context, manifest *messages.Manifest) error {
	_, err := g.apply(&messages.Command{Change: &messages.Command_Published{Published: manifest.Epoch}})
	if err != nil {
		return err
	}
	return g.mirror.Published(ctx)
}
