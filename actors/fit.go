package actors

import (
	"errors"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// saved returns the restored parts of some state.
func (l *Layout) saved(name string) []*messages.Part {
	return slices.DeleteFunc(slices.Clone(l.plan.Job.Committed.GetParts()), func(part *messages.Part) bool { return part.State != name })
}

// Added lists the state that the job has and its restored epoch lacks, which therefore starts empty.
func (l *Layout) Added() (added []string) {
	for _, node := range l.job.Nodes {
		if node.State != "" && node.Sink == nil && l.plan.Job.Committed != nil && len(l.saved(node.State)) == 0 {
			added = append(added, node.State)
		}
	}
	return added
}

// CheckFit refuses a job that has no place for some of the state that was saved. State that holds nothing is no loss.
func (l *Layout) CheckFit() error {
	owners := map[string]*dataflow.Node{}
	for _, s := range l.stages {
		for _, node := range s.Nodes {
			owners[node.State] = node
		}
	}
	var lost []string
	for _, part := range l.plan.Job.Committed.GetParts() {
		switch owner, spent := owners[part.State], part.Output && l.plan.Job.Published; {
		case owner == nil && len(part.Sections) > 0 && !spent:
			lost = append(lost, part.State)
		case owner != nil && part.Lineage != "" && part.Lineage != owner.Lineage:
			lost = append(lost, "the means to retract "+part.State+part.Lineage)
		}
	}
	if len(lost) == 0 {
		return nil
	}
	slices.Sort(lost)
	text := "the job has changed, and would lose saved state:\n  - " + strings.Join(slices.Compact(lost), "\n  - ")
	if added := l.Added(); len(added) > 0 {
		text += "\nIt now has instead:\n  + " + strings.Join(added, "\n  + ")
	}
	return permanent{errors.New(text)}
}

// sinkNumber tells a sink from the job's others, and stays the same when they are added or reordered, since what it
// has staged is filed under it.
func (l *Layout) sinkNumber(sink *dataflow.Node) int {
	next := 0
	for _, part := range l.plan.Job.Committed.GetParts() {
		if part.State == sink.State {
			return int(part.SinkNumber)
		} else if part.Output {
			next = max(next, int(part.SinkNumber)+1)
		}
	}
	for _, node := range l.job.Nodes[:max(0, slices.Index(l.job.Nodes, sink))] {
		if node.Sink != nil {
			next++
		}
	}
	return next
}
