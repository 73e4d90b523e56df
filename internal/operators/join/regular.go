package join

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/windowing"
)

// Regular keeps its output equal to the join of what its inputs hold.
//
// A batch is netted first. Then its retractions take their pairs back, then its insertions make theirs, and only
// then do rows that are left with no partner appear alone. An update of a row's only partner thus shows no NULLs.
type Regular struct {
	core
	sides     [2]*side
	env       operators.Env
	batchMode bool

	in        *column.Batch
	phases    []*delta // What is left to do with the batch.
	walking   *delta
	unsettled [2][]int32 // Rows that may be owed to the output alone, or from it.
	ended     bool       // In batch mode: the input has ended.
	final     bool       // And all of the output is out.
	restating *restatement
}

// NewRegular returns a Regular. In batch mode its inputs are not updating, and it waits for their end before it
// emits a row for having no partner.
func NewRegular(env operators.Env, spec Spec, batchMode bool) *Regular {
	r := &Regular{env: env, batchMode: batchMode, final: batchMode && env.Watermark == windowing.End}
	var shapes [2]rowstore.Shape
	for input := range r.sides {
		r.sides[input], shapes[input] = newSide(spec, input)
	}
	r.core = newCore(spec, shapes)
	for input, s := range r.sides {
		s.Store = r.stores[input]
	}
	return r
}

// Push implements [operators.Operator].
func (r *Regular) Push(b *column.Batch) error {
	if r.final && b.Len > 0 {
		return r.env.Late(b, 0)
	}
	own, now := r.sides[b.Input], r.expire()
	r.sift(b)
	if !r.batchMode && r.Kind.keepsUnmatched(b.Input) {
		r.keepUnusable(b, now)
	} else {
		r.passUnusable(b)
	}
	r.ids = own.Add(r.ids, b, r.usable)
	own.apply(b, r.usable, r.ids, now)
	r.in, r.phases = b, append(r.phases[:0], &own.retracted, &own.inserted)
	for _, id := range own.retracted.ids {
		r.settle(b.Input, id)
	}
	if own.alone {
		for _, id := range own.inserted.ids {
			own.Notes[own.matchesNote][id] = 0 // They are counted afresh.
		}
		r.unsettle(b.Input, own.inserted.ids...)
	}
	return nil
}

// keepUnusable stores and shows rows that can have no partner, so that they can be restated, and are retracted
// only if they were shown.
func (r *Regular) keepUnusable(b *column.Batch, now int64) {
	own := r.sides[b.Input]
	r.ids = own.Add(r.ids, b, r.unusable)
	own.apply(b, r.unusable, r.ids, now)
	for _, id := range r.ids {
		r.settle(b.Input, id)
	}
}

// expire frees the rows that have outlived their side's TTL, and returns the time if any side has one.
func (r *Regular) expire() (now int64) {
	if r.Inputs[left].TTLMillis > 0 || r.Inputs[right].TTLMillis > 0 {
		now = r.env.Now()
		r.sides[left].expire(now)
		r.sides[right].expire(now)
	}
	return now
}

// Advance implements [operators.Operator].
func (r *Regular) Advance(s operators.Signal) operators.Signal {
	r.expire()
	if r.batchMode && s.Watermark == windowing.End && !r.ended {
		r.ended = true
		for input, side := range r.sides {
			if r.Kind.keepsUnmatched(input) {
				r.unsettled[input] = column.Sequence(nil, 0, side.Len())
			}
		}
	}
	return s
}

// Next implements [operators.Operator].
func (r *Regular) Next() (*column.Batch, error) {
	out, err := r.produce(r.step)
	if out == nil && err == nil {
		r.in, r.final = nil, r.final || r.ended
		for _, s := range r.sides {
			if r.final {
				s.Keep(nil)
			}
			s.compact()
		}
	}
	return out, err
}

