package monitor

import (
	"strings"
	"time"

	"github.com/millrace-engine/millrace/actors"
)

// Graph is a job's stages, each after those that feed it.
type Graph struct {
	Stages []Stage `json:"stages"`
}

// Stage is some fused steps, with their rates over the last few seconds.
type Stage struct {
	ID               int         `json:"id" doc:"From 1, as EXPLAIN numbers stages."`
	Kind             actors.Kind `json:"kind" enum:"source,partition,sink"`
	Label            string      `json:"label"`
	Steps            []string    `json:"steps"`
	Inputs           []int       `json:"inputs"`
	Partitions       int         `json:"partitions"`
	RowsIn           uint64      `json:"rows_in" doc:"In this generation."`
	RowsOut          uint64      `json:"rows_out"`
	RowsInPerSecond  float64     `json:"rows_in_per_second"`
	RowsOutPerSecond float64     `json:"rows_out_per_second"`
	Watermark        *int64      `json:"watermark" doc:"In milliseconds; null if it has none."`
	Busy             float64     `json:"busy" doc:"The share of its time that its busiest partition works, from 0 to 1."`
	Backpressure     float64     `json:"backpressure" doc:"The share of its time that it waits for a later stage, from 0 to 1."`
	StateBytes       uint64      `json:"state_bytes"`
}

// GraphOf returns the graph of a job that is not being watched.
func GraphOf(layout *actors.Layout) Graph {
	var m Monitor
	m.begin(layout, func(actors.Task) string { return "" }, time.Time{})
	return m.graph(false, time.Time{})
}

func (m *Monitor) graph(running bool, now time.Time) Graph {
	graph, recent := Graph{Stages: []Stage{}}, m.recentPaces(now)
	if !running {
		clear(recent)
	}
	for i, outline := range m.stages {
		counts, rates := actors.Sum(tasksOf(outline, m.progress.Tasks)), together(tasksOf(outline, recent))
		stage := Stage{ID: i + 1, Kind: outline.Kind, Label: labelOf(outline), Inputs: []int{}, Partitions: outline.Partitions,
			RowsIn: counts.RowsIn, RowsOut: counts.RowsOut + counts.RowsWritten, RowsInPerSecond: rates.in, RowsOutPerSecond: rates.out + rates.written,
			Watermark: watermarkOf(outline, m.progress.Tasks), Busy: rates.busy, Backpressure: rates.blocked}
		for _, node := range outline.Nodes {
			stage.Steps, stage.StateBytes = append(stage.Steps, node.Label), stage.StateBytes+m.stateBytes[node.State]
		}
		for _, input := range outline.Inputs {
			stage.Inputs = append(stage.Inputs, input+1)
		}
		graph.Stages = append(graph.Stages, stage)
	}
	return graph
}

// labelOf names a stage by the step that says most about it.
func labelOf(stage actors.Outline) string {
	switch stage.Kind {
	case actors.Source:
		label, _, _ := strings.Cut(stage.Head().Label, "; decode")
		return label
	case actors.Sink:
		return stage.Nodes[len(stage.Nodes)-1].Label
	}
	return stage.Head().Label
}

// tableOf returns the table that a source reads or a sink writes, and what that is connected to.
func tableOf(stage actors.Outline) (name, description string) {
	if scan := stage.Head().Scan; scan != nil {
		return scan.Table, scan.Source.String()
	}
	last := stage.Nodes[len(stage.Nodes)-1]
	return last.Output.Table, last.Sink.String()
}
