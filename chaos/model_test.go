//go:build unix

package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// The model is a job over rows with unique ids that publishes the rows, hopping windows and sessions. Each result
// carries the sum of its ids, so a row that is lost or counted twice shows in all three. It knows no connector.

type event struct{ id, key, millis int64 }

// result is a row of any of the three tables. A raw row has only IDs.
type result struct{ Start, Key, N, IDs int64 }

const (
	slideMillis, sizeMillis = 2000, 6000
	gapMillis               = 400
	keys                    = 200
	disorderMillis          = 500
)

var tables = []string{"raw_rows", "windows", "sessions"}

// extra is more for the job to do, with no output to check.
type extra struct{ tables, inserts string }

// modelScript returns the job, given the WITH options of its input and of each output.
func modelScript(interval time.Duration, source string, sink func(table string) string, more extra) string {
	const results = "`start` BIGINT, `key` BIGINT, n BIGINT, ids BIGINT"
	const start = "CAST(TIMESTAMPDIFF(SECOND, TIMESTAMP '1970-01-01 00:00:00', window_start) AS BIGINT)"
	return fmt.Sprintf(`
		SET 'execution.checkpointing.interval' = '%d ms';
		CREATE TABLE events (id BIGINT, k BIGINT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts - INTERVAL '1' SECOND) WITH (%s);
		CREATE TABLE raw_rows (ids BIGINT) WITH (%s);
		CREATE TABLE windows (%[6]s) WITH (%[4]s);
		CREATE TABLE sessions (%[6]s) WITH (%[5]s);
		%[8]s
		EXECUTE STATEMENT SET BEGIN
			%[9]s
			INSERT INTO raw_rows SELECT id FROM events;
			INSERT INTO windows SELECT %[7]s, k, COUNT(DISTINCT id), SUM(id)
			FROM TABLE(HOP(TABLE events, DESCRIPTOR(ts), INTERVAL '2' SECOND, INTERVAL '6' SECOND)) GROUP BY window_start, window_end, k;
			INSERT INTO sessions SELECT %[7]s, k, COUNT(*), SUM(id)
			FROM TABLE(SESSION(TABLE events PARTITION BY k, DESCRIPTOR(ts), INTERVAL '0.4' SECOND)) GROUP BY window_start, window_end, k;
		END;`, interval.Milliseconds(), source, sink("raw_rows"), sink("windows"), sink("sessions"), results, start, more.tables, more.inserts)
}

// newEvent makes rows one a millisecond, and a little out of order.
func newEvent(random *rand.Rand, id int64) event {
	return event{id, random.Int64N(keys), sizeMillis + disorderMillis + id - random.Int64N(disorderMillis)}
}

func (e event) csv() string {
	return fmt.Sprintf("%d,%d,%s\n", e.id, e.key, time.UnixMilli(e.millis).UTC().Format("2006-01-02 15:04:05.000"))
}

// compareWithModel checks how often each row of each table was published, once all input has ended.
func compareWithModel(t *testing.T, events []event, published map[string]map[result]int) {
	t.Helper()
	for table, owed := range map[string]map[result]int{"raw_rows": rowsOf(events), "windows": windowsOf(events), "sessions": sessionsOf(events)} {
		for row, times := range published[table] {
			owed[row] -= times
		}
		maps.DeleteFunc(owed, func(_ result, n int) bool { return n == 0 })
		for row, n := range owed {
			t.Errorf("wrong output: %d %s differ from the model; for one, %+v is published %+d times too often", len(owed), table, row, -n)
			break
		}
	}
}

func rowsOf(events []event) map[result]int {
	want := map[result]int{}
	for _, e := range events {
		want[result{IDs: e.id}]++
	}
	return want
}

func windowsOf(events []event) map[result]int {
	sums := map[result]result{}
	for _, e := range events {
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

func sessionsOf(events []event) map[result]int {
	events = slices.SortedFunc(slices.Values(events), func(a, b event) int {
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
