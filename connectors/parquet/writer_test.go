package parquet

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

var scalarTypes = []types.Type{
	types.Boolean, types.TinyInt, types.SmallInt, types.Int, types.BigInt, types.Float, types.Double,
	types.Decimal(9, 2), types.Decimal(18, 0), types.Decimal(19, 4), types.Decimal(38, 38), types.String, types.Bytes,
	types.Date, types.Time(3), types.Timestamp(3), types.Timestamp(9), types.TimestampLTZ(6),
	types.IntervalMillis, types.IntervalMonths,
}

func randomType(random *rand.Rand, depth int) types.Type {
	scalar := scalarTypes[random.IntN(len(scalarTypes))]
	if depth == 0 {
		return scalar
	}
	switch inner := randomType(random, depth-1); random.IntN(7) {
	case 0, 1:
		return types.Array(inner)
	case 2:
		return types.Map(scalar, inner)
	case 3:
		return types.Multiset(inner)
	case 4, 5:
		return types.Row(named("z", inner), named("a", randomType(random, depth-1)))
	}
	return scalar
}

// appendRandom adds a row, which like each of its parts is NULL by the given chance.
func appendRandom(v *column.Vector, random *rand.Rand, nulls float64, isKey bool) {
	if !isKey && random.Float64() < nulls {
		v.AppendNull()
		return
	}
	switch v.Layout {
	case column.Bools:
		v.Bools = append(v.Bools, random.IntN(2) == 0)
	case column.Ints:
		v.Ints = append(v.Ints, randomInteger(v.Type, random))
	case column.Floats:
		v.Floats = append(v.Floats, float64(float32(random.NormFloat64())))
	case column.Decimals:
		digits := fmt.Sprintf("%019d%019d", random.Uint64N(1e19), random.Uint64N(1e19))[:v.Type.Precision]
		v.Decimals = append(v.Decimals, must(decimal.Parse([]byte("+-"[random.IntN(2):][:1]+digits), 38, 0)))
	case column.Strings:
		v.AppendString(strings.Repeat("é", random.IntN(200)/(1+random.IntN(20))))
	case column.Lists:
		for range random.IntN(4) {
			for i, child := range v.Children {
				appendRandom(child, random, nulls, i == 0 && len(v.Children) == 2)
			}
		}
		v.EndList()
	case column.Structs:
		for _, child := range v.Children {
			appendRandom(child, random, nulls, false)
		}
	}
}

func randomInteger(t types.Type, random *rand.Rand) int64 {
	switch {
	case t.IsInteger():
		return int64(random.Uint64()) >> (64 - 8<<(t.Kind-types.KindTinyInt))
	case t.Kind == types.KindTime:
		return random.Int64N(millisPerDay)
	case t.Kind == types.KindDate, t.Kind == types.KindIntervalMonths:
		return random.Int64N(1e5) - 5e4
	}
	return random.Int64N(1e13) - 5e12
}

func randomBatch(table connectors.Table, random *rand.Rand, rows int, nulls float64) *column.Batch {
	batch := column.NewBatch(types.Of(table.Columns))
	for ; batch.Len < rows; batch.Len++ {
		for _, v := range batch.Columns {
			appendRandom(v, random, nulls, false)
		}
	}
	return batch
}

func TestRoundTrips(t *testing.T) {
	compressions := slices.Sorted(maps.Keys(codecs))
	for seed := range 120 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			table := tableOf(named("nested", randomType(random, 4)), named("flat", scalarTypes[seed%len(scalarTypes)]))
			table = withOption(table, "parquet.compression", compressions[seed%len(compressions)])
			var batches []*column.Batch
			var want []string
			for range random.IntN(4) {
				batch := randomBatch(table, random, random.IntN(300), []float64{0, 0, 0.2, 0.2, 1}[random.IntN(5)])
				batches, want = append(batches, batch), append(want, linesOf(batch)...)
			}
			file, skip := must(encode(table, batches...)), random.IntN(len(want)+1)
			wantLines(t, table, file, 0, column.BatchRows, want)
			wantLines(t, table, file, skip, 1+random.IntN(100), want[skip:])
		})
	}
}

func TestManyPagesAndADictionaryThatOverflows(t *testing.T) {
	table := tableOf(named("flat", types.String), named("nested", types.Array(types.String)))
	batch, random := column.NewBatch(types.Of(table.Columns)), rand.New(rand.NewPCG(1, 1))
	for ; batch.Len < 100_000; batch.Len++ {
		for i, v := range []*column.Vector{batch.Columns[0], batch.Columns[1].Children[0]} {
			for range 1 + i*random.IntN(2) {
				if random.IntN(10) == 0 {
					v.AppendNull()
				} else {
					v.AppendString(fmt.Sprintf("%030d", random.Uint64()))
				}
			}
		}
		batch.Columns[1].EndList()
	}
	file, want := must(encode(table, batch)), linesOf(batch)
	wantLines(t, table, file, 0, 1000, want)
	wantLines(t, table, file, 98_765, 1000, want[98_765:])
}

