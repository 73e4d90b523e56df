package dataflow

import (
	"fmt"
	"slices"
	"strings"
)

// Explain describes the job: its stages in the order that rows pass through them, what each step keeps, and what
// each sink is promised.
func (j *Job) Explain() string {
	var text strings.Builder
	for i, stage := range j.Stages() {
		fmt.Fprintf(&text, "Stage %d, %s\n", i+1, stage.partitioning())
		for place, n := range stage.Nodes {
			fmt.Fprintf(&text, "  %2d. %s", j.number(n), n.Label)
			if len(n.Inputs) > 0 && (place == 0 || n.Inputs[0] != stage.Nodes[place-1]) {
				fmt.Fprintf(&text, "  <- %s", j.numbers(n.Inputs))
			}
			if n.Frees != "" {
				fmt.Fprintf(&text, "\n      state is freed %s", n.Frees)
			}
			if n.Unbounded && j.Endless() {
				text.WriteString("\n      state has no bound")
			}
			if n.Sink != nil {
				fmt.Fprintf(&text, "\n      guarantee: %s", n.guarantee())
			}
			text.WriteByte('\n')
		}
	}
	return text.String()
}

func (j *Job) number(n *Node) int { return slices.Index(j.Nodes, n) + 1 }

func (j *Job) numbers(nodes []*Node) string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = fmt.Sprint(j.number(n))
	}
	return strings.Join(texts, ", ")
}

func (s Stage) partitioning() string {
	switch s.Head().Exchange {
	case ByKey:
		return "partitioned by key"
	case Gather:
		return "in one partition"
	}
	return "at the source"
}

func (n *Node) guarantee() string {
	var caveats []string
	for _, scan := range n.Scans() {
		if !scan.Source.Replayable() {
			caveats = append(caveats, fmt.Sprintf("%s cannot replay, so a crash loses its rows since the last epoch", scan.Table))
		}
	}
	if !n.Sink.Transactional() {
		caveats = append(caveats, "the sink cannot commit, so a restart can repeat its rows since the last epoch")
	}
	if len(caveats) == 0 {
		return "exactly once"
	}
	return strings.Join(caveats, "; ")
}
