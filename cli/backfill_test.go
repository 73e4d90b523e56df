package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestABackfillInPlaceIsNotPublishedTwice(t *testing.T) {
	for name, table := range map[string]string{
		"exactly once":  "WITH (%s)",
		"at least once": "WITH (%s, 'sink.delivery-guarantee' = 'at-least-once')",
		"partitioned":   "PARTITIONED BY (k) WITH (%s)",
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.script("", "", "SET 'table.local-time-zone' = 'Asia/Kolkata'; CREATE TABLE copy (k STRING, v INT) "+
				strings.Replace(table, "%s", "'connector' = 'filesystem', 'path' = 'copy', 'format' = 'csv'", 1)+
				"; INSERT INTO copy SELECT k, v FROM t")
			f.write("in/1.csv", minute(1, "x")+minute(2, "y")+minute(3, "x")+minute(4, "y"))
			f.write("copy/k=z/live.csv", "0\n")
			files := func(pattern string) []string {
				return append(must(filepath.Glob(f.path("copy/"+pattern))), must(filepath.Glob(f.path("copy/k=*/"+pattern)))...)
			}
			backfill := func(code, wantRows int, flags ...string) *testkit.Output {
				t.Helper()
				p, rows := testkit.Start(f, f.dir, append([]string{"backfill", "job.sql", "--in-place"}, flags...)...).Expect(f, code), 0
				for _, path := range files("part-*") {
					rows += strings.Count(testkit.ReadFile(t, path), "\n")
				}
				if rows != wantRows {
					t.Fatalf("after %v, the table has %d rows, want %d", flags, rows, wantRows)
				}
				return &p.Err
			}
			const from, to = "--from=2024-01-01 00:02:00", "--to=2024-01-01 00:04:00"
			backfill(0, 2, from, to)
			for _, overlapping := range [][]string{{from, to}, {from}, {to}, {"--from=2024-01-01 00:03:59.999"}} {
				wantText(t, backfill(exitBadQuery, 2, overlapping...), "from 2024-01-01 00:02:00 to 2024-01-01 00:04:00", "--allow-repeats")
			}
			backfill(0, 3, "--to=2024-01-01 00:02:00")
			backfill(0, 4, "--from=2024-01-01 00:04:00")
			wantText(t, backfill(exitBadQuery, 4, "--from=2030-01-01"), "to the end")
			backfill(0, 6, from, to, "--allow-repeats")
			for _, path := range files("*backfill_20231231183200000_20231231183400000*") {
				if err := os.Remove(path); err != nil {
					t.Fatal(err)
				}
			}
			backfill(0, 4, from, to)
		})
	}
}

func TestABackfillInPlaceDoesNotOverwriteTheLiveTable(t *testing.T) {
	f := newFolder(t)
	f.script("", "", "INSERT OVERWRITE sums SELECT k, v FROM t")
	f.write("in/1.csv", minute(1, "x")+minute(2, "y"))
	f.run(0)
	wantText(t, &testkit.Start(f, f.dir, "backfill", "job.sql", "--in-place", "--from=2024-01-01 00:02:00").Expect(f, exitBadQuery).Err, "would undo")
	f.wantSums("x=1", "y=2")
}
