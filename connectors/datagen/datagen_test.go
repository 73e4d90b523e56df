package datagen

import (
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func newJob(t testing.TB, of types.Type, options ...string) *sourcetest.Job {
	return sourcetest.NewJob(t, Connector(), sourcetest.Table([]types.Field{{Name: "x", Type: of}}, options...))
}

// of prefixes the options of the column x.
func of(options ...string) []string {
	for i := range options {
		options[i] = "fields.x." + options[i]
	}
	return options
}

var randomCases = []struct {
	types.Type
	options  []string
	pattern  string
	distinct int // Among 300 rows.
}{
	{types.Boolean, of("null-rate=0.3"), `TRUE|FALSE|NULL`, 3},
	{types.TinyInt, of("min=-2", "max=2"), `-?[012]`, 5},
	{types.BigInt, nil, `-?\d+`, 300},
	{types.BigInt, of("min=9223372036854775806"), `922337203685477580[67]`, 2},
	{types.Float, of("min=1.5", "max=1.5"), `1\.5`, 1},
	{types.Double, of("min=-1e308"), `-?\d\.\d+E\d+`, 300},
	{types.Decimal(1, 1), nil, `0\.\d`, 10},
	{types.Decimal(5, 2), of("min=-0.01", "max=0.01"), `-?0\.0[01]`, 3},
	{types.Decimal(38, 0), of("min=-99999999999999999999999999999999999999"), `-?\d{30,38}`, 300},
	{types.String, nil, `[0-9a-f]{100}`, 300},
	{types.String, of("length=1"), `[0-9a-f]`, 16},
	{types.Type{Kind: types.KindString, Precision: 40}, of("var-len=true", "null-rate=1"), `NULL`, 1},
	{types.Type{Kind: types.KindChar, Precision: 11}, nil, `[0-9a-f]{11}`, 300},
	{types.Date, nil, `2000-01-01`, 1},
	{types.Time(0), nil, `00:00:00`, 1},
	{types.Timestamp(6), of("max-past=2 ms"), `2000-01-01 00:00:00.000000|1999-12-31 23:59:59.99[89]000`, 3},
	{types.Array(types.Int), of("length=2", "element.min=1", "element.max=2", "null-rate=0.1"), `\[[12], [12]\]|NULL`, 5},
	{types.Map(types.Boolean, types.Int), of("value.min=7", "value.max=7"), `\{(TRUE=7(, FALSE=7)?|FALSE=7(, TRUE=7)?)\}`, 4},
	{types.Multiset(types.Int), of("element.min=1", "element.max=1"), `\{1=\d+\}`, 10},
	{types.Row(types.Field{Name: "a", Type: types.Boolean}, types.Field{Name: "b", Type: types.Boolean}), nil, `\(\w+, \w+\)`, 4},
}

func TestRandomValuesFitAndReplay(t *testing.T) {
	for _, c := range randomCases {
		synctest.Test(t, func(t *testing.T) {
			job := newJob(t, c.Type, append(c.options, "number-of-rows=300")...)
			job.Request.Once = true
			if err := job.Until(math.MaxInt); err != nil || len(job.Rows) != 300 {
				t.Fatalf("%s: got %d rows and error %v", c.Type, len(job.Rows), err)
			}
			seen := map[string]bool{}
			for _, row := range job.Rows {
				if seen[row] = true; !regexp.MustCompile("^(" + c.pattern + ")$").MatchString(row) {
					t.Fatalf("%s %q made %s", c.Type, c.options, row)
				}
			}
			if len(seen) != c.distinct {
				t.Errorf("%s %q made %.300q, want %d values", c.Type, c.options, slices.Collect(maps.Keys(seen)), c.distinct)
			}

			again := newJob(t, c.Type, append(c.options, "number-of-rows=300")...)
			again.Request.Once, again.Request.ChunkBytes = true, 1
			for range job.Rows {
				ready, _ := again.Poll()
				if _, err := again.Read(ready[0]); err != nil {
					t.Fatal(err)
				}
				again.Stop()
			}
			again.Want(again.CatchUp(), job.Rows...)
		})
	}
}

func TestVariableLengths(t *testing.T) {
	job := newJob(t, types.String, of("length=3", "var-len=true")...)
	err, lengths := job.Until(100), map[int]bool{}
	for _, row := range job.Rows {
		lengths[len(row)] = true
	}
	if got := slices.Sorted(maps.Keys(lengths)); err != nil || !slices.Equal(got, []int{1, 2, 3}) {
		t.Errorf("got lengths %v and error %v", got, err)
	}
}

func TestSequencesEndTheInput(t *testing.T) {
	for _, c := range []struct {
		types.Type
		want string
	}{{types.Int, "9 10"}, {types.String, "9 10"}, {types.Float, "9.0 10.0"}, {types.Decimal(4, 2), "9.00 10.00"}} {
		job := newJob(t, c.Type, append(of("kind=sequence", "start=9", "end=10"), "number-of-rows=5")...)
		job.Want(job.Until(math.MaxInt), strings.Fields(c.want)...)
	}
}

func TestRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		job, start := newJob(t, types.Int, "rows-per-second=50"), time.Now()
		if err := job.Until(501); err != nil || time.Since(start) != 10*time.Second {
			t.Errorf("501 rows took %v of a fake clock, with error %v", time.Since(start), err)
		}
		job.Stop()
		job.Rows, job.Request.Once = nil, true
		if err := job.Until(math.MaxInt); err != nil || len(job.Rows) != 50 {
			t.Errorf("once gave %d rows and error %v", len(job.Rows), err)
		}
	})
}

func TestBadOptions(t *testing.T) {
	for _, c := range []struct {
		types.Type
		options []string
		want    string
	}{
		{types.Int, []string{"rows-per-second=0"}, "at least 1"},
		{types.TinyInt, of("max=200"), "at most 127"},
		{types.Int, of("min=5", "max=4"), "at least 5"},
		{types.Double, of("min=NaN"), "finite"},
		{types.Decimal(3, 1), of("max=100"), "fits DECIMAL(3, 1)"},
		{types.Int, of("null-rate=2"), "from 0 to 1"},
		{types.Int, of("kind=sequence", "start=1"), "'fields.x.end' is required"},
		{types.Date, of("kind=sequence"), "cannot be 'sequence'"},
		{types.Type{Kind: types.KindString, Precision: 5}, of("length=7"), "at most 5"},
		{types.Array(types.Array(types.Int)), of("length=100000", "element.length=100000"), "limit of 64 MiB"},
	} {
		_, err := newSource(sourcetest.Table([]types.Field{{Name: "x", Type: c.Type}}, c.options...))
		sourcetest.WantError(t, err, c.want)
	}
}

func BenchmarkGenerate(b *testing.B) {
	for _, t := range []types.Type{types.BigInt, types.Timestamp(3), types.String} {
		b.Run(t.String(), func(b *testing.B) {
			made, into := spec{Type: t, table: sourcetest.Table(nil)}.random(), column.New(t)
			for b.Loop() {
				into.Reset()
				made.generate(into, run{count: column.BatchRows})
			}
			b.ReportMetric(float64(b.N)*column.BatchRows/b.Elapsed().Seconds(), "values/s")
		})
	}
}
