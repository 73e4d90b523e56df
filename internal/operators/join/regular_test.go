package join

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/windowing"
)

var allKinds = []Kind{Inner, Left, Right, Full, Semi, Anti}

func regularRig(tb testing.TB, spec Spec, batchMode bool) *storetest.Rig {
	return storetest.New(tb, width, len(spec.NullSafe), func(env operators.Env) operators.Operator { return NewRegular(env, spec, batchMode) })
}

// churns makes each input of spec updating or not, and returns changelogs for them.
func churns(random *rand.Rand, spec *Spec, mayUpdate bool) (inputs [2]storetest.Churn) {
	for i := range inputs {
		spec.Inputs[i].Updating = mayUpdate && random.IntN(3) > 0
		inputs[i] = storetest.Churn{Random: random, Updating: spec.Inputs[i].Updating,
			NewRow: func() row { return row{small(random, 8), small(random, 4)} }}
	}
	return inputs
}

func wantOnlyInserts(t *testing.T, rig *storetest.Rig) {
	t.Helper()
	if slices.ContainsFunc(rig.Output, func(e event) bool { return e.Change != column.Insert }) {
		t.Fatal("a join that is not updating emitted more than inserts")
	}
}

func TestRegularAlwaysHoldsTheJoinOfItsInputs(t *testing.T) {
	forSeeds(t, 240, allKinds, func(t *testing.T, random *rand.Rand, m model) {
		spec := m.spec()
		inputs := churns(random, &spec, true)
		rig := regularRig(t, spec, false)
		for range 40 {
			input := random.IntN(2)
			for events := range slices.Chunk(inputs[input].Next(random.IntN(6)), 1+random.IntN(8)) {
				rig.Push(input, events...)
			}
			rig.Disturb(random, 0)
			rig.Want(m.join(rowsOf(inputs[left].Table), rowsOf(inputs[right].Table), always))
			rig.WantRestated()
		}
		if !spec.Updates(false) {
			wantOnlyInserts(t, rig)
		}
	})
}

func TestRegularTakesARetractionBeforeItsRow(t *testing.T) {
	forSeeds(t, 60, allKinds, func(t *testing.T, random *rand.Rand, m model) {
		spec := m.spec()
		inputs := churns(random, &spec, true)
		rig := regularRig(t, spec, false)
		for turn := range 4 {
			events := inputs[turn%2].Next(30)
			random.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
			for some := range slices.Chunk(events, 3) {
				rig.Push(turn%2, some...)
				rig.Disturb(random, 0)
			}
		}
		rig.Want(m.join(rowsOf(inputs[left].Table), rowsOf(inputs[right].Table), always))
	})
}

func TestRegularInBatchModeEmitsOnlyFinalRows(t *testing.T) {
	forSeeds(t, 60, allKinds, func(t *testing.T, random *rand.Rand, m model) {
		spec := m.spec()
		inputs := churns(random, &spec, false)
		rig := regularRig(t, spec, true)
		for range 15 {
			input := random.IntN(2)
			rig.Push(input, inputs[input].Next(3)...)
			rig.Disturb(random, windowing.Beginning)
		}
		rig.Restart(windowing.End, 1)
		rig.Push(left, event{})
		if _, kept := rig.Snapshot(windowing.End); kept > 0 || len(rig.Late) != 1 {
			t.Errorf("after the end it keeps %d rows, and %d rows were late", kept, len(rig.Late))
		}
		rig.Want(m.join(rowsOf(inputs[left].Table), rowsOf(inputs[right].Table), always))
		wantOnlyInserts(t, rig)
	})
}

func TestExpiredRowsAreNeverRetractedTwice(t *testing.T) {
	forSeeds(t, 120, allKinds, func(t *testing.T, random *rand.Rand, m model) {
		spec := m.spec()
		inputs := churns(random, &spec, true)
		spec.Inputs[left].TTLMillis, spec.Inputs[right].TTLMillis = 1+random.Int64N(20), 1+random.Int64N(20)
		rig := regularRig(t, spec, false)
		for rig.Now = 1; rig.Now < 80; rig.Now++ {
			input := random.IntN(2)
			rig.Push(input, inputs[input].Next(3)...)
			rig.Disturb(random, 0)
		}
		rig.Table()
		if !spec.Updates(false) {
			wantOnlyInserts(t, rig)
		}
		rig.Now += 20
		if _, kept := rig.Snapshot(0); kept > 0 {
			t.Errorf("%d rows outlived their TTL", kept)
		}
	})
}

