package monitor

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/messages"
)

// Status says in words what a job is doing, and why there may be no output.
type Status struct {
	Summary  string    `json:"summary"`
	Findings []Finding `json:"findings" doc:"The gravest first."`
}

// Finding is one thing that holds a job or its output back, and what to do about it.
type Finding struct {
	Kind     string   `json:"kind" enum:"failure,node,bottleneck,hot_key,no_input,watermark,window,late_rows,bad_records,future_rows,filter,held_rows,epoch,rolling_file"`
	Severity Severity `json:"severity" enum:"info,warning,error"`
	Text     string   `json:"text"`
	Stage    int      `json:"stage,omitempty" doc:"The id of the stage that it is about, if any."`
}

// Severity is how much a finding matters.
type Severity string

// The severities.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Error   Severity = "error"
)

// patience is how long something may take before it is worth a warning.
const patience = 3 * time.Second

// diagnosis is the making of one status.
type diagnosis struct {
	*Monitor
	now      time.Time
	recent   []pace
	silent   []string // The nodes that do not answer.
	findings []Finding
}

// noStage is the place of a finding that is about the whole job.
const noStage = -1

func (d *diagnosis) find(kind string, severity Severity, stage int, format string, args ...any) {
	d.findings = append(d.findings, Finding{kind, severity, fmt.Sprintf(format, args...), stage + 1})
}

func (m *Monitor) diagnose(job *messages.JobStatus, now time.Time) Status {
	d := &diagnosis{Monitor: m, now: now, recent: m.recentPaces(now), findings: []Finding{}}
	summary := d.examine(job)
	gravity := []Severity{Error, Warning, Info}
	slices.SortStableFunc(d.findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(gravity, a.Severity), slices.Index(gravity, b.Severity))
	})
	return Status{summary, d.findings}
}

func (d *diagnosis) examine(job *messages.JobStatus) (summary string) {
	state := strings.ToLower(job.State.String())
	switch job.State {
	case messages.JobState_RUNNING:
		for _, check := range []func(){d.silentNodes, d.awaited, d.bottleneck, d.hotKeys, d.input, d.watermarks, d.windows, d.deadLetters, d.filters, d.heldRows, d.unpublished} {
			check()
		}
		return d.running(job)
	case messages.JobState_FAILED:
		d.find("failure", Error, noStage, "%s", job.Detail)
		return fmt.Sprintf("The job has failed, at epoch %d. Once the cause is put right, submitting it again goes on from there.", job.Epoch)
	case messages.JobState_STARTING, messages.JobState_RECOVERING:
		if job.Detail != "" {
			d.find("failure", Error, noStage, "It cannot run yet, and is tried again by itself: %s", job.Detail)
		} else if d.progress.Phase == actors.Restoring {
			d.awaited()
		}
		return fmt.Sprintf("The job is %s, from epoch %d.", state, job.Epoch)
	}
	d.deadLetters()
	d.filters()
	return fmt.Sprintf("The job is %s, at epoch %d, and reads no more.", state, job.Epoch)
}

func (d *diagnosis) running(job *messages.JobStatus) string {
	rates, total := together(d.recent), d.progress.Total()
	summary := fmt.Sprintf("The job is running. It reads %s and writes %s; so far it has read %s and written %s.",
		perSecond(rates.read), perSecond(rates.written), Count(total.RowsRead, "row"), humanize.Comma(int64(total.RowsWritten)))
	if len(d.records) == 0 {
		return summary + " No epoch has committed since it started."
	}
	last := d.records[len(d.records)-1]
	return summary + fmt.Sprintf(" Epoch %d was taken %s ago.", max(job.Epoch, last.Epoch), roughly(d.now.Sub(time.UnixMilli(last.TakenAtMillis))))
}

// silentNodes finds the nodes none of whose tasks answers. One task alone may only be busy.
func (d *diagnosis) silentNodes() {
	silences := map[string][]time.Duration{}
	for task, asked := range d.progress.Unanswered {
		silences[d.nodes[task]] = append(silences[d.nodes[task]], d.now.Sub(cmp.Or(asked, d.now)))
	}
	for _, node := range slices.Sorted(maps.Keys(silences)) {
		if silence := slices.Min(silences[node]); node != "" && len(silences[node]) > 1 && silence >= patience/2 {
			d.silent = append(d.silent, node)
			d.find("node", Warning, noStage, "The job is waiting for node %s, which has not answered for %s. If it stays silent, its work moves to other nodes.",
				node, roughly(silence))
		}
	}
}

// awaited names the tasks and nodes that the coordinator has long been waiting for.
func (d *diagnosis) awaited() {
	waited, tasks := d.now.Sub(d.progress.Since), d.progress.Awaited
	if waited < patience && d.progress.Phase != actors.Restoring {
		return
	}
	if d.progress.Phase == actors.Committing {
		d.find("node", Warning, noStage, "An epoch has waited %s to be committed: the disk, or a majority of the voting nodes, is slow or out of reach.", roughly(waited))
	}
	for i, stage := range d.stages {
		var nodes []string
		for _, task := range tasks {
			if task >= stage.FirstTask && task < stage.FirstTask+stage.Partitions {
				nodes = append(nodes, d.nodes[task])
			}
		}
		if len(nodes) > 0 { // Later stages are only waiting for this one.
			what := map[actors.Phase]string{actors.Restoring: "open, and restore its state", actors.Capturing: "work through its rows and save its state",
				actors.Publishing: "publish"}[d.progress.Phase]
			d.find("node", Warning, i, "The job has waited %s for %s%s to %s.", roughly(waited), nameOf(stage), on(nodes...), what)
			return
		}
	}
}

// nameOf is what a sentence calls a stage.
func nameOf(stage actors.Outline) string {
	if stage.Kind == actors.Partition {
		return quoted(labelOf(stage))
	}
	table, description := tableOf(stage)
	return fmt.Sprintf("the %s %s (%s)", stage.Kind, table, description)
}

func quoted(label string) string { return "“" + label + "”" }

// on says where something runs, unless that is the only process there is.
func on(nodes ...string) string {
	nodes = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(nodes))), func(node string) bool { return node == "" })
	if len(nodes) == 0 {
		return ""
	}
	return " on " + english.PluralWord(len(nodes), "node", "") + " " + english.WordSeries(nodes, "and")
}

// Count says how many there are of a thing, such as "1,024 rows".
func Count(n uint64, thing string) string {
	return humanize.Comma(int64(n)) + " " + english.PluralWord(int(n), thing, "")
}

func perSecond(rows float64) string {
	if rows > 0 && rows < 1 {
		return "under 1 row a second"
	}
	return Count(uint64(math.Round(rows)), "row") + " a second"
}

func percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

func roughly(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < 72*time.Hour:
		return d.Round(time.Second).String()
	}
	return Count(uint64(d/(24*time.Hour)), "day")
}

func timestamp(millis int64) string {
	return time.UnixMilli(millis).UTC().Format("2006-01-02 15:04:05.999")
}
