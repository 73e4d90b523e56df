package console

import (
	"context"
	"net/http"
	"os"
	"path/filepath"

	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/messages"
)

// Scale is how many partitions each keyed step of a job has.
type Scale struct {
	Parallelism uint32 `json:"parallelism"`
}

func (e endpoints) jobRoutes(r *router) {
	get(r, route{path: "/api/jobs", summary: "List the jobs"}, e.jobs)
	post(r, route{path: "/api/jobs", summary: "Start a job, or resume one that has ended with a new script"}, e.submit)
	get(r, route{path: "/api/jobs/{name}", summary: "Describe a job and its tasks"}, e.job)
	add(r, route{method: http.MethodDelete, path: "/api/jobs/{name}", summary: "Forget a job that is not running, and free its state"},
		func(r *http.Request, _ none) (none, error) { return none{}, e.Delete(r.Context(), nameIn(r)) })
	post(r, route{path: "/api/jobs/{name}/cancel", summary: "Stop a job now, and keep its state"}, changing(e.Cancel))
	post(r, route{path: "/api/jobs/{name}/pause", summary: "Stop a job after a last epoch, until it is resumed"}, changing(e.Pause))
	post(r, route{path: "/api/jobs/{name}/resume", summary: "Start a job again from its last epoch"}, changing(e.Resume))
	post(r, route{path: "/api/jobs/{name}/rescale", summary: "Change a job's parallelism"}, func(r *http.Request, to Scale) (Job, error) {
		job, err := e.Rescale(r.Context(), nameIn(r), to.Parallelism)
		return jobOf(job), err
	})
}

func changing(change func(context.Context, string) (*messages.JobStatus, error)) func(*http.Request, none) (Job, error) {
	return func(r *http.Request, _ none) (Job, error) {
		job, err := change(r.Context(), nameIn(r))
		return jobOf(job), err
	}
}

func (e endpoints) jobs(r *http.Request) ([]Job, error) {
	jobs := []Job{}
	for _, job := range e.Jobs(r.Context()) {
		jobs = append(jobs, jobOf(job))
	}
	return jobs, nil
}

func (e endpoints) job(r *http.Request) (Job, error) {
	found, err := e.Job(r.Context(), nameIn(r))
	job := jobOf(found)
	for _, task := range found.GetTasks() {
		job.Tasks = append(job.Tasks, taskOf(task))
	}
	return job, err
}

func (e endpoints) submit(r *http.Request, s Submission) (_ Job, err error) {
	if s.Dir, err = absolute(s.Dir); err != nil {
		return Job{}, err
	}
	entry, err := e.Submit(r.Context(), control.Request{Spec: s.Spec(), DropState: s.DropState, Savepoint: s.FromSavepoint})
	if err != nil {
		return Job{}, err
	}
	job := control.Describe(entry)
	if now, err := e.Job(r.Context(), s.Name); err == nil {
		job.Copies = now.Copies
	}
	return jobOf(job), nil
}

// absolute checks the directory that a request names. Each node has its own working directory, and a job needs one.
func absolute(dir string) (string, error) {
	if dir == "" {
		return os.Getwd()
	} else if !filepath.IsAbs(dir) {
		return "", errorf(http.StatusBadRequest, "dir is %.80q, and must be an absolute path", dir)
	}
	return dir, nil
}

// Submit starts a job, or resumes one with its name that has ended.
func (c *Client) Submit(ctx context.Context, submission Submission) (job Job, err error) {
	err = c.call(ctx, http.MethodPost, "/api/jobs", submission, &job)
	return job, err
}

// Jobs lists the jobs by name.
func (c *Client) Jobs(ctx context.Context) (jobs []Job, err error) {
	err = c.call(ctx, http.MethodGet, "/api/jobs", nil, &jobs)
	return jobs, err
}

// Job describes one job, with its tasks.
func (c *Client) Job(ctx context.Context, name string) (job Job, err error) {
	err = c.call(ctx, http.MethodGet, jobPath(name, ""), nil, &job)
	return job, err
}

// Cancel returns once the job has ended.
func (c *Client) Cancel(ctx context.Context, name string) (Job, error) {
	return c.change(ctx, name, "/cancel", nil)
}

// Pause returns once the job has stopped.
func (c *Client) Pause(ctx context.Context, name string) (Job, error) {
	return c.change(ctx, name, "/pause", nil)
}

// Resume starts a job again from its last epoch.
func (c *Client) Resume(ctx context.Context, name string) (Job, error) {
	return c.change(ctx, name, "/resume", nil)
}

// Rescale returns once the job has started again with that many partitions.
func (c *Client) Rescale(ctx context.Context, name string, parallelism uint32) (Job, error) {
	return c.change(ctx, name, "/rescale", Scale{parallelism})
}

func (c *Client) change(ctx context.Context, name, action string, body any) (job Job, err error) {
	err = c.call(ctx, http.MethodPost, jobPath(name, action), body, &job)
	return job, err
}

// Delete forgets a job that is not running, and frees its state.
func (c *Client) Delete(ctx context.Context, name string) error {
	return c.call(ctx, http.MethodDelete, jobPath(name, ""), nil, nil)
}
