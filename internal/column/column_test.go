package column

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

var everyLayout = []types.Type{types.Boolean, types.BigInt, types.Double, types.Decimal(38, 2), types.String,
	types.Array(types.Tuple(types.Int, types.Array(types.String))), types.Map(types.String, types.Double)}

func appendRandom(random *rand.Rand, v *Vector) {
	n := random.IntN(4)
	switch {
	case random.IntN(5) == 0:
		v.AppendNull()
	case v.Layout == Bools:
		v.Bools = append(v.Bools, n > 1)
	case v.Layout == Ints:
		v.Ints = append(v.Ints, int64(n-1))
	case v.Layout == Floats:
		v.Floats = append(v.Floats, []float64{0, math.Copysign(0, -1), math.NaN(), 1.5}[n])
	case v.Layout == Decimals:
		v.Decimals = append(v.Decimals, decimal.FromInt(int64(n-1)))
	case v.Layout == Strings:
		v.AppendString(strings.Repeat("seven  ", n))
	case v.Layout == Structs:
		for _, child := range v.Children {
			appendRandom(random, child)
		}
	default:
		for range n {
			for _, child := range v.Children {
				appendRandom(random, child)
			}
		}
		v.EndList()
	}
}

func randomBatch(seed uint64, rows int) *Batch {
	random, b := rand.New(rand.NewPCG(seed, 0)), NewBatch(everyLayout)
	for ; b.Len < rows; b.Len++ {
		b.Changes = append(b.Changes, Change(random.IntN(4)))
		for _, v := range b.Columns {
			appendRandom(random, v)
		}
	}
	return b
}

func wantRows(t *testing.T, got, src *Batch, rows []int32) {
	t.Helper()
	if got.Len != len(rows) {
		t.Fatalf("got %d rows, want %d", got.Len, len(rows))
	}
	for i, row := range rows {
		if CompareRows(got.Columns, i, src.Columns, int(row)) != 0 || got.Change(i) != src.Change(int(row)) {
			t.Fatalf("row %d is not row %d of the source", i, row)
		}
	}
}

func TestCopiesKeepEveryValue(t *testing.T) {
	var selected, copied, decoded Batch
	for seed := range uint64(30) {
		src := randomBatch(seed, 150)
		var rows []int32
		for i := range 200 {
			rows = append(rows, int32(i*(7+int(seed))%src.Len))
		}
		selected.Select(src, rows)
		copied.Copy(&selected)
		if err := decoded.Unmarshal(copied.Marshal(nil)); err != nil {
			t.Fatal(err)
		}
		wantRows(t, &decoded, src, rows)

		coded := &Batch{Len: len(rows), Changes: selected.Changes}
		for _, v := range src.Columns {
			coded.Columns = append(coded.Columns, &Vector{Type: v.Type, Layout: v.Layout, Codes: rows, Dictionary: v})
		}
		selected = Batch{}
		selected.Select(coded, Sequence(nil, 3, 99))
		wantRows(t, &selected, src, rows[3:99])
	}
}

func TestEqualRowsHashAlike(t *testing.T) {
	b := randomBatch(1, 300)
	for _, v := range b.Columns {
		hashes := Hash(nil, []*Vector{v}, b.Len)
		for i := range b.Len {
			for j := range i {
				if Compare(v, i, v, j) == 0 && hashes[i] != hashes[j] {
					t.Fatalf("%s: rows %d and %d are equal and hash apart", v.Type, i, j)
				}
			}
		}
	}
}

func TestHashesNeverChange(t *testing.T) {
	numbers, words := New(types.BigInt), New(types.String)
	numbers.Ints = []int64{-42}
	words.AppendString("millrace")
	got := slices.Concat(Hash(nil, []*Vector{numbers}, 1), Hash(nil, []*Vector{words}, 1))
	if want := []uint64{xxh3.Hash(binary.LittleEndian.AppendUint64(nil, 1<<64-42)), xxh3.HashString("millrace")}; !slices.Equal(got, want) {
		t.Errorf("got %#x, and XXH3 gives %#x", got, want)
	}
	got = append(got, Hash(nil, randomBatch(1, 3).Columns, 3)...)
	if want := []uint64{0x3bf78c9bb5baba6b, 0xf798300cb96eca5, 0x6762debef58cccfb, 0xb3ca16a3cfae9a5b, 0xa2b322264831c989}; !slices.Equal(got, want) {
		t.Errorf("got %#v; saved state can no longer be found", got)
	}
}

func FuzzUnmarshal(f *testing.F) {
	f.Add(randomBatch(1, 3).Marshal(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var b, copied Batch
		if b.Unmarshal(data) == nil && len(b.Columns) > 0 {
			copied.Select(&b, Sequence(nil, 0, b.Len))
			wantRows(t, &copied, &b, Sequence(nil, 0, b.Len))
		}
	})
}