func TestEachSideHasItsOwnTTL(t *testing.T) {
	spec := model{kind: Inner}.spec()
	spec.Inputs[left].TTLMillis = 10
	rig := regularRig(t, spec, false)
	rig.Now = 100
	rig.Push(left, event{Row: row{1, 1}})
	rig.Now = 109
	rig.Restart(0, 2)
	rig.Push(right, event{Row: row{1, 2}})
	rig.Now = 110
	rig.Push(right, event{Row: row{1, 3}})
	rig.Now = 1000
	rig.Push(left, event{Row: row{1, 4}})
	rig.Want(table{{1, 1, 0, 1, 2}: 1, {1, 4, 0, 1, 2}: 1, {1, 4, 0, 1, 3}: 1})
}

func TestRestoredJoinCanGainOrLoseItsTTL(t *testing.T) {
	spec := model{kind: Left}.spec()
	rig := storetest.New(t, width, 1, func(env operators.Env) operators.Operator { return NewRegular(env, spec, false) })
	rig.Push(left, event{Row: row{1}})
	for _, ttl := range []int64{10, 0, 10} {
		spec.Inputs[left].TTLMillis = ttl
		rig.Restart(0, 1)
		rig.Now += 9
		if _, kept := rig.Snapshot(0); kept != 1 {
			t.Fatalf("the row is gone at %d", rig.Now)
		}
	}
	rig.Now++
	if _, kept := rig.Snapshot(0); kept != 0 {
		t.Error("the row never expired")
	}
}

func TestOuterRowComesBackOnDeleteButNotOnUpdate(t *testing.T) {
	spec := model{kind: Left}.spec()
	spec.Inputs[right].Updating = true
	rig := regularRig(t, spec, false)
	l, old, updated := row{1, 1}, row{1, 2}, row{1, 3}
	rig.Push(left, event{Row: l})
	rig.Push(right, event{Row: old})
	rig.Push(right, event{Row: old, Change: column.UpdateBefore}, event{Row: updated, Change: column.UpdateAfter})
	rig.Push(right, event{Row: updated, Change: column.Delete})
	var want []event
	for _, r := range []row{nulls, old, updated} {
		want = append(want, event{Row: pair(l, r)}, event{Row: pair(l, r), Change: column.Delete})
	}
	if want = append(want, event{Row: pair(l, nulls)}); !slices.Equal(rig.Output, want) {
		t.Errorf("got %v, want %v", rig.Output, want)
	}
}

func sequence(n int, change column.Change, rowAt func(i int64) row) (events []event) {
	for i := range int64(n) {
		events = append(events, event{Row: rowAt(i), Change: change})
	}
	return events
}

// Were anything quadratic in the rows of one key, this would not end.
func TestHotKey(t *testing.T) {
	const n = 100_000
	for _, kind := range []Kind{Full, Semi} {
		spec := model{kind: kind}.spec()
		spec.Inputs[left].Updating, spec.Inputs[right].Updating = true, true
		rig := regularRig(t, spec, false)
		push := func(input, n int, change column.Change, rowAt func(int64) row) {
			for events := range slices.Chunk(sequence(n, change, rowAt), 1000) {
				rig.Push(input, events...)
			}
		}
		distinct, same := func(i int64) row { return row{1, i} }, func(int64) row { return row{1} }
		push(left, n, column.Insert, distinct)
		rig.Snapshot(0)
		if push(right, 1, column.Insert, same); kind == Semi {
			push(right, n, column.Insert, same)
		}
		if len(rig.Table()) != n {
			t.Fatalf("%s: %d rows", kind, len(rig.Table()))
		}
		push(left, n-1, column.Delete, distinct)
		if _, kept := rig.Snapshot(0); len(rig.Table()) != 1 || kept > 2000 {
			t.Errorf("%s: the output has %d rows, and the state %d", kind, len(rig.Table()), kept)
		}
	}
}

func TestOnlyChangesAreSavedAgain(t *testing.T) {
	rig := regularRig(t, model{kind: Left}.spec(), false)
	rig.Push(left, sequence(1000, column.Insert, func(i int64) row { return row{i} })...)
	rig.Snapshot(0)
	for _, want := range []int{2, 1} { // The left row changes only when it first has a partner.
		rig.Push(right, event{Row: row{7}})
		if written, _ := rig.Snapshot(0); written != want {
			t.Errorf("saved %d rows, want %d", written, want)
		}
	}
}

func TestCopiesComeABatchAtATime(t *testing.T) {
	const copies = 300
	spec := model{kind: Inner, keyless: true}.spec()
	spec.Inputs[left].Updating, spec.Inputs[right].Updating = true, true
	join, b, total := NewRegular(operators.Env{}, spec, false), column.NewBatch(storetest.Columns(width)), 0
	for _, v := range b.Columns {
		b.Len, v.Ints = copies, make([]int64, copies)
	}
	for b.Input = range 2 {
		err := join.Push(b)
		for out := new(column.Batch); out != nil && err == nil; out, err = join.Next() {
			if total += out.Len; out.Len > column.BatchRows {
				t.Fatalf("a batch has %d rows", out.Len)
			}
		}
	}
	if total != copies*copies {
		t.Errorf("got %d rows", total)
	}
}
