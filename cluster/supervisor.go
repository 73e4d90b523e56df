package cluster

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/savepoint"
	"github.com/millrace-engine/millrace/messages"
)

// supervisor runs one job on the leader, generation after generation, until it ends.
type supervisor struct {
	node  *Node
	log   *slog.Logger
	name  string
	first uint64 // The job's first generation, which tells this submission from a later one.
	graph *dataflow.Job
	// suspect says that the last generation failed before it had restored its state.
	suspect  bool
	examined time.Time // When its chunks were last read through for that.
	done     atomic.Bool
	calls    sync.WaitGroup

	mutex    sync.Mutex
	layout   *actors.Layout
	progress actors.Progress
	trouble  error // Why it is not running.
	since    time.Time
	// coordinator is that of the latest generation.
	coordinator *actors.Coordinator
}

func newSupervisor(n *Node, job *messages.Job) *supervisor {
	return &supervisor{node: n, log: n.log.With("job", job.Spec.Name), name: job.Spec.Name, first: job.FirstGeneration}
}

// clusterFault marks trouble that is not the job's own, such as a lost node.
type clusterFault struct{ error }

// maxFalseStarts is how often a job that has yet to commit is tried again after faults of its own. One that has
// worked is tried for as long as it takes, since what it depends on will come back.
const maxFalseStarts = 5

func (s *supervisor) run(ctx context.Context) {
	defer s.node.changed.fire()
	defer s.done.Store(true)
	defer s.calls.Wait()
	delays := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: 10 * time.Second}
	falseStarts := 0
	for job := s.job(); job != nil && ctx.Err() == nil; job = s.job() {
		outcome := s.attempt(ctx, job)
		s.suspect = outcome.Err != nil && !outcome.Started
		own := outcome.Err != nil && !errors.As(outcome.Err, new(clusterFault))
		if outcome.Epoch > job.Record.Committed.GetEpoch() {
			delays.Reset()
		} else if own && job.Record.Committed.GetGeneration() < s.first {
			falseStarts++
		}
		switch {
		case ctx.Err() != nil:
		case outcome.Finished:
			s.end(messages.JobState_FINISHED, "")
		case catalog.Stopping(s.job()):
			s.end(s.job().GetStopping(), "")
		case actors.IsPermanent(outcome.Err), falseStarts >= maxFalseStarts:
			s.end(messages.JobState_FAILED, outcome.Err.Error())
		case outcome.Err != nil:
			s.pause(ctx, outcome.Err, delays.NextBackOff(), own)
		}
	}
}

// job returns the job while it is active, and then nil.
func (s *supervisor) job() *messages.Job {
	if job := s.node.consensus.catalog().GetJobs()[s.name]; catalog.Active(job) && job.FirstGeneration == s.first {
		return job
	}
	return nil
}

func (s *supervisor) end(state messages.JobState, failure string) {
	job := s.job()
	if job == nil {
		return
	}
	s.log.Info("job has ended", "state", state, "failure", failure)
	_, err := s.node.consensus.apply(&messages.Command{Job: s.name, Generation: job.Record.Generation,
		Change: &messages.Command_End_{End: &messages.Command_End{State: state, Failure: failure}}})
	s.node.logFailure("could not record the end of "+s.name, err)
}

// pause waits before the next attempt, but not past a stop. Faults of the cluster are tried again soon, since a
// survey leaves out the nodes that cause them.
func (s *supervisor) pause(ctx context.Context, trouble error, delay time.Duration, own bool) {
	s.mutex.Lock()
	if s.trouble == nil || s.trouble.Error() != trouble.Error() {
		s.log.Warn("job is recovering", "cause", trouble)
	}
	if s.trouble == nil {
		s.since = time.Now()
	}
	s.trouble, s.progress.Started = trouble, false
	s.mutex.Unlock()
	if !own {
		delay = min(delay, 500*time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(ctx, delay)
	defer cancel()
	s.node.await(ctx, func() bool { return s.job() == nil || catalog.Stopping(s.job()) })
}

// stuck reports whether the job has been unable to run for a while.
func (s *supervisor) stuck() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.trouble != nil && time.Since(s.since) > 5*time.Second
}

// attempt runs one generation. An outcome with no error that is not finished is a clean stop.
func (s *supervisor) attempt(ctx context.Context, job *messages.Job) actors.Outcome {
	n := s.node
	if catalog.Stopping(job) {
		return actors.Outcome{}
	}
	if _, staying := n.available()[n.id]; !staying {
		return actors.Outcome{Err: clusterFault{errors.New("waiting for the leader to hand over")}}
	}
	var err error
	if s.graph, err = n.Compile(job.Spec); err != nil {
		return actors.Outcome{Err: actors.Permanent(err)}
	}
	nodes, err := n.survey(ctx, job.Spec, s.graph)
	if err != nil {
		return actors.Outcome{Err: err}
	}
	mirror, job, err := s.takeCheckpoints(ctx, job)
	if err != nil {
		return actors.Outcome{Err: err}
	}
	var d *messages.Deployment
	p, err := n.place(job, s.graph, nodes)
	if err == nil {
		d, err = n.deploy(ctx, job, p, nodes)
	}
	if d != nil {
		defer s.retire(d)
	}
	if err != nil {
		return actors.Outcome{Err: clusterFault{err}}
	}
	return (&watch{supervisor: s, mirror: mirror, deployment: d, nodes: nodes}).run(ctx)
}

// takeCheckpoints returns the job as its checkpoint folder has left it. Its own chunks are read through only once they
// have kept it from starting, so that a failover does not wait for that.
func (s *supervisor) takeCheckpoints(ctx context.Context, job *messages.Job) (*savepoint.Mirror, *messages.Job, error) {
	const rest = 10 * time.Second // A job that waits for a node is tried far more often.
	suspect := s.suspect && time.Since(s.examined) > rest
	mirror, adopt, err := control.Plane{Runtime: s.node}.Begin(ctx, job, s.graph, suspect, s.log)
	if suspect {
		s.examined = time.Now()
	}
	if adopt == nil {
		return mirror, job, err
	}
	after, err := s.node.consensus.apply(adopt)
	if err != nil {
		return nil, nil, clusterFault{err}
	}
	return mirror, after.Jobs[s.name], nil
}

// retire does not wait for the nodes, some of which may be lost. Those learn of it from the catalog.
func (s *supervisor) retire(d *messages.Deployment) {
	s.node.worker.retire(d.Plan.Job.Id, d.Plan.Job.Generation)
	s.calls.Go(func() {
		_, _ = askAll(s.node.ctx, s.node.peers, hostsOf(d), 500*time.Millisecond, func(ctx context.Context, peer messages.PeerClient) (any, error) {
			return peer.Retire(ctx, refOf(d))
		})
	})
}

func (s *supervisor) note(layout *actors.Layout, progress actors.Progress) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.layout, s.progress = layout, progress; progress.Started {
		s.trouble = nil
	}
}

func (s *supervisor) takeEpoch() {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.coordinator != nil {
		s.coordinator.TakeEpoch()
	}
}

func (s *supervisor) write(command *messages.Command) error {
	command.Job = s.name
	if _, err := s.node.consensus.apply(command); err != nil {
		return clusterFault{err}
	}
	return nil
}
