package pattern

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// table is rows whose time is their position. meets[i] has a bit for each element whose condition row i meets.
type table struct {
	meets     []int
	remembers int // The elements that also need the rows before theirs to be even in number.
	tests     int
}

func (*table) Time(position int) int64 { return int64(position) }

func (t *table) Test(element int, m Mapping) (met, memoryless bool, err error) {
	t.tests++
	met, memoryless = t.meets[m.Of(element).End-1]>>element&1 == 1, t.remembers>>element&1 == 0
	return met && (memoryless || (m[element]-m[0])%2 == 0), memoryless, nil
}

// mappings yields every way to map rows from the end of m to the remaining elements, the preferred first.
func mappings(p Pattern, t *table, m Mapping, yield func(Mapping)) {
	element := len(m) - 1
	if element == len(p.Elements) {
		yield(slices.Clone(m))
		return
	}
	e, first := p.Elements[element], m[element]
	meets := func(row int) bool {
		if row >= len(t.meets) {
			return false
		}
		met, _, _ := t.Test(element, append(m[:len(m):len(m)], row+1))
		return met
	}
	var ends []int
	for end := first; ; end++ {
		if end-first >= e.Min && (!e.greedy() || !meets(end)) {
			ends = append(ends, end)
		}
		if end-first == e.Max || !meets(end) {
			break
		}
	}
	if !e.Reluctant {
		slices.Reverse(ends)
	}
	for _, end := range ends {
		mappings(p, t, append(m[:len(m):len(m)], end), yield)
	}
}

// backtrack finds the shortest match from each first row, for a pattern that ends with a required row.
func backtrack(p Pattern, t *table) (matches []Mapping) {
	for start := 0; start < len(t.meets); {
		var best Mapping
		mappings(p, t, Mapping{start}, func(m Mapping) {
			if end := m.Of(All).End; int64(end-1-start) < p.Within && (best == nil || end < best.Of(All).End) {
				best = m
			}
		})
		if start++; best != nil {
			matches = append(matches, best)
			start, _ = p.resume(best)
		}
	}
	return matches
}

// search feeds the rows a few at a time, and then lets every deadline pass.
func search(p Pattern, t *table, step int) (matches []Mapping, err error) {
	automaton, state := NewAutomaton(p), Search{}
	for end := 0; end < len(t.meets); {
		end = min(end+step, len(t.meets))
		now := int64(end - 1)
		if end == len(t.meets) {
			now += p.Within
		}
		for {
			m, err := automaton.Next(&state, t, end, now)
			if err != nil {
				return nil, err
			} else if m == nil {
				break
			}
			matches = append(matches, slices.Clone(m))
		}
	}
	return matches, nil
}

func patternOf(quantifiers ...[3]int) Pattern {
	var p Pattern
	for i, q := range quantifiers {
		p.Elements = append(p.Elements, Element{Name: string(rune('A' + i)), Min: q[0], Max: q[1], Reluctant: q[2] == 1})
	}
	return p
}

var one, plus, star, lazyStar = [3]int{1, 1}, [3]int{1, -1}, [3]int{0, -1}, [3]int{0, -1, 1}

func TestAutomatonAgreesWithBacktracking(t *testing.T) {
	choices := [][3]int{one, plus, star, lazyStar, {1, -1, 1}, {0, 1}, {0, 1, 1}, {2, 2}, {1, 3}, {0, 2, 1}, {2, -1}, {2, -1, 1}}
	for seed := range uint64(3000) {
		random := rand.New(rand.NewPCG(seed, 0))
		var quantifiers [][3]int
		for range random.IntN(4) {
			quantifiers = append(quantifiers, choices[random.IntN(len(choices))])
		}
		p, rows := patternOf(append(quantifiers, one)...), &table{remembers: random.IntN(2) * random.IntN(16)}
		p.Skip, p.Within, p.Memoryless = Skip(random.IntN(2)), 2+random.Int64N(14), rows.remembers == 0
		for range 40 {
			rows.meets = append(rows.meets, slices.Repeat([]int{random.IntN(16)}, 1+random.IntN(2)*random.IntN(4))...)
		}
		got, err := search(p, rows, 1+random.IntN(20))
		if want := backtrack(p, rows); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Fatalf("seed %d: %+v found\n%v, not\n%v (%v)", seed, p, got, want, err)
		}
	}
}

func TestALongRunIsNotWalkedFromEachOfItsRows(t *testing.T) {
	const n = 20_000
	timed := patternOf(one, lazyStar, one)
	timed.Within = n / 2
	for name, c := range map[string]struct {
		Pattern
		run, last, matches int
	}{
		"failing":     {patternOf(plus, one), 0b01, 0b00, 0},
		"overlapping": {patternOf(plus, one), 0b01, 0b10, n},
		"timing out":  {timed, 0b011, 0b000, 0},
	} {
		rows := &table{meets: append(slices.Repeat([]int{c.run}, n), c.last)}
		if matches, err := search(c.Pattern, rows, 100); err != nil || len(matches) != c.matches || rows.tests > 10*n {
			t.Errorf("%s: %d matches after %d tests (%v)", name, len(matches), rows.tests, err)
		}
	}
}

func TestErrors(t *testing.T) {
	twice, toFirst, toEmpty := patternOf(one, one), patternOf(one, one), patternOf(one, lazyStar, one)
	twice.Elements[1].Name, toFirst.Skip, toEmpty.Skip, toEmpty.SkipTo = "A", ToFirst, ToLast, 1
	for want, p := range map[string]Pattern{
		"A is in the pattern twice": twice, "no rows at all": patternOf(lazyStar), "greedy": patternOf(one, plus),
		"no number of rows": patternOf([3]int{3, 2}), "first row of a match": toFirst, "has no row": toEmpty,
		"over 10000 ways": patternOf(lazyStar, lazyStar, lazyStar, lazyStar, one),
	} {
		err := p.Validate()
		if err == nil {
			_, err = search(p, &table{meets: slices.Repeat([]int{0b01111}, 100)}, 1)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gave %v, not an error with %q", p, err, want)
		}
	}
}
