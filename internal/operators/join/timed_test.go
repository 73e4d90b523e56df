package join

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/windowing"
)

// split returns rows that are out of order, some by more than the watermark allows, each with the watermark before it.
func split(random *rand.Rand) (events []event) {
	watermark, delay := int64(1), random.Int64N(6)
	for i := range int64(60) {
		millis := 100 + i + random.Int64N(4)
		if random.IntN(6) == 0 {
			millis -= random.Int64N(25)
		}
		events = append(events, event{Row: row{small(random, 3), small(random, 4), millis}, Behind: watermark})
		watermark = max(watermark, millis-delay)
	}
	return events
}

// feed interleaves two splits at random, and calls step after each batch. It passes on their watermarks only now and
// then, so that a result which depends on timing differs from the model's.
func feed(random *rand.Rand, rig *storetest.Rig, splits [2][]event, step func(before int64, emitted []event)) {
	watermark := windowing.Beginning
	for len(splits[left])+len(splits[right]) > 0 {
		input, before, emitted := random.IntN(2), rig.Watermark, len(rig.Output)
		n := min(len(splits[input]), 1+random.IntN(8))
		rig.Push(input, splits[input][:n]...)
		splits[input] = splits[input][n:]
		least := windowing.End
		for _, rest := range splits {
			if len(rest) > 0 {
				least = min(least, rest[0].Behind)
			}
		}
		if least == windowing.End || random.IntN(3) > 0 {
			watermark = least
			rig.Advance(operators.Signal{Watermark: watermark})
		}
		step(before, rig.Output[emitted:])
		rig.Disturb(random, watermark)
	}
}

func wantLate(t *testing.T, rig *storetest.Rig, want []event) {
	t.Helper()
	balance := table{}
	for _, r := range rig.Late {
		balance.Apply(event{Row: r, Change: column.Delete})
	}
	for _, e := range want {
		balance.Apply(e)
	}
	if len(balance) > 0 {
		t.Fatalf("these rows should have been late this many more times: %v", balance)
	}
}

func intervalRig(tb testing.TB, m model, lower, upper int64, processingTime bool) *storetest.Rig {
	return storetest.New(tb, width, len(m.spec().NullSafe), func(env operators.Env) operators.Operator {
		return NewInterval(env, m.spec(), lower, upper, processingTime)
	})
}

func TestIntervalDoesNotDependOnTiming(t *testing.T) {
	forSeeds(t, 300, allKinds[:4], func(t *testing.T, random *rand.Rand, m model) {
		lower := random.Int64N(16) - 10
		upper := lower + random.Int64N(12) - 1
		splits := [2][]event{split(random), split(random)}
		var late []event
		for _, e := range slices.Concat(splits[:]...) {
			if e.Row[timeColumn]+max(upper-lower, 0) < e.Behind {
				late = append(late, e)
			}
		}
		rig := intervalRig(t, m, lower, upper, false)
		feed(random, rig, splits, func(watermark int64, emitted []event) {
			for _, e := range emitted {
				l, r := e.Row[timeColumn], e.Row[width+timeColumn]
				if l != null && r != null && min(l, r) <= watermark {
					t.Fatalf("%v came after the watermark %d", e.Row, watermark)
				}
			}
		})
		rig.Want(m.join(splits[left], splits[right], func(l, r event) bool {
			lt, rt := l.Row[timeColumn], r.Row[timeColumn]
			// Neither may have expired by the other's watermark.
			return lower <= lt-rt && lt-rt <= upper && rt+upper >= l.Behind && lt-lower >= r.Behind
		}))
		wantOnlyInserts(t, rig)
		wantLate(t, rig, late)
	})
}

func TestOuterIntervalRowIsEmittedWhenItsIntervalHasPassed(t *testing.T) {
	rig := intervalRig(t, model{kind: Left}, -10, 0, false)
	rig.Push(left, event{Row: row{1, 0, 100}})
	rig.Advance(operators.Signal{Watermark: 110})
	if rig.Want(table{}); rig.Watermark != 99 {
		t.Errorf("the watermark is %d", rig.Watermark)
	}
	rig.Advance(operators.Signal{Watermark: 111})
	rig.Want(table{pair(row{1, 0, 100}, nulls): 1})
}

func TestIntervalInProcessingTime(t *testing.T) {
	forSeeds(t, 60, allKinds[:4], func(t *testing.T, random *rand.Rand, m model) {
		lower, upper := -random.Int64N(5), random.Int64N(5)
		rig := intervalRig(t, m, lower, upper, true)
		var inputs [2][]event
		for range 60 {
			rig.Now += random.Int64N(3)
			input, e := random.IntN(2), event{Row: row{small(random, 3), small(random, 4), rig.Now}}
			inputs[input] = append(inputs[input], e)
			rig.Push(input, e)
			rig.Disturb(random, windowing.Beginning)
		}
		rig.Now += 10
		if _, kept := rig.Snapshot(windowing.Beginning); kept > 0 {
			t.Errorf("%d rows are still kept", kept)
		}
		rig.Want(m.join(inputs[left], inputs[right], func(l, r event) bool {
			return lower <= l.Row[timeColumn]-r.Row[timeColumn] && l.Row[timeColumn]-r.Row[timeColumn] <= upper
		}))
	})
}

