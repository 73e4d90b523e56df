package aggregate

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// stepSets finds the entries of the values that a script adds and retracts.
type stepSets struct {
	sets
	stepSlots, stepRows []int32
}

// entriesOf returns an entry for each step that is not an Emit.
func (s *stepSets) entriesOf(steps []Step, values *column.Vector) []int32 {
	s.stepSlots, s.stepRows = s.stepSlots[:0], s.stepRows[:0]
	for _, step := range steps {
		if step.Op != Emit {
			s.stepSlots, s.stepRows = append(s.stepSlots, step.Slot), append(s.stepRows, step.Row)
		}
	}
	if len(s.stepRows) == 0 {
		return nil
	}
	return s.insert(s.stepSlots, s.stepRows, values)
}

// describeEntries returns the slots and the values of some entries.
func (s *stepSets) describeEntries(entries []int32) (slots []int32, values *column.Vector) {
	for _, entry := range entries {
		slots = append(slots, int32(s.table.Keys[0].Ints[entry]))
	}
	values = column.New(s.values().Type)
	values.AppendRows(s.values(), entries)
	return slots, values
}

// bag counts the copies of each of a slot's values. Its items are the entries of its sets.
type bag struct {
	stepSets
	copies []int64
	roster state.Roster
}

func newBag(of types.Type) bag { return bag{stepSets: stepSets{sets: newSets(of)}} }

func (b *bag) items() *state.Roster { return &b.roster }

// admit makes room for new entries, which have no copies yet.
func (b *bag) admit() {
	for b.copies = column.Extend(b.copies, b.table.Len()); b.roster.Born() < len(b.copies); {
		b.roster.Free(b.roster.Add(1))
	}
}

// change adds copies of an entry, and reports whether it came or went. Retracting what is not there does nothing.
func (b *bag) change(entry int32, copies int64) bool {
	before := b.copies[entry]
	b.copies[entry] = max(before+copies, 0)
	switch {
	case before == 0 && copies > 0:
		b.roster.Revive(entry)
	case before > 0 && b.copies[entry] == 0:
		b.roster.Free(entry)
	default:
		b.roster.Touch(entry)
		return false
	}
	return true
}

// each applies a script, and calls visit with each Emit and each step whose value came or went, its Row made the entry.
func (b *bag) each(steps []Step, values *column.Vector, visit func(Step)) {
	entries := b.entriesOf(steps, values)
	b.admit()
	for _, step := range steps {
		if step.Op != Emit {
			step.Row, entries = entries[0], entries[1:]
		}
		if step.Op == Emit || b.change(step.Row, int64(step.Op)) {
			visit(step)
		}
	}
}

func (b *bag) describe(items []int32) (slots []int32, values, copies *column.Vector) {
	slots, values = b.describeEntries(items)
	copies = column.New(types.BigInt)
	copies.Ints = column.Gather(nil, b.copies, items)
	return slots, values, copies
}

func (b *bag) load(slots []int32, values, copies *column.Vector) {
	entries := b.insert(slots, column.Sequence(nil, 0, len(slots)), values)
	b.admit()
	for i, entry := range entries {
		b.change(entry, copies.Ints[i])
	}
}

// distinctValues passes a value on to another runner when its first copy comes, and when its last goes.
type distinctValues struct {
	bag
	inner runner
	steps []Step
}

func (d *distinctValues) grow(slots int) {
	d.bag.grow(slots)
	d.inner.grow(slots)
}

func (d *distinctValues) play(steps []Step, values, into *column.Vector) error {
	d.steps = d.steps[:0]
	d.each(steps, values, func(step Step) { d.steps = append(d.steps, step) })
	return d.inner.play(d.steps, d.values(), into)
}

// occurrences is COLLECT.
type occurrences struct {
	bag
	present []int32
}

func (o *occurrences) play(steps []Step, values, into *column.Vector) error {
	o.each(steps, values, func(step Step) {
		if step.Op == Emit {
			o.present = slices.DeleteFunc(o.appendEntries(o.present[:0], step.Slot, 0), func(entry int32) bool { return o.copies[entry] == 0 })
			into.Children[0].AppendRows(o.values(), o.present)
			into.Children[1].Ints = column.Gather(into.Children[1].Ints, o.copies, o.present)
			into.EndList()
		}
	})
	return nil
}

// heapPick keeps each slot's values in a pairing heap, the best on top. A value that has gone is taken out only when
// it gets there.
type heapPick struct {
	bag
	reversal
	tops          []int32    // By slot: an entry plus 1, as in heapNode.
	nodes         []heapNode // By entry plus 1.
	pairs, picked []int32
}

type heapNode struct {
	child, sibling int32
	inHeap         bool
}

func (h *heapPick) grow(slots int) {
	h.bag.grow(slots)
	h.tops = column.Extend(h.tops, slots)
}

func (h *heapPick) play(steps []Step, values, into *column.Vector) error {
	h.picked = h.picked[:0]
	h.each(steps, values, func(step Step) {
		switch top := &h.tops[step.Slot]; step.Op {
		case Add:
			h.push(step.Slot, step.Row)
		case Emit:
			for *top != 0 && h.copies[*top-1] == 0 {
				*top = h.pop(*top)
			}
			h.picked = append(h.picked, *top-1)
		}
	})
	h.appendPicked(into, h.values(), h.picked)
	return nil
}

func (h *heapPick) load(slots []int32, values, copies *column.Vector) {
	h.bag.load(slots, values, copies)
	for i, entry := range h.entries {
		h.push(slots[i], entry)
	}
}

func (h *heapPick) push(slot, entry int32) {
	if h.nodes = column.Extend(h.nodes, len(h.copies)+1); !h.nodes[entry+1].inHeap {
		h.nodes[entry+1] = heapNode{inHeap: true}
		h.tops[slot] = h.meld(h.tops[slot], entry+1)
	}
}

// beats breaks ties by the whole value, so that the pick does not depend on the shape of the heap.
func (h *heapPick) beats(a, b int) bool {
	v := h.values()
	return h.prefer(v, a, v, b) || h.inField && !h.prefer(v, b, v, a) && column.Compare(v, a, v, b) < 0
}

func (h *heapPick) meld(a, b int32) int32 {
	if a == 0 || b == 0 {
		return a + b
	}
	if h.beats(int(b-1), int(a-1)) {
		a, b = b, a
	}
	h.nodes[b].sibling, h.nodes[a].child = h.nodes[a].child, b
	return a
}

// pop removes a heap's top, and returns the next.
func (h *heapPick) pop(top int32) (next int32) {
	h.nodes[top].inHeap, h.pairs = false, h.pairs[:0]
	for first := h.nodes[top].child; first != 0; {
		second := h.nodes[first].sibling
		rest := h.nodes[second].sibling
		h.pairs, first = append(h.pairs, h.meld(first, second)), rest
	}
	for _, pair := range slices.Backward(h.pairs) {
		next = h.meld(next, pair)
	}
	return next
}
