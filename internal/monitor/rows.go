package monitor

import (
	"slices"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/windowing"
)

// deadLetters counts the rows that the job could not use.
func (d *diagnosis) deadLetters() {
	const where = "`millrace dead-letters` lists them."
	for i, stage := range d.stages {
		counts := actors.Sum(tasksOf(stage, d.progress.Tasks))
		if counts.LateRows > 0 {
			d.find("late_rows", Warning, i, "%s came late, after the watermark had passed, and did not count. A longer WATERMARK delay would admit such rows; %s",
				Count(counts.LateRows, "row"), where)
		}
		if counts.BadRecords > 0 {
			d.find("bad_records", Warning, i, "%s of %s could not be read; %s", Count(counts.BadRecords, "bad record"), nameOf(stage), where)
		}
		if counts.FutureRows > 0 {
			d.find("future_rows", Warning, i, "%s of %s had a time far ahead of the clock, and did not move the watermark. "+
				"Check the time's unit and zone, or SET 'table.exec.source.future-tolerance'.", Count(counts.FutureRows, "row"), nameOf(stage))
		}
	}
}

// filters finds steps with no state that have let nothing through.
func (d *diagnosis) filters() {
	d.eachDeadEnd(func(stage int, node *dataflow.Node, taken uint64) {
		if node.Exchange == dataflow.Fused && node.State == "" && node.Feeds == nil {
			d.find("filter", Warning, stage, "The step %s has taken %s and dropped every one. Check its condition; one that is NULL drops a row too.",
				quoted(node.Label), Count(taken, "row"))
		}
	})
}

// heldRows finds steps that have kept all that they took, for some reason other than a window's end.
func (d *diagnosis) heldRows() {
	d.eachDeadEnd(func(stage int, node *dataflow.Node, taken uint64) {
		if (node.Exchange == dataflow.Fused && node.State == "") || d.nextWindowEnd(d.stages[stage]) != windowing.End {
			return
		}
		awaits := "a match, the watermark or the next epoch"
		if d.progress.Layout.Job().Batch {
			awaits = "the end of its input, as this is a batch job"
		}
		d.find("held_rows", Info, stage, "The step %s has taken %s and given none so far. It waits for %s.", quoted(node.Label), Count(taken, "row"), awaits)
	})
}

// eachDeadEnd visits the steps, sinks aside, that have taken rows and given none.
func (d *diagnosis) eachDeadEnd(visit func(stage int, node *dataflow.Node, taken uint64)) {
	for i, stage := range d.stages {
		tasks, given := tasksOf(stage, d.progress.Tasks), make([]uint64, len(stage.Nodes))
		for _, task := range tasks {
			for step, rows := range task.GetStepRows() {
				given[step] += rows
			}
		}
		for step, node := range stage.Nodes {
			taken := actors.Sum(tasks).RowsIn
			if step > 0 {
				taken = given[slices.Index(stage.Nodes, node.Inputs[0])]
			}
			if taken > 0 && given[step] == 0 && node.Sink == nil {
				visit(i, node, taken)
			}
		}
	}
}
