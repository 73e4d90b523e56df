package aggregate

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// retractor is an accumulator that can take rows back, given their values.
type retractor interface {
	retract(slots, rows []int32, values *column.Vector) error
}

// stepwise plays a script on an accumulator, with one call for each run of like steps.
type stepwise struct {
	accumulator
	partial     types.Type
	slots, rows []int32
}

func (s *stepwise) stateType() types.Type { return s.partial }

func (s *stepwise) play(steps []Step, values, into *column.Vector) (err error) {
	if extreme, is := s.accumulator.(*intExtreme); is {
		extreme.play(steps, values, into)
		return nil
	}
	for len(steps) > 0 && err == nil {
		op := steps[0].Op
		for s.slots, s.rows = s.slots[:0], s.rows[:0]; len(steps) > 0 && steps[0].Op == op; steps = steps[1:] {
			s.slots, s.rows = append(s.slots, steps[0].Slot), append(s.rows, steps[0].Row)
		}
		switch op {
		case Add:
			err = s.add(s.slots, s.rows, values)
		case Retract:
			err = s.accumulator.(retractor).retract(s.slots, s.rows, values)
		case Emit:
			err = s.result(s.slots, into)
		}
	}
	return err
}

// play spares a running MIN or MAX two calls for each row.
func (e *intExtreme) play(steps []Step, values, into *column.Vector) {
	for _, step := range steps {
		switch kept, seen := e.values[step.Slot], e.seen[step.Slot]; {
		case step.Op == Emit && seen:
			into.Ints = append(into.Ints, kept)
		case step.Op == Emit:
			into.AppendNull()
		case !seen || values.Ints[step.Row] < kept == e.least:
			e.values[step.Slot], e.seen[step.Slot] = values.Ints[step.Row], true
		}
	}
}

// slidingPick keeps, for each slot, the rows that can still become its best: those that no later row beats. The best
// is the oldest of them, and a row is compared about twice however long it stays.
type slidingPick struct {
	reversal
	queues []ends
	links  []link // By row.
	picked []int32
}

// ends are the first and last members of a list, and link a member's neighbours. -1 stands for none.
type (
	ends struct{ oldest, newest int32 }
	link struct{ older, newer int32 }
)

func growEnds(lists []ends, n int) []ends {
	for len(lists) < n {
		lists = append(lists, ends{-1, -1})
	}
	return lists
}

func (e *ends) push(links []link, member int32) {
	if links[member] = (link{e.newest, -1}); e.newest < 0 {
		e.oldest = member
	} else {
		links[e.newest].newer = member
	}
	e.newest = member
}

func (e *ends) remove(links []link, member int32) {
	l := links[member]
	if l.older < 0 {
		e.oldest = l.newer
	} else {
		links[l.older].newer = l.newer
	}
	if l.newer < 0 {
		e.newest = l.older
	} else {
		links[l.newer].older = l.older
	}
}

func (p *slidingPick) grow(slots int) { p.queues = growEnds(p.queues, slots) }

func (p *slidingPick) play(steps []Step, values, into *column.Vector) error {
	p.links, p.picked = column.Extend(p.links, values.Len()), p.picked[:0]
	warmSlots(p.queues, steps)
	for _, step := range steps {
		switch queue := &p.queues[step.Slot]; {
		case step.Op == Emit:
			p.picked = append(p.picked, queue.oldest)
		case step.Op == Add:
			for queue.newest >= 0 && p.prefer(values, int(step.Row), values, int(queue.newest)) {
				queue.remove(p.links, queue.newest)
			}
			queue.push(p.links, step.Row)
		case step.Row == queue.oldest:
			queue.remove(p.links, step.Row)
		}
	}
	p.appendPicked(into, values, p.picked)
	return nil
}

func (r reversal) appendPicked(into, values *column.Vector, rows []int32) {
	if r.inField {
		values = values.Children[0]
	}
	into.AppendRows(values, rows)
}
