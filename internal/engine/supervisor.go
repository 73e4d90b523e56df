package engine

import (
	"cmp"
	"context"
	"log/slog"
	"sync"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// supervisor keeps one job's entry, and runs its generations for as long as that says it is active.
type supervisor struct {
	process *Process
	name    string
	writing sync.Mutex // Held from reading the entry until its successor is saved, so that readers wait for no disk.

	mutex   sync.Mutex
	changed chan struct{} // Closed and replaced when the entry or running changes.
	entry   *messages.Job // Nil if there is no such job.
	running bool
	outcome actors.Outcome // Of the latest generation.
	// What the caller of Run brought, or else what the process has.
	ctx     context.Context
	options Options
	spec    *messages.JobSpec
	graph   *dataflow.Job
	// Of the latest generation.
	layout      *actors.Layout
	progress    actors.Progress
	coordinator *actors.Coordinator
}

// storageError is a command that was right, and could not be saved.
type storageError struct{ error }

func (e storageError) Unwrap() error { return e.error }

func (s *supervisor) locked(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
}

func (s *supervisor) job() (job *messages.Job) {
	if s != nil {
		s.locked(func() { job = s.entry })
	}
	return job
}

func (s *supervisor) adopt(ctx context.Context, options Options, spec *messages.JobSpec, graph *dataflow.Job) {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	s.locked(func() {
		if !s.running {
			s.ctx, s.options, s.spec, s.graph, s.outcome = ctx, options, spec, graph, actors.Outcome{}
		}
	})
}

// compiled returns the graph that Run was given, if that is the spec's.
func (s *supervisor) compiled(spec *messages.JobSpec) (graph *dataflow.Job) {
	s.locked(func() {
		if s.spec != nil && catalog.SameProgram(s.spec, spec) {
			graph = s.graph
		}
	})
	return graph
}

func (s *supervisor) apply(command *messages.Command) (*messages.Job, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	before := s.job()
	after, err := catalog.Change(before, command)
	if err != nil {
		return nil, err
	}
	// An end that cannot be saved has happened all the same, and the next process finds the job as if this one was killed.
	if err = s.process.save(s.name, after); err == nil || command.GetEnd() != nil {
		s.set(after)
	}
	if err == nil && before != nil && before.Record.Id != after.GetRecord().GetId() {
		err = s.process.sweep(before.Record.Id, nil)
	} else if err == nil && command.GetCommit() != nil {
		err = s.process.sweep(before.Record.Id, after)
	}
	if err != nil {
		return nil, storageError{err}
	}
	return after, nil
}

func (s *supervisor) set(job *messages.Job) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if job.GetFirstGeneration() != s.entry.GetFirstGeneration() {
		s.layout, s.progress = nil, actors.Progress{}
	}
	if s.entry = job; catalog.Active(job) && !s.running {
		s.running = true
		go s.run()
	}
	s.signal()
}

func (s *supervisor) signal() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// await returns once a condition, which is checked under the mutex, holds or ctx ends.
func (s *supervisor) await(ctx context.Context, holds func() bool) (held bool) {
	for {
		var changed <-chan struct{}
		if s.locked(func() { held, changed = holds(), s.changed }); held {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// awaitEnd waits through pauses, unless ctx has ended.
func (s *supervisor) awaitEnd(ctx context.Context) (outcome actors.Outcome) {
	s.await(ctx, func() bool { return !s.running && s.entry.GetState() != messages.JobState_PAUSED })
	s.await(context.Background(), func() bool {
		outcome = s.outcome
		return !s.running
	})
	return outcome
}

func (s *supervisor) run() {
	for again := true; again; {
		g := &generation{supervisor: s}
		s.locked(func() { g.ctx, g.options, g.entry = s.ctx, s.options, s.entry })
		outcome := g.run()
		s.locked(func() {
			again, outcome.Earlier = catalog.Active(s.entry) && g.ctx.Err() == nil, s.outcome.Total()
			s.running, s.outcome, s.coordinator = again, outcome, nil
			s.signal()
		})
	}
}

func (s *supervisor) takeEpoch() {
	s.locked(func() {
		if s.coordinator != nil {
			s.coordinator.TakeEpoch()
		}
	})
}

func (s *supervisor) status() (status *messages.JobStatus) {
	s.locked(func() {
		if s.entry != nil {
			status = control.Describe(s.entry)
			status.Copies = 1
			control.DescribeProgress(status, s.entry, s.layout, s.progress, func(actors.Task) string { return NodeName })
		}
	})
	return status
}
