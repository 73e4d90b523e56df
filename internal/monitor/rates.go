package monitor

import (
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// sample is every task's counts at a moment.
type sample struct {
	at    time.Time
	tasks []reading
}

type reading struct {
	*messages.Counts
	unanswered time.Duration // A task that takes no messages is inside one, and so busy.
}

func (m *Monitor) sample(now time.Time) sample {
	const usualDelay = time.Second // Between asking a task and passing on its answer.
	s := sample{at: now}
	for task, counts := range m.progress.Tasks {
		r := reading{Counts: counts}
		if task < len(m.progress.Unanswered) && !m.progress.Unanswered[task].IsZero() {
			r.unanswered = max(0, now.Sub(m.progress.Unanswered[task])-usualDelay)
		}
		s.tasks = append(s.tasks, r)
	}
	return s
}

// pace is what a task or a stage did between two samples: rows a second, and shares of its time.
type pace struct {
	read, written, in, out    float64
	busy, blocked, publishing float64
}

// paceOf goes by the task's own clock, which leaves out how long its reports took.
func paceOf(from, to reading) pace {
	stuck := to.unanswered - from.unanswered
	seconds := (time.Duration(to.GetAgeNanos()-from.GetAgeNanos()) + stuck).Seconds()
	if seconds <= 0 {
		return pace{}
	}
	rate := func(count func(*messages.Counts) uint64) float64 {
		return float64(count(to.Counts)-count(from.Counts)) / seconds
	}
	share := func(nanos int64) float64 { return min(max(time.Duration(nanos).Seconds()/seconds, 0), 1) }
	return pace{
		read: rate((*messages.Counts).GetRowsRead), written: rate((*messages.Counts).GetRowsWritten),
		in: rate((*messages.Counts).GetRowsIn), out: rate((*messages.Counts).GetRowsOut),
		busy:       share(to.GetBusyNanos() - from.GetBusyNanos() + int64(stuck)),
		blocked:    share(to.GetBlockedNanos() - from.GetBlockedNanos()),
		publishing: share(to.GetPublishNanos() - from.GetPublishNanos()),
	}
}

func paces(from, to sample) (tasks []pace) {
	for task := range to.tasks {
		tasks = append(tasks, paceOf(from.tasks[task], to.tasks[task]))
	}
	return tasks
}

// recentPaces returns each task's pace over the last few seconds.
func (m *Monitor) recentPaces(now time.Time) []pace {
	if len(m.samples) == 0 {
		return nil
	}
	return paces(m.samples[0], m.sample(now))
}

// together adds up rates, and takes the largest of each share: one partition is enough to hold a job back.
func together(tasks []pace) (all pace) {
	for _, p := range tasks {
		all = pace{all.read + p.read, all.written + p.written, all.in + p.in, all.out + p.out,
			max(all.busy, p.busy), max(all.blocked, p.blocked), max(all.publishing, p.publishing)}
	}
	return all
}

// Point is a job at one moment, with its rates since the one before.
type Point struct {
	AtMillis             int64   `json:"at_millis"`
	RowsReadPerSecond    float64 `json:"rows_read_per_second"`
	RowsWrittenPerSecond float64 `json:"rows_written_per_second"`
	LagMillis            *int64  `json:"lag_millis" doc:"How far the slowest source's watermark is behind the clock; null if there is none."`
	BacklogBytes         uint64  `json:"backlog_bytes" doc:"Of files that have been found and not yet read."`
	BacklogRecords       *uint64 `json:"backlog_records" doc:"Of Kafka topics; null if no source can tell."`
	StateBytes           uint64  `json:"state_bytes"`
}

func (m *Monitor) point(from, to sample) Point {
	rates, total := together(paces(from, to)), m.progress.Total()
	point := Point{AtMillis: to.at.UnixMilli(), RowsReadPerSecond: rates.read, RowsWrittenPerSecond: rates.written,
		BacklogBytes: backlogBytes(total), BacklogRecords: total.BacklogRecords, StateBytes: m.allStateBytes()}
	for _, stage := range m.stages {
		if lag := m.lagMillis(stage, m.progress.Tasks, to.at); lag != nil && (point.LagMillis == nil || *lag > *point.LagMillis) {
			point.LagMillis = lag
		}
	}
	return point
}

func backlogBytes(counts *messages.Counts) uint64 {
	return counts.BytesFound - min(counts.BytesFound, counts.BytesRead)
}

// watermarkOf returns the least watermark of a stage's tasks, or nil if none has one. A source's task that holds no
// split back counts only if none does.
func watermarkOf(stage actors.Outline, tasks []*messages.Counts) *int64 {
	held, furthest := windowing.End, windowing.Beginning
	for _, task := range tasksOf(stage, tasks) {
		if task == nil {
			continue
		}
		if furthest = max(furthest, task.Watermark); stage.Kind != actors.Source || task.SlowestSplit != nil {
			held = min(held, task.Watermark)
		}
	}
	if watermark := min(held, furthest); watermark != windowing.Beginning && watermark != windowing.End {
		return &watermark
	}
	return nil
}

// lagMillis returns how far a source's watermark is behind the clock, or nil.
func (m *Monitor) lagMillis(stage actors.Outline, tasks []*messages.Counts, now time.Time) *int64 {
	scan, watermark := stage.Head().Scan, watermarkOf(stage, tasks)
	if scan == nil || scan.Time == nil || watermark == nil {
		return nil
	}
	if scan.Time.Type.Kind != types.KindTimestampLTZ { // It is a time on the job's wall clock.
		_, offset := now.In(m.progress.Layout.Job().Zone).Zone()
		now = now.Add(time.Duration(offset) * time.Second)
	}
	return new(max(0, now.UnixMilli()-*watermark))
}
