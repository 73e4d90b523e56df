// Package millrace runs Millrace inside an application: an [Engine] in one process, or a [Node] of a cluster. Jobs are
// built with packages stream and frame, or are SQL scripts. Neither touches a global or handles a signal, and Close
// leaves no goroutine or open file behind. Start at [Open].
package millrace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/stream"
)

// Engine runs jobs in this process, side by side. One that fails leaves the others running. It is safe for concurrent use.
type Engine struct {
	config     Config
	store      *snapshot.Store
	process    *engine.Process // Of the store.
	ctx        context.Context
	stop       context.CancelFunc
	unregister func()
	close      func() error

	mutex   sync.Mutex
	runs    map[string]*Run // The latest of each name.
	running sync.WaitGroup
}

// Open returns an engine with no jobs. Cancelling ctx stops its jobs cleanly; it must still be closed.
func Open(ctx context.Context, config Config) (_ *Engine, err error) {
	e := &Engine{config: config, runs: map[string]*Run{}}
	if e.unregister, err = export(config.Metrics, e.watched); err != nil {
		return nil, err
	}
	if config.DataDir != "" {
		if e.store, err = snapshot.Open(filepath.Join(config.DataDir, "snapshots")); err != nil {
			e.unregister()
			return nil, err
		}
	}
	e.ctx, e.stop = context.WithCancel(ctx)
	if e.close = sync.OnceValue(e.shutDown); e.store != nil {
		if e.process, err = engine.OpenProcess(e.ctx, engine.Options{Store: e.store}, config.compiler().Job); err != nil {
			return nil, errors.Join(err, e.close())
		}
	}
	return e, nil
}

// Start runs a job in the background. It resumes from the state that the engine has under the job's name; the job's
// own stream.DataDir and stream.Logger are not used.
func (e *Engine) Start(job *stream.Job) (*Run, error) {
	core := (*bridge.Job)(job)
	if core.Graph().Locator == nil {
		core.Graph().Locator = e.config.Connectors.Locator()
	}
	return e.start(core.Graph().Name, core.Config().Options, core.Prepare)
}

// StartSQL runs a script of one INSERT, or one statement set, in the background. Its state is kept under name, and
// its time zone is UTC unless it sets one.
func (e *Engine) StartSQL(name, script string) (*Run, error) {
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	spec := &messages.JobSpec{Script: script, ScriptName: name, Dir: dir}
	graph, err := e.config.compiler().Job(spec)
	if err != nil {
		return nil, err
	}
	return e.start(name, engine.Options{Spec: spec}, func(options engine.Options) (bridge.Runner, error) {
		return func(ctx context.Context) actors.Outcome { return engine.Run(ctx, graph, options) }, nil
	})
}

func (e *Engine) start(name string, options engine.Options, prepare func(engine.Options) (bridge.Runner, error)) (*Run, error) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	switch earlier := e.runs[name]; {
	case e.ctx.Err() != nil:
		return nil, errors.New("the engine has stopped")
	case !filepath.IsLocal(name):
		return nil, fmt.Errorf("%q cannot be a job's name, which is also that of its folder of dead letters", name)
	case earlier != nil && !earlier.ended():
		return nil, fmt.Errorf("job %q is already running", name)
	}
	run := &Run{done: make(chan struct{}), monitor: monitor.New(time.Now())}
	options.Name, options.Store, options.System, options.Tuning = name, e.store, e.config.System, e.config.tuning()
	options.DeadLetterDir = filepath.Join(cmp.Or(e.config.DataDir, ".millrace"), "dead-letters", name)
	options.Log, options.Progress, options.Process = e.config.logger().With("job", name), run.note, e.process
	execute, err := prepare(options) // Before Start returns, so that an inbox already waits for this run.
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(e.ctx)
	e.runs[name], run.stop = run, stop
	e.running.Go(func() {
		defer close(run.done)
		defer stop()
		outcome := execute(ctx)
		if run.note(outcome.Progress); outcome.Err != nil {
			options.Log.Error("job has failed", "error", outcome.Err)
		}
		run.err = outcome.Err
	})
	return run, nil
}

func (e *Engine) watched() (all []monitor.Watched) {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	for name, run := range e.runs {
		all = append(all, monitor.Watched{Name: name, Running: !run.ended(), Epoch: run.epoch.Load(), Monitor: run.monitor})
	}
	return all
}

// Close stops every job after a last epoch, and closes the data directory. Jobs' own errors are those of their runs.
func (e *Engine) Close() error { return e.close() }

func (e *Engine) shutDown() error {
	e.mutex.Lock()
	e.stop()
	e.mutex.Unlock()
	e.running.Wait()
	if e.unregister(); e.store == nil {
		return nil
	}
	return e.store.Close()
}
