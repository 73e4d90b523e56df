package monitor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

const script = `
CREATE TABLE clicks (ts TIMESTAMP(3), page STRING, WATERMARK FOR ts AS ts)
WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv', 'source.monitor-interval' = '1 s');
CREATE TABLE totals (page STRING, n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
INSERT INTO totals SELECT page, COUNT(*) FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' MINUTE)
GROUP BY page, window_start, window_end;`

// The tasks of the script's job, without that of its dead letters.
const (
	source = iota
	left
	right
	sink
)

var (
	nodes   = []string{"n0", "n1", "n2", "n3", "n1"}
	start   = time.Date(2026, 5, 1, 12, 0, 0, 0, time.UTC)
	running = &messages.JobStatus{State: messages.JobState_RUNNING}
)

// watched is a monitor, and a job whose progress a test makes up.
type watched struct {
	*Monitor
	layout *actors.Layout
	now    time.Time
}

func watch(t *testing.T) *watched {
	compiled, err := sql.Compile("job.sql", script, sql.Config{Registry: linked.Registry()})
	if err != nil {
		t.Fatal(err)
	}
	return &watched{New(start), actors.NewLayout(compiled.Jobs()[0], &messages.Plan{Job: snapshot.NewJobRecord(8), Parallelism: 2}), start}
}

// run reports once a second. edit is given the progress of a job that reads 100 rows a second, and how long it has run.
func (w *watched) run(seconds int, edit func(p *actors.Progress, elapsed int64)) {
	for range seconds {
		w.now = w.now.Add(time.Second)
		elapsed := int64(w.now.Sub(start))
		p := actors.Progress{Layout: w.layout, Started: true, Phase: actors.BetweenEpochs, Unanswered: make([]time.Time, len(w.layout.Tasks))}
		for range w.layout.Tasks {
			p.Tasks = append(p.Tasks, &messages.Counts{AgeNanos: elapsed, Watermark: windowing.Beginning})
		}
		p.Tasks[source].RowsRead = 100 * uint64(w.now.Sub(start).Seconds())
		edit(&p, elapsed)
		w.Note(p, func(task actors.Task) string { return nodes[slices.Index(w.layout.Tasks, task)] }, w.now)
	}
}

func (w *watched) report(topic Topic, after int64) Report {
	return w.Report(running, Question{topic, after}, w.now)
}

func TestStatusSaysWhatHoldsOutputBack(t *testing.T) {
	noon := start.UnixMilli()
	for _, c := range []struct {
		kind     string
		severity Severity
		want     string
		edit     func(p *actors.Progress, elapsed int64)
	}{
		{"bottleneck", Warning, "the sink totals (out (json)) on node n3: it spends 100% of its time publishing, and takes 200 rows a second. Reading is held back",
			func(p *actors.Progress, elapsed int64) {
				p.Tasks[source].BlockedNanos, p.Tasks[sink].BusyNanos, p.Tasks[sink].PublishNanos = elapsed, elapsed, elapsed
				p.Tasks[sink].RowsWritten = uint64(elapsed / 5e6)
			}},
		{"bottleneck", Warning, "the sink totals (out (json)) on node n3: it spends 100% of its time writing",
			func(p *actors.Progress, _ int64) { p.Tasks[sink], p.Unanswered[sink] = nil, start }},
		{"bottleneck", Warning, "on nodes n1 and n2: it is busy 80% of the time", func(p *actors.Progress, elapsed int64) {
			p.Tasks[source].BusyNanos, p.Tasks[right].BusyNanos = elapsed, elapsed*8/10
		}},
		{"hot_key", Info, "on node n2 has had 95% of the rows", func(p *actors.Progress, _ int64) {
			p.Tasks[left].RowsIn, p.Tasks[right].RowsIn = 500, 9500
		}},
		{"watermark", Warning, "is at 2026-05-01 12:00:00, held by clicks-7, which has been silent for 40s while others went ahead. SET 'table.exec.source.idle-timeout'",
			func(p *actors.Progress, _ int64) {
				p.Tasks[source].Watermark, p.Tasks[source].SlowestSplit = noon, &messages.SlowestSplit{Id: "clicks-7", SilentMillis: 40_000, Ahead: true}
			}},
		{"window", Info, "ends at 2026-05-01 12:01:00. Its result comes when the watermark, now at 2026-05-01 12:00:15, has gone 45s further",
			func(p *actors.Progress, _ int64) {
				p.Tasks[left].Watermark, p.Tasks[right].Watermark, p.Tasks[right].NextWindowEnd = noon+20_000, noon+15_000, new(noon+60_000)
			}},
		{"node", Warning, "on node n2 to work through its rows", func(p *actors.Progress, _ int64) {
			p.Phase, p.Since, p.Awaited = actors.Capturing, start, []int{right, sink}
		}},
		{"node", Warning, "node n1, which has not answered for 10s", func(p *actors.Progress, _ int64) { p.Unanswered[left], p.Unanswered[sink+1] = start, start }},
		{"no_input", Warning, "it has found nothing to read", func(p *actors.Progress, _ int64) { p.Tasks[source].RowsRead = 0 }},
		{"no_input", Info, "for 9s", func(p *actors.Progress, _ int64) { p.Tasks[source].RowsRead = 5 }},
		{"future_rows", Warning, "2 rows of the source clicks", func(p *actors.Progress, _ int64) { p.Tasks[source].FutureRows = 2 }},
		{"epoch", Info, "publish 7 rows to the sink totals", func(p *actors.Progress, _ int64) { p.Tasks[sink].UnpublishedRows = 7 }},
		{"rolling_file", Info, "'sink.rolling-policy'", func(p *actors.Progress, _ int64) { p.Tasks[sink].Carrying = true }},
	} {
		w := watch(t)
		w.run(10, c.edit)
		status := w.report(StatusTopic, 0).Status
		if !slices.ContainsFunc(status.Findings, func(f Finding) bool {
			return f.Kind == c.kind && f.Severity == c.severity && strings.Contains(f.Text, c.want)
		}) {
			t.Errorf("no %s of kind %s says %q: %+v", c.severity, c.kind, c.want, status)
		}
	}
}

