package sqltest

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

const numbers = `CREATE TABLE t (id INT, k INT, v INT) WITH ('connector' = 'filesystem', 'path' = 't.csv', 'format' = 'csv');`

func runOverNumbers(t *testing.T, w way, script string) *run {
	t.Helper()
	var rows strings.Builder
	for id, random := 0, rand.New(rand.NewPCG(*seed, 0)); id < 600; id++ {
		fmt.Fprintf(&rows, "%d,%d,%s\n", id, random.IntN(150), []string{"", "7", fmt.Sprint(random.IntN(99))}[min(random.IntN(6), 2)])
	}
	r := newRun(t, w, map[string]string{"t.csv": rows.String()}, *seed)
	if err := r.execute(numbers + script); err != nil {
		t.Fatal(err)
	}
	return r
}

func TestASortOnDiskKeepsItsOrderAndItsTies(t *testing.T) {
	for _, by := range []string{"v DESC", "k, v NULLS LAST", "CAST(k AS STRING) DESC"} {
		script := batchMode + "SELECT * FROM t ORDER BY " + by
		want := runOverNumbers(t, way{parallelism: 1}, script).changelog.String()
		for variant := range 3 {
			got := runOverNumbers(t, way{parallelism: 1, tuning: onDisk(variant, 200), stops: variant}, script).changelog.String()
			if got != want {
				t.Errorf("ORDER BY %s, variant %d: got\n%s\nwant\n%s", by, variant, got, want)
			}
		}
	}
}

func TestSinksThatHoldRowsWriteTheSameTableFromDisk(t *testing.T) {
	const grouped = "SELECT k, COUNT(*) FROM t GROUP BY k"
	for _, c := range []struct{ key, mode, query string }{
		{"", "complete", grouped},
		{"", "complete", grouped + " HAVING COUNT(*) < 0"},
		{"", "update", grouped},
		{", PRIMARY KEY (k) NOT ENFORCED", "complete", grouped},
		{", PRIMARY KEY (k) NOT ENFORCED", "update", grouped},
		{", PRIMARY KEY (k) NOT ENFORCED", "update", "SELECT k, id FROM t"},
	} {
		script := fmt.Sprintf(`CREATE TABLE o (k INT, n BIGINT%s) WITH ('connector' = 'filesystem', 'path' = 'o', 'format' = 'json',
			'output-mode' = '%s'); INSERT INTO o %s`, c.key, c.mode, c.query)
		table := func(w way) (rows []string) {
			type row struct {
				K, N int
				Op   string `json:"_op"`
			}
			latest := map[int]int{}
			for _, r := range testkit.PublishedRows[row](t, filepath.Join(runOverNumbers(t, w, script).dir, "o")) {
				if _, has := latest[r.K]; strings.HasPrefix(r.Op, "-") {
					delete(latest, r.K)
				} else if latest[r.K] = r.N; has && c.mode == "complete" {
					t.Errorf("%v: key %d is in the table twice", c, r.K)
				}
			}
			for k, n := range latest {
				rows = append(rows, fmt.Sprint(k, n))
			}
			slices.Sort(rows)
			return rows
		}
		want := table(way{parallelism: 2})
		if empty := strings.Contains(c.query, "HAVING"); empty != (len(want) == 0) {
			t.Fatalf("%v: %d rows in memory", c, len(want))
		}
		for variant := range 3 {
			compare(t, fmt.Sprint(c, variant), table(way{parallelism: 2, tuning: onDisk(variant, 200), stops: variant}), want)
		}
	}
}
