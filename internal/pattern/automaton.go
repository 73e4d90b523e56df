package pattern

import (
	"fmt"
	"slices"
)

// Rows is what a search can ask about one partition's rows.
type Rows interface {
	// Time returns a row's time, which is no less than that of the row before.
	Time(position int) int64
	// Test evaluates an element's condition on the last row of a mapping, which is the element's. memoryless says
	// that the answer is the same however the earlier rows are mapped.
	Test(element int, m Mapping) (met, memoryless bool, err error)
}

// Search is the state of one partition. Its zero value starts at position 0.
type Search struct {
	Start int // The first row of the match that is being tried. Earlier rows are no longer needed.
	// Decided is the time of the latest row or deadline that any outcome so far has depended on.
	Decided int64

	next     int   // The row to feed.
	partials []int // Each is its current element, and then a Mapping; the preferred come first.
	idle     []Span
}

// Automaton searches for a pattern. It holds only scratch space, and can serve any number of searches in turn.
type Automaton struct {
	Pattern
	optionalFrom int // The elements from this one on can all be empty.
	stride       int
	current      []int
	successors   []int
	memoryless   bool // So were all the tests of the row in hand.
}

// NewAutomaton returns an automaton for a valid pattern.
func NewAutomaton(p Pattern) *Automaton {
	a := &Automaton{Pattern: p, optionalFrom: len(p.Elements), stride: len(p.Elements) + 2}
	for p.Elements[a.optionalFrom-1].Min == 0 {
		a.optionalFrom--
	}
	a.current = make([]int, a.stride)
	return a
}

// Next returns the next match among the rows before end, which is valid until the next call; or nil, if the search
// must wait for more rows. No row to come has a time up to now.
func (a *Automaton) Next(s *Search, rows Rows, end int, now int64) (Mapping, error) {
	for s.Start < end {
		a.skipIdle(s)
		if s.next < end {
			if !a.timesOut(s, rows, rows.Time(s.next)) {
				if match, err := a.feed(s, rows); match != nil || err != nil {
					return match, err
				}
			}
		} else if !a.timesOut(s, rows, now) {
			break
		}
		if len(s.partials) == 0 {
			s.restart(s.Start + 1)
		}
	}
	return nil, nil
}

func (s *Search) restart(start int) { s.Start, s.next, s.partials = start, start, s.partials[:0] }

// timesOut drops the partial matches, if a row at the given time would be too late for them.
func (a *Automaton) timesOut(s *Search, rows Rows, time int64) bool {
	if a.Within == 0 || time < rows.Time(s.Start)+a.Within {
		return false
	}
	s.partials, s.Decided = s.partials[:0], max(s.Decided, rows.Time(s.Start)+a.Within)
	return true
}

// looping returns the element that the only partial match is in, if it can take any number of further rows there.
func (a *Automaton) looping(s *Search) (element int, is bool) {
	if len(s.partials) != a.stride {
		return 0, false
	}
	element = s.partials[0]
	return element, a.Elements[element].Max < 0 && s.next-s.partials[1+element] >= a.Elements[element].Min
}

// skipIdle jumps over the rows that an earlier try found to do nothing but lengthen the same loop. Without that, a
// long run would be walked again from each of its rows.
func (a *Automaton) skipIdle(s *Search) {
	if element, is := a.looping(s); is && s.idle != nil && s.idle[element].First <= s.next {
		s.next = max(s.next, s.idle[element].End)
	}
}

func (a *Automaton) noteIdle(s *Search, element int) {
	if s.idle == nil {
		s.idle = make([]Span, len(a.Elements))
	}
	if idle := &s.idle[element]; idle.End == s.next-1 {
		idle.End++
	} else if idle.End < s.next {
		*idle = Span{s.next - 1, s.next}
	}
}

// feed gives the next row to every partial match, and returns the first that it completes.
func (a *Automaton) feed(s *Search, rows Rows) (Mapping, error) {
	loop, wasLooping := a.looping(s)
	a.successors, a.memoryless = a.successors[:0], true
	if s.next == s.Start {
		a.current[0], a.current[1] = 0, s.Start
		if err := a.step(s.next, rows); err != nil {
			return nil, err
		}
	}
	for partial := range slices.Chunk(s.partials, a.stride) {
		copy(a.current, partial)
		if err := a.step(s.next, rows); err != nil {
			return nil, err
		}
	}
	if time := rows.Time(s.next); s.next == 0 || time > s.Decided {
		s.Decided = time
	}
	s.next++
	for partial := range slices.Chunk(a.successors, a.stride) {
		if element, m := partial[0], Mapping(partial[1:]); element+1 >= a.optionalFrom && s.next-m[element] >= a.Elements[element].Min {
			next, err := a.resume(m)
			s.restart(next)
			return m, err
		}
	}
	if len(a.successors) > MaxPartialMatches*a.stride {
		return nil, fmt.Errorf("the rows since one first row fit the pattern in over %d ways; "+
			"make its conditions exclude each other, or bound it with WITHIN", MaxPartialMatches)
	}
	s.partials = append(s.partials[:0], a.successors...)
	if element, is := a.looping(s); is && wasLooping && element == loop && a.memoryless {
		a.noteIdle(s, element)
	}
	return nil, nil
}

// step adds the successors of the current partial match: one for each element that can take the row, from its own
// onwards. A reluctant element's comes after those of the elements that follow it.
func (a *Automaton) step(row int, rows Rows) error {
	m, place := Mapping(a.current[1:]), len(a.successors)
	for element := a.current[0]; element < len(a.Elements); element++ {
		e, taken := a.Elements[element], row-m[element]
		for i := element + 1; i < len(m); i++ {
			m[i] = row + 1
		}
		if room := taken != e.Max; room || e.greedy() {
			met, memoryless, err := rows.Test(element, m)
			if a.memoryless = a.memoryless && memoryless; err != nil {
				return err
			}
			if a.current[0] = element; met && room && !a.redundant(row) {
				if a.successors = slices.Insert(a.successors, place, a.current...); !e.Reluctant {
					place += a.stride
				}
			}
			if met && e.greedy() {
				break
			}
		}
		if m[element+1] = row; taken < e.Min {
			break
		}
	}
	return nil
}

// redundant reports whether a preferred partial match has the same future as the current one.
func (a *Automaton) redundant(row int) bool {
	if !a.Memoryless {
		return false
	}
	element := a.current[0]
	e, first := a.Elements[element], a.current[1+element]
	for other := range slices.Chunk(a.successors, a.stride) {
		if other[0] == element && (other[1+element] == first || e.Max < 0 && row+1-max(first, other[1+element]) >= e.Min) {
			return true
		}
	}
	return false
}
