package monitor

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/messages"
)

// Watched is a job, and its monitor.
type Watched struct {
	Name    string
	Running bool
	Epoch   uint64 // The last that committed.
	*Monitor
}

// Collector exports the jobs that it returns when it is scraped. Give it only those that are coordinated here, so
// that a job is counted once however many nodes are scraped.
type Collector struct {
	Jobs func() []Watched
	Now  func() time.Time
}

// metric is one series for each T. One whose value is nil is left out.
type metric[T any] struct {
	name, help string
	kind       prometheus.ValueType
	of         func(T) *float64
}

const (
	counter = prometheus.CounterValue
	gauge   = prometheus.GaugeValue
)

type jobFigures struct {
	Watched
	*messages.Counts
	last *Record
}

var jobMetrics = []metric[jobFigures]{
	{"running", "1 while the job runs.", gauge, func(j jobFigures) *float64 { return new(map[bool]float64{true: 1}[j.Running]) }},
	{"epoch", "The last epoch that committed.", gauge, func(j jobFigures) *float64 { return whole(j.Epoch) }},
	{"rows_read_total", "Rows that sources have read.", counter, func(j jobFigures) *float64 { return whole(j.RowsRead) }},
	{"bytes_read_total", "Bytes of files that sources have read.", counter, func(j jobFigures) *float64 { return whole(j.BytesRead) }},
	{"rows_written_total", "Rows that sinks were given.", counter, func(j jobFigures) *float64 { return whole(j.RowsWritten) }},
	{"late_rows_total", "Rows that came too late to count.", counter, func(j jobFigures) *float64 { return whole(j.LateRows) }},
	{"bad_records_total", "Records that could not be read.", counter, func(j jobFigures) *float64 { return whole(j.BadRecords) }},
	{"future_rows_total", "Rows too far ahead of the clock to move the watermark.", counter, func(j jobFigures) *float64 { return whole(j.FutureRows) }},
	{"network_bytes_total", "Bytes of rows that were sent between nodes.", counter, func(j jobFigures) *float64 { return whole(j.BytesSent) }},
	{"state_bytes", "The size of the last epoch's state.", gauge, func(j jobFigures) *float64 { return whole(j.allStateBytes()) }},
	{"epoch_duration_seconds", "How long the last epoch took, from its barrier until it was published.", gauge,
		ofLastEpoch(func(r *Record) float64 { return r.DurationMillis / 1000 })},
	{"epoch_timestamp_seconds", "When the last epoch began.", gauge, ofLastEpoch(func(r *Record) float64 { return float64(r.TakenAtMillis) / 1000 })},
}

func ofLastEpoch(of func(*Record) float64) func(jobFigures) *float64 {
	return func(j jobFigures) *float64 {
		if j.last == nil {
			return nil
		}
		return new(of(j.last))
	}
}

type stageFigures struct {
	Stage
	counts    *messages.Counts
	lagMillis *int64
}

