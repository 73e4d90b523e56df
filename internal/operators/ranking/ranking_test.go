package ranking

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/windowing"
)

// A row is a key, a score and a payload.
const width, score = 3, 1

type row = storetest.Row

// model ranks rows, which are in the order that they came, by sorting each key's.
func model(spec Spec, rows []row) storetest.Table {
	compare := func(a, b row) int {
		if len(spec.Order) == 0 {
			return 0
		} else if spec.Order[0].Descending {
			a, b = b, a
		}
		return cmp.Compare(a[score], b[score])
	}
	if rows = slices.Clone(rows); spec.LaterWins {
		slices.Reverse(rows)
	}
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Or(cmp.Compare(a[0], b[0]), compare(a, b)) })
	table := storetest.Table{}
	var ranks [3]int64
	for i, r := range rows {
		if i == 0 || r[0] != rows[i-1][0] {
			ranks = [3]int64{1, 1, 1}
		} else if ranks[RowNumber]++; compare(r, rows[i-1]) != 0 {
			ranks[Rank], ranks[DenseRank] = ranks[RowNumber], ranks[DenseRank]+1
		}
		if rank := ranks[spec.Function]; rank >= spec.First && rank <= spec.Last {
			if spec.Numbered {
				r[width] = rank
			}
			table[r]++
		}
	}
	return table
}

func apply(rows []row, events []storetest.Event) []row {
	for _, e := range events {
		if !e.Change.Retracts() {
			rows = append(rows, e.Row)
			continue
		}
		for i, r := range slices.Backward(rows) {
			if r == e.Row {
				rows = slices.Delete(rows, i, i+1)
				break
			}
		}
	}
	return rows
}

func randomSpec(random *rand.Rand) Spec {
	descending := random.IntN(2) == 0
	spec := Spec{Columns: storetest.Columns(width), Keys: 1, Order: order.By{{Field: score, Descending: descending, NullsFirst: !descending}},
		Function: Function(random.IntN(3)), First: 1 + random.Int64N(2)*random.Int64N(9), Numbered: random.IntN(2) == 0, Updating: random.IntN(2) == 0}
	spec.Last, spec.LaterWins = spec.First+random.Int64N(2)*random.Int64N(12), spec.Function == RowNumber && random.IntN(2) == 0
	if random.IntN(8) == 0 {
		spec.Order = nil
	}
	return spec
}

func churnFor(random *rand.Rand, spec Spec) *storetest.Churn {
	keys, scores := 1+random.Int64N(6), 2+random.Int64N(60)
	return &storetest.Churn{Random: random, Updating: spec.Updating, NewRow: func() row {
		if random.IntN(12) == 0 {
			return row{random.Int64N(keys), storetest.Null, 0}
		}
		return row{random.Int64N(keys), random.Int64N(scores), random.Int64N(3)}
	}}
}

func topN(tb testing.TB, spec Spec) *storetest.Rig {
	return storetest.New(tb, width, spec.Keys, func(env operators.Env) operators.Operator { return NewTopN(env, spec) })
}

func TestTopNEmitsJustTheDifferenceThatEachBatchMakes(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			spec := randomSpec(random)
			rig, churn, most := topN(t, spec), churnFor(random, spec), 12
			if seed%25 == 0 {
				most = 500 // Enough to be compacted.
			}
			var rows []row
			for range 30 {
				events, before, emitted := churn.Next(random.IntN(most)), model(spec, rows), len(rig.Output)
				rows = apply(rows, events)
				rig.Push(0, events...)
				after := model(spec, rows)
				rig.Want(after)
				rig.WantRestated()
				// Rows with equal values can change places, so the least number of changes is known only for ranks by value.
				if want := distance(before, after); !spec.Updating && spec.Function != RowNumber && len(rig.Output)-emitted != want {
					t.Fatalf("it emitted %d changes where %d would do", len(rig.Output)-emitted, want)
				}
				rig.Disturb(random, 0)
			}
		})
	}
}

func distance(a, b storetest.Table) (changes int) {
	for r, copies := range a {
		changes += max(copies-b[r], 0)
	}
	for r, copies := range b {
		changes += max(copies-a[r], 0)
	}
	return changes
}

