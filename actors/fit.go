package actors

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/messages"
)

// Fit is what becomes of saved state under a job that may have been edited, in the query's own terms.
type Fit struct {
	Kept    []string // As it is, or made again from other state.
	Added   []string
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
	var saved []*dataflow.Saved
	for _, node := range old.Nodes {
		if node.Sink != nil {
			saved = append(saved, &dataflow.Saved{Name: node.State, Traits: node.Traits(), Sink: true})
		} else if node.State != "" {
			saved = append(saved, &dataflow.Saved{Name: node.State, Traits: node.Traits(), Sections: []string{"any"}})
		}
	}
	return fitOf(edited, edited.Inherit(saved))
}

// Fit compares the job with its restored epoch, if it has one. State that holds nothing is no loss.
func (l *Layout) Fit() Fit { return fitOf(l.job, l.inheritance()) }

// FitOf says what would become of the state that a job has saved, under a graph.
func FitOf(job *dataflow.Job, record *messages.JobRecord) Fit { return layoutAt(job, record).Fit() }

// FitAfterStop is like [FitOf] for a job that is running, and whose sinks will publish all that they hold as it stops.
func FitAfterStop(job *dataflow.Job, committed *messages.Manifest) Fit {
	estate := layoutAt(job, &messages.JobRecord{Committed: committed}).inheritance()
	estate.Orphans = slices.DeleteFunc(estate.Orphans, func(s *dataflow.Saved) bool { return s.Sink })
	return fitOf(job, estate)
}

func fitOf(job *dataflow.Job, estate dataflow.Inheritance) (fit Fit) {
	for _, node := range job.Nodes {
		heir, stateful := estate.Heirs[node]
		switch {
		case !stateful, node.Sink != nil && heir.Fate == dataflow.Kept:
		case heir.Fate == dataflow.Kept:
			fit.Kept = append(fit.Kept, node.State)
		case heir.Fate == dataflow.Lost:
			fit.Dropped = append(fit.Dropped, lossOf(node, heir))
		case heir.Fate == dataflow.Reconciled:
			fit.Kept = append(fit.Kept, node.State+", which will be brought into line with the current result")
		case heir.Fate == dataflow.Rebuilt && heir.Saved != nil:
			fit.Kept = append(fit.Kept, node.State+", which starts again from the current result")
		case heir.Fate == dataflow.Rebuilt:
			fit.Added = append(fit.Added, node.State+", which starts from the current result")
		default:
			fit.Added = append(fit.Added, node.State+", which starts empty")
		}
	}
	for _, orphan := range estate.Orphans {
		if orphan.Sink {
			fit.Dropped = append(fit.Dropped, "rows of "+orphan.Name+" that are not yet published; first run the job as it was, and stop it cleanly")
		} else {
			fit.Dropped = append(fit.Dropped, orphan.Name)
		}
	}
	slices.Sort(fit.Dropped)
	return fit
}

// lossOf says why some state no longer matches the rows that its node is given.
func lossOf(node *dataflow.Node, heir dataflow.Heir) string {
	const elsewhere = "; write the new result to another place"
	switch {
	case heir.Rekeyed:
		return node.State + ", since its key now stands for something else"
	case heir.Moved:
		return node.State + ", since the sink has none of its old addresses; if the server is the same, list an old address " +
			"beside the new for one run, and if it is another, --drop-state sends it the current result"
	case heir.Recoded:
		return node.State + ", since its rows came through a Go function that this build may have changed; " +
			"if no function has, set 'pipeline.functions-unchanged' = 'true'"
	case heir.Saved == nil:
		return "the means to retract " + node.State + ", since rows of another kind were written there" + elsewhere
	case slices.Contains(heir.Saved.Sections, operators.Overflowed):
		return fmt.Sprintf("the means to retract %s, which have taken more than %d MiB%s", node.State, operators.MaxLedgerBytes>>20, elsewhere)
	case node.Sink != nil:
		return "the means to retract " + node.State + ", since the steps that made its rows have changed" + elsewhere
	}
	return node.State + ", since the steps that make and retract its rows have changed, and it cannot be made again from other state"
}
