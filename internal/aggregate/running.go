package aggregate

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Op is what a [Step] does.
type Op int8

// The ops. Add and Retract are the weights of their rows.
const (
	Retract Op = iota - 1 // Take back a row that was added.
	Emit                  // Append the slot's result.
	Add
)

// Step is one move of a script for [Running].
type Step struct {
	Slot, Row int32
	Op        Op
}

// Motion is how the rows under a [Running] come and go. The less freely they do, the less it has to keep.
type Motion uint8

// The motions.
const (
	Growing Motion = iota // No row is retracted.
	// Sliding retracts a slot's rows in the order that they were added. Every script must be played on the same inputs,
	// which may only grow. Such state is not saved, but made again from the rows.
	Sliding
	Changing // Any row can be retracted, by its values.
)

// runner holds one call's state for a [Running].
type runner interface {
	grow(slots int)
	// play runs steps whose rows pass the call's filter, and appends the results that they ask for.
	play(steps []Step, values, into *column.Vector) error
}

// flatRunner is a runner whose state is one value for each slot, as an accumulator's is.
type flatRunner interface {
	runner
	stateType() types.Type
	export(slots []int32, into *column.Vector)
	combine(slots, rows []int32, partials *column.Vector) error
}

// listedRunner is a runner that keeps a slot's values as items, which are saved one by one.
type listedRunner interface {
	runner
	items() *state.Roster
	// describe returns the slot of each item, and vectors of their values and of how many copies each stands for.
	describe(items []int32) (slots []int32, values, copies *column.Vector)
	load(slots []int32, values, copies *column.Vector)
}

// reversal says how a call can take a row back. With none of its fields set, the rows are kept and the result is
// computed again from them, unless the accumulator is a retractor.
type reversal struct {
	totals   *totalsKind // It follows from sums.
	prefer   preference  // It picks the best value...
	arrival  arrival     // ...or one by when it came.
	inField  bool        // What it picks is a row, and its result is the first field.
	counted  bool        // It is how often each value occurs.
	distinct *Call       // It is this call over the distinct values.
	instead  *Call       // This call, with the same argument and type, stands in when rows can be retracted.
}

// Running holds the state of some calls for each of many slots, and gives their results between changes, where
// [Accumulators] only take rows in bulk. A batch of work is a script, so that each call costs one loop.
type Running struct {
	calls   Calls
	runners []runner
	flat    []flatRunner
	listed  []listedRunner
	slots   int
	changes state.Changes
	kept    []Step
}

// NewRunning returns state with no slots.
func NewRunning(calls Calls, motion Motion) *Running {
	r := &Running{calls: calls}
	for _, call := range calls {
		r.runners = append(r.runners, r.enlist(call, motion))
	}
	return r
}

// enlist makes a call's runner, and notes how its state is saved.
func (r *Running) enlist(call *Call, motion Motion) runner {
	if call.instead != nil && motion != Growing {
		call = call.instead
	}
	var made runner
	if call.distinct != nil {
		inner := Changing // A value outlives its first copy.
		if motion == Growing {
			inner = Growing
		}
		made = &distinctValues{bag: newBag(call.Arg.Type), inner: r.enlist(call.distinct, inner)}
	} else {
		made = newRunner(call, motion)
	}
	switch made := made.(type) {
	case flatRunner:
		r.flat = append(r.flat, made)
	case listedRunner:
		r.listed = append(r.listed, made)
	}
	return made
}

func newRunner(call *Call, motion Motion) runner {
	plain := call.create()
	_, retracts := plain.(retractor)
	switch {
	case call.totals != nil:
		return newTotals(call, true)
	case motion == Growing || retracts:
		return &stepwise{accumulator: plain, partial: call.partial}
	case motion == Sliding && call.prefer != nil:
		return &slidingPick{reversal: call.reversal}
	case call.counted:
		return &occurrences{bag: newBag(call.Arg.Type)}
	case call.prefer != nil && call.arrival == anyArrival:
		return &heapPick{bag: newBag(call.Arg.Type), reversal: call.reversal}
	case motion == Sliding:
		return newArrivals(call.Arg, anyArrival, plain)
	}
	return newArrivals(call.Arg, call.arrival, plain)
}

// Grow makes sure of this many slots.
func (r *Running) Grow(slots int) {
	r.slots = max(r.slots, slots)
	for _, c := range r.runners {
		c.grow(slots)
	}
}

