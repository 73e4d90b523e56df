package join

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/internal/types"
)

// The rows of these tests have three columns.
const keyColumn, valueColumn, timeColumn, width = 0, 1, 2, 3

const null = storetest.Null

type (
	row   = storetest.Row
	event = storetest.Event
	table = storetest.Table
)

// model is a join written as nested loops.
type model struct {
	kind                         Kind
	keyless, nullSafe, condition bool
}

func forSeeds(t *testing.T, n int, kinds []Kind, test func(*testing.T, *rand.Rand, model)) {
	for seed := range n {
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		m := model{kinds[seed%len(kinds)], random.IntN(6) == 0, random.IntN(3) == 0, random.IntN(2) == 0}
		t.Run(fmt.Sprint(seed, m), func(t *testing.T) { test(t, random, m) })
	}
}

func (m model) spec() Spec {
	input := Input{Columns: storetest.Columns(width), Carried: []int{keyColumn, valueColumn, timeColumn}, Time: timeColumn}
	spec := Spec{Kind: m.kind, Inputs: [2]Input{input, input}}
	if !m.keyless {
		spec.NullSafe = []bool{m.nullSafe}
	}
	if m.condition {
		var err error
		spec.Condition, err = expr.Session{}.Call("<=", expr.Column(valueColumn, "l", types.BigInt), expr.Column(width+valueColumn, "r", types.BigInt))
		if err != nil {
			panic(err)
		}
	}
	return spec
}

func (m model) sameKey(l, r row) bool {
	return m.keyless || l[keyColumn] == r[keyColumn] && (m.nullSafe || l[keyColumn] != null)
}

func (m model) matches(l, r row) bool {
	return m.sameKey(l, r) && (!m.condition || l[valueColumn] != null && l[valueColumn] <= r[valueColumn])
}

var nulls = row{null, null, null}

func pair(l, r row) row { return row{l[0], l[1], l[2], r[0], r[1], r[2]} }

// join returns the join of two lists, where only the pairs that may meet do.
func (m model) join(lefts, rights []event, mayMeet func(l, r event) bool) table {
	result, matchedRights := table{}, map[int]bool{}
	for _, l := range lefts {
		matched := false
		for i, r := range rights {
			if m.matches(l.Row, r.Row) && mayMeet(l, r) {
				if matched, matchedRights[i] = true, true; m.kind.Pairs() {
					result[pair(l.Row, r.Row)]++
				}
			}
		}
		switch {
		case m.kind == Semi && matched, m.kind == Anti && !matched:
			result[l.Row]++
		case (m.kind == Left || m.kind == Full) && !matched:
			result[pair(l.Row, nulls)]++
		}
	}
	for i, r := range rights {
		if (m.kind == Right || m.kind == Full) && !matchedRights[i] {
			result[pair(nulls, r.Row)]++
		}
	}
	return result
}

func always(_, _ event) bool { return true }

func rowsOf(t table) (rows []event) {
	for r, copies := range t {
		for range copies {
			rows = append(rows, event{Row: r})
		}
	}
	return rows
}

func small(random *rand.Rand, n int64) int64 {
	if random.IntN(8) == 0 {
		return null
	}
	return random.Int64N(n)
}
