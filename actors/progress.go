package actors

import (
	"slices"
	"time"

	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Progress is how far a generation has come. Its slices by task are in the order of [Layout.Tasks].
type Progress struct {
	Layout        *Layout
	EpochInterval time.Duration // 0 if it takes only the last epoch.
	Started       bool          // Every task has restored its state.
	Epoch         uint64        // The last that committed.
	Tasks         []*messages.Counts
	// Unanswered is when each task was sent the poll that it has yet to answer; zero if there is none.
	Unanswered []time.Time

	// The coordinator has been in Phase since Since, and has yet to hear from the tasks in Awaited.
	Phase   Phase
	Since   time.Time
	Awaited []int

	// What has happened since the last Progress.
	Epochs []Epoch
	Lines  []Line
}

// Phase is what a coordinator waits for.
type Phase uint8

// The phases.
const (
	Restoring Phase = iota
	BetweenEpochs
	Capturing
	Committing
	Publishing
)

// Epoch is the record of one that has been published.
type Epoch struct {
	Manifest                 *messages.Manifest
	Began                    time.Time
	Capture, Commit, Publish time.Duration
	Tasks                    []*messages.Counts // As its barrier passed each.
}

// Line is something that was logged or printed on a task's node.
type Line struct {
	*messages.Line
	Task int
}

// Total adds up the tasks' counts.
func (p Progress) Total() *messages.Counts { return Sum(p.Tasks) }

// Sum adds up the counts that can be added. Any of the tasks can be nil.
func Sum(tasks []*messages.Counts) *messages.Counts {
	total := new(messages.Counts)
	for _, task := range tasks {
		if task == nil {
			continue
		}
		total.RowsRead += task.RowsRead
		total.BytesRead += task.BytesRead
		total.BytesFound += task.BytesFound
		total.RowsReceived += task.RowsReceived
		total.RowsWritten += task.RowsWritten
		total.LateRows += task.LateRows
		total.BadRecords += task.BadRecords
		total.FutureRows += task.FutureRows
		total.RowsIn += task.RowsIn
		total.RowsOut += task.RowsOut
		total.BytesSent += task.BytesSent
		total.BusyNanos += task.BusyNanos
		total.BlockedNanos += task.BlockedNanos
		total.WriteNanos += task.WriteNanos
		total.PublishNanos += task.PublishNanos
		total.Splits += task.Splits
		total.UnpublishedRows += task.UnpublishedRows
		total.WaitingRows += task.WaitingRows
		if task.BacklogRecords != nil {
			total.BacklogRecords = new(total.GetBacklogRecords() + *task.BacklogRecords)
		}
	}
	return total
}

// observer makes a [Progress] of what a coordinator hears and does.
type observer struct {
	next    Progress
	epoch   Epoch // The one under way.
	watched bool  // If not, nothing would take the lines and epochs away.
}

func newObserver(l *Layout, supervision Supervision) *observer {
	return &observer{watched: supervision.Progress != nil, next: Progress{Layout: l, EpochInterval: supervision.EpochInterval,
		Epoch: l.plan.Job.Committed.GetEpoch(), Since: time.Now(),
		Tasks: make([]*messages.Counts, len(l.Tasks)), Unanswered: make([]time.Time, len(l.Tasks))}}
}

func (o *observer) hear(report *messages.Report) {
	task := int(report.Task)
	if o.next.Tasks[task] = report.Counts; report.Event == messages.Report_COUNTS {
		o.next.Unanswered[task] = time.Time{}
	}
	if report.AtBarrier != nil && o.next.Phase == Capturing {
		o.epoch.Tasks[task] = report.AtBarrier
	}
	if o.watched {
		for _, line := range report.Lines {
			o.next.Lines = append(o.next.Lines, Line{line, task})
		}
	}
}

// see notes an action. The manifest is the latest that the coordinator has tried to commit.
func (o *observer) see(action snapshot.Action, manifest *messages.Manifest, now time.Time) {
	switch action {
	case snapshot.StartTasks:
		o.enter(BetweenEpochs, now)
		o.next.Started = true
	case snapshot.BeginEpoch:
		o.enter(Capturing, now)
		o.epoch = Epoch{Began: now, Tasks: make([]*messages.Counts, len(o.next.Tasks))}
	case snapshot.Commit:
		o.epoch.Capture = o.enter(Committing, now)
	case snapshot.Publish:
		o.epoch.Commit, o.epoch.Manifest, o.next.Epoch = o.enter(Publishing, now), manifest, manifest.Epoch
	case snapshot.EndEpoch, snapshot.Finish:
		if o.epoch.Publish = o.enter(BetweenEpochs, now); o.watched {
			o.next.Epochs = append(o.next.Epochs, o.epoch)
		}
	}
}

// enter returns how long the last phase took.
func (o *observer) enter(phase Phase, now time.Time) time.Duration {
	took := now.Sub(o.next.Since)
	o.next.Phase, o.next.Since = phase, now
	return took
}

// toPoll returns the tasks that have answered their last poll, so that polls never pile up for one that is stuck.
func (o *observer) toPoll(now time.Time) (tasks []int) {
	for task, asked := range o.next.Unanswered {
		if asked.IsZero() {
			tasks, o.next.Unanswered[task] = append(tasks, task), now
		}
	}
	return tasks
}

func (o *observer) progress(awaited []int) Progress {
	progress := o.next
	progress.Tasks, progress.Unanswered, progress.Awaited = slices.Clone(progress.Tasks), slices.Clone(progress.Unanswered), awaited
	o.next.Epochs, o.next.Lines = nil, nil
	return progress
}
