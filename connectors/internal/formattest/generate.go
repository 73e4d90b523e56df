package formattest

import (
	"io"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// Scalars is a column of each scalar type that a file can hold.
var Scalars = Fields("text flag tiny int big float double money wide bytes date time ts micros nanos instant span",
	types.String, types.Boolean, types.TinyInt, types.Int, types.BigInt, types.Float, types.Double, types.Decimal(10, 2),
	types.Decimal(38, 12), types.Bytes, types.Date, types.Time(3), types.Timestamp(3), types.Timestamp(6),
	types.Timestamp(9), types.TimestampLTZ(3), types.IntervalMillis)

// CheckRoundTrip writes random rows, and checks that they read back the same.
func (t Table) CheckRoundTrip(tb testing.TB) {
	tb.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		rows := column.NewBatch(types.Of(t.Columns))
		for ; rows.Len < 20; rows.Len++ {
			for _, v := range rows.Columns {
				appendRandom(v, random)
			}
		}
		written, err := t.Write(rows)
		if err != nil {
			tb.Fatal(err)
		}
		t.Check(tb, written, Lines(rows)...)
	}
}

// RandomText joins up to most of the pieces.
func RandomText(random *rand.Rand, most int, pieces ...string) string {
	var joined strings.Builder
	for range random.IntN(most + 1) {
		joined.WriteString(pieces[random.IntN(len(pieces))])
	}
	return joined.String()
}

func appendRandom(v *column.Vector, random *rand.Rand) {
	n := int64(random.Uint64()) >> random.IntN(64)
	if random.IntN(6) == 0 {
		v.AppendNull()
		return
	}
	switch v.Layout {
	case column.Bools:
		v.Bools = append(v.Bools, n%2 == 0)
	case column.Ints:
		v.Ints = append(v.Ints, inRange(n, v.Type))
	case column.Floats:
		f := []float64{float64(n%1e6) / 100, math.Float64frombits(random.Uint64()), math.NaN(), math.Inf(-1)}[random.IntN(4)]
		if v.Type.Kind == types.KindFloat {
			f = float64(float32(f))
		}
		v.Floats = append(v.Floats, f)
	case column.Decimals:
		v.Decimals = append(v.Decimals, decimal.FromInt(n%int64(math.Pow10(min(v.Type.Precision, 18)))))
	case column.Strings:
		v.AppendString(RandomText(random, 5, "a", "mill race", "é😀", "§", `"`, "'", `\`, ",", ";", " ", "#", "\n", "\r", "\t", "\x00", "{", "n"))
	case column.Lists:
		appendRandomList(v, random)
	case column.Structs:
		for _, child := range v.Children {
			appendRandom(child, random)
		}
	}
}

func appendRandomList(v *column.Vector, random *rand.Rand) {
	for i := range 1 + random.IntN(3) {
		if len(v.Children) == 2 {
			v.Children[0].AppendString(strings.Repeat(`k"`, i))
		}
		appendRandom(v.Children[len(v.Children)-1], random)
	}
	v.EndList()
}

func inRange(n int64, t types.Type) int64 {
	switch {
	case t.IsInteger():
		if least, greatest := t.IntegerRange(); n < least || n > greatest {
			return []int64{least, greatest}[n&1]
		}
	case t.IsTimestamp():
		return n % (9e9 * t.TicksPerSecond())
	case t.Kind == types.KindDate:
		return n % 700_000
	case t.Kind == types.KindTime:
		return n & math.MaxInt64 % 86_400_000
	}
	return n
}

// Repeat makes a chunk of a usual size from generated lines.
func Repeat(line func(random *rand.Rand) string) string {
	random := rand.New(rand.NewPCG(3, 4))
	var chunk strings.Builder
	for chunk.Len() < 1<<20 {
		chunk.WriteString(line(random) + "\n")
	}
	return chunk.String()
}

// BenchmarkDecode frames and decodes input over and over.
func (t Table) BenchmarkDecode(b *testing.B, input string) {
	data := []byte(input)
	decoder, _, rows, err := t.Begin(data, true)
	if err != nil {
		b.Fatal(err)
	}
	var spans connectors.Spans
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		rows.Reset()
		spans.Rows = spans.Rows[:0]
		if err := decoder.Decode(data[:decoder.Frame(data)], rows, &spans); err != nil || len(spans.Bad) > 0 {
			b.Fatal(err, spans.Bad)
		}
	}
	reportPerRow(b, rows)
}

// BenchmarkEncode encodes the rows of input over and over.
func (t Table) BenchmarkEncode(b *testing.B, input string) {
	rows := t.Rows(b, input)
	newEncoder, err := t.Format.Encoder(t.declared())
	if err != nil {
		b.Fatal(err)
	}
	encoder := newEncoder(io.Discard)
	for b.Loop() {
		if err := encoder.Encode(rows); err != nil {
			b.Fatal(err)
		}
	}
	reportPerRow(b, rows)
}

func reportPerRow(b *testing.B, rows *column.Batch) {
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows.Len), "ns/row")
}
