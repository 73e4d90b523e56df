package sql_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"golang.org/x/tools/txtar"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/datagen"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	printsink "github.com/millrace-engine/millrace/connectors/print"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/types"
)

// tables are declared before every case, on the first line of the script.
const tables = `SET 'table.local-time-zone' = 'UTC'; ` +
	`CREATE TABLE bids (auction BIGINT, bidder STRING, price INT, tags ARRAY<STRING>, seller ROW<name STRING, age INT>, ` +
	`ts TIMESTAMP(3), proc AS PROCTIME(), WATERMARK FOR ts AS ts - INTERVAL '4' SECOND) ` +
	`WITH ('connector' = 'filesystem', 'path' = '/bids', 'format' = 'json'); ` +
	`CREATE TABLE auctions (auction INT, item STRING, reserve INT, notes STRING) ` +
	`WITH ('connector' = 'filesystem', 'path' = '/auctions', 'format' = 'csv'); ` +
	`CREATE TABLE totals (bidder STRING NOT NULL, total BIGINT) ` +
	`WITH ('connector' = 'filesystem', 'path' = '/totals', 'format' = 'json'); ` +
	`CREATE TABLE ticks (n INT) WITH ('connector' = 'datagen'); ` +
	`CREATE TABLE console (n BIGINT) WITH ('connector' = 'print');` + "\n"

func config(stdout, stderr io.Writer) sql.Config {
	return sql.Config{
		Registry: connectors.Registry{
			Connectors: []connectors.Connector{file.Connector(), datagen.Connector(), printsink.Connector()},
			Formats:    []connectors.Format{json.Format(), csv.Format()},
		},
		Stdout: stdout, Stderr: stderr,
		Results: func([]types.Field, bool, bool, *time.Location) connectors.Sink {
			sink, _ := printsink.Connector().Sink(connectors.Table{Options: connectors.NewOptions(nil), Stdout: stdout})
			return sink
		},
	}
}

func compile(script string) (*sql.Script, error) {
	return sql.Compile("job.sql", tables+script, config(io.Discard, io.Discard))
}

// TestFiles runs the cases in testdata, and rewrites their answers under -rewrite. "plan" shows a script's notices
// and the steps of its jobs. "errors" shows why each of its lines, as a script, is refused.
func TestFiles(t *testing.T) {
	for _, path := range caseFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
				if d.Cmd == "plan" {
					return planOf(t, d.Input)
				}
				var refusals strings.Builder
				for line := range strings.SplitSeq(d.Input, "\n") {
					_, err := compile(line)
					if err == nil {
						t.Fatalf("not refused: %s", line)
					}
					fmt.Fprintln(&refusals, err)
				}
				return refusals.String()
			})
		})
	}
}

func caseFiles(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.txt")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	return paths
}

func planOf(t *testing.T, text string) string {
	script, err := compile(text)
	if err != nil {
		t.Fatal(err)
	}
	lines := script.Notices
	for _, step := range script.Steps {
		for _, node := range step.Job.Nodes {
			if node.Side != nil {
				for _, side := range node.Side.Job.Nodes {
					lines = append(lines, "    "+side.Label)
				}
			}
			if lines = append(lines, node.Label); node.Sink != nil && node.Updating {
				lines[len(lines)-1] += ", with updates"
			}
		}
	}
	return strings.Join(lines, "\n") + "\n"
}

func TestSettings(t *testing.T) {
	script, err := compile(`SET 'execution.runtime-mode' = 'BATCH'; SET 'table.local-time-zone' = 'GMT+05:30';
		SET 'execution.checkpointing.interval' = '2 min'; SET 'parallelism.default' = '3';
		SET 'pipeline.max-parallelism' = '64'; SET 'table.exec.source.idle-timeout' = '5s';
		SELECT 1; RESET 'parallelism.default'; INSERT INTO console VALUES 1; RESET; SELECT 1; EXPLAIN SELECT * FROM ticks; SELECT 1`)
	if err != nil {
		t.Fatal(err)
	}
	first, second, third := script.Steps[0].Job, script.Steps[1].Job, script.Steps[2].Job
	_, offset := time.Now().In(first.Zone).Zone()
	got := fmt.Sprintln(first.Batch, offset, first.EpochInterval, first.Parallelism, first.KeyGroups, first.IdleTimeout)
	if want := "true 19800 2m0s 3 64 5s\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
	if second.Parallelism != 0 || !second.Batch || third.Batch || third.Zone != time.Local {
		t.Errorf("after RESET: %+v and %+v", second.Settings, third.Settings)
	}
	if explained := script.Steps[3]; script.Steps[0].Inserts || !script.Steps[1].Inserts || explained.Job != nil || !strings.Contains(explained.Text, "scan ticks") {
		t.Errorf("wrong steps: %+v", script.Steps)
	}
}

