package dataflow

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/messages"
)

// A retraction must repeat its row. So when the steps after an updating node are edited, or are new, what lies beyond
// them cannot just go on: the node restates its current rows to them, and state that followed from the old rows is
// made again. Where that cannot be done, the edit loses state.

// Fate is what an edit does to a node's state.
type Fate uint8

// The fates.
const (
	Kept       Fate = iota
	New             // It starts empty.
	Rebuilt         // It starts empty, and is given the current rows of its feeders.
	Reconciled      // It is rebuilt, and told what its sink has, which is then sent the difference.
	Lost            // It starts empty, since what was saved no longer matches its input.
)

// Heir is a node's part in an [Inheritance].
type Heir struct {
	Fate    Fate
	Saved   *Saved // Nil if nothing that was saved is like it.
	Rekeyed bool   // Its keys have the same names as those that were saved, and are computed otherwise.
	Recoded bool   // Its rows came through a Go function, in another build.
	Moved   bool   // It is lost because its sink has another address.
	Doubted bool   // Its sink may not have the upserts that it was given.
}

// Inheritance says how a job goes on from the state of an earlier version of itself.
type Inheritance struct {
	Heirs map[*Node]Heir // Each node with state.
	// Restating has the nodes that start by giving their current rows, and Told those that are passed such rows.
	Restating, Told map[*Node]bool
	// Orphans is the state that is still needed, and that no node has.
	Orphans []*Saved
}

// Inherit works out what becomes of some saved state.
func (j *Job) Inherit(saved []*Saved) Inheritance {
	e := estate{traits: map[*Node]*messages.Traits{}, disturbed: map[*Node]bool{}, saved: saved}
	for _, n := range j.Nodes {
		if n.State != "" {
			e.traits[n] = n.Traits()
		}
	}
	e.pairs = j.recognise(saved, e.traits)
	for settled := false; !settled; settled = e.settled() {
		e.Inheritance = Inheritance{Heirs: map[*Node]Heir{}, Restating: map[*Node]bool{}, Told: map[*Node]bool{}}
		for _, n := range j.Nodes {
			if n.State != "" {
				e.decide(n)
			}
		}
	}
	e.Orphans = slices.DeleteFunc(slices.Clone(saved), func(s *Saved) bool {
		return len(s.Sections) == 0 || s.Traits.GetDerived() || slices.ContainsFunc(j.Nodes, func(n *Node) bool { return e.pairs[n] == s })
	})
	return e.Inheritance
}

// estate is an [Inheritance] that is being worked out.
type estate struct {
	Inheritance
	saved     []*Saved
	traits    map[*Node]*messages.Traits
	pairs     map[*Node]*Saved
	disturbed map[*Node]bool // They cannot be kept from rows that are restated for another.
}

func (e *estate) decide(n *Node) {
	feeders, between := n.feeders()
	heir := Heir{Saved: e.pairs[n], Recoded: e.recoded(n)}
	switch {
	case n.Sink != nil && len(feeders) == 1 && feeders[0].role >= whole: // Which answers for the sink.
		if heir.Saved != nil && !e.doubted(n) || feeders[0].role == whole {
			e.Heirs[n] = Heir{Fate: ifElse(heir.Saved != nil, Kept, New), Saved: heir.Saved}
			return
		}
		heir.Fate = Rebuilt
	case heir.Saved != nil && !overlapEverywhere(e.traits[n].Keys, heir.Saved.Traits.GetKeys()):
		heir.Fate, heir.Rekeyed = ifElse(len(heir.Saved.Sections) > 0, Lost, New), true
	case heir.Saved != nil && e.current(n, feeders, between):
	default:
		heir.Fate = e.renew(n, heir.Saved, feeders)
	}
	if n.role >= upserted && heir.Saved != nil && len(heir.Saved.Sections) > 0 {
		later := n.downstream(func(*Node) bool { return true })
		if heir.Doubted = n.role == upserted && slices.ContainsFunc(later, e.doubted); slices.ContainsFunc(later, e.stranded) {
			heir.Fate, heir.Moved = Lost, true
		}
	}
	if e.Heirs[n] = heir; heir.Fate == Kept || !n.follows(feeders) {
		return
	}
	for _, step := range append(between, n) {
		e.Told[step] = true
	}
	for _, feeder := range feeders {
		e.Restating[feeder] = e.Heirs[feeder].Fate == Kept && feeder.Restates()
	}
}

