package engine

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// NameJobs finds the saved state of each of a script's jobs, which have no names of their own, and returns the
// [Options.Name] for each. A job is known by what it writes, so statements can be added and reordered. If just one
// job and one saved job are then left over, its sinks have been edited. A new job's name starts with stem.
//
// In a store that is shared, because nobody chose it, another script's jobs are left alone unless they write the same tables.
func (p *Process) NameJobs(script, stem string, shared bool, jobs []*dataflow.Job) []string {
	taken, supervisors := p.known()
	var free []*messages.Job
	for _, name := range taken {
		if saved := supervisors[name].job(); saved.Spec.Script != "" {
			free = append(free, saved)
		}
	}
	ours := func(saved *messages.Job) bool { return !shared || saved.Spec.ScriptName == script }
	matches := make([]*messages.Job, len(jobs))
	for _, pair := range pairings(jobs, free, ours) {
		if matches[pair.job] == nil && slices.Contains(free, pair.saved) {
			matches[pair.job], free = pair.saved, slices.DeleteFunc(free, func(saved *messages.Job) bool { return saved == pair.saved })
		}
	}
	free = slices.DeleteFunc(free, func(saved *messages.Job) bool { return !ours(saved) })
	if len(free) > 1 { // The others may have been submitted through the API.
		free = slices.DeleteFunc(free, func(saved *messages.Job) bool { return saved.Spec.ScriptName != script })
	}
	if first := slices.Index(matches, nil); first >= 0 && len(free) == 1 && !slices.Contains(matches[first+1:], nil) {
		matches[first] = free[0]
	}
	names := make([]string, len(jobs))
	for i, match := range matches {
		names[i] = cmp.Or(match.GetSpec().GetName(), stem)
		for n := 2; match == nil && slices.Contains(taken, names[i]); n++ {
			names[i] = fmt.Sprint(stem, "-", n)
		}
		taken = append(taken, names[i])
	}
	return names
}

type pairing struct {
	job    int
	saved  *messages.Job
	common int
}

// pairings returns each job with each saved job that has one of its sinks, those with most state in common first.
func pairings(jobs []*dataflow.Job, saved []*messages.Job, ours func(*messages.Job) bool) (pairs []pairing) {
	for i, job := range jobs {
		for _, entry := range saved {
			pair, sameSink := pairing{job: i, saved: entry}, false
			for _, node := range job.Nodes {
				if slices.Contains(entry.States, node.State) {
					pair.common++
					sameSink = sameSink || node.Sink != nil && (node.Sink.Transactional() || ours(entry))
				}
			}
			if sameSink {
				pairs = append(pairs, pair)
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pairing) int { return cmp.Compare(b.common, a.common) })
	return pairs
}
