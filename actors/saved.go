package actors

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

const (
	deadLettersState = "the dead letters"
	// carriedSection is what a sink holds back past an epoch. After a generation's last, that has no rows in it, and
	// is named notesSection.
	carriedSection, notesSection = "carried", "notes"
)

// layoutAt lays out a job only to look at what a record has saved for it.
func layoutAt(job *dataflow.Job, record *messages.JobRecord) *Layout {
	return NewLayout(job, &messages.Plan{Job: &messages.JobRecord{Id: record.Id, Generation: record.Generation, KeyGroups: max(1, record.KeyGroups),
		Committed: record.Committed, Published: record.Published}, Parallelism: 1})
}

// Saved returns the parts of a job's committed epoch that a node would start from.
func Saved(job *dataflow.Job, record *messages.JobRecord, node *dataflow.Node) []*messages.Part {
	return layoutAt(job, record).saved(node)
}

// Waiting reports whether a job's committed epoch has rows that a slow sink had yet to be given.
func Waiting(job *dataflow.Job, record *messages.JobRecord, sink *dataflow.Node) bool {
	l := layoutAt(job, record)
	return len(l.partsOf(l.waitingState(sink))) > 0
}

// partsOf returns the restored epoch's parts of some state.
func (l *Layout) partsOf(name string) []*messages.Part {
	return slices.DeleteFunc(slices.Clone(l.plan.Job.Committed.GetParts()), func(part *messages.Part) bool { return part.State != name })
}

// saved returns the parts that a node starts from, which an earlier version of the job may have named otherwise.
func (l *Layout) saved(node *dataflow.Node) []*messages.Part {
	switch heir, inherits := l.inheritance().Heirs[node]; {
	case node.Sink != nil || !inherits:
		return l.partsOf(node.State)
	case heir.Fate == dataflow.Kept:
		return l.partsOf(heir.Saved.Name)
	}
	return nil
}

// inherit works out what becomes of the restored epoch's state.
func (l *Layout) inherit() dataflow.Inheritance {
	if l.plan.Job.Committed == nil {
		return dataflow.Inheritance{}
	}
	var all []*dataflow.Saved
	byName := map[string]*dataflow.Saved{deadLettersState: {}} // These need no heir.
	for _, node := range l.job.Nodes {
		if node.Sink != nil {
			byName[l.waitingState(node)] = new(dataflow.Saved)
		}
	}
	for _, part := range l.plan.Job.Committed.Parts {
		if byName[part.State] == nil {
			byName[part.State] = &dataflow.Saved{Name: part.State, Traits: part.Traits, Rewound: l.plan.Job.Committed.Rewound}
			all = append(all, byName[part.State])
		}
		saved := byName[part.State]
		saved.Sink = saved.Sink || part.Output
		for _, section := range part.Sections {
			if spent := part.Output && l.plan.Job.Published || saved.Sink && section.Name == notesSection; !spent {
				saved.Sections = append(saved.Sections, section.Name)
			}
		}
	}
	return l.job.Inherit(all)
}

// describeStates gives the first part of each state its traits.
func (l *Layout) describeStates(manifest *messages.Manifest) {
	described := map[string]bool{}
	for _, part := range manifest.Parts {
		if !described[part.State] {
			part.Traits, described[part.State] = l.traits()[part.State], true
		}
	}
}

func (l *Layout) allTraits() map[string]*messages.Traits {
	traits := map[string]*messages.Traits{}
	for _, node := range l.job.Nodes {
		if node.State != "" {
			traits[node.State] = node.Traits()
		}
	}
	return traits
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
