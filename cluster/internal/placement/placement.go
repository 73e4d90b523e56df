// Package placement decides which node runs each task and which keeps its second copy, by consistent hashing with
// bounded load. It does no I/O.
package placement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"
)

// Ring orders nodes for each key, so that adding or removing one changes little else.
type Ring struct {
	points []point
	nodes  int
}

type point struct {
	hash uint64
	node string
}

// NewRing returns the ring of some node IDs.
func NewRing(nodes []string) Ring {
	const pointsPerNode = 32
	r := Ring{nodes: len(nodes)}
	for _, node := range nodes {
		for i := range uint64(pointsPerNode) {
			r.points = append(r.points, point{xxh3.HashStringSeed(node, i), node})
		}
	}
	slices.SortFunc(r.points, func(a, b point) int { return cmp.Compare(a.hash, b.hash) })
	return r
}

// First returns the first node that suits, going round from a key; "" if none does.
func (r Ring) First(key string, suits func(node string) bool) string {
	start, _ := slices.BinarySearchFunc(r.points, xxh3.HashString(key), func(p point, hash uint64) int { return cmp.Compare(p.hash, hash) })
	for i := range r.points {
		if node := r.points[(start+i)%len(r.points)].node; suits(node) {
			return node
		}
	}
	return ""
}

// Slot is a task, whichever generation it is of.
type Slot struct {
	Name  string
	Stage string // Slots of one stage are spread evenly.
	Pin   string // The only node that it can run on, if any.
}

// Plan is the nodes of each slot, by its name.
type Plan struct{ Owners, Copies map[string]string }

// Nodes returns all the nodes that the plan uses.
func (p Plan) Nodes() []string {
	nodes := slices.AppendSeq(slices.Collect(maps.Values(p.Owners)), maps.Values(p.Copies))
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

// Place gives each of a job's slots an owner among workers, and a second copy on one of holders if there is another.
// No worker has more than one slot of a stage more than any other. Within that bound a slot stays where it was, or
// else goes to where its copy is, or else to the first worker round the ring that has room: so only the state that
// must move does.
func Place(job string, slots []Slot, workers, holders []string, previous Plan) Plan {
	plan := Plan{map[string]string{}, map[string]string{}}
	stages := map[string][]Slot{}
	for _, slot := range slots {
		stages[slot.Stage] = append(stages[slot.Stage], slot)
	}
	ring := NewRing(workers)
	for _, slots := range stages {
		placeStage(job, slots, ring, workers, previous, plan.Owners)
	}
	// Copies stay among the job's own nodes where they can, so that fewer nodes can bring it down.
	if own := plan.Nodes(); len(own) > 1 {
		holders = own
	}
	ring = NewRing(holders)
	for slot, owner := range plan.Owners {
		if next := ring.First(key(job, slot), func(node string) bool { return node != owner }); next != "" {
			plan.Copies[slot] = next
		}
	}
	return plan
}

func key(job, slot string) string { return fmt.Sprint(job, "/", slot) }

func placeStage(job string, slots []Slot, ring Ring, workers []string, previous Plan, owners map[string]string) {
	share, extras := len(slots)/ring.nodes, len(slots)%ring.nodes
	loads := make(map[string]int, len(workers))
	for _, worker := range workers {
		loads[worker] = 0
	}
	hasRoom := func(node string) bool {
		load, works := loads[node]
		return works && (load < share || load == share && extras > 0)
	}
	for _, choose := range []func(Slot) string{
		func(slot Slot) string { return previous.Owners[slot.Name] },
		func(slot Slot) string { return previous.Copies[slot.Name] },
		func(slot Slot) string { return ring.First(key(job, slot.Name), hasRoom) },
	} {
		for _, slot := range slots {
			if slot.Pin != "" {
				owners[slot.Name] = slot.Pin
			} else if node := choose(slot); owners[slot.Name] == "" && hasRoom(node) {
				if owners[slot.Name], loads[node] = node, loads[node]+1; loads[node] > share {
					extras--
				}
			}
		}
	}
}