func (r *Regular) step() (more bool, err error) {
	switch {
	case r.restating != nil:
		return r.restateSome()
	case len(r.walkers) > 0:
		r.walk(r.in.Input)
		if err := r.test(); err != nil {
			return false, err
		}
		r.meet(r.in.Input)
	case len(r.phases) > 0:
		r.walking, r.phases = r.phases[0], r.phases[1:]
		r.probe(r.in, r.walking.rows, r.walking.ids)
	default:
		return r.settleSome(left) || r.settleSome(right), nil
	}
	return true, nil
}

// meet acts on the pairs in hand, which the rows of one input have just made or lost.
func (r *Regular) meet(input int) {
	own, other, d := r.sides[input], r.sides[1-input], r.walking
	for i, id := range r.pairs[input] {
		partner := r.pairs[1-input][i]
		copies, change := own.moved(id)
		if own.alone && !d.retracts {
			own.Notes[own.matchesNote][id] += other.copies(partner)
		}
		if other.alone {
			r.rematch(1-input, partner, copies, d.retracts)
		}
		if r.Kind.Pairs() {
			r.emitPair(r.pairs[left][i], r.pairs[right][i], change, copies*other.copies(partner))
		}
	}
}

// rematch notes that a stored row has gained or lost some partners.
func (r *Regular) rematch(input int, id int32, partners int64, lost bool) {
	s := r.sides[input]
	matches := &s.Notes[s.matchesNote][id]
	switch {
	case lost:
		if *matches -= partners; *matches == 0 {
			r.unsettle(input, id)
		}
	case *matches == 0:
		*matches = partners
		r.settle(input, id)
	case r.Inputs[1-input].Updating:
		*matches += partners
	default:
		return // Partners that never leave need no counting, and the row need not be saved again.
	}
	s.Touch(id)
}

func (r *Regular) unsettle(input int, ids ...int32) {
	if !r.batchMode || r.Kind == Semi {
		r.unsettled[input] = append(r.unsettled[input], ids...)
	}
}

func (r *Regular) settleSome(input int) bool {
	ids := r.unsettled[input]
	n := min(len(ids), column.BatchRows)
	for _, id := range ids[:n] {
		r.settle(input, id)
	}
	r.unsettled[input] = ids[n:]
	if n == len(ids) {
		r.unsettled[input] = ids[:0]
	}
	return n > 0
}

// settle emits or retracts a row on its own, until the output has as many copies as it should.
func (r *Regular) settle(input int, id int32) {
	s := r.sides[input]
	if !s.alone {
		return
	}
	var wanted int64
	if matched := s.Notes[s.matchesNote][id] > 0; matched == (r.Kind == Semi) && s.Living(id) {
		wanted = s.copies(id)
	}
	shown := &s.Notes[s.shownNote][id]
	switch {
	case wanted == *shown:
		return
	case wanted > *shown:
		r.emitAlone(input, id, column.Insert, wanted-*shown)
	default:
		r.emitAlone(input, id, column.Delete, *shown-wanted)
	}
	*shown = wanted
	s.Touch(id)
}

// Watermark implements [state.Keyed].
func (r *Regular) Watermark() int64 {
	if r.final {
		return windowing.End
	}
	return windowing.Beginning
}

// Restore implements [state.Keyed].
func (r *Regular) Restore(section state.Section) error {
	now := r.env.Now()
	return r.restore(section, func(input int, id int32) {
		s := r.sides[input]
		if s.TTLMillis > 0 && s.Notes[s.writtenNote][id] == 0 { // It was saved by a job that had no TTL.
			s.Notes[s.writtenNote][id] = now
		}
		s.schedule(id)
	})
}

// Updates reports whether a regular join can retract what it has emitted.
func (s Spec) Updates(batchMode bool) bool {
	updating := slices.ContainsFunc(s.Inputs[:], func(input Input) bool { return input.Updating })
	return !batchMode && (updating || s.Kind != Inner && s.Kind != Semi)
}
