package stream

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/dataflow"
)

// Job is a graph of steps from sources to sinks. Build it on one goroutine, starting with [From], and then run it.
// Adding a step never fails: mistakes are collected, and [Job.Err] and [Job.Run] return them.
type Job bridge.Job

// NewJob returns a job with no steps. Its name tells its state from that of other jobs in a data directory.
func NewJob(name string, options ...Option) *Job {
	job := (*Job)(bridge.NewJob(name))
	job.Set(options...)
	return job
}

// Set changes settings, as a compiled-in job does with the job that it is handed.
func (j *Job) Set(options ...Option) {
	for _, option := range options {
		j.core().Check(j.core().Graph().Name, option.apply(j.core()))
	}
}

func (j *Job) core() *bridge.Job { return (*bridge.Job)(j) }

// Err returns what is wrong with the steps so far.
func (j *Job) Err() error { return j.core().Err() }

// Run runs the job in this process until its input ends, and returns nil once all of its output is published.
// Cancelling ctx commits an epoch, stops the job and returns the context's cause. With a [DataDir], running it again
// resumes from the last epoch that committed.
func (j *Job) Run(ctx context.Context) error {
	outcome := j.core().RunAlone(ctx)
	if outcome.Err == nil && !outcome.Finished {
		return context.Cause(ctx)
	}
	return outcome.Err
}

// Option is a setting of a job.
type Option struct{ apply func(*bridge.Job) error }

func setting(set func(*bridge.Job)) Option {
	return Option{func(job *bridge.Job) error {
		set(job)
		return nil
	}}
}

// DataDir keeps the job's state and dead letters in a folder, which one running job can use at a time. By default no
// state is saved, and dead letters go to .millrace in the working directory.
func DataDir(path string) Option {
	return setting(func(job *bridge.Job) { job.Config().DataDir = path })
}

// Parallelism sets how many partitions each keyed step has. The default is one a core. It can change between runs.
func Parallelism(n int) Option {
	return Option{func(job *bridge.Job) error {
		if job.Graph().Parallelism = n; n < 1 || n > dataflow.MaxKeyGroups {
			return fmt.Errorf("the parallelism is %d, and must be from 1 to %d", n, dataflow.MaxKeyGroups)
		}
		return nil
	}}
}

// EpochInterval sets how often state is saved and exactly-once output is published. The default is 5 s.
func EpochInterval(interval time.Duration) Option {
	return Option{func(job *bridge.Job) error {
		job.Graph().EpochInterval = interval
		return checkLength("the epoch interval", interval)
	}}
}

// IdleTimeout lets the watermark go on without a source or a split that has been silent for this long. By default it
// waits for any that has had a value.
func IdleTimeout(timeout time.Duration) Option {
	return Option{func(job *bridge.Job) error {
		job.Graph().IdleTimeout = timeout
		return checkLength("the idle timeout", timeout)
	}}
}

// StopTimeout sets how long a job that is told to stop waits for its last epoch. Then it cancels the contexts that its
// steps and sinks were given, and fails. The default is 30 s.
func StopTimeout(timeout time.Duration) Option {
	return Option{func(job *bridge.Job) error {
		job.Config().StopTimeout = timeout
		return checkLength("the stop timeout", timeout)
	}}
}

// Logger takes the job's warnings, such as that of its first late value. The default is [slog.Default].
func Logger(log *slog.Logger) Option {
	return setting(func(job *bridge.Job) { job.Config().Log = log })
}

// DropState lets a job that has been edited resume without the state of steps that it no longer has. By default it is
// refused, with a list of what would be lost.
func DropState() Option { return setting(func(job *bridge.Job) { job.Config().DropState = true }) }

func checkLength(what string, length time.Duration) error {
	if length < time.Millisecond {
		return fmt.Errorf("%s is %s, and must be at least 1ms", what, length)
	}
	return nil
}
