package join

import (
	"math/rand/v2"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore/storetest"
)

// benchmark joins a million bids with the auctions that they are for, sixteen to each, as time goes by.
func benchmark(b *testing.B, create func() operators.Operator) {
	const bids, perAuction = 1 << 20, 16
	random := rand.New(rand.NewPCG(1, 0))
	var batches []*column.Batch
	add := func(input, first, n int, rowAt func(i int64) row) {
		batch := column.NewBatch(storetest.Columns(width))
		for i := range n {
			for c, value := range rowAt(int64(first + i)) {
				if c < width {
					batch.Columns[c].Ints = append(batch.Columns[c].Ints, value)
				}
			}
		}
		batch.Len, batch.Input, batches = n, input, append(batches, batch)
	}
	for first := 0; first < bids; first += column.BatchRows {
		add(right, first/perAuction, column.BatchRows/perAuction, func(i int64) row { return row{i, random.Int64N(100), i * perAuction / 10} })
		add(left, first, column.BatchRows, func(i int64) row { return row{i/perAuction - random.Int64N(200), random.Int64N(400), i / 10} })
	}
	b.ReportAllocs()
	for b.Loop() {
		join := create()
		drain := func(err error) {
			for out := batches[0]; out != nil && err == nil; {
				out, err = join.Next()
			}
			if err != nil {
				b.Fatal(err)
			}
		}
		for _, batch := range batches {
			drain(join.Push(batch))
			join.Advance(operators.Signal{Watermark: batch.Columns[timeColumn].Ints[0] - 2000})
			drain(nil)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*bids), "ns/row")
}

func BenchmarkJoins(b *testing.B) {
	env := operators.Env{Watermark: -2000}
	inner, outer := model{kind: Inner, condition: true}.spec(), model{kind: Left, condition: true}.spec()
	updating := inner
	updating.Inputs[left].Updating, updating.Inputs[right].Updating = true, true
	for _, join := range []struct {
		name   string
		create func() operators.Operator
	}{
		{"inner", func() operators.Operator { return NewRegular(env, inner, false) }},
		{"left", func() operators.Operator { return NewRegular(env, outer, false) }},
		{"updating", func() operators.Operator { return NewRegular(env, updating, false) }},
		{"interval", func() operators.Operator { return NewInterval(env, inner, 0, 10_000, false) }},
		{"left interval", func() operators.Operator { return NewInterval(env, outer, 0, 10_000, false) }},
		{"temporal", func() operators.Operator { return NewTemporal(env, inner) }},
	} {
		b.Run(join.name, func(b *testing.B) { benchmark(b, join.create) })
	}
}
