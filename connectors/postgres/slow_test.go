package postgres

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// A lock on the table is a sink that is as slow as the test likes.
func TestACancelThatGivesUpOnAKeyedSinkLosesAndRepeatsNothing(t *testing.T) {
	for _, guarantee := range []string{"exactly-once", "at-least-once"} {
		t.Run(guarantee, func(t *testing.T) {
			r := newRig(t, "CREATE TABLE totals (k text PRIMARY KEY, n int); CREATE TABLE copies (v int)")
			script := watched("k STRING, v INT") + r.table("copies", "v INT") +
				r.table("totals", "k STRING PRIMARY KEY NOT ENFORCED, n INT", "'sink.delivery-guarantee' = '"+guarantee+"'") +
				declare("files", "v INT", "'connector' = 'filesystem', 'path' = 'out', 'format' = 'json'") +
				"EXECUTE STATEMENT SET BEGIN INSERT INTO totals SELECT k, SUM(v) FROM input GROUP BY k HAVING SUM(v) < 100;" +
				"INSERT INTO copies SELECT v FROM input; INSERT INTO files SELECT v FROM input; END"
			api := testkit.FreeAddress(t)
			r.write("input/1", "a,1\nb,10\n")
			job := r.start(script, "--http", api)
			r.await(job, "SELECT * FROM totals ORDER BY k", "a|1", "b|10")

			r.Exec("BEGIN; LOCK totals")
			r.write("input/2", "a,2\nb,90\n")
			r.await(job, "SELECT count(*) > 0 FROM pg_locks WHERE relation = 'totals'::regclass AND NOT granted", "t")
			r.write("input/3", "a,4\nc,5\n")
			testkit.Run(t, r.dir, "cancel", "job", "--server", api)
			job.Expect(t, 0)
			r.Exec("COMMIT")

			r.start(script, "--once").Expect(t, 0)
			r.want(r.Rows("SELECT * FROM totals"), "a|7", "c|5")
			values := strings.Fields("1 10 2 90 4 5")
			r.want(r.Rows("SELECT * FROM copies"), values...)
			var inFiles []string
			for _, row := range testkit.PublishedRows[struct{ V int }](t, filepath.Join(r.dir, "out")) {
				inFiles = append(inFiles, fmt.Sprint(row.V))
			}
			r.want(inFiles, values...)
		})
	}
}
