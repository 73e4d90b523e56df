package control

import (
	"context"
	"time"

	"github.com/millrace-engine/millrace/actors"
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

// Report is the runtime's, but also has the graph of a job that has not run since its coordinator last changed.
func (p Plane) Report(ctx context.Context, name string, question monitor.Question) (monitor.Report, error) {
	report, err := p.Runtime.Report(ctx, name, question)
	if err != nil || question.Topic != monitor.GraphTopic || len(report.Graph.Stages) > 0 {
		return report, err
	}
	if !p.Ready() { // Asking for the entry would wait for a leader.
		return report, nil
	}
	job, err := p.Entry(ctx, name)
	if err != nil {
		return report, err
	}
	if graph, err := p.Compile(job.Spec); err == nil { // If not, its status says why.
		report.Graph = monitor.GraphOf(actors.NewLayout(graph, &messages.Plan{Job: job.Record, Parallelism: max(1, job.Placement.GetParallelism())}))
	}
	return report, nil
}

// Watch pairs jobs with their monitors.
func Watch(jobs []*messages.JobStatus, monitors *monitor.Set) (watched []monitor.Watched) {
	for _, job := range jobs {
		watched = append(watched, monitor.Watched{Name: job.Name, Running: job.State == messages.JobState_RUNNING, Epoch: job.Epoch,
			Monitor: monitors.Of(job.Id, time.Now())})
	}
	return watched
}
