package operators_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/internal/types"
)

// groupingOf has one key, and then a BIGINT argument for each request.
func groupingOf(t *testing.T, requests ...aggregate.Request) aggregate.Grouping {
	grouping := aggregate.Grouping{Keys: storetest.Columns(1)}
	for _, request := range requests {
		request.Args = []*expr.Expr{expr.Column(0, "value", types.BigInt)}
		call, err := aggregate.Bind(request)
		if err != nil {
			t.Fatal(err)
		}
		grouping.Calls = append(grouping.Calls, call)
	}
	return grouping
}

func sumMaxAndDistinct(input storetest.Table) storetest.Table {
	values, table := map[int64][]int64{}, storetest.Table{}
	for row, copies := range input {
		values[row[0]] = append(values[row[0]], slices.Repeat(row[1:2], copies)...)
	}
	for key, group := range values {
		var sum int64
		for _, value := range group {
			sum += value
		}
		slices.Sort(group)
		table[storetest.Row{key, sum, slices.Max(group), int64(len(slices.Compact(group)))}]++
	}
	return table
}

func TestAggregatesFollowAChangelog(t *testing.T) {
	grouping := groupingOf(t, aggregate.Request{Name: "SUM"}, aggregate.Request{Name: "MAX"}, aggregate.Request{Name: "COUNT", Distinct: true})
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			keys, values := 1+random.Int64N(2)*random.Int64N(900), 2+random.Int64N(2)*random.Int64N(5000)
			churn := storetest.Churn{Random: random, Updating: seed%4 > 0, NewRow: func() storetest.Row {
				value := random.Int64N(values)
				return storetest.Row{random.Int64N(keys), value, value, value}
			}}
			rig := storetest.New(t, 4, 1, func(operators.Env) operators.Operator {
				if churn.Updating {
					return operators.NewRetractingAggregate(grouping)
				}
				return operators.NewUpdatingAggregate(grouping)
			})
			for range 30 {
				rig.Push(0, churn.Next(random.IntN(3+int(seed)*4))...)
				rig.Want(sumMaxAndDistinct(churn.Table))
				rig.Disturb(random, 0)
				rig.WantRestated()
			}
			if churn.Updating {
				for row, copies := range churn.Table {
					rig.Push(0, slices.Repeat([]storetest.Event{{Row: row, Change: column.Delete}}, copies)...)
				}
				rig.Push(0, storetest.Event{Change: column.Delete})
				if _, total := rig.Snapshot(0); total > 0 || len(rig.Table()) > 0 {
					t.Errorf("with no rows, %d are saved and the output is %v", total, rig.Table())
				}
			}
		})
	}
}

func TestExpiringForgetsSilentKeysAcrossRestores(t *testing.T) {
	grouping, ttl := groupingOf(t, aggregate.Request{Name: "SUM", Distinct: true}), int64(0)
	rig := storetest.New(t, 2, 1, func(env operators.Env) operators.Operator {
		return operators.NewExpiring(env, grouping.Keys, ttl, func(operators.Env) operators.Stateful { return operators.NewUpdatingAggregate(grouping) })
	})
	send := func(now, key, value, want int64) {
		t.Helper()
		rig.Now = now
		rig.Advance(operators.Signal{})
		rig.Push(0, storetest.Event{Row: storetest.Row{key, value}})
		if got := rig.Output[len(rig.Output)-1].Row[1]; got != want {
			t.Errorf("at %d, key %d has %d, not %d", now, key, got, want)
		}
	}
	send(0, 3, 1, 1)
	ttl = 100 // The job is edited to have one.
	rig.Restart(0, 1)
	send(0, 1, 1, 1)
	send(0, 2, 1, 1)
	send(99, 1, 2, 3)
	rig.Restart(0, 3)
	send(150, 1, 4, 7)
	send(150, 2, 2, 2)
	send(150, 3, 2, 2)
	rig.Now = 300
	if _, total := rig.Snapshot(0); total > 0 {
		t.Errorf("%d rows outlive their time", total)
	}
	send(300, 1, 1, 1)
	ttl = 0
	rig.Restart(0, 2)
	send(9000, 1, 2, 3)
}
