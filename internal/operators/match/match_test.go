package match

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/internal/pattern"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// The columns of a row.
const (
	key = iota
	when
	value
	width
)

const budget = 12

type row = storetest.Row

func must[T any](made T, err error) T {
	if err != nil {
		panic(err)
	}
	return made
}

// fillThenRise is PATTERN (A+ B), where A's values sum to less than the budget and B's is above the last of them.
// Its measures are the first time, A's sum and the greatest value.
func fillThenRise(skip pattern.Skip, within int64) Spec {
	term := func(i int) *expr.Expr { return expr.Column(i, "term", types.BigInt) }
	aggregateOf := func(name string, element int) Term {
		call := must(aggregate.Bind(aggregate.Request{Name: name, Args: []*expr.Expr{term(0)}}))
		return Term{Kind: Aggregate, Type: types.BigInt, Element: element, Inputs: []int{value}, Call: call}
	}
	return Spec{Columns: storetest.Columns(width), Keys: 1, Time: when, Emitted: []int{3, 0, 4},
		Pattern: pattern.Pattern{Elements: []pattern.Element{{Name: "A", Min: 1, Max: -1}, {Name: "B", Min: 1, Max: 1}}, Skip: skip, SkipTo: 1, Within: within},
		Terms: []Term{aggregateOf("SUM", 0), {Type: types.BigInt, Inputs: []int{value}}, {Type: types.BigInt, Element: 1, Inputs: []int{value}},
			{Kind: First, Type: types.BigInt, Element: pattern.All, Inputs: []int{when}}, aggregateOf("MAX", pattern.All)},
		Conditions: []Condition{{-1, must(expr.Session{}.Call("<", term(0), expr.Int(types.BigInt, budget)))},
			{-1, must(expr.Session{}.Call(">", term(2), term(1)))}}}
}

func model(p pattern.Pattern, rows []row, table storetest.Table) {
	for start := 0; start < len(rows); start++ {
		end, sum, greatest := start, int64(0), int64(0)
		for ; end < len(rows) && sum+rows[end][value] < budget; end++ {
			sum, greatest = sum+rows[end][value], max(greatest, rows[end][value])
		}
		if end == len(rows) || rows[end][value] <= rows[end-1][value] || p.Within > 0 && rows[end][when]-rows[start][when] >= p.Within {
			continue
		}
		table[row{rows[start][key], rows[start][when], sum, max(greatest, rows[end][value])}]++
		start = [...]int{start, end, end - 1, end - 1}[p.Skip]
	}
}

func TestMatchesSurviveRestoresAndCompaction(t *testing.T) {
	for seed := range uint64(48) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			spec := fillThenRise(pattern.Skip(seed%4), int64(seed%3)*9)
			rig := storetest.New(t, width, 1, func(operators.Env) operators.Operator { return New(spec) })
			byKey, now := map[int64][]row{}, int64(0)
			for range 30 {
				events := make([]storetest.Event, random.IntN(1+int(seed*seed)/3))
				for i := range events {
					now++
					r := row{random.Int64N(3) + now/8*int64(seed%5/4), now, random.Int64N(7)}
					events[i].Row, byKey[r[key]] = r, append(byKey[r[key]], r)
				}
				rig.Push(0, events...)
				rig.Disturb(random, now)
			}
			want := storetest.Table{}
			for _, rows := range byKey {
				model(spec.Pattern, rows, want)
			}
			if _, total := rig.Snapshot(windowing.End); total > 0 && spec.Pattern.Within > 0 {
				t.Errorf("%d rows outlive their deadlines", total)
			}
			rig.Want(want)
		})
	}
}
