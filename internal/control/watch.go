package control

import (
	"context"
	"time"

	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/messages"
)

// Monitoring is the part of a [Runtime] that watches jobs.
type Monitoring interface {
	// Report answers a question about a job, from wherever it is coordinated.
	Report(ctx context.Context, name string, question monitor.Question) (monitor.Report, error)
	// Watched returns the jobs that are coordinated here, which on a cluster is all or none.
	Watched() []monitor.Watched
	// Ready reports whether the runtime can take requests.
	Ready() bool
}

// Watch pairs jobs with their monitors.
func Watch(jobs []*messages.JobStatus, monitors *monitor.Set) (watched []monitor.Watched) {
	for _, job := range jobs {
		watched = append(watched, monitor.Watched{Name: job.Name, Running: job.State == messages.JobState_RUNNING, Epoch: job.Epoch,
			Monitor: monitors.Of(job.Id, time.Now())})
	}
	return watched
}
