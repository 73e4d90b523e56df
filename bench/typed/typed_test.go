package typed

import (
	"bytes"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/engine"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/stream"
)

var (
	sentencesDir = flag.String("sentences", "", "a folder of CSV files of a time and a line of words")
	pageviewsDir = flag.String("pageviews", "", "a folder of CSV files of a time, a URL, a user, a country, a device and a size")
)

type inputs struct{ sentences, pageviews string }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func generate(t testing.TB, rows int) inputs {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	skewed := func(limit float64) int { return int(math.Pow(limit, random.Float64())) }
	table := func(rows int, rest func(i int) string) string {
		var text bytes.Buffer
		for i := range rows {
			at := start.Add(time.Duration(i)*time.Hour/time.Duration(rows) - time.Duration(random.IntN(1500))*time.Millisecond)
			fmt.Fprintf(&text, "%s,%s\n", at.Format("2006-01-02 15:04:05.000"), rest(i))
		}
		path := filepath.Join(t.TempDir(), "part.csv")
		must(t, os.WriteFile(path, text.Bytes(), 0o600))
		return path
	}
	return inputs{
		table(rows/4, func(int) string {
			words := make([]string, 8)
			for w := range words {
				words[w] = fmt.Sprint([]string{"Go", "go", "Stream", "flow"}[random.IntN(4)], skewed(500))
			}
			return strings.Join(words, " ")
		}),
		table(rows, func(i int) string {
			return fmt.Sprintf("/articles/%d,%d,NL,device-%d,%d", skewed(1000), i/20+random.IntN(rows/40), random.IntN(4e6), random.IntN(1e5))
		}),
	}
}

func (w workload) runSQL(t testing.TB, in inputs, out string) {
	script := fmt.Sprintf(tables, in.sentences, in.pageviews) + fmt.Sprintf(
		"CREATE TABLE results (t TIMESTAMP_LTZ(3), %s) WITH ('connector' = 'filesystem', 'format' = 'csv', 'path' = '%s');\nINSERT INTO results %s;",
		w.columns, out, w.query)
	compiled, err := sql.Compile(w.name, script, sql.Config{Zone: time.UTC,
		Registry: connectors.Registry{Connectors: []connectors.Connector{file.Connector()}, Formats: []connectors.Format{csv.Format()}}})
	must(t, err)
	must(t, engine.Run(t.Context(), compiled.Steps[0].Job, engine.Options{DeadLetterDir: t.TempDir()}).Err)
}

func (w workload) runTyped(t testing.TB, in inputs, out string) {
	job := stream.NewJob(w.name)
	w.build(job, in, connectors.Spec(file.Write[struct{}](out, csv.Format())))
	must(t, job.Run(t.Context()))
}

func TestTypedJobsAgreeWithSQL(t *testing.T) {
	in := generate(t, 20_000)
	output := func(run func(testing.TB, inputs, string)) (lines []string) {
		dir := t.TempDir()
		run(t, in, dir)
		paths, _ := filepath.Glob(filepath.Join(dir, "*.csv"))
		for _, path := range paths {
			data, err := os.ReadFile(path)
			must(t, err)
			lines = slices.AppendSeq(lines, strings.Lines(string(data)))
		}
		slices.Sort(lines)
		return lines
	}
	for _, w := range workloads {
		want := output(w.runSQL)
		for form, got := range map[string][]string{"a stream": output(w.runTyped), "a frame": output(w.runFrame)} {
			if len(want) < 1000 || !slices.Equal(got, want) {
				t.Errorf("%s: SQL gave %d rows from %q, and %s %d from %q", w.name, len(want), want[:1], form, len(got), got[:1])
			}
		}
	}
}

func BenchmarkJobs(b *testing.B) {
	in := inputs{*sentencesDir, *pageviewsDir}
	if in.sentences == "" || in.pageviews == "" {
		in = generate(b, 2_000_000)
	}
	for _, w := range workloads {
		b.Run(w.name+"/sql", func(b *testing.B) { measure(b, in, w.runSQL) })
		b.Run(w.name+"/frame", func(b *testing.B) { measure(b, in, w.runFrame) })
		b.Run(w.name+"/typed", func(b *testing.B) { measure(b, in, w.runTyped) })
	}
}

// measure also reports CPU time, which other work on the machine disturbs less.
func measure(b *testing.B, in inputs, run func(testing.TB, inputs, string)) {
	self, err := process.NewProcess(int32(os.Getpid()))
	must(b, err)
	cpuSeconds := func() float64 {
		times, err := self.Times()
		must(b, err)
		return times.User + times.System
	}
	before := cpuSeconds()
	for b.Loop() {
		run(b, in, b.TempDir())
	}
	b.ReportMetric((cpuSeconds()-before)/float64(b.N), "cpu-s/op")
}