// Play runs a script, and appends the results that it asks for to a column for each call. inputs starts with each
// call's [Call.Inputs] in turn.
func (r *Running) Play(steps []Step, inputs, into []*column.Vector) error {
	for _, step := range steps {
		if step.Op != Emit {
			r.changes.Touch(step.Slot)
		}
	}
	for i, call := range r.calls {
		var values *column.Vector
		kept := steps
		if call.Arg != nil {
			values, inputs = inputs[0], inputs[1:]
			if !call.keepNulls {
				kept = r.keep(kept, values.Nulls, nil)
			}
		}
		if call.Filter != nil {
			kept, inputs = r.keep(kept, inputs[0].Nulls, inputs[0].Bools), inputs[1:]
		}
		if values != nil {
			warmRows(values, kept)
		}
		if err := r.runners[i].play(kept, values, into[i]); err != nil {
			return fmt.Errorf("%s: %w", call, err)
		}
	}
	return nil
}

// warmSlots is [state.Warm] for the slots of a script.
//
//go:noinline
func warmSlots[T any](values []T, steps []Step) (unused T) {
	if !state.Cached(len(values)) {
		for _, step := range steps {
			unused = values[step.Slot]
		}
	}
	return unused
}

// warmRows does the same for the integers that a script reads.
//
//go:noinline
func warmRows(values *column.Vector, steps []Step) (unused int64) {
	if !state.Cached(len(values.Ints)) {
		for _, step := range steps {
			unused = values.Ints[step.Row]
		}
	}
	return unused
}

// keep leaves out the steps whose rows are among nulls or, if there is a condition, fail it.
func (r *Running) keep(steps []Step, nulls column.Bitmap, condition []bool) []Step {
	if len(nulls) == 0 && condition == nil {
		return steps
	}
	r.kept = column.Resize(r.kept, len(steps))
	n := 0
	for _, step := range steps {
		r.kept[n] = step
		if step.Op == Emit || (condition == nil || condition[step.Row]) && !nulls.Has(int(step.Row)) {
			n++
		}
	}
	return r.kept[:n]
}

// Check finds the errors that only count once no update is half applied.
func (r *Running) Check() error {
	for _, c := range r.listed {
		if a, is := c.(*arrivals); is && a.crowded > 0 {
			return errManyValues
		}
	}
	return nil
}

// Items returns how many values are kept, and how many there have been. [state.Move] frees the difference.
func (r *Running) Items() (living, born int) {
	for _, c := range r.listed {
		living, born = living+c.items().Living(), born+c.items().Born()
	}
	return living, born
}

const flatSection = "totals"

func listedSection(i int) string { return fmt.Sprintf("values %d", i) }

// Save writes sections whose names start with prefix. The slots are those of keys.
func (r *Running) Save(saver state.Saver, prefix string, keys *state.Keys) {
	r.changes.Save(saver, prefix+flatSection, r.slots, func(slots []int32, _ bool) {
		saved := column.Batch{Len: len(slots), Columns: keys.Export(slots)}
		for _, c := range r.flat {
			partials := column.New(c.stateType())
			c.export(slots, partials)
			saved.Columns = append(saved.Columns, partials)
		}
		saver.Write(&saved)
	})
	for i, c := range r.listed {
		c.items().Save(saver, prefix+listedSection(i), func(items []int32) []*column.Vector {
			slots, values, copies := c.describe(items)
			return append(keys.Export(slots), values, copies)
		})
	}
}

// Restore takes in a section, whose name has had its prefix cut off, and adds its keys to keys.
func (r *Running) Restore(section state.Section, keys *state.Keys) error {
	locate := func(b *column.Batch) ([]int32, []*column.Vector) {
		slots := keys.Locate(b.Columns, b.Len)
		r.Grow(keys.Len())
		return slots, b.Columns[len(keys.Keys):]
	}
	for i, c := range r.listed {
		if section.Name == listedSection(i) {
			return state.Replay(section, func(b *column.Batch) error {
				slots, saved := locate(b)
				c.load(slots, saved[0], saved[1])
				return nil
			})
		}
	}
	var seen column.Bitmap
	for b, err := range section.Batches {
		if err != nil {
			return err
		}
		slots, partials := locate(b)
		for i, c := range r.flat {
			rows := slices.DeleteFunc(column.Sequence(nil, 0, b.Len), func(row int32) bool {
				return seen.Has(int(slots[row])) || partials[i].IsNull(int(row))
			})
			if err := c.combine(column.Gather(nil, slots, rows), rows, partials[i]); err != nil {
				return err
			}
		}
		for _, slot := range slots {
			seen.Add(int(slot))
		}
	}
	return nil
}