func ifElse(condition bool, then, otherwise Fate) Fate {
	if condition {
		return then
	}
	return otherwise
}

// current reports whether a node's saved state matches the retractions that are to come.
func (e *estate) current(n *Node, feeders, between []*Node) bool {
	was := e.pairs[n].Traits
	if !n.follows(feeders) {
		return len(was.GetFeeders()) == 0 || n.Sink != nil
	}
	if e.disturbed[n] || was.GetLineage() != e.traits[n].Lineage || e.recoded(n) {
		return false
	}
	// A user's function can change unseen, which it costs only time to allow for.
	if n.role >= whole && slices.ContainsFunc(between, (*Node).opaque) && e.renewable(n, e.pairs[n], feeders) && !forgetful(feeders) {
		return false
	}
	var now []string
	for _, feeder := range feeders {
		if heir := e.Heirs[feeder]; feeder.Updating && heir.Fate != Kept && heir.Fate != Reconciled {
			return false
		} else if heir.Saved != nil {
			now = append(now, heir.Saved.Name)
		}
	}
	return slices.Equal(now, was.GetFeeders())
}

// renew returns the fate of a node whose saved state, if it has any, is not current.
func (e *estate) renew(n *Node, s *Saved, feeders []*Node) Fate {
	restated := n.follows(feeders) && canRestate(feeders, e.unread)
	afresh := ifElse(restated && slices.ContainsFunc(feeders, func(feeder *Node) bool { return !e.unread(feeder) }), Rebuilt, New)
	switch {
	case n.Sink != nil && s != nil && n.Sink.Mode() == connectors.Changelog && (!restated || !wantsLedger(n.Sink)):
		return ifElse(restated, Rebuilt, Kept) // It shows changes as they happen, and holds no table.
	case n.Sink != nil:
		return ifElse(s == nil, afresh, Lost)
	case n.role == ledger && s == nil:
		return ifElse(e.sinkIsOld(n), Lost, afresh)
	case n.role == upserted && (!e.sinkIsOld(n) || restated && (afresh == New || forgetful(feeders))):
		return afresh // No key is deleted for the mere loss of its state.
	case s == nil || len(s.Sections) == 0:
		return afresh
	case !e.renewable(n, s, feeders) || forgetful(feeders):
		return Lost
	}
	return ifElse(n.role >= upserted, Reconciled, afresh)
}

func (e *estate) renewable(n *Node, s *Saved, feeders []*Node) bool {
	return n.role != primary && s.Traits.GetDerived() && canRestate(feeders, e.unread) && !slices.Contains(s.Sections, operators.Overflowed)
}

// unread reports whether a node has never given a row.
func (e *estate) unread(n *Node) bool { return e.Heirs[n].Fate == New }

func (e *estate) sinkIsOld(n *Node) bool {
	return slices.ContainsFunc(e.saved, func(s *Saved) bool { return slices.Contains(e.traits[n].Sinks, s.Name) })
}

// settled looks for state that is kept and would be passed restated rows. A step that is not fused to its input cannot
// tell those from others, and so passes them to all that follow it.
func (e *estate) settled() bool {
	before := len(e.disturbed)
	for step := range e.Told {
		if step.State != "" || step.Exchange == Fused {
			continue
		}
		for _, reached := range step.downstream(func(n *Node) bool { return n.State == "" }) {
			if reached.State != "" && !e.Told[reached] {
				e.disturbed[reached] = true
			}
		}
	}
	return len(e.disturbed) == before
}
