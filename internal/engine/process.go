package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/internal/tap"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Process is the jobs of one data directory. It implements [control.Runtime].
type Process struct {
	// Stopped says that it only looks after a directory, and starts no job.
	Stopped bool

	ctx      context.Context
	options  Options
	compile  func(*messages.JobSpec) (*dataflow.Job, error)
	taps     tap.Set
	monitors monitor.Set

	mutex       sync.Mutex
	supervisors map[string]*supervisor // By job name.
}

// NodeName is what one process is called where a cluster would name a node.
const NodeName = "local"

const recordPrefix = "job/"

func newProcess(ctx context.Context, options Options, compile func(*messages.JobSpec) (*dataflow.Job, error)) *Process {
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	return &Process{ctx: ctx, options: options, compile: compile, supervisors: map[string]*supervisor{}}
}

// OpenProcess reads the jobs in the options' store, none of which is running. Those that it is asked to start run with
// the same options, until ctx ends.
func OpenProcess(ctx context.Context, options Options, compile func(*messages.JobSpec) (*dataflow.Job, error)) (*Process, error) {
	options.Once, options.Progress = false, nil
	p := newProcess(ctx, options, compile)
	if options.Store == nil {
		return p, nil
	}
	names, err := options.Store.RecordNames(recordPrefix)
	for _, name := range names {
		err = cmp.Or(err, p.load(name))
	}
	return p, err
}

func (p *Process) load(name string) error {
	if p.options.Store == nil {
		return nil
	}
	job := new(messages.Job)
	if err := p.options.Store.LoadRecord(recordPrefix+name, job); err != nil || job.Record == nil {
		return err
	}
	if catalog.Active(job) { // Its process was killed.
		job.State, job.Stopping, job.Next = messages.JobState_PAUSED, messages.JobState_STARTING, nil
	}
	p.supervisorOf(name).entry = job
	return nil
}

// save writes a job, or deletes one that is nil. The store's lock is what keeps other processes' generations out.
func (p *Process) save(name string, job *messages.Job) error {
	if p.options.Store == nil {
		return nil
	} else if job == nil {
		return p.options.Store.DeleteRecord(recordPrefix + name)
	}
	return p.options.Store.SaveRecord(recordPrefix+name, job)
}

// sweep deletes the chunks that a job no longer needs, which is all of them if it is nil.
func (p *Process) sweep(jobID string, job *messages.Job) error {
	if job == nil {
		p.monitors.Forget(func(id string) bool { return id == jobID })
	}
	if p.options.Store == nil {
		return nil
	}
	return p.options.Store.Chunks(jobID).Keep(job.GetRecord().GetCommitted(), job.GetRecord().GetHistory()...)
}

func (p *Process) supervisorOf(name string) *supervisor {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.supervisors[name] == nil {
		p.supervisors[name] = &supervisor{process: p, name: name, ctx: p.ctx, options: p.options, changed: make(chan struct{})}
	}
	return p.supervisors[name]
}

// known returns the supervisors of the jobs that exist, by name.
func (p *Process) known() (names []string, supervisors map[string]*supervisor) {
	p.mutex.Lock()
	supervisors = maps.Clone(p.supervisors)
	p.mutex.Unlock()
	maps.DeleteFunc(supervisors, func(_ string, s *supervisor) bool { return s.job() == nil })
	return slices.Sorted(maps.Keys(supervisors)), supervisors
}

// named returns a job's supervisor, or nil if it has never had one.
func (p *Process) named(name string) *supervisor {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return p.supervisors[name]
}

func (p *Process) find(name string) (*supervisor, *messages.Job, error) {
	s := p.named(name)
	if job := s.job(); job != nil {
		return s, job, nil
	}
	names, _ := p.known()
	return nil, nil, control.NoJob(name, names)
}

// Jobs implements [control.Runtime].
func (p *Process) Jobs(context.Context) (jobs []*messages.JobStatus) {
	names, supervisors := p.known()
	for _, name := range names {
		if status := supervisors[name].status(); status != nil {
			jobs = append(jobs, status)
		}
	}
	return jobs
}

// Entry implements [control.Runtime].
func (p *Process) Entry(_ context.Context, name string) (*messages.Job, error) {
	_, job, err := p.find(name)
	return job, err
}

// Apply implements [control.Runtime].
func (p *Process) Apply(ctx context.Context, command *messages.Command) (*messages.Job, error) {
	s, _, err := p.find(command.Job)
	if command.GetSubmit() != nil {
		s = p.supervisorOf(command.Job)
	} else if err != nil {
		return nil, err
	}
	job, err := s.apply(command)
	if errors.As(err, new(storageError)) {
		return nil, err
	} else if err != nil {
		return nil, control.Refusal(err, command.Job, nil)
	}
	if job.GetWithdrawal() != nil { // Its sinks must have let go of what is to be withdrawn.
		s.await(ctx, func() bool { return !s.running })
	}
	return job, nil
}

// Compile implements [control.Runtime].
func (p *Process) Compile(spec *messages.JobSpec) (*dataflow.Job, error) {
	if s := p.named(spec.Name); s.job() != nil {
		if graph := s.compiled(spec); graph != nil {
			return graph, nil
		}
	}
	if spec.Script == "" && spec.GoJob == "" && spec.Dir == "" {
		return nil, fmt.Errorf("job %s was built by a program of its own, and only that can build it again", spec.Name)
	}
	return p.compile(spec)
}

// Admit implements [control.Runtime].
func (p *Process) Admit(ctx context.Context, spec *messages.JobSpec, graph *dataflow.Job) error {
	if p.Stopped {
		return control.Conflict("no process is running in this data directory; start the job with `millrace run`")
	} else if p.options.Store == nil && p.supervisorOf(spec.Name).compiled(spec) == nil {
		return control.Conflict("this process has nowhere to keep a job's state; start it with --data-dir")
	} else if err := graph.Check(ctx, false); err != nil {
		return control.Conflict("%w", err)
	}
	return nil
}

// Chunks implements [control.Runtime].
func (p *Process) Chunks(jobID string) snapshot.Chunks {
	if p.options.Store == nil {
		return nil
	}
	return p.options.Store.Chunks(jobID)
}

// ClusterID implements [control.Runtime].
func (*Process) ClusterID() string { return "" }

// TakeEpoch implements [control.Runtime].
func (p *Process) TakeEpoch(_ context.Context, name string) error {
	s, _, err := p.find(name)
	if err == nil {
		s.takeEpoch()
	}
	return err
}

// Withdraw implements [control.Runtime].
func (p *Process) Withdraw(ctx context.Context, request *messages.WithdrawRequest) ([]string, error) {
	return control.WithdrawHere(ctx, p, request, DeadLetterFolder(p.options.DeadLetterDir, 0), nil)
}

// Wait returns once no job is running. They all stop when the process's context ends.
func (p *Process) Wait() {
	for waited := true; waited; {
		waited = false
		_, supervisors := p.known()
		for _, s := range supervisors {
			s.await(context.Background(), func() bool {
				waited = waited || s.running
				return !s.running
			})
		}
	}
}