func TestSinks(t *testing.T) {
	var stdout, stderr strings.Builder
	script, err := sql.Compile("job.sql", `CREATE TABLE t (n INT) WITH ('connector' = 'print', 'standard-error' = 'true');
		INSERT INTO t VALUES 1`, config(&stdout, &stderr))
	if err != nil {
		t.Fatal(err)
	}
	nodes := script.Steps[0].Job.Nodes
	writer, err := nodes[len(nodes)-1].Sink.Open(t.Context(), connectors.WriteRequest{})
	if err != nil {
		t.Fatal(err)
	}
	rows := column.NewBatch([]types.Type{types.Int})
	rows.Len, rows.Columns[0].Ints = 1, []int64{7}
	if err := writer.Write(rows); err != nil {
		t.Fatal(err)
	}
	if stdout.String() != "" || stderr.String() != "+I[7]\n" {
		t.Errorf("printed %q and %q", stdout.String(), stderr.String())
	}
}

// views returns a chain of views, in each of which a query of v uses the one before.
func views(count int, query string) string {
	var script strings.Builder
	script.WriteString("CREATE VIEW v0 AS SELECT price AS a FROM bids;\n")
	for i := 1; i <= count; i++ {
		fmt.Fprintf(&script, "CREATE VIEW v%d AS %s;\n", i, strings.ReplaceAll(query, "FROM v", fmt.Sprint("FROM v", i-1)))
	}
	return script.String() + fmt.Sprintf("SELECT * FROM v%d WHERE a IS NOT NULL", count)
}

func TestGrowthIsRefused(t *testing.T) {
	for _, c := range []struct{ script, want string }{
		{views(60, "SELECT * FROM v UNION ALL SELECT * FROM v"), "over 1000 SELECTs and tables"},
		{views(60, "SELECT ROW(a, a) AS a FROM v"), "over 2000000 columns and terms"},
		{"SELECT " + strings.Repeat("(", 100) + "n > 0" + strings.Repeat(" BETWEEN FALSE AND TRUE)", 100) + " FROM ticks", "columns and terms"},
		{"SELECT " + strings.Repeat("CASE ", 60) + "n" + strings.Repeat(" WHEN 1 THEN 2 WHEN 2 THEN 3 END", 60) + " FROM ticks", "columns and terms"},
		{"SELECT n" + strings.Repeat(" + n", 100_000) + " FROM ticks", "more than 500 operators deep"},
		{strings.Repeat("SELECT *, * FROM (", 50) + "SELECT 1" + strings.Repeat(")", 50), "over 4096 columns"},
		{"SELECT 1 FROM ticks GROUP BY CUBE (n" + strings.Repeat(", n", 60) + ")", "over 4096 grouping sets"},
		{"SELECT 1 FROM ticks" + strings.Repeat(", UNNEST(ARRAY[1])", 50_000), "over 1000 SELECTs and tables"},
	} {
		if _, err := compile(c.script); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %.300v, want %q", c.script, err, c.want)
		}
	}
}

// Inlining these views would double an expression, or a name, sixty times.
func TestPlansStaySmall(t *testing.T) {
	for _, query := range []string{"SELECT a + a AS a FROM v", "SELECT a + a AS a FROM v GROUP BY a + a", "SELECT a + a AS a FROM v WHERE a > 0"} {
		if plan := planOf(t, views(60, query)); len(plan) > 200_000 {
			t.Errorf("%s: the plan has %d bytes", query, len(plan))
		}
	}
}

// dialectCases returns the scripts of the end-to-end cases that cover the most syntax.
func dialectCases(t testing.TB) (scripts []string) {
	paths, _ := filepath.Glob("../sqltest/testdata/dialect/*.txtar")
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		scripts = append(scripts, string(archive.Files[0].Data))
	}
	return scripts
}

func FuzzCompile(f *testing.F) {
	for _, path := range caseFiles(f) {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for block := range strings.SplitSeq(string(text), "\n\n") {
			input, _, _ := strings.Cut(block, "\n----")
			if _, script, found := strings.Cut(input, "plan\n"); found {
				f.Add(script)
			} else if _, scripts, found := strings.Cut(input, "errors\n"); found {
				for line := range strings.Lines(scripts) {
					f.Add(line)
				}
			}
		}
	}
	nexmark, err := os.ReadFile("testdata/nexmark.sql")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(string(nexmark))
	for _, script := range dialectCases(f) {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := compile(text); err != nil && !strings.HasPrefix(err.Error(), "job.sql:") {
			t.Errorf("an error with no place: %v", err)
		}
	})
}
