package over

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// The columns of a row.
const (
	key = iota
	when
	value
	id
	width
)

const null = storetest.Null

type row = storetest.Row

var functions = []struct {
	name     string
	distinct bool
	of       func(values []int64) int64
}{
	{"SUM", false, sum}, {"SUM", true, sum}, {"MIN", false, slices.Min[[]int64]}, {"MAX", false, slices.Max[[]int64]},
	{"MAX", true, slices.Max[[]int64]},
	{"AVG", false, func(values []int64) int64 { return sum(values) / int64(len(values)) }},
}

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}

// query is two frames with one function each, and perhaps a number.
type query struct {
	Spec
	functions []int
	number    int
}

func randomQuery(t *testing.T, random *rand.Rand, final bool) query {
	q := query{Spec: Spec{Columns: storetest.Columns(width), Keys: 1, Order: order.By{{Field: when}}, Timed: !final, Final: final},
		number: random.IntN(Numbers)}
	q.Carried = []int{id, width + q.number}
	bound := func(unit Unit, following bool) Bound {
		b := Bound{Unit: unit, Offset: -random.Int64N(5)}
		if following {
			b.Offset += 4
		}
		if unit == Millis && final || unit == Peers {
			b = Bound{Unit: Peers}
		}
		return b
	}
	for range 2 {
		unit := Rows + Unit(random.IntN(3))
		f := Frame{Start: bound(unit, random.IntN(4) == 0), End: bound(unit, unit == Rows && random.IntN(2) == 0), Inputs: []int{value}}
		if random.IntN(3) == 0 {
			f.Start = Bound{}
		}
		if final && random.IntN(3) == 0 {
			f.End = Bound{}
		}
		function := random.IntN(len(functions))
		call, err := aggregate.Bind(aggregate.Request{Name: functions[function].name, Distinct: functions[function].distinct,
			Args: []*expr.Expr{expr.Column(0, "value", types.BigInt)}})
		if err != nil {
			t.Fatal(err)
		}
		f.Calls, q.HoldsWatermark = aggregate.Calls{call}, q.HoldsWatermark || f.End.Offset > 0 && !final
		q.Frames, q.functions = append(q.Frames, f), append(q.functions, function)
	}
	return q
}

// side says where row i of a partition lies from the bound of row current.
func side(b Bound, rows []row, i, current int) int {
	switch b.Unit {
	case Unbounded:
		return 0
	case Rows:
		return cmp.Compare(int64(i), int64(current)+b.Offset)
	}
	return cmp.Compare(rows[i][when], rows[current][when]+b.Offset)
}

func (q query) aggregate(frame int, rows []row, current int) int64 {
	var values []int64
	f, function := q.Frames[frame], functions[q.functions[frame]]
	for i, r := range rows {
		if side(f.Start, rows, i, current) >= 0 && side(f.End, rows, i, current) <= 0 && r[value] != null &&
			(!function.distinct || !slices.Contains(values, r[value])) {
			values = append(values, r[value])
		}
	}
	if len(values) == 0 {
		return null
	}
	return function.of(values)
}

func (q query) model(input []row) storetest.Table {
	table, byKey := storetest.Table{}, map[int64][]row{}
	for _, r := range input {
		byKey[r[key]] = append(byKey[r[key]], r)
	}
	for _, rows := range byKey {
		var numbers [Numbers]int64
		for i, r := range rows {
			if numbers[RowNumber]++; i == 0 || r[when] != rows[i-1][when] {
				numbers[Rank], numbers[DenseRank] = numbers[RowNumber], numbers[DenseRank]+1
			}
			if q.KeepMillis > 0 {
				numbers[q.number] = r[id]
			}
			table[row{r[id], numbers[q.number], q.aggregate(0, rows, i), q.aggregate(1, rows, i)}]++
		}
	}
	return table
}

func (q query) rig(t *testing.T) *storetest.Rig {
	return storetest.New(t, width, 1, func(env operators.Env) operators.Operator { return New(env, q.Spec) })
}

// feed sends rows in order of time, with watermarks, snapshots and restores between those that do not tie.
func feed(random *rand.Rand, rig *storetest.Rig, batches, most int, keyAt func(now int64) int64) (rows []row) {
	now := int64(1)
	for range batches {
		var events []storetest.Event
		for range random.IntN(most) {
			now += random.Int64N(2)
			r := row{keyAt(now), now, random.Int64N(9), int64(len(rows))}
			if r[value] == 0 {
				r[value] = null
			}
			rows, events = append(rows, r), append(events, storetest.Event{Row: r})
		}
		if rig.Push(0, events...); random.IntN(2) == 0 {
			rig.Advance(operators.Signal{Watermark: now})
			rig.Disturb(random, now)
			now++
		}
	}
	return rows
}

func TestFramesAgreeWithAScanOfEachPartition(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			q, keys, most := randomQuery(t, random, seed%3 == 0), 1+random.Int64N(4), 8
			if seed%20 == 1 {
				keys, most = 12, 150 // Enough to be compacted.
			}
			rig := q.rig(t)
			rows := feed(random, rig, 40, most, func(int64) int64 { return random.Int64N(keys) })
			rig.Advance(operators.Signal{Watermark: windowing.End})
			rig.Want(q.model(rows))
		})
	}
}

func TestRangeForgetsKeysThatFallSilent(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 1))
		q := randomQuery(t, random, false)
		q.Carried, q.KeepMillis, q.HoldsWatermark = []int{id, id}, 7, false
		for i := range q.Frames {
			q.Frames[i].Start, q.Frames[i].End = Bound{Unit: Millis, Offset: -6}, Bound{Unit: Peers}
		}
		rig := q.rig(t)
		rows := feed(random, rig, 60, 200, func(now int64) int64 { return now/3 + random.Int64N(9) })
		if _, total := rig.Snapshot(1 << 40); total > 0 {
			t.Errorf("seed %d: %d rows are left", seed, total)
		}
		rig.Want(q.model(rows))
	}
}

func TestARowThatWaitsHoldsTheWatermark(t *testing.T) {
	q := randomQuery(t, rand.New(rand.NewPCG(0, 0)), false)
	q.Frames, q.HoldsWatermark = q.Frames[:1], true
	q.Frames[0].End = Bound{Unit: Rows, Offset: 1}
	rig := q.rig(t)
	for _, now := range []int64{10, 20} {
		rig.Push(0, storetest.Event{Row: row{when: now}})
		rig.Restart(now+5, 1)
		if rig.Advance(operators.Signal{Watermark: now + 6}); rig.Watermark != now-1 {
			t.Errorf("with a row waiting at %d, the watermark is %d", now, rig.Watermark)
		}
	}
}

func TestAStragglerIsLateUnlessItIsTheLatestOfItsKey(t *testing.T) {
	rig := query{Spec: Spec{Columns: storetest.Columns(width), Keys: 1, Order: order.By{{Field: when}}, Timed: true, Carried: []int{key, when}}}.rig(t)
	rig.Push(0, storetest.Event{Row: row{1, 10}})
	for _, r := range []row{{2, 5}, {1, 10}, {1, 11}, {1, 11}} {
		rig.Push(0, storetest.Event{Row: r, Behind: 20})
	}
	rig.Push(0, storetest.Event{Row: row{1, 11}, Behind: 21})
	if rig.Want(storetest.Table{{1, 10}: 1, {2, 5}: 1, {1, 11}: 2}); !slices.Equal(rig.Late, []row{{1, 10}, {1, 11}}) {
		t.Errorf("the late rows are %v", rig.Late)
	}
}
