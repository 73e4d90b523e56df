package monitor

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// input finds sources that have nothing to read.
func (d *diagnosis) input() {
	for i, stage := range d.stages {
		tasks, silence := tasksOf(stage, d.progress.Tasks), d.now.Sub(d.lastRead[i])
		if rates := together(tasksOf(stage, d.recent)); stage.Kind != actors.Source || rates.blocked > 0.1 || rates.busy > 0.5 {
			continue
		}
		switch counts := actors.Sum(tasks); {
		case counts.RowsRead+counts.BadRecords > 0 && (silence < patience || tasks[0].GetExhausted()):
		case counts.RowsRead+counts.BadRecords > 0:
			d.find("no_input", Info, i, "No new row has come from %s for %s.", nameOf(stage), roughly(silence))
		case counts.Splits == 0:
			d.find("no_input", Warning, i, "No row has come from %s since the job started, %s ago: it has found nothing to read. Check that it names the right place.",
				nameOf(stage), roughly(silence))
		default:
			d.find("no_input", Warning, i, "No row has come from %s since the job started, %s ago. Check that something writes to it, and where the table is set to start reading.",
				nameOf(stage), roughly(silence))
		}
	}
}

// watermarks names the split that holds each source's watermark.
func (d *diagnosis) watermarks() {
	for i, stage := range d.stages {
		tasks := tasksOf(stage, d.progress.Tasks)
		if scan := stage.Head().Scan; scan == nil || scan.Time == nil || tasks[0].GetExhausted() {
			continue
		}
		watermark := watermarkOf(stage, d.progress.Tasks)
		text := fmt.Sprintf("The watermark of %s has yet to start", stage.Head().Scan.Table)
		if watermark != nil {
			text = fmt.Sprintf("The watermark of %s is at %s", stage.Head().Scan.Table, timestamp(*watermark))
		}
		holder := slowestOf(tasks)
		split := holder.GetSlowestSplit()
		switch silence := time.Duration(split.GetSilentMillis()) * time.Millisecond; {
		case split == nil:
			d.find("watermark", Info, i, "%s. No split holds it; it moves when a row with a later time is read.", text)
		case split.Backlog:
			d.find("watermark", Info, i, "%s, held by %s, which has more to read.", text, split.Id)
		case silence < patience:
			d.find("watermark", Info, i, "%s, held by %s.", text, split.Id)
		case split.Ahead || d.anotherSourceIsAhead(stage.Head().Scan, holder.Watermark):
			d.find("watermark", Warning, i, "%s, held by %s, which has been silent for %s while others went ahead. "+
				"SET 'table.exec.source.idle-timeout' lets the watermark go on without a silent split.", text, split.Id, roughly(silence))
		default:
			d.find("watermark", Info, i, "%s, held by %s, which has been silent for %s. It moves when a row with a later time is read; "+
				"'table.exec.source.idle-timeout' helps only once another split is ahead.", text, split.Id, roughly(silence))
		}
	}
}

// slowestOf returns the task whose split holds a source's watermark, or nil.
func slowestOf(tasks []*messages.Counts) (slowest *messages.Counts) {
	for _, task := range tasks {
		if task.GetSlowestSplit() != nil && (slowest == nil || task.Watermark < slowest.Watermark) {
			slowest = task
		}
	}
	return slowest
}

// anotherSourceIsAhead looks at the tasks of a scan, and of those whose watermarks meet its own.
func (d *diagnosis) anotherSourceIsAhead(scan *dataflow.Scan, watermark int64) bool {
	companions := d.progress.Layout.Job().Companions(scan)
	return slices.ContainsFunc(d.stages, func(stage actors.Outline) bool {
		return slices.Contains(companions, stage.Head().Scan) &&
			slices.ContainsFunc(tasksOf(stage, d.progress.Tasks), func(task *messages.Counts) bool { return task != nil && task.Watermark > watermark })
	})
}

// windows says how far the watermark is from the end of each stage's next window.
func (d *diagnosis) windows() {
	for i, stage := range d.stages {
		end := d.nextWindowEnd(stage)
		switch watermark := watermarkOf(stage, d.progress.Tasks); {
		case end == windowing.End:
		case slices.ContainsFunc(stage.Nodes, (*dataflow.Node).FollowsClock):
			d.find("window", Info, i, "The next window of %s ends by the clock, in %s.", nameOf(stage), roughly(max(0, time.UnixMilli(end).Sub(d.now))))
		case watermark == nil:
			d.find("window", Info, i, "The next window of %s ends at %s, and no watermark has reached it yet.", nameOf(stage), timestamp(end))
		case *watermark < end-1:
			d.find("window", Info, i, "The next window of %s ends at %s. Its result comes when the watermark, now at %s, has gone %s further.",
				nameOf(stage), timestamp(end), timestamp(*watermark), roughly(time.UnixMilli(end-1).Sub(time.UnixMilli(*watermark))))
		}
	}
}

func (d *diagnosis) nextWindowEnd(stage actors.Outline) int64 {
	end := windowing.End
	for _, task := range tasksOf(stage, d.progress.Tasks) {
		if task != nil && task.NextWindowEnd != nil {
			end = min(end, *task.NextWindowEnd)
		}
	}
	return end
}

// unpublished finds output that has been written, and cannot be seen yet.
func (d *diagnosis) unpublished() {
	for i, stage := range d.stages {
		if stage.Kind != actors.Sink {
			continue
		}
		counts := d.progress.Tasks[stage.FirstTask]
		if rows := counts.GetUnpublishedRows(); rows > 0 && stage.Nodes[len(stage.Nodes)-1].Sink.Transactional() {
			when := fmt.Sprintf("One is taken every %s; SET 'execution.checkpointing.interval' changes that.", d.progress.EpochInterval)
			if d.progress.EpochInterval == 0 {
				when = "With no data directory, that comes at the end of input."
			}
			d.find("epoch", Info, i, "The next epoch will publish %s to %s. %s", Count(rows, "row"), nameOf(stage), when)
		}
		if counts.GetCarrying() {
			d.find("rolling_file", Info, i, "Some output to %s is in files that are still open, or partitions that are not yet committed. "+
				"Its 'sink.rolling-policy' and 'sink.partition-commit' options say when they appear.", nameOf(stage))
		}
	}
}
