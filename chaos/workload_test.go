package chaos

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

var seed = flag.Uint64("seed", 1, "decides the input and the faults")

// workload is a job over rows with unique ids that publishes the rows, hopping windows and sessions. Each result
// carries the sum of its ids, so a row that is lost or counted twice shows in all three.
type workload struct {
	dir       string
	events    []event
	published map[string]string // Every output file that has been seen, with its text.
}

type event struct{ id, key, millis int64 }

type result struct{ Start, Key, N, IDs int64 }

const (
	slideMillis, sizeMillis = 2000, 6000
	gapMillis               = 400
	keys                    = 200
	disorderMillis          = 500
)

func (w *workload) script(sourceOptions string) string {
	const toMillis = "CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', window_start) AS BIGINT)"
	sink := func(name, columns string) string {
		return fmt.Sprintf("CREATE TABLE %s (%s) WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'json');\n",
			name, columns, filepath.Join(w.dir, name))
	}
	const results = "`start` BIGINT, `key` BIGINT, n BIGINT, ids BIGINT"
	return sink("raw_rows", "id BIGINT") + sink("windows", results) + sink("sessions", results) + fmt.Sprintf(`
		SET 'execution.checkpointing.interval' = '100 ms';
		CREATE TABLE events (id BIGINT, k BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND)
		WITH ('connector' = 'filesystem', 'path' = '%s', 'format' = 'csv' %s);
		EXECUTE STATEMENT SET BEGIN
			INSERT INTO raw_rows SELECT id FROM events;
			INSERT INTO windows SELECT %[3]s, k, COUNT(DISTINCT id), SUM(id)
			FROM TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '6' SECOND)) GROUP BY window_start, window_end, k;
			INSERT INTO sessions SELECT %[3]s, k, COUNT(*), SUM(id)
			FROM TABLE(SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '0.4' SECOND)) GROUP BY window_start, window_end, k;
		END;`, filepath.Join(w.dir, "in"), sourceOptions, toMillis)
}

// generate returns the text of some more rows, one a millisecond and a little out of order.
func (w *workload) generate(random *rand.Rand, rows int) string {
	var text strings.Builder
	for range rows {
		id := int64(len(w.events))
		e := event{id, random.Int64N(keys), sizeMillis + disorderMillis + id - random.Int64N(disorderMillis)}
		w.events = append(w.events, e)
		fmt.Fprintf(&text, "%d,%d,%s\n", e.id, e.key, time.UnixMilli(e.millis).UTC().Format("2006-01-02 15:04:05.000"))
	}
	return text.String()
}

// watch reads the files that have been published since it last looked, and returns how many there are in a table.
func (w *workload) watch(t *testing.T) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, table := range []string{"raw_rows", "windows", "sessions"} {
		for _, path := range testkit.Published(filepath.Join(w.dir, table)) {
			if _, seen := w.published[path]; !seen {
				w.published[path] = testkit.ReadFile(t, path)
			}
			counts[table] += strings.Count(w.published[path], "\n")
		}
	}
	return counts
}

// check compares all that was published with the model, and with what each file held when it was first seen.
func (w *workload) check(t *testing.T) {
	t.Helper()
	w.watch(t)
	for path, text := range w.published {
		if testkit.ReadFile(t, path) != text {
			t.Errorf("%s changed after it was published", path)
		}
	}
	ids := map[result]int{}
	for _, e := range w.events {
		ids[result{IDs: e.id}]++
	}
	for _, row := range testkit.PublishedRows[struct{ ID int64 }](t, filepath.Join(w.dir, "raw_rows")) {
		ids[result{IDs: row.ID}]--
	}
	reportDifferences(t, "rows", ids)
	for table, want := range map[string]map[result]int{"windows": w.windows(), "sessions": w.sessions()} {
		for _, row := range testkit.PublishedRows[result](t, filepath.Join(w.dir, table)) {
			want[row]--
		}
		reportDifferences(t, table, want)
	}
}

func reportDifferences(t *testing.T, table string, owed map[result]int) {
	t.Helper()
	maps.DeleteFunc(owed, func(_ result, n int) bool { return n == 0 })
	for row, n := range owed {
		t.Errorf("%d %s are wrong; for one, %+v is published %+d times too often", len(owed), table, row, -n)
		return
	}
}

func (w *workload) windows() map[result]int {
	sums := map[result]result{}
	for _, e := range w.events {
		for start := e.millis / slideMillis * slideMillis; start > e.millis-sizeMillis; start -= slideMillis {
			window := result{Start: start / 1000, Key: e.key}
			sums[window] = result{window.Start, e.key, sums[window].N + 1, sums[window].IDs + e.id}
		}
	}
	want := map[result]int{}
	for _, sum := range sums {
		want[sum]++
	}
	return want
}

func (w *workload) sessions() map[result]int {
	events := slices.SortedFunc(slices.Values(w.events), func(a, b event) int {
		return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(a.millis, b.millis))
	})
	want := map[result]int{}
	var session result
	for i, e := range events {
		if session.N == 0 {
			session = result{Start: e.millis / 1000, Key: e.key}
		}
		session.N, session.IDs = session.N+1, session.IDs+e.id
		if i+1 == len(events) || events[i+1].key != e.key || events[i+1].millis > e.millis+gapMillis {
			want[session]++
			session = result{}
		}
	}
	return want
}
