package control

import (
	"context"
	"log/slog"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/actors"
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
	if err != nil {
		return nil, err
	}
	c, err := p.prepare(r, earlier)
	if err != nil {
		return nil, err
	}
	return p.start(ctx, c, false)
}

// change is a request that has been compiled, and compared with the job as it was.
type change struct {
	request Request
	earlier *messages.Job // Nil if there was none.
	fit     actors.Fit
}

func (p Plane) prepare(r Request, earlier *messages.Job) (c change, err error) {
	if r.Spec.Parallelism > dataflow.MaxKeyGroups {
		return c, Invalid("parallelism is at most %d", dataflow.MaxKeyGroups)
	}
	if r.Graph == nil {
		if r.Graph, err = p.Compile(r.Spec); err != nil {
			return c, Invalid("%w", err)
		}
	}
	if c = (change{request: r, earlier: earlier}); earlier != nil {
		c.fit = p.fit(r.Graph, earlier)
	}
	return c, nil
}

// start submits a change to the catalog, unless it would lose state or could not run.
func (p Plane) start(ctx context.Context, c change, replace bool) (*messages.Job, error) {
	r, earlier := c.request, c.earlier
	if !r.DropState && (r.savepoint() == "" || catalog.Active(earlier)) {
		if err := refuseLoss(c.fit); err != nil {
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
	return p.rerun(ctx, job, job.Spec)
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
	return p.rerun(ctx, job, spec)
}

// rerun restarts a job with a spec that has the same program.
func (p Plane) rerun(ctx context.Context, job *messages.Job, spec *messages.JobSpec) (*messages.JobStatus, error) {
	c, err := p.prepare(Request{Spec: spec, DropState: job.DropState}, job)
	if err != nil {
		return nil, err
	}
	return p.restart(ctx, c)
}

// restart has a job take a last epoch if it is running, and then start as a change says. It returns once that has happened.
func (p Plane) restart(ctx context.Context, c change) (*messages.JobStatus, error) {
	name := c.request.Spec.Name
	if err := p.CheckSaved(ctx, name); err != nil {
		return nil, err
	}
	if _, err := p.start(ctx, c, true); err != nil {
		return nil, err
	}
	if after, err := p.Await(ctx, name, func(job *messages.Job) bool { return job.Next == nil }); err != nil {
		return nil, err
	} else if !proto.Equal(after.Spec, c.request.Spec) {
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
