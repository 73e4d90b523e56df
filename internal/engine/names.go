package engine

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// NameJobs finds the saved state of each of a script's jobs, which have no names of their own, and returns the
// [Options.Name] for each. A job is known by what it writes, so statements can be added and reordered. If just one
// job and one saved job are then left over, its sinks have been edited.
//
// In a store that is shared, because nobody chose it, another script's jobs are left alone unless they write the same tables.
func NameJobs(store *snapshot.Store, script string, shared bool, jobs []*dataflow.Job) ([]string, error) {
	const recordName = "jobs"
	index := new(messages.JobIndex)
	if err := store.LoadRecord(recordName, index); err != nil {
		return nil, err
	}
	ours := func(saved *messages.JobIndex_Entry) bool { return !shared || saved.Script == script }
	matches, free := make([]*messages.JobIndex_Entry, len(jobs)), slices.Clone(index.Jobs)
	for _, pair := range pairings(jobs, free, ours) {
		if matches[pair.job] == nil && slices.Contains(free, pair.saved) {
			matches[pair.job], free = pair.saved, slices.DeleteFunc(free, func(saved *messages.JobIndex_Entry) bool { return saved == pair.saved })
		}
	}
	free = slices.DeleteFunc(free, func(saved *messages.JobIndex_Entry) bool { return !ours(saved) })
	if first := slices.Index(matches, nil); first >= 0 && len(free) == 1 && !slices.Contains(matches[first+1:], nil) {
		matches[first] = free[0]
	}
	names := make([]string, len(jobs))
	for i, match := range matches {
		if match == nil {
			match = &messages.JobIndex_Entry{Name: strconv.Itoa(len(index.Jobs) + 1)}
			index.Jobs = append(index.Jobs, match)
		}
		names[i], match.Script, match.States = match.Name, script, nil
		for _, node := range jobs[i].Nodes {
			if node.State != "" {
				match.States = append(match.States, node.State)
			}
		}
	}
	return names, store.SaveRecord(recordName, index)
}

type pairing struct {
	job    int
	saved  *messages.JobIndex_Entry
	common int
}

// pairings returns each job with each saved job that has one of its sinks, those with most state in common first.
func pairings(jobs []*dataflow.Job, saved []*messages.JobIndex_Entry, ours func(*messages.JobIndex_Entry) bool) (pairs []pairing) {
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
