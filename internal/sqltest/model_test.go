package sqltest

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/actors"
)

// These tests make files of rows that are out of order and often late, and compare the engine with a model that
// follows Flink's rules one row and one window at a time.

type event struct {
	place           string
	key, value      int
	time, watermark int64 // The watermark is its file's, from the rows before it.
}

const delayMillis = 30

func generate(random *rand.Rand, fileCount, rows int) (files map[string]string, events []event) {
	files = map[string]string{}
	for file := range fileCount {
		name, now, watermark := fmt.Sprintf("in/%d.csv", file), int64(random.IntN(600)-300), int64(math.MinInt64)
		for line := 1; line <= rows; line++ {
			now += int64(random.IntN(25))
			if random.IntN(40) == 0 {
				now += 700
			}
			e := event{fmt.Sprintf("%s:%d", name, line), random.IntN(4), random.IntN(12), now - int64(random.IntN(10)), watermark}
			if random.IntN(5) == 0 {
				e.time -= int64(random.IntN(400))
			}
			files[name] += fmt.Sprintf("%s,k%d,%d\n", clock(e.time), e.key, e.value)
			events, watermark = append(events, e), max(watermark, e.time-delayMillis)
		}
	}
	return files, events
}

func clock(millis int64) string {
	return time.UnixMilli(millis).UTC().Format("2006-01-02 15:04:05.000")
}

func interval(millis int64) string {
	return fmt.Sprintf("INTERVAL '%d.%03d' SECOND", millis/1000, millis%1000)
}

func windowScript(windows string) string {
	return fmt.Sprintf(`
		CREATE TABLE t (ts TIMESTAMP(3), k STRING, v INT, WATERMARK FOR ts AS ts - %s)
		WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv');
		SELECT window_start AS s, window_end AS e, k, COUNT(*) AS n, SUM(v) AS total, COUNT(DISTINCT v) AS kinds, MAX(ts) AS latest
		FROM TABLE(%s) GROUP BY window_start, window_end, k;`, interval(delayMillis), windows)
}

type window struct {
	start, end int64
	key        int
}

func summarise(w window, events []event) string {
	total, latest, kinds := 0, int64(math.MinInt64), map[int]bool{}
	for _, e := range events {
		total, latest, kinds[e.value] = total+e.value, max(latest, e.time), true
	}
	return fmt.Sprintf(`{"s":%q,"e":%q,"k":"k%d","n":%d,"total":%d,"kinds":%d,"latest":%q}`+"\n",
		clock(w.start), clock(w.end), w.key, len(events), total, len(kinds), clock(latest))
}

// fixedModel tries every window that could hold each row.
func fixedModel(events []event, size, step, offset int64, cumulative bool) expectation {
	var want, late strings.Builder
	windows, period := map[window][]event{}, step
	if cumulative {
		period = size
	}
	for _, e := range events {
		held, counted := false, false
		for start := (e.time/period-size/period-3)*period + offset; start <= e.time; start += period {
			for end := start + size; end > e.time && (cumulative || end == start+size); end -= step {
				if held = true; end-1 > e.watermark {
					w := window{start, end, e.key}
					windows[w], counted = append(windows[w], e), true
				}
			}
		}
		if held && !counted {
			late.WriteString("late " + e.place + "\n")
		}
	}
	for w, events := range windows {
		want.WriteString(summarise(w, events))
	}
	return expectation{want: want.String(), deadLetters: late.String(), appendOnly: true}
}

func TestFixedWindowsOverSeveralFilesMatchTheModelAtAnyParallelism(t *testing.T) {
	small := actors.Tuning{ChunkBytes: 600, Workers: 3}
	ways := append(slices.Clone(inMemory), way{"on disk", 2, onDisk(2, 600), 1}, way{"parallelism 1", 1, small, 0}, way{"parallelism 2", 2, small, 0}, way{"parallelism 5", 5, small, 0})
	for i, c := range []struct {
		function           string
		size, step, offset int64
	}{
		{"TUMBLE", 100, 100, 0}, {"TUMBLE", 70, 70, -20}, {"HOP", 300, 100, 0}, {"HOP", 200, 50, 15},
		{"HOP", 200, 1, 0}, {"HOP", 280, 7, 3}, {"CUMULATE", 400, 50, 0}, {"CUMULATE", 300, 10, 25},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			t.Parallel()
			files, events := generate(rand.New(rand.NewPCG(*seed, uint64(i))), 3, 100)
			lengths := interval(c.step) + ", " + interval(c.size)
			if c.function == "TUMBLE" {
				lengths = interval(c.size)
			}
			if c.offset < 0 {
				lengths += ", -" + interval(-c.offset)
			} else {
				lengths += ", " + interval(c.offset)
			}
			e := fixedModel(events, c.size, c.step, c.offset, c.function == "CUMULATE")
			if e.deadLetters == "" {
				t.Fatal("no row is late, so lateness goes untested")
			}
			checkEveryWay(t, ways, windowScript(fmt.Sprintf("%s(TABLE t, DESCRIPTOR(ts), %s)", c.function, lengths)), files, e)
		})
	}
}

func sessionModel(events []event, gap int64) expectation {
	var want, late strings.Builder
	open := map[window][]event{}
	fire := func(watermark int64) {
		for w, events := range open {
			if w.end-1 <= watermark {
				want.WriteString(summarise(w, events))
				delete(open, w)
			}
		}
	}
	for _, e := range events {
		fire(e.watermark)
		merged, members := window{e.time, e.time + gap, e.key}, []event{e}
		for _, w := range slices.SortedFunc(maps.Keys(open), func(a, b window) int { return cmp.Compare(a.start, b.start) }) {
			if w.key == e.key && w.start <= e.time+gap && e.time <= w.end {
				merged, members = window{min(merged.start, w.start), max(merged.end, w.end), e.key}, append(members, open[w]...)
				delete(open, w)
			}
		}
		if merged.end-1 <= e.watermark {
			late.WriteString("late " + e.place + "\n")
		} else {
			open[merged] = members
		}
	}
	fire(math.MaxInt64)
	return expectation{want: want.String(), deadLetters: late.String(), appendOnly: true}
}

func TestSessionsMatchTheModel(t *testing.T) {
	for _, gap := range []int64{1, 12, 30, 60, 200} {
		t.Run(fmt.Sprint(gap), func(t *testing.T) {
			t.Parallel()
			files, events := generate(rand.New(rand.NewPCG(*seed, uint64(gap))), 1, 1500)
			script := windowScript(fmt.Sprintf("SESSION(TABLE t PARTITION BY k, DESCRIPTOR(ts), %s)", interval(gap)))
			checkEveryWay(t, ways, script, files, sessionModel(events, gap))
		})
	}
}