func windowRig(tb testing.TB, m model, zone *time.Location) *storetest.Rig {
	return storetest.New(tb, width, len(m.spec().NullSafe), func(env operators.Env) operators.Operator {
		return NewWindow(env, m.spec(), windowing.WallClock{Zone: zone})
	})
}

func TestWindow(t *testing.T) {
	forSeeds(t, 180, allKinds, func(t *testing.T, random *rand.Rand, m model) {
		const size = 5
		offset := random.Int64N(2) * 1000
		splits := [2][]event{split(random), split(random)}
		var inTime [2][]event
		var late []event
		for input, events := range splits {
			for i := range events {
				end := (events[i].Row[timeColumn]/size + 1) * size
				if events[i].Row[timeColumn] = end + offset; windowing.Closed(end, events[i].Behind) {
					late = append(late, events[i])
				} else {
					inTime[input] = append(inTime[input], events[i])
				}
			}
		}
		rig := windowRig(t, m, time.FixedZone("", int(offset/1000)))
		feed(random, rig, splits, func(watermark int64, emitted []event) {
			for _, e := range emitted {
				if end := max(e.Row[timeColumn], e.Row[width+timeColumn]) - offset; windowing.Closed(end, watermark) {
					t.Fatalf("%v came after the watermark %d", e.Row, watermark)
				}
			}
		})
		rig.Want(m.join(inTime[left], inTime[right], func(l, r event) bool { return l.Row[timeColumn] == r.Row[timeColumn] }))
		wantOnlyInserts(t, rig)
		wantLate(t, rig, late)
	})
}

func temporalRig(tb testing.TB, m model) *storetest.Rig {
	return storetest.New(tb, width, len(m.spec().NullSafe), func(env operators.Env) operators.Operator { return NewTemporal(env, m.spec()) })
}

func turnOf(e event) int64 { return max(e.Row[timeColumn], e.Behind) }

// versionAt replays the versions of a row's key, which are sorted by turn, up to the row's own turn.
func (m model) versionAt(l event, versions []event) (current *event) {
	for _, v := range versions {
		if turnOf(v) > turnOf(l) || !m.sameKey(l.Row, v.Row) || v.Change == column.UpdateBefore ||
			current != nil && current.Row[timeColumn] > v.Row[timeColumn] {
			continue
		}
		if current = &v; v.Change == column.Delete {
			current = nil
		}
	}
	return current
}

func TestTemporalDoesNotDependOnTiming(t *testing.T) {
	forSeeds(t, 200, allKinds[:2], func(t *testing.T, random *rand.Rand, m model) {
		splits := [2][]event{split(random), split(random)}
		for i := range splits[right] {
			splits[right][i].Change = column.Change(random.IntN(4))
		}
		versions := slices.Clone(splits[right])
		slices.SortStableFunc(versions, func(a, b event) int { return int(turnOf(a) - turnOf(b)) })
		want, late := table{}, []event(nil)
		for _, l := range splits[left] {
			v := m.versionAt(l, versions)
			found := v != nil && v.Row[timeColumn] <= l.Row[timeColumn]
			if found && m.matches(l.Row, v.Row) {
				want[pair(l.Row, v.Row)]++
			} else if m.kind == Left {
				want[pair(l.Row, nulls)]++
			}
			if !found && l.Row[timeColumn] < l.Behind && m.sameKey(l.Row, l.Row) {
				late = append(late, l)
			}
		}
		rig := temporalRig(t, m)
		feed(random, rig, splits, func(int64, []event) {})
		rig.Want(want)
		wantOnlyInserts(t, rig)
		wantLate(t, rig, late)
	})
}

// All rows have one key, so that anything quadratic in a key's rows would not end either.
func TestStateDoesNotGrowWithTheInput(t *testing.T) {
	const batch, batches, most = 1000, 100, 12_000
	for name, rig := range map[string]*storetest.Rig{
		"interval": intervalRig(t, model{kind: Full}, 0, 0, false),
		"window":   windowRig(t, model{kind: Left}, nil),
		"temporal": temporalRig(t, model{kind: Left}),
	} {
		for first := int64(0); first < batch*batches; first += batch {
			events := sequence(batch, column.Insert, func(i int64) row { return row{1, 0, first + i + 2} })
			rig.Push(left, events...)
			rig.Push(right, events...)
			rig.Advance(operators.Signal{Watermark: first})
			if first%(25*batch) > 0 {
				continue
			}
			if _, kept := rig.Snapshot(first); kept > most {
				t.Fatalf("%s: %d rows are kept after %d", name, kept, first)
			}
		}
		if rig.Advance(operators.Signal{Watermark: windowing.End}); len(rig.Output) != batch*batches {
			t.Errorf("%s: %d rows", name, len(rig.Output))
		}
	}
}

func TestIntervalFreesRowsBetweenSnapshots(t *testing.T) {
	var join *Interval
	rig := storetest.New(t, width, 1, func(env operators.Env) operators.Operator {
		join = NewInterval(env, model{kind: Inner}.spec(), 0, 100, false)
		return join
	})
	for first := int64(0); first < 100_000; first += 1000 {
		rig.Push(right, sequence(1000, column.Insert, func(i int64) row { return row{first + i, 0, first + i} })...)
		if rig.Advance(operators.Signal{Watermark: first}); join.stores[right].Len() > 15_000 {
			t.Fatalf("%d rows are in memory after %d", join.stores[right].Len(), first)
		}
	}
}
