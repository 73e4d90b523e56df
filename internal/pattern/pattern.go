// Package pattern finds sequences of rows that fit a pattern, as MATCH_RECOGNIZE does. It knows rows only by their
// positions, and asks its caller about their times and conditions. Start at [Automaton].
//
// Matches are reported in the order of their first rows, and each decides where the next may start. So a [Search]
// tries one first row at a time, and all that it knows follows from the rows since that one.
package pattern

import (
	"errors"
	"fmt"
	"slices"
)

// Limits on a pattern, and on a search.
const (
	MaxElements = 256
	// MaxPartialMatches is how many ways there can be to map the rows since one first row. More stop the job.
	MaxPartialMatches = 10_000
)

// Element is a variable with its quantifier.
type Element struct {
	Name      string
	Min, Max  int // Max is negative for any number.
	Reluctant bool
}

// greedy reports whether the element takes every row that it can, and gives none back. As in Flink, a row that
// meets its condition cannot start the rest of the pattern, even once it is full. A lone ? leaves both ways open.
func (e Element) greedy() bool { return !e.Reluctant && e.Min != e.Max && e.Max != 1 }

// Skip is where the next match may start.
type Skip uint8

// The forms of AFTER MATCH SKIP.
const (
	ToNextRow Skip = iota
	PastLastRow
	ToFirst
	ToLast
)

// Pattern is a sequence of elements, which take adjacent rows.
type Pattern struct {
	Elements []Element
	Skip     Skip
	SkipTo   int   // The element, for ToFirst and ToLast.
	Within   int64 // If not 0, a match's last row is less than this long after its first.
	// Memoryless says that no condition depends on how earlier rows were mapped.
	Memoryless bool
}

// Validate returns an error for a pattern that cannot be searched for.
func (p Pattern) Validate() error {
	if len(p.Elements) > MaxElements {
		return fmt.Errorf("a pattern can have at most %d variables", MaxElements)
	}
	for i, e := range p.Elements {
		switch {
		case e.Min < 0 || e.Max == 0 || e.Max > 0 && e.Max < e.Min:
			return fmt.Errorf("the quantifier of %s allows no number of rows but 0", e.Name)
		case slices.ContainsFunc(p.Elements[:i], func(other Element) bool { return other.Name == e.Name }):
			return fmt.Errorf("the variable %s is in the pattern twice; define a second one with the same condition", e.Name)
		}
	}
	if !slices.ContainsFunc(p.Elements, func(e Element) bool { return e.Min > 0 }) {
		return errors.New("the pattern can match no rows at all; give it a variable that takes at least one")
	}
	if last := p.Elements[len(p.Elements)-1]; last.greedy() {
		return fmt.Errorf("a pattern cannot end with a greedy quantifier; make that of %s reluctant with ?, "+
			"or end with a variable for the first row that is not %s", last.Name, last.Name)
	}
	return nil
}

// Mapping says which rows each element has: element i has those from position m[i] up to m[i+1].
type Mapping []int

// Span is the positions from First up to End.
type Span struct{ First, End int }

// All stands for every element in [Mapping.Of].
const All = -1

// Of returns the rows of an element.
func (m Mapping) Of(element int) Span {
	if element == All {
		return Span{m[0], m[len(m)-1]}
	}
	return Span{m[element], m[element+1]}
}

// resume returns where the search goes on after a match.
func (p Pattern) resume(m Mapping) (int, error) {
	switch p.Skip {
	case ToNextRow:
		return m[0] + 1, nil
	case PastLastRow:
		return m.Of(All).End, nil
	}
	rows, name := m.Of(p.SkipTo), p.Elements[p.SkipTo].Name
	next := rows.First
	if p.Skip == ToLast {
		next = rows.End - 1
	}
	switch {
	case rows.First == rows.End:
		return 0, fmt.Errorf("AFTER MATCH SKIP cannot go to %s, which has no row in a match; skip to a variable that always has one", name)
	case next == m[0]:
		return 0, fmt.Errorf("AFTER MATCH SKIP cannot go to %s, which is the first row of a match and would find it again; "+
			"use SKIP TO NEXT ROW", name)
	}
	return next, nil
}