func TestFinalTopNEmitsOnceAndInOrder(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 1))
		spec := randomSpec(random)
		spec.Final, spec.Numbered = true, true
		rig, churn := topN(t, spec), churnFor(random, spec)
		var rows []row
		for range 20 {
			events := churn.Next(10)
			rows = apply(rows, events)
			rig.Push(0, events...)
			rig.Disturb(random, 0)
		}
		rig.Want(storetest.Table{})
		rig.Restart(windowing.End, 2)
		if _, total := rig.Snapshot(windowing.End); total != 0 {
			t.Fatalf("seed %d: %d rows are left after the end", seed, total)
		}
		rig.Want(model(spec, rows))
		for i, e := range rig.Output {
			if e.Change != column.Insert || i > 0 && e.Row[0] == rig.Output[i-1].Row[0] && e.Row[width] < rig.Output[i-1].Row[width] {
				t.Fatalf("seed %d: %v is out of place", seed, e)
			}
		}
	}
}

func TestHeadKeepsTheFirstToArrive(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 2))
		spec := randomSpec(random)
		spec.Order, spec.Function, spec.LaterWins, spec.Updating = nil, RowNumber, false, false
		rig := storetest.New(t, width, 1, func(operators.Env) operators.Operator { return NewHead(spec) })
		churn := churnFor(random, spec)
		var rows []row
		for range 30 {
			events := churn.Next(random.IntN(6))
			rows = apply(rows, events)
			rig.Push(0, events...)
			rig.Want(model(spec, rows))
			rig.Disturb(random, 0)
		}
	}
}

func TestTopNFreesRetractedRowsAndSavesOnlyChanges(t *testing.T) {
	spec := Spec{Columns: storetest.Columns(width), Keys: 1, Order: order.By{{Field: score}}, First: 1, Last: 3, Updating: true}
	var operator *TopN
	rig := storetest.New(t, width, 1, func(env operators.Env) operators.Operator {
		operator = NewTopN(env, spec)
		return operator
	})
	events := make([]storetest.Event, 5000)
	for i := range events {
		events[i].Row = row{int64(i / 2), int64(i)}
	}
	rig.Push(0, events...)
	rig.Snapshot(0)
	for i := range events {
		events[i].Change = column.Delete
	}
	rig.Push(0, events[0], storetest.Event{Row: row{-1}, Change: column.Delete})
	if written, _ := rig.Snapshot(0); written != 1 {
		t.Errorf("one change saved %d rows", written)
	}
	rig.Push(0, events[1:]...)
	rig.Want(storetest.Table{})
	if _, total := rig.Snapshot(0); total+operator.keys.Len()+operator.rows.Born() != 0 {
		t.Errorf("%d saved rows, %d keys and %d rows are left", total, operator.keys.Len(), operator.rows.Born())
	}
}

func BenchmarkTopN(b *testing.B) {
	for name, shape := range map[string]struct {
		keys, last          int64
		numbered, laterWins bool
	}{
		"ten of each key": {50_000, 10, true, false}, "last of each key": {500_000, 1, false, true},
		"many of one key": {1, 100_000, false, false}, "all of one key": {1, math.MaxInt64, false, false},
	} {
		b.Run(name, func(b *testing.B) {
			spec := Spec{Columns: storetest.Columns(width), Keys: 1, Order: order.By{{Field: score, Descending: true}},
				First: 1, Last: shape.last, Numbered: shape.numbered, LaterWins: shape.laterWins}
			operator, batch, random := NewTopN(operators.Env{}, spec), column.NewBatch(spec.Columns), rand.New(rand.NewPCG(1, 1))
			for done := 0; done < b.N; done += batch.Len {
				batch.Reset()
				for batch.Len = 0; batch.Len < column.BatchRows; batch.Len++ {
					for i, value := range [...]int64{random.Int64N(shape.keys), random.Int64(), 0} {
						batch.Columns[i].Ints = append(batch.Columns[i].Ints, value)
					}
				}
				err := operator.Push(batch)
				for out := batch; out != nil && err == nil; {
					out, err = operator.Next()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
