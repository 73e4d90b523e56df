package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// The table that is looked up changes at the same time as the script. A row keeps its old name unless it is looked up again.
func TestEditsRoundALookupOfChanges(t *testing.T) {
	const names = "CREATE TABLE names (k STRING, name STRING) WITH ('connector' = 'filesystem', 'path' = 'names.csv', 'format' = 'csv');"
	lookUp := func(from string) string {
		return editedTables + names + totalsView + into("a", "update", pair) + "INSERT INTO a SELECT name, SUM(n) FROM " + from +
			" AS x JOIN names FOR SYSTEM_TIME AS OF PROCTIME() AS d ON d.k = x.k AND name <> '' WHERE n > 0 GROUP BY name"
	}
	totals, changes := lookUp("totals"), lookUp("(SELECT k, v AS n FROM c)")
	for _, e := range []edit{
		{name: "none", script: totals, want: "new,7 old,10"},
		{name: "after it", script: totals, changes: []string{"SELECT name,", "SELECT UPPER(name),", "BY name", "BY UPPER(name)"}, want: "NEW,7 OLD,10"},
		{name: "before it", script: totals, changes: []string{"n > 0", "n > 1"}, want: "new,17"},
		{name: "a filter of its table", script: totals, changes: []string{"<> ''", "<> 'new'"}, want: ""},
		{name: "after it, of changes that only it keeps", script: changes, changes: []string{"SUM(n)", "SUM(n * 2)"}, want: "new,4 old,20"},
		{name: "before it, of those", script: changes, changes: []string{"n > 0", "n > 1"}, refused: "cannot be made again"},
	} {
		t.Run(e.name, func(t *testing.T) {
			f := newFolder(t)
			run := func(code, round int, script, name, parallelism string) *testkit.Process {
				f.write("job.sql", script)
				f.write("names.csv", "a,"+name+"\nquiet,"+name+"\n")
				for _, table := range []string{"t", "c"} {
					f.write(fmt.Sprint(table, "/", round), editedInput[round][table])
				}
				return f.run(code, "--once", "--parallelism", parallelism, "--data-dir", "state")
			}
			run(0, 0, e.script, "old", "2")
			edited := strings.NewReplacer(e.changes...).Replace(e.script)
			if e.refused != "" {
				wantText(t, &run(exitFailed, 1, edited, "new", "3").Err, "would lose saved state", e.refused)
				return
			}
			run(0, 1, edited, "new", "3")
			if got := strings.Join(f.table("a", false), " "); got != e.want {
				t.Errorf("the table is %q, want %q", got, e.want)
			}
		})
	}
}
