// Package monitor watches one job. It is told the job's progress, keeps a bounded history of it, and gives the job's
// graph with rates, its progress records, its logs and output, its metrics, and in words what it is waiting for. It
// does no I/O, and callers pass the time in. Start at [Monitor].
package monitor

import (
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/messages"
)

const (
	sampleInterval = time.Second
	rateSamples    = 6 // Rates are over the time that so many samples span.

	// What is kept. Past these, the oldest goes.
	maxPoints  = 600
	maxRecords = 100
	maxLines   = 1000
)

// Monitor is what is known of one job, across its generations. It is safe for concurrent use.
type Monitor struct {
	mutex sync.Mutex

	// Of the latest generation.
	progress actors.Progress
	stages   []actors.Outline
	nodes    []string    // By task.
	samples  []sample    // Oldest first.
	lastRead []time.Time // By stage: when it last read a row, or else when the generation began.
	atEpoch  []*messages.Counts

	stateBytes   map[string]uint64 // By the state's name, as of the last epoch.
	history      []Point
	records      []Record
	logs, output []Line
	sequence     int64
}

// New returns a monitor that has been told nothing.
func New(now time.Time) *Monitor {
	// Starting from the clock keeps lines in order for a reader who goes on with the next leader's monitor.
	return &Monitor{sequence: now.UnixMicro()}
}

// Note takes the job's progress, and returns the records of the epochs that are new in it. nodeOf names a task's node.
func (m *Monitor) Note(progress actors.Progress, nodeOf func(actors.Task) string, now time.Time) (records []Record) {
	if progress.Layout == nil {
		return nil
	}
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if progress.Layout != m.progress.Layout {
		m.begin(progress.Layout, nodeOf, now)
	}
	for i, stage := range m.stages {
		if actors.Sum(tasksOf(stage, progress.Tasks)).RowsRead > actors.Sum(tasksOf(stage, m.progress.Tasks)).RowsRead {
			m.lastRead[i] = now
		}
	}
	m.progress = progress
	for _, line := range progress.Lines {
		m.add(line.Line, m.nodes[line.Task])
	}
	for _, epoch := range progress.Epochs {
		records = append(records, m.record(epoch))
	}
	m.records = keepLast(append(m.records, records...), maxRecords)
	if progress.Started && now.Sub(m.samples[len(m.samples)-1].at) >= sampleInterval {
		latest := m.sample(now)
		m.history = keepLast(append(m.history, m.point(m.samples[len(m.samples)-1], latest)), maxPoints)
		m.samples = keepLast(append(m.samples, latest), rateSamples)
	}
	return records
}

func (m *Monitor) begin(layout *actors.Layout, nodeOf func(actors.Task) string, now time.Time) {
	nothing := make([]*messages.Counts, len(layout.Tasks))
	m.progress, m.stages, m.nodes, m.atEpoch = actors.Progress{Layout: layout, Tasks: nothing}, layout.Outlines(), nil, nothing
	for _, task := range layout.Tasks {
		m.nodes = append(m.nodes, nodeOf(task))
	}
	m.samples = []sample{{at: now, tasks: make([]reading, len(layout.Tasks))}}
	m.lastRead = slices.Repeat([]time.Time{now}, len(m.stages))
}

// tasksOf picks a stage's share of something that each task has.
func tasksOf[T any](stage actors.Outline, all []T) []T {
	return all[stage.FirstTask:][:stage.Partitions]
}

func keepLast[T any](items []T, limit int) []T { return items[max(0, len(items)-limit):] }

// Line is something that the job logged or printed.
type Line struct {
	Sequence int64  `json:"sequence" doc:"Rises with each line; give the last one as after to read on."`
	AtMillis int64  `json:"at_millis"`
	Node     string `json:"node"`
	Level    string `json:"level" doc:"info, warn or error; empty for a printed row."`
	Text     string `json:"text"`
}

func (m *Monitor) add(line *messages.Line, node string) {
	into := &m.logs
	if line.Level == "" {
		into = &m.output
	}
	m.sequence++
	*into = keepLast(append(*into, Line{m.sequence, line.AtMillis, node, line.Level, line.Text}), maxLines)
}

// Tee returns a logger whose records also go among the job's logs, for whatever runs the job on some node.
func (m *Monitor) Tee(log *slog.Logger, node string) *slog.Logger {
	return actors.Tee(log, func(line *messages.Line) {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		m.add(line, node)
	})
}

// Topic is one part of a [Report].
type Topic string

// The topics.
const (
	StatusTopic   Topic = "status"
	GraphTopic    Topic = "graph"
	HistoryTopic  Topic = "history"
	ProgressTopic Topic = "progress"
	LogsTopic     Topic = "logs"
	OutputTopic   Topic = "output"
)

// Question asks for a report.
type Question struct {
	Topic Topic
	After int64 // Leaves out lines up to this sequence, records up to this epoch, or points up to this time.
}

// Report has the one field that answers a [Question].
type Report struct {
	Status   Status
	Graph    Graph
	History  []Point
	Progress []Record
	Lines    []Line
}

// Report answers a question about the job, whose status says whether it runs.
func (m *Monitor) Report(job *messages.JobStatus, question Question, now time.Time) (report Report) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	sequence := func(line Line) int64 { return line.Sequence }
	switch question.Topic {
	case StatusTopic:
		report.Status = m.diagnose(job, now)
	case GraphTopic:
		report.Graph = m.graph(job.State == messages.JobState_RUNNING, now)
	case HistoryTopic:
		report.History = after(m.history, question.After, func(point Point) int64 { return point.AtMillis })
	case ProgressTopic:
		report.Progress = after(m.records, question.After, func(record Record) int64 { return int64(record.Epoch) })
	case LogsTopic:
		report.Lines = after(m.logs, question.After, sequence)
	case OutputTopic:
		report.Lines = after(m.output, question.After, sequence)
	}
	return report
}

// after never returns nil, which JSON would have as null.
func after[T any](items []T, last int64, place func(T) int64) []T {
	return slices.DeleteFunc(append([]T{}, items...), func(item T) bool { return place(item) <= last })
}
