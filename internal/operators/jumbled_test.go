package operators

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

func TestJumbledRowsFindTheirSlices(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		step := 1 + random.Int64N(20)
		fixed := windowing.Fixed{StepMillis: step, SizeMillis: step * (1 + random.Int64N(5)), OffsetMillis: random.Int64N(step), Cumulative: seed%4 == 0}
		if seed%4 == 1 {
			fixed.SizeMillis = 1 + random.Int64N(50)
		}
		watermark, spread := random.Int64N(1500)-2000, 1+random.Int64N(2000)
		b, want := column.NewBatch([]types.Type{types.BigInt, types.BigInt}), map[windowing.Slice]int{}
		for b.Len = 0; b.Len < 1000; b.Len++ {
			millis := random.Int64N(spread) - 700
			b.Columns[0].Ints, b.Columns[1].Ints = append(b.Columns[0].Ints, int64(b.Len)), append(b.Columns[1].Ints, millis)
			if slice, _ := fixed.Slice(millis); !slice.Empty() && !fixed.Open(slice, watermark).Empty() {
				want[fixed.Open(slice, watermark)]++
			}
		}
		assign := NewAssignSlices(Env{Watermark: watermark, Late: func(*column.Batch, int) error { return nil }}, Windows{Fixed: fixed})
		open := newOpenSlices(aggregate.Grouping{Keys: []types.Type{types.BigInt}})
		orFail(assign.Push(b))
		orFail(open.add(assign.ready))
		for bounds, s := range open.byBounds {
			if s.Len() != want[bounds] {
				t.Fatalf("seed %d: %v has %d rows, not %d", seed, bounds, s.Len(), want[bounds])
			}
		}
		if len(open.byBounds) != len(want) {
			t.Fatalf("seed %d: there are %d slices, not %d", seed, len(open.byBounds), len(want))
		}
	}
}
