package dataflow

import (
	"maps"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/messages"
)

// Saved is some state that an earlier version of a job had.
type Saved struct {
	Name     string
	Traits   *messages.Traits
	Sections []string // None if it holds nothing that is still needed.
	Sink     bool
	Rewound  bool // The job had gone past it, and was rolled back.
}

// recogniser pairs a job's nodes with saved states.
type recogniser struct {
	job    *Job
	traits map[*Node]*messages.Traits
	pairs  map[*Node]*Saved
	free   []*Saved
}

// recognise pairs states by their names, and then those that mean the same and share a source: by the steps that
// lead to them, by a sink that they lead to, or because neither has a rival. It makes no pair that is in doubt.
func (j *Job) recognise(saved []*Saved, traits map[*Node]*messages.Traits) map[*Node]*Saved {
	r := recogniser{j, traits, map[*Node]*Saved{}, slices.Clone(saved)}
	sameSteps := func(n *Node, s *Saved) bool { return traits[n].Steps == s.Traits.GetSteps() }
	sameSink := func(n *Node, s *Saved) bool { return overlap(traits[n].Sinks, s.Traits.GetSinks()) }
	r.pair(func(n *Node, s *Saved) bool { return n.State == s.Name && (n.role < upserted || sameSink(n, s)) })
	for _, evidence := range []func(*Node, *Saved) bool{
		func(n *Node, s *Saved) bool { return sameSteps(n, s) && sameSink(n, s) },
		func(n *Node, s *Saved) bool { return sameSteps(n, s) && n.role < upserted },
		sameSink,
		func(n *Node, s *Saved) bool { return n.role != ledger && r.unrivalled(n, s, saved) },
	} {
		r.pair(func(n *Node, s *Saved) bool { return r.alike(n, s) && evidence(n, s) })
	}
	return r.pairs
}

// pair pairs each free node and free state that fit one another and nothing else that is free.
func (r *recogniser) pair(fits func(*Node, *Saved) bool) {
	choices, suitors := map[*Node][]*Saved{}, map[*Saved]int{}
	for n := range r.traits {
		for _, s := range r.free {
			if r.pairs[n] == nil && fits(n, s) {
				choices[n], suitors[s] = append(choices[n], s), suitors[s]+1
			}
		}
	}
	for n, chosen := range choices {
		if len(chosen) == 1 && suitors[chosen[0]] == 1 {
			r.pairs[n], r.free = chosen[0], slices.DeleteFunc(r.free, func(s *Saved) bool { return s == chosen[0] })
		}
	}
}

// alike reports whether a state means what a node's does, has its keys, and comes by each input from one of its sources.
func (r *recogniser) alike(n *Node, s *Saved) bool {
	now := r.traits[n]
	return n.Sink == nil && !s.Sink && overlap(now.Meanings, s.Traits.GetMeanings()) &&
		overlapEverywhere(now.Sources, s.Traits.Sources) && overlapEverywhere(now.Keys, s.Traits.Keys)
}

// overlapEverywhere takes items that start with a place, and reports whether each of a's places has one that b has.
func overlapEverywhere(a, b []string) bool {
	shared := map[string]bool{}
	for _, item := range a {
		place, _, _ := strings.Cut(item, " ")
		shared[place] = shared[place] || slices.Contains(b, item)
	}
	return !slices.Contains(slices.Collect(maps.Values(shared)), false)
}

func (r *recogniser) unrivalled(n *Node, s *Saved, saved []*Saved) bool {
	return !slices.ContainsFunc(saved, func(other *Saved) bool { return other != s && r.alike(n, other) }) &&
		!slices.ContainsFunc(r.job.Nodes, func(other *Node) bool { return other != n && other.State != "" && r.alike(other, s) })
}

func overlap[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}
