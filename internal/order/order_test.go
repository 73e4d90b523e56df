package order

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

func oneOf[T any](random *rand.Rand, values ...T) T { return values[random.IntN(len(values))] }

func TestSortAgreesWithAStableSortByCompare(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		columns := column.NewVectors([]types.Type{types.BigInt, types.Double, types.Decimal(38, 0), types.String, types.Boolean})
		n, nulls := random.IntN(1200), random.IntN(2) == 0
		for row := range n {
			columns[0].Ints = append(columns[0].Ints, oneOf(random, math.MinInt64, math.MaxInt64, random.Int64N(700)-350, 0))
			columns[1].Floats = append(columns[1].Floats, oneOf(random, math.NaN(), math.Inf(-1), math.Copysign(0, -1), 0, random.NormFloat64()))
			columns[2].Decimals = append(columns[2].Decimals, decimal.Value{Hi: random.Int64N(5) - 2, Lo: oneOf(random, 0, 1, random.Uint64())})
			columns[3].AppendString(oneOf(random, "", "a", "a\x00", "a long prefix 1", "a long prefix 2", "a long prefix 2, and more", "a long p", "é"))
			columns[4].Bools = append(columns[4].Bools, random.IntN(2) == 0)
			if nulls {
				oneOf(random, columns...).Nulls.Add(row)
			}
		}
		var by By
		for _, field := range random.Perm(len(columns))[:random.IntN(4)] {
			by = append(by, Key{field, random.IntN(2) == 0, random.IntN(2) == 0})
		}
		got, want := column.Sequence(nil, 0, n), column.Sequence(nil, 0, n)
		new(Sorter).Sort(got, columns, by)
		slices.SortStableFunc(want, func(a, b int32) int { return by.Compare(columns, int(a), columns, int(b)) })
		if !slices.Equal(got, want) {
			t.Fatalf("seed %d: sorting by %v gave\n%v, not\n%v", seed, by, got, want)
		}
	}
}

func TestNullsGoWhereTheKeySaysInEitherDirection(t *testing.T) {
	v := column.New(types.Int)
	v.Ints = []int64{1, 2}
	v.AppendNull()
	for key, want := range map[Key][]int32{
		{}: {0, 1, 2}, {NullsFirst: true}: {2, 0, 1}, {Descending: true}: {1, 0, 2}, {Descending: true, NullsFirst: true}: {2, 1, 0},
	} {
		got := []int32{0, 1, 2}
		if new(Sorter).Sort(got, []*column.Vector{v}, By{key}); !slices.Equal(got, want) {
			t.Errorf("%+v gave %v, not %v", key, got, want)
		}
	}
}
