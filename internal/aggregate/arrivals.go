package aggregate

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// arrival is which of a slot's rows a call picks by when they came.
type arrival uint8

const (
	anyArrival arrival = iota // It does not pick that way.
	firstArrival
	lastArrival
	onlyArrival // There must be no other.
)

// arrivals keeps every copy of a slot's values, in the order that they came. A retraction takes the oldest copy. The
// result is one of them, or else is computed from them all.
type arrivals struct {
	stepSets
	arrival arrival
	plain   accumulator

	roster        state.Roster
	entryOf       []int32 // By item.
	bySlot        []ends
	byEntry       []ends
	inSlot, twins []link // By item.
	crowded       int    // How many slots have more than the only arrival that they may.

	asked                 int // How many results are due.
	askedSlots, askedRows []int32
}

func newArrivals(arg *expr.Expr, by arrival, plain accumulator) *arrivals {
	return &arrivals{stepSets: stepSets{sets: newSets(arg.Type)}, arrival: by, plain: plain}
}

func (a *arrivals) grow(slots int) {
	a.sets.grow(slots)
	a.bySlot = growEnds(a.bySlot, slots)
}

func (a *arrivals) play(steps []Step, values, into *column.Vector) error {
	entries := a.entriesOf(steps, values)
	a.byEntry = growEnds(a.byEntry, a.table.Len())
	for _, step := range steps {
		if step.Op != Emit {
			a.change(step.Slot, entries[0], step.Op)
			entries = entries[1:]
		} else if a.ask(a.bySlot[step.Slot]); len(a.askedRows) >= 16*column.BatchRows {
			if err := a.answer(into); err != nil {
				return err
			}
		}
	}
	return a.answer(into)
}

func (a *arrivals) change(slot, entry int32, op Op) {
	list, copies := &a.bySlot[slot], &a.byEntry[entry]
	a.crowded -= a.crowding(*list)
	if op == Add {
		item := a.roster.Add(1)
		a.entryOf, a.inSlot, a.twins = append(a.entryOf, entry), append(a.inSlot, link{}), append(a.twins, link{})
		list.push(a.inSlot, item)
		copies.push(a.twins, item)
	} else if item := copies.oldest; item >= 0 {
		a.roster.Free(item)
		list.remove(a.inSlot, item)
		copies.remove(a.twins, item)
	}
	a.crowded += a.crowding(*list)
}

func (a *arrivals) crowding(list ends) int {
	if a.arrival == onlyArrival && list.oldest != list.newest {
		return 1
	}
	return 0
}

// ask notes the values that a result is made from.
func (a *arrivals) ask(list ends) {
	item := list.oldest
	if a.arrival == lastArrival || a.arrival == onlyArrival {
		item = list.newest
	}
	for ; item >= 0; item = a.inSlot[item].newer {
		if a.askedSlots, a.askedRows = append(a.askedSlots, int32(a.asked)), append(a.askedRows, a.entryOf[item]); a.arrival != anyArrival {
			break
		}
	}
	a.asked++
}

func (a *arrivals) answer(into *column.Vector) error {
	a.plain.reset()
	a.plain.grow(a.asked)
	if err := a.plain.add(a.askedSlots, a.askedRows, a.values()); err != nil {
		return err
	}
	slots := column.Sequence(a.askedSlots, 0, a.asked)
	a.asked, a.askedSlots, a.askedRows = 0, slots[:0], a.askedRows[:0]
	return a.plain.result(slots, into)
}

func (a *arrivals) items() *state.Roster { return &a.roster }

func (a *arrivals) describe(items []int32) (slots []int32, values, copies *column.Vector) {
	slots, values = a.describeEntries(column.Gather(nil, a.entryOf, items))
	copies = column.New(types.Null) // Each item is one copy.
	copies.PadNulls(len(items))
	return slots, values, copies
}

func (a *arrivals) load(slots []int32, values, _ *column.Vector) {
	entries := a.insert(slots, column.Sequence(nil, 0, len(slots)), values)
	a.byEntry = growEnds(a.byEntry, a.table.Len())
	for i, entry := range entries {
		a.change(slots[i], entry, Add)
	}
}
