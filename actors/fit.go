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

// layoutAt lays out a job only to look at what a record has saved for it.
func layoutAt(job *dataflow.Job, record *messages.JobRecord) *Layout {
	return NewLayout(job, &messages.Plan{Job: &messages.JobRecord{Id: record.Id, Generation: record.Generation, KeyGroups: max(1, record.KeyGroups),
		Committed: record.Committed, Published: record.Published}, Parallelism: 1})
}

// Fit is what becomes of saved state under a job that may have been edited, in the query's own terms.
type Fit struct {
	Kept    []string
	Added   []string // It starts empty.
	Dropped []string // The job has no place for it.
}

// Err refuses a job that would lose state.
func (f Fit) Err() error {
	if len(f.Dropped) == 0 {
		return nil
	}
	text := "the job has changed, and would lose saved state:\n  - " + strings.Join(f.Dropped, "\n  - ")
	if len(f.Added) > 0 {
		text += "\nIt now has instead:\n  + " + strings.Join(f.Added, "\n  + ")
	}
	return permanent{errors.New(text)}
}

// Compare returns how the state of one job would fit another, whatever it holds, after a clean stop.
func Compare(old, edited *dataflow.Job) Fit {
	l, manifest := layoutAt(old, new(messages.JobRecord)), new(messages.Manifest)
	for _, node := range old.Nodes {
		if node.State != "" {
			manifest.Parts = append(manifest.Parts, &messages.Part{State: node.State, Output: node.Sink != nil, Lineage: node.Lineage,
				SinkNumber: uint32(l.sinkNumber(node)), Sections: []*messages.Section{{}}})
		}
	}
	return layoutAt(edited, &messages.JobRecord{Committed: manifest, Published: true}).Fit()
}

// Fit compares the job with its restored epoch, if it has one. State that holds nothing is no loss.
func (l *Layout) Fit() (fit Fit) {
	owners := map[string]*dataflow.Node{}
	for _, s := range l.stages {
		for _, node := range s.Nodes {
			owners[node.State] = node
		}
	}
	for _, node := range l.job.Nodes {
		switch {
		case node.State == "" || node.Sink != nil || l.plan.Job.Committed == nil:
		case len(l.saved(node.State)) == 0:
			fit.Added = append(fit.Added, node.State)
		default:
			fit.Kept = append(fit.Kept, node.State)
		}
	}
	for _, part := range l.plan.Job.Committed.GetParts() {
		switch owner, spent := owners[part.State], part.Output && l.plan.Job.Published; {
		case owner == nil && len(part.Sections) > 0 && !spent:
			fit.Dropped = append(fit.Dropped, part.State)
		case owner != nil && part.Lineage != "" && part.Lineage != owner.Lineage:
			fit.Dropped = append(fit.Dropped, "the means to retract "+part.State+part.Lineage)
		}
	}
	slices.Sort(fit.Dropped)
	fit.Dropped = slices.Compact(fit.Dropped)
	return fit
}

// Added is Fit().Added.
func (l *Layout) Added() []string { return l.Fit().Added }

// CheckFit is Fit().Err().
func (l *Layout) CheckFit() error { return l.Fit().Err() }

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