func TestAHealthyJobHasNoWarning(t *testing.T) {
	w := watch(t)
	w.run(10, func(p *actors.Progress, elapsed int64) {
		p.Tasks[left].RowsIn, p.Tasks[right].RowsIn, p.Tasks[sink].BusyNanos = 4000, 6000, elapsed/2
	})
	status := w.report(StatusTopic, 0).Status
	if !strings.Contains(status.Summary, "reads 100 rows a second") || slices.ContainsFunc(status.Findings, func(f Finding) bool { return f.Severity != Info }) {
		t.Errorf("got %+v", status)
	}
}

func TestAMonitorThatWasToldNothingStillAnswers(t *testing.T) {
	for state := range messages.JobState_name {
		job := &messages.JobStatus{State: messages.JobState(state), Detail: "node n2 was lost"}
		if status := New(start).Report(job, Question{Topic: StatusTopic}, start).Status; status.Summary == "" ||
			job.State == messages.JobState_RECOVERING && !strings.Contains(status.Findings[0].Text, job.Detail) {
			t.Errorf("%s: %+v", job.State, status)
		}
		if graph := New(start).Report(job, Question{Topic: GraphTopic}, start).Graph; graph.Stages == nil {
			t.Errorf("%s: the stages would be null", job.State)
		}
	}
}

func TestHistoryIsBoundedAndCanBeReadOn(t *testing.T) {
	w := watch(t)
	w.run(2*maxLines, func(p *actors.Progress, elapsed int64) {
		epoch := uint64(elapsed / 1e9)
		p.Tasks[source].Watermark = start.UnixMilli() + elapsed/1e6 - 2500
		p.Lines = []actors.Line{{Line: &messages.Line{Text: fmt.Sprint(epoch)}, Task: sink}}
		p.Epochs = []actors.Epoch{{Manifest: &messages.Manifest{Epoch: epoch}, Began: w.now, Tasks: p.Tasks}}
	})
	history, records, output := w.report(HistoryTopic, 0).History, w.report(ProgressTopic, 0).Progress, w.report(OutputTopic, 0).Lines
	if len(history) != maxPoints || len(records) != maxRecords || len(output) != maxLines || len(w.report(LogsTopic, 0).Lines) != 0 {
		t.Fatalf("kept %d points, %d records and %d lines", len(history), len(records), len(output))
	}
	if point := history[maxPoints-1]; point.RowsReadPerSecond != 100 || *point.LagMillis != 2500 {
		t.Errorf("the last point is %+v", point)
	}
	if last := w.report(ProgressTopic, 1999).Progress; len(last) != 1 || last[0].RowsRead != 100 || last[0].Sources[0].Table != "clicks" {
		t.Errorf("the last record is %+v", last)
	}
	if last := w.report(OutputTopic, output[maxLines-2].Sequence).Lines; len(last) != 1 || last[0].Text != "2000" || last[0].Node != "n3" {
		t.Errorf("the last line is %+v", last)
	}
}

func TestMetricsAreConsistent(t *testing.T) {
	w := watch(t)
	w.run(10, func(p *actors.Progress, elapsed int64) {
		p.Tasks[source].BlockedNanos, p.Tasks[source].Watermark, p.Tasks[left].BytesSent = elapsed/4, start.UnixMilli(), 64
	})
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(&Collector{Now: func() time.Time { return w.now }, Jobs: func() []Watched { return []Watched{{"j", true, 3, w.Monitor}} }})
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]float64{}
	for _, family := range families {
		got[family.GetName()] = family.Metric[0].GetGauge().GetValue() + family.Metric[0].GetCounter().GetValue()
	}
	for name, want := range map[string]float64{"millrace_job_rows_read_total": 1000, "millrace_job_epoch": 3, "millrace_job_network_bytes_total": 64,
		"millrace_stage_lag_seconds": 10, "millrace_stage_watermark_seconds": float64(start.Unix())} {
		if got[name] != want {
			t.Errorf("%s is %v, want %v", name, got[name], want)
		}
	}
	if stage := w.report(GraphTopic, 0).Graph.Stages[0]; stage.Backpressure != 0.25 {
		t.Errorf("the source is %+v", stage)
	}
}
