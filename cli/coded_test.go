package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// Text from Parquet is coded, and the same text from JSON is not.
func TestCodedTextGivesTheSameAnswers(t *testing.T) {
	const tables = `SET 'execution.runtime-mode' = 'batch';
		CREATE TABLE flat (n INT, k STRING, pt AS PROCTIME()) WITH ('connector' = 'filesystem', 'path' = 'rows.json', 'format' = 'json');
		CREATE TABLE coded (n INT, k STRING, pt AS PROCTIME()) WITH ('connector' = 'filesystem', 'path' = 'coded', 'format' = 'parquet');
		CREATE TABLE names (k STRING, name STRING) WITH ('connector' = 'filesystem', 'path' = 'names.csv', 'format' = 'csv');`
	const lookup = " JOIN names FOR SYSTEM_TIME AS OF t.pt AS d ON t.k = d.k"
	f := newFolder(t)
	run := func(statement string) string {
		f.write("job.sql", tables+statement)
		return testkit.Run(t, f.dir, "run", "job.sql", "--format", "csv").Expect(t, 0).Out.String()
	}
	var rows strings.Builder
	for n := range 200 {
		fmt.Fprintf(&rows, "{\"n\":%d,\"k\":%s}\n", n, []string{`"1"`, `"2"`, `"3"`, `""`, "null", `"x"`, `"1"`}[n%7])
	}
	f.write("rows.json", rows.String())
	f.write("names.csv", "1,Ann\n2,Bo\n2,Bea\n4,Nobody\n")
	run("INSERT INTO coded SELECT n, k FROM flat")
	for _, query := range []string{
		"SELECT n, name FROM %s AS t" + lookup + " WHERE MOD(n, 3) = 0",
		"SELECT n, t.k, name FROM %s AS t LEFT" + lookup + " AND name <> 'Bo' WHERE n > 9",
		"SELECT n, name FROM %s AS t LEFT" + lookup + " WHERE n < 2", // Fewer rows than entries.
		"SELECT n, CAST(k AS INT) FROM %s WHERE k BETWEEN '1' AND '3'",
		"WITH t AS (SELECT * FROM %s WHERE n > 9) SELECT n, name FROM t" + lookup + " UNION ALL SELECT n, k FROM t",
	} {
		query = "SELECT * FROM (" + query + ") ORDER BY 1, 2"
		if got, want := run(fmt.Sprintf(query, "coded")), run(fmt.Sprintf(query, "flat")); got != want || strings.Count(want, "\n") < 3 {
			t.Errorf("%s gave\n%s\nwant\n%s", query, got, want)
		}
	}
}
