// Package bridge joins package stream to the job graph. It holds what a stream.Job and a stream.Stream are made of,
// so that the module's other interfaces can reach it while users cannot. The types convert freely:
//
//	(*bridge.Job)(job)    bridge.Stream[T](s)    stream.Stream[T](b)
//
// [Job.Build] gives a job's graph and [Job.Run] runs it. [FromNode] and [Stream.Columns] pass between a stream and
// the columns of SQL.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/snapshot"
)

// Job is a graph that Go code is building, and the mistakes that it has made so far.
type Job struct {
	graph    *dataflow.Job
	config   Config
	names    map[string]bool
	errs     []error
	watchers []Watcher
	running  atomic.Bool
}

// InProcess is the name of package stream's connectors, whose one column is a codec's and not SQL's.
const InProcess = "go"

// Config is how a job runs by itself. Whoever embeds it brings their own options instead.
type Config struct {
	DataDir string
	Dir     string // What its tables' relative paths are relative to; "" is the working directory.
	engine.Options
}

// Watcher is a source or a sink in the job's own process that is told when a run starts, and whether that saves
// state. It returns what to call with the run's outcome, or an error that refuses the run.
type Watcher func(durable bool) (ended func(error), err error)

// NewJob returns a job with no steps, whose zone is UTC.
func NewJob(name string) *Job {
	settings := dataflow.DefaultSettings()
	settings.Name, settings.Zone, settings.FutureTolerance = name, time.UTC, time.Hour
	config := Config{Options: engine.Options{StopTimeout: 30 * time.Second}}
	return &Job{graph: dataflow.NewJob(settings), config: config, names: map[string]bool{}}
}

// Graph returns the graph so far, to add nodes to or to change its settings.
func (j *Job) Graph() *dataflow.Job { return j.graph }

// Config returns the job's own options.
func (j *Job) Config() *Config { return &j.config }

// Watch adds a watcher.
func (j *Job) Watch(watcher Watcher) { j.watchers = append(j.watchers, watcher) }

// Check records a mistake in a step unless err is nil, and reports whether it was.
func (j *Job) Check(step string, err error) (ok bool) {
	if err != nil {
		j.errs = append(j.errs, fmt.Errorf("%s: %w", Where(step), err))
	}
	return err == nil
}

// Where names a step in plans, errors and saved state.
func Where(step string) string { return fmt.Sprintf("step %q", step) }

// Claim reserves the name of a step that saves state.
func (j *Job) Claim(step string) {
	if step == "" || j.names[step] {
		j.Check(step, errors.New("it saves state under its name, so it needs one that no other such step has"))
	}
	j.names[step] = true
}

// Err returns the mistakes so far.
func (j *Job) Err() error { return errors.Join(j.errs...) }

// Build returns the finished graph, or what is wrong with it.
func (j *Job) Build() (*dataflow.Job, error) {
	err := j.Err()
	if err == nil && !slices.ContainsFunc(j.graph.Nodes, func(n *dataflow.Node) bool { return n.Sink != nil }) {
		err = errors.New("it has no sink; end a stream with To, or read its Results")
	}
	if err != nil {
		return nil, fmt.Errorf("job %q: %w", j.graph.Name, err)
	}
	return j.graph, nil
}

// claim tells the job's watchers that a run is starting. Unless it fails, ended must be called with the run's outcome.
func (j *Job) claim(durable bool, fault error) (ended func(error), err error) {
	if j.running.Swap(true) {
		return nil, fmt.Errorf("job %q is already running", j.graph.Name)
	}
	var ends []func(error)
	ended = func(outcome error) {
		for _, end := range ends {
			end(outcome)
		}
		j.running.Store(false)
	}
	_, err = j.Build()
	err = cmp.Or(err, fault)
	for _, watcher := range j.watchers {
		end, refusal := watcher(durable)
		ends, err = append(ends, end), cmp.Or(err, refusal)
	}
	if err != nil {
		ended(err)
	}
	return ended, err
}

// Runner runs a job as [engine.Run] does.
type Runner func(context.Context) actors.Outcome

// Prepare readies the job's sources and sinks for a run in this process, and returns what must then be called, once.
// Its state is under the job's name unless the options give another.
func (j *Job) Prepare(options engine.Options) (Runner, error) {
	var fault error
	if options.Once && options.Store == nil {
		fault = fmt.Errorf("job %q runs once, and needs a data directory to leave its open windows in", j.graph.Name)
	}
	ended, err := j.claim(options.Store != nil, fault)
	if err != nil {
		return nil, err
	}
	options.Name = cmp.Or(options.Name, j.graph.Name)
	return func(ctx context.Context) actors.Outcome {
		outcome := engine.Run(ctx, j.graph, options)
		ended(outcome.Err)
		return outcome
	}, nil
}

// Run prepares the job and runs it with a caller's options.
func (j *Job) Run(ctx context.Context, options engine.Options) actors.Outcome {
	run, err := j.Prepare(options)
	if err != nil {
		return actors.Outcome{Err: err}
	}
	return run(ctx)
}

// RunAlone runs the job with its own [Config].
func (j *Job) RunAlone(ctx context.Context) (outcome actors.Outcome) {
	options, dir := j.config.Options, j.config.DataDir
	options.Log = cmp.Or(options.Log, slog.Default())
	options.DeadLetterDir = filepath.Join(cmp.Or(dir, ".millrace"), "dead-letters")
	if dir != "" && j.Err() == nil {
		var err error
		if options.Store, err = snapshot.Open(filepath.Join(dir, "snapshots")); err != nil {
			_, err = j.claim(true, err)
			return actors.Outcome{Err: err}
		}
		defer func() { outcome.Err = cmp.Or(outcome.Err, options.Store.Close()) }()
	}
	return j.Run(ctx, options)
}

// Table returns what a connector is told of a table that Go code declares. Its columns are left to the caller.
func (j *Job) Table(name string, spec connectors.Spec) connectors.Table {
	return connectors.Table{Name: name, Options: connectors.NewOptions(spec.Options), Zone: j.graph.Zone, Formats: spec.Formats,
		Dir: j.config.Dir, Stdout: os.Stdout, Stderr: os.Stderr}
}
