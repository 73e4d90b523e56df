package control

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/internal/catalog"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Request asks for a job to be started.
type Request struct {
	Spec      *messages.JobSpec
	Graph     *dataflow.Job // What the spec compiles to, if the caller has that already.
	DropState bool          // Go on even though some saved state does not fit.
	Savepoint string        // To start from, in place of any that the job names itself.
	Log       *slog.Logger  // Is told where the job's state came from, unless it is nil.
}

// Submit starts a job. If one with its name has ended, the job resumes from that one's state.
func (p Plane) Submit(ctx context.Context, r Request) (*messages.Job, error) {
	earlier, err := p.Entry(ctx, r.Spec.Name)
	switch missing := status.Code(err) == codes.NotFound; {
	case missing && r.Graph == nil:
		err = CheckName("job", r.Spec.Name)
	case missing:
		err = nil
	case catalog.Active(earlier):
		err = Refusal(catalog.ErrActive, r.Spec.Name, nil)
	}
	if err == nil {
		err = p.compile(&r)
	}
	if err != nil {
		return nil, err
	}
	return p.start(ctx, r, earlier, false)
}

func (p Plane) compile(r *Request) (err error) {
	if r.Spec.Parallelism > dataflow.MaxKeyGroups {
		return Invalid("parallelism is at most %d", dataflow.MaxKeyGroups)
	}
	if r.Graph == nil {
		if r.Graph, err = p.Compile(r.Spec); err != nil {
			return Invalid("%w", err)
		}
	}
	return nil
}

// start submits a compiled request over the job as it was, which is nil if there was none.
func (p Plane) start(ctx context.Context, r Request, earlier *messages.Job, replace bool) (*messages.Job, error) {
	if earlier != nil && !r.DropState && (r.savepoint() == "" || catalog.Active(earlier)) {
		if err := RefuseLoss(p.fit(r, earlier)); err != nil {
			return nil, err
		}
	}
	if err := p.Admit(ctx, r.Spec, r.Graph); err != nil {
		return nil, err
	}
	submit := &messages.Command_Submit{Spec: r.Spec, Record: snapshot.NewJobRecord(r.Graph.KeyGroups), AtMillis: time.Now().UnixMilli(),
		Replace: replace, DropState: r.DropState, RetainedEpochs: uint32(r.Graph.RetainedEpochs), CheckedRevision: earlier.GetRevision()}
	for _, node := range r.Graph.Nodes {
		if node.State != "" {
			submit.States = append(submit.States, node.State)
		}
	}
	if err := p.adopt(ctx, r, earlier, submit); err != nil {
		return nil, err
	}
	return p.Apply(ctx, &messages.Command{Job: r.Spec.Name, Change: &messages.Command_Submit_{Submit: submit}})
}

// Resume starts a job that is not running again, as it was.
func (p Plane) Resume(ctx context.Context, name string) (*messages.JobStatus, error) {
	job, err := p.Entry(ctx, name)
	if err != nil {
		return nil, err
	} else if catalog.Active(job) && !catalog.Stopping(job) {
		return p.Job(ctx, name)
	}
	return p.restart(ctx, Request{Spec: job.Spec, DropState: job.DropState}, job)
}

// Rescale gives a job another number of partitions, and starts it if it is not running.
func (p Plane) Rescale(ctx context.Context, name string, parallelism uint32) (*messages.JobStatus, error) {
	job, err := p.Entry(ctx, name)
	if err != nil {
		return nil, err
	} else if parallelism < 1 || parallelism > job.Record.KeyGroups {
		return nil, Invalid("the parallelism must be from 1 to %d, the number of key groups that job %s was first started with", job.Record.KeyGroups, name)
	}
	spec := proto.CloneOf(job.Spec)
	spec.Parallelism = parallelism
	return p.restart(ctx, Request{Spec: spec, DropState: job.DropState}, job)
}

// restart has a job take a last epoch if it is running, and then start as a request says. It returns once that has happened.
func (p Plane) restart(ctx context.Context, r Request, job *messages.Job) (*messages.JobStatus, error) {
	name := r.Spec.Name
	if err := cmp.Or(p.CheckSaved(ctx, name), p.compile(&r)); err != nil {
		return nil, err
	}
	if _, err := p.start(ctx, r, job, true); err != nil {
		return nil, err
	}
	if after, err := p.Await(ctx, name, func(job *messages.Job) bool { return job.Next == nil }); err != nil {
		return nil, err
	} else if !proto.Equal(after.Spec, r.Spec) {
		return nil, Conflict("job %s was stopped or changed by someone else meanwhile, and is not as this request asked; try again", name)
	}
	// Most that can go wrong does so at once, and whoever asked would rather hear of it now.
	const patience = 5 * time.Second
	for began, ticks := time.Now(), time.Tick(20*time.Millisecond); ; <-ticks {
		if s, err := p.Job(ctx, name); s.GetState() != messages.JobState_STARTING || err != nil || ctx.Err() != nil || time.Since(began) > patience {
			return s, err
		}
	}
}
