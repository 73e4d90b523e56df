package operators_test

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/windowing"
)

func TestSortEmitsEachKeysRowsInOrder(t *testing.T) {
	const key, when, tieBreak, id, place, width = 0, 1, 2, 3, 4, 5
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		sorting := operators.Sorting{Columns: storetest.Columns(width), Order: order.By{{Field: when}, {Field: tieBreak}},
			Final: seed%4 == 0, GraceMillis: random.Int64N(3) * 2}
		rig := storetest.New(t, width, 1, func(env operators.Env) operators.Operator { return operators.NewSort(env, sorting) })
		var want, late []storetest.Row
		watermark := int64(100)
		for range 30 {
			events := make([]storetest.Event, random.IntN(2+int(seed)*5))
			for i := range events {
				watermark += random.Int64N(4) / 3
				e := storetest.Event{Row: storetest.Row{random.Int64N(3), watermark + random.Int64N(30) - 5, random.Int64N(2), int64(len(want))}}
				if e.Row[place] = 2 * e.Row[when]; e.Row[when] <= watermark && !sorting.Final {
					e.Behind, e.Row[place] = watermark, 2*watermark+1
				}
				if events[i] = e; e.Behind == 0 || watermark-e.Row[when] < sorting.GraceMillis {
					want = append(want, e.Row)
				} else {
					late = append(late, e.Row)
				}
			}
			rig.Push(0, events...)
			rig.Disturb(random, watermark)
		}
		if _, total := rig.Snapshot(windowing.End); total > 0 {
			t.Fatalf("seed %d: %d rows are left after the end", seed, total)
		}
		var got []storetest.Row
		for _, e := range rig.Output {
			got = append(got, e.Row)
		}
		slices.SortStableFunc(got, func(a, b storetest.Row) int { return cmp.Compare(a[key], b[key]) })
		slices.SortFunc(want, func(a, b storetest.Row) int {
			return cmp.Or(cmp.Compare(a[key], b[key]), cmp.Compare(a[place], b[place]), slices.Compare(a[when:id+1], b[when:id+1]))
		})
		if !slices.Equal(got, want) || len(rig.Late) != len(late) {
			t.Fatalf("seed %d: it emitted\n%.500v, not\n%.500v, and found %d rows late, not %d", seed, got, want, len(rig.Late), len(late))
		}
	}
}
