package upsert

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/windowing"
)

type (
	row   = storetest.Row
	event = storetest.Event
)

// The rows of these tests are a key and a value.
var columns = storetest.Columns(2)

func forSeeds(t *testing.T, test func(*testing.T, *rand.Rand, *storetest.Churn)) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		// With many values few rows repeat, and the stores fill up and are compacted.
		values := []int64{3, 1000}[seed%2]
		churn := &storetest.Churn{Random: random, Updating: true, NewRow: func() row { return row{random.Int64N(12), random.Int64N(values)} }}
		t.Run(fmt.Sprint(seed), func(t *testing.T) { test(t, random, churn) })
	}
}

// keyed is a table that takes upserts.
type keyed map[int64]row

func (k keyed) apply(events []event) {
	for _, e := range events {
		if k[e.Row[0]] = e.Row; e.Change.Retracts() {
			delete(k, e.Row[0])
		}
	}
}

func (k keyed) table() storetest.Table {
	table := storetest.Table{}
	for _, r := range k {
		table[r]++
	}
	return table
}

func TestNormalize(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, churn *storetest.Churn) {
		rig := storetest.New(t, 2, 1, func(operators.Env) operators.Operator { return NewNormalize(columns, 1) })
		want := keyed{}
		for range 100 {
			events := churn.Next(random.IntN(60)) // As upserts, its retractions have the right keys and wrong values.
			want.apply(events)
			rig.Push(0, events...)
			rig.Disturb(random, 0)
			rig.Want(want.table())
			rig.WantRestated()
		}
	})
}

// newest is a changelog's rows in the order that they were last inserted.
type newest struct {
	counts storetest.Table
	order  []row
}

func (n *newest) apply(events []event) {
	for _, e := range events {
		if n.counts.Apply(e); !e.Change.Retracts() {
			n.order = append(n.order, e.Row)
		}
	}
}

func (n *newest) byKey() keyed {
	result := keyed{}
	for _, r := range n.order {
		if n.counts[r] > 0 {
			result[r[0]] = r
		}
	}
	return result
}

func TestNetEmitsOneUpsertForEachChangedKey(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, churn *storetest.Churn) {
		retractions := random.IntN(2) == 0
		rig := storetest.New(t, 2, 1, func(env operators.Env) operators.Operator { return NewNet(env, columns, 1, retractions, 0) })
		model, sink := newest{counts: storetest.Table{}}, keyed{}
		for range 60 {
			before, emitted := maps.Clone(sink), len(rig.Output)
			for events := range slices.Chunk(churn.Next(random.IntN(80)), 7) {
				model.apply(events)
				rig.Push(0, events...)
			}
			if random.IntN(8) == 0 {
				rig.Restart(0, 1+random.IntN(3))
			}
			rig.Snapshot(0)
			if sink.apply(rig.Output[emitted:]); !maps.Equal(sink, model.byKey()) {
				t.Fatalf("the sink has %v, and should have %v", sink, model.byKey())
			}
			wantNetted(t, before, rig.Output[emitted:], retractions)
		}
		if retractions {
			rig.Want(sink.table())
			rig.WantRestated()
		}
	})
}

func wantNetted(t *testing.T, before keyed, epoch []event, retractions bool) {
	t.Helper()
	seen := map[int64]bool{}
	for _, e := range epoch {
		old, had := before[e.Row[0]]
		right := had == (e.Change != column.Insert) && (had && old == e.Row) == e.Change.Retracts()
		if !right || seen[e.Row[0]] || e.Change == column.UpdateBefore && !retractions {
			t.Fatalf("%v does not belong in %v, after %v", e, epoch, before)
		}
		seen[e.Row[0]] = e.Change != column.UpdateBefore
	}
}

func TestNetStillDeletesARowThatItHasForgotten(t *testing.T) {
	rig := storetest.New(t, 2, 1, func(env operators.Env) operators.Operator { return NewNet(env, columns, 1, false, 10) })
	rig.Push(0, event{Row: row{1, 1}}, event{Row: row{2, 1}})
	rig.Now = 10
	if _, kept := rig.Snapshot(0); kept != 0 {
		t.Errorf("%d rows outlived their TTL", kept)
	}
	deleted, updated := event{Row: row{1, 1}, Change: column.Delete}, event{Row: row{2, 2}, Change: column.UpdateAfter}
	rig.Push(0, deleted, updated, event{Row: row{2, 1}, Change: column.UpdateBefore})
	if rig.Snapshot(0); !slices.Equal(rig.Output, []event{{Row: row{1, 1}}, {Row: row{2, 1}}, deleted, updated}) {
		t.Errorf("got %v", rig.Output)
	}
}

func TestLatestKeepsNothingPastAFlush(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, churn *storetest.Churn) {
		churn.Updating = false
		rig := storetest.New(t, 2, 1, func(operators.Env) operators.Operator { return NewLatest(columns, 1) })
		want := storetest.Table{}
		for range 5 {
			epoch := keyed{}
			for events := range slices.Chunk(churn.Next(random.IntN(2000)), 500) {
				epoch.apply(events)
				rig.Push(0, events...)
			}
			for _, r := range epoch {
				want[r]++
			}
			rig.Advance(operators.Signal{Flush: true})
			rig.Want(want)
		}
	})
}

func TestFinal(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand, churn *storetest.Churn) {
		rig := storetest.New(t, 2, 2, func(env operators.Env) operators.Operator { return NewFinal(env, columns) })
		for range 50 {
			rig.Push(0, churn.Next(60)...)
			rig.Disturb(random, windowing.Beginning)
		}
		rig.Want(storetest.Table{})
		rig.Restart(windowing.End, 1)
		rig.Push(0, event{})
		if rig.Advance(operators.Signal{Watermark: windowing.End}); len(rig.Late) != 1 {
			t.Error("a row after the end was not late")
		}
		rig.Want(churn.Table)
	})
}