var stageMetrics = []metric[stageFigures]{
	{"rows_in_total", "Rows that the stage has taken.", counter, func(s stageFigures) *float64 { return whole(s.RowsIn) }},
	{"rows_out_total", "Rows that the stage has passed on or written.", counter, func(s stageFigures) *float64 { return whole(s.RowsOut) }},
	{"network_bytes_total", "Bytes of rows that the stage has sent to other nodes.", counter, func(s stageFigures) *float64 { return whole(s.counts.BytesSent) }},
	{"busy_ratio", "The share of the last few seconds that its busiest partition worked.", gauge, func(s stageFigures) *float64 { return &s.Busy }},
	{"backpressure_ratio", "The share of the last few seconds that it waited for a later stage.", gauge, func(s stageFigures) *float64 { return &s.Backpressure }},
	{"state_bytes", "The size of its state in the last epoch.", gauge, func(s stageFigures) *float64 { return whole(s.StateBytes) }},
	{"watermark_seconds", "Its least watermark, as a Unix time.", gauge, func(s stageFigures) *float64 { return scaled(s.Watermark, 1000) }},
	{"lag_seconds", "How far a source's watermark is behind the clock.", gauge, func(s stageFigures) *float64 { return scaled(s.lagMillis, 1000) }},
	{"backlog_records", "Records that a source has yet to read, if it can tell.", gauge, func(s stageFigures) *float64 { return scaled(s.counts.BacklogRecords, 1) }},
	{"backlog_bytes", "Bytes of files that a source has yet to read.", gauge, only(actors.Source, func(c *messages.Counts) float64 { return float64(backlogBytes(c)) })},
	{"write_seconds_total", "Time that a sink has spent writing.", counter, only(actors.Sink, func(c *messages.Counts) float64 { return time.Duration(c.WriteNanos).Seconds() })},
	{"publish_seconds_total", "Time that a sink has spent publishing.", counter, only(actors.Sink, func(c *messages.Counts) float64 { return time.Duration(c.PublishNanos).Seconds() })},
	{"waiting_rows", "Rows that a sink has yet to write.", gauge, only(actors.Sink, func(c *messages.Counts) float64 { return float64(c.WaitingRows) })},
}

func only(kind actors.Kind, of func(*messages.Counts) float64) func(stageFigures) *float64 {
	return func(s stageFigures) *float64 {
		if s.Kind != kind {
			return nil
		}
		return new(of(s.counts))
	}
}

func whole(n uint64) *float64 { return new(float64(n)) }

func scaled[N int64 | uint64](n *N, divisor float64) *float64 {
	if n == nil {
		return nil
	}
	return new(float64(*n) / divisor)
}

// family is the metrics of one kind of thing.
type family[T any] struct {
	prefix  string
	labels  []string
	metrics []metric[T]
}

var (
	jobFamily   = family[jobFigures]{"millrace_job_", []string{"job_name"}, jobMetrics}
	stageFamily = family[stageFigures]{"millrace_stage_", []string{"job_name", "stage", "kind", "table"}, stageMetrics}
)

func (f family[T]) description(m metric[T]) *prometheus.Desc {
	return prometheus.NewDesc(f.prefix+m.name, m.help, f.labels, nil)
}

func (f family[T]) describe(into chan<- *prometheus.Desc) {
	for _, m := range f.metrics {
		into <- f.description(m)
	}
}

func (f family[T]) series(of T, labels ...string) (all []prometheus.Metric) {
	for _, m := range f.metrics {
		if value := m.of(of); value != nil {
			if series, err := prometheus.NewConstMetric(f.description(m), m.kind, *value, labels...); err == nil {
				all = append(all, series)
			}
		}
	}
	return all
}

// Describe implements [prometheus.Collector].
func (*Collector) Describe(into chan<- *prometheus.Desc) {
	jobFamily.describe(into)
	stageFamily.describe(into)
}

// Collect implements [prometheus.Collector].
func (c *Collector) Collect(into chan<- prometheus.Metric) {
	for _, job := range c.Jobs() {
		for _, series := range job.series(c.Now()) {
			into <- series
		}
	}
}

func (w Watched) series(now time.Time) []prometheus.Metric {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	job := jobFigures{Watched: w, Counts: w.progress.Total()}
	if len(w.records) > 0 {
		job.last = &w.records[len(w.records)-1]
	}
	all := jobFamily.series(job, w.Name)
	for i, stage := range w.graph(w.Running, now).Stages {
		outline, table := w.stages[i], ""
		if stage.Kind != actors.Partition {
			table, _ = tableOf(outline)
		}
		figures := stageFigures{stage, actors.Sum(tasksOf(outline, w.progress.Tasks)), w.lagMillis(outline, w.progress.Tasks, now)}
		all = append(all, stageFamily.series(figures, w.Name, strconv.Itoa(stage.ID), string(stage.Kind), table)...)
	}
	return all
}
