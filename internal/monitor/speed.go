package monitor

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/actors"
)

// bottleneck names the busiest stage, if it has next to no time to spare. A source is one only if nothing after it is.
func (d *diagnosis) bottleneck() {
	const saturated = 0.7
	slowest, most := noStage, saturated
	for i, stage := range slices.Backward(d.stages) {
		rates := together(tasksOf(stage, d.recent))
		if stage.Kind == actors.Source && slowest != noStage && d.stages[slowest].Kind != actors.Source {
			continue
		}
		if rates.busy > most {
			slowest, most = i, rates.busy
		}
	}
	if slowest == noStage || len(d.silent) > 0 {
		return
	}
	stage := d.stages[slowest]
	rates, where := together(tasksOf(stage, d.recent)), on(tasksOf(stage, d.nodes)...)
	switch stage.Kind {
	case actors.Source:
		d.find("bottleneck", Info, slowest, "The bottleneck is %s%s, with the steps fused to it: it is busy %s of the time, at %s. More cores or nodes would read faster.",
			nameOf(stage), where, percent(rates.busy), perSecond(rates.read))
	case actors.Partition:
		d.find("bottleneck", Warning, slowest, "The bottleneck is %s%s: it is busy %s of the time, at %s.%s %s", nameOf(stage), where, percent(rates.busy),
			perSecond(rates.in), d.heldBack(slowest), map[bool]string{true: "It runs in one partition.", false: "Rescale the job to more partitions, if there are cores for them."}[stage.Partitions == 1])
	case actors.Sink:
		doing := map[bool]string{true: "publishing", false: "writing"}[rates.publishing > rates.busy/2]
		d.find("bottleneck", Warning, slowest, "The bottleneck is %s%s: it spends %s of its time %s, and takes %s.%s Speed up what it writes to, or send it fewer rows.",
			nameOf(stage), where, percent(rates.busy), doing, perSecond(rates.written), d.heldBack(slowest))
	}
}

// heldBack says what waits for a stage.
func (d *diagnosis) heldBack(stage int) (text string) {
	if waiting := actors.Sum(tasksOf(d.stages[stage], d.progress.Tasks)).WaitingRows; waiting > 0 {
		text = fmt.Sprintf(" It has %s waiting.", Count(waiting, "row"))
	}
	for _, earlier := range d.stages[:stage] {
		if together(tasksOf(earlier, d.recent)).blocked > 0.5 {
			return text + " Reading is held back to match."
		}
	}
	return text
}

// hotKeys finds a partition that gets several times the rows that the others do on average.
func (d *diagnosis) hotKeys() {
	const skew, leastRows = 4, 1000
	for i, stage := range d.stages {
		if stage.Kind != actors.Partition || stage.Partitions == 1 {
			continue
		}
		tasks, hot := tasksOf(stage, d.progress.Tasks), 0
		for partition, task := range tasks {
			if task.GetRowsIn() > tasks[hot].GetRowsIn() {
				hot = partition
			}
		}
		rows, all := tasks[hot].GetRowsIn(), actors.Sum(tasks).RowsIn
		if rows < leastRows || rows*uint64(stage.Partitions-1) < skew*(all-rows) {
			continue
		}
		severity := map[bool]Severity{true: Warning, false: Info}[tasksOf(stage, d.recent)[hot].busy > 0.5]
		d.find("hot_key", severity, i, "Partition %d of the %d of %s%s has had %s of the rows, so a hot key, or a few, is in it. More partitions will not help; a finer key would.",
			hot, stage.Partitions, nameOf(stage), on(tasksOf(stage, d.nodes)[hot]), percent(float64(rows)/float64(all)))
	}
}