func TestRowGroupsAreBounded(t *testing.T) {
	table := tableOf(named("flag", types.Boolean))
	batch := &column.Batch{Len: groupRows + 5, Columns: column.NewVectors(types.Of(table.Columns))}
	batch.Columns[0].Bools = make([]bool, batch.Len)
	file := must(encode(table, batch))
	if groups := must(openFile(bytes.NewReader(file), int64(len(file)))).groups; len(groups) != 2 || groups[1].NumRows != 5 {
		t.Errorf("got %d row groups", len(groups))
	}
}

func TestChangesFollowTheDeclaredColumns(t *testing.T) {
	table := tableOf(named("z", types.Null), named("a", types.Int))
	table.Updating = true
	batch := randomBatch(table, rand.New(rand.NewPCG(1, 1)), 2, 1)
	batch.Changes = []column.Change{column.UpdateBefore, column.Insert}
	file := must(encode(table, batch))
	names := slices.Concat(must(parquet.OpenFile(bytes.NewReader(file), int64(len(file)))).Schema().Columns()...)
	if !slices.Equal(names, []string{"z", "a", "_op"}) {
		t.Errorf("got columns %q", names)
	}
	wantLines(t, tableOf(named("a", types.Int), named("_op", types.String)), file, 0, 2, []string{"NULL|-U", "NULL|+I"})
}

func TestWhatCannotBeWritten(t *testing.T) {
	table := tableOf(named("_op", types.Map(types.Int, types.Int)))
	batch := column.NewBatch(types.Of(table.Columns))
	batch.Columns[0].Children[0].AppendNull()
	batch.Columns[0].Children[1].AppendNull()
	batch.Columns[0].EndList()
	batch.Len = 1
	_, err := encode(table, batch)
	wantError(t, err, `column "_op": a map has a NULL key`)

	_, err = encode(withOption(table, "parquet.compression", "lzo"))
	wantError(t, err, "must be one of 'snappy'")

	table.Updating = true
	_, err = encode(table)
	wantError(t, err, `column "_op" is needed`)
}

func TestDeepestType(t *testing.T) {
	deep := types.Int
	for range maxTypeDepth {
		deep = types.Array(deep)
	}
	table := tableOf(named("deep", deep))
	batch := column.NewBatch(types.Of(table.Columns))
	var nest func(v *column.Vector)
	nest = func(v *column.Vector) {
		if v.Layout == column.Ints {
			v.Ints = append(v.Ints, 1, 2)
			return
		}
		nest(v.Children[0])
		v.EndList()
	}
	nest(batch.Columns[0])
	batch.Len = 1
	wantLines(t, table, must(encode(table, batch)), 0, 1, linesOf(batch))
	_, err := encode(tableOf(named("deeper", types.Array(deep))))
	wantError(t, err, "nested more than 64 deep")
}

func TestFlinkOptionsAreAccepted(t *testing.T) {
	for key, value := range map[string]string{"parquet.compression": "GZIP", "parquet.batch-size": "1", "parquet.page.size": "1"} {
		table := withOption(sampleTable(), key, value)
		must(Format().File(table))
		if err := table.Options.CheckKnown(); err != nil {
			t.Error(err)
		}
	}
}

func benchmarkRows() (connectors.Table, *column.Batch) {
	table := tableOf(named("word", types.String), named("id", types.BigInt), named("time", types.Timestamp(3)))
	return table, randomBatch(table, rand.New(rand.NewPCG(1, 1)), 1<<18, 0)
}

func reportRows(b *testing.B, rows int) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

func BenchmarkWrite(b *testing.B) {
	table, batch := benchmarkRows()
	start := must(Format().Encoder(table))
	for b.Loop() {
		encoder := start(io.Discard)
		if encoder.Encode(batch) != nil || encoder.Close() != nil {
			b.Fatal("cannot write")
		}
	}
	reportRows(b, batch.Len)
}

func BenchmarkRead(b *testing.B) {
	table, batch := benchmarkRows()
	file, into := must(encode(table, batch)), column.NewBatch(types.Of(table.Columns))
	for b.Loop() {
		reader := must(open(table, file, 0))
		for left := batch.Len; left > 0; left -= into.Len {
			into.Reset()
			if _, _, err := reader.Read(into, column.BatchRows); err != nil {
				b.Fatal(err)
			}
		}
	}
	reportRows(b, batch.Len)
}
