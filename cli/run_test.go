package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestMain(m *testing.M) {
	for _, name := range []string{"MILLRACE_SERVER", "MILLRACE_SECRET_FILE"} {
		_ = os.Unsetenv(name) // Whoever runs the tests may have a cluster of their own.
	}
	testkit.Main(m)
}

// folder is a working directory with a table t of (ts, k, v) over in/, and a table sums over out/.
type folder struct {
	*testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	t.Parallel()
	return folder{t, t.TempDir()}
}

func (f folder) write(name, text string) { testkit.WriteFile(f, filepath.Join(f.dir, name), text) }

func (f folder) script(sourceOptions, sinkOptions, statement string) {
	f.write("job.sql", fmt.Sprintf(`
		SET 'execution.checkpointing.interval' = '20 ms';
		CREATE TABLE t (ts TIMESTAMP(3), k STRING, v INT, WATERMARK FOR ts AS ts)
		WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv' %s);
		CREATE TABLE sums (k STRING, total INT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json' %s);
		%s`, sourceOptions, sinkOptions, statement))
}

func (f folder) run(code int, flags ...string) *testkit.Process {
	f.Helper()
	return testkit.Start(f, f.dir, append([]string{"run", "job.sql"}, flags...)...).Expect(f, code)
}

func (f folder) sums() (rows []string) {
	for _, row := range testkit.PublishedRows[struct {
		Op    string `json:"_op"`
		K     string
		Total int
	}](f, filepath.Join(f.dir, "out")) {
		rows = append(rows, fmt.Sprintf("%s%s=%d", row.Op, row.K, row.Total))
	}
	return rows
}

func (f folder) wantSums(want ...string) {
	f.Helper()
	if got := f.sums(); !slices.Equal(got, want) {
		f.Fatalf("published %v, want %v", got, want)
	}
}

func wantText(t testing.TB, got fmt.Stringer, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got.String(), part) {
			t.Errorf("%q is not in:\n%s", part, got)
		}
	}
}

const (
	watched    = ", 'source.monitor-interval' = '10 ms'"
	perMinute  = "INSERT INTO sums SELECT k, SUM(v) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, k"
	runningSum = "INSERT INTO sums SELECT k, SUM(v) FROM t GROUP BY k"
)

func TestOnceLeavesWindowsOpenAndTheEndOfInputClosesThemForGood(t *testing.T) {
	f := newFolder(t)
	f.script("", "", perMinute)
	f.write("in/1.csv", "2026-01-01 00:00:10,a,1\n2026-01-01 00:01:10,a,2\n")
	f.run(0, "--once")
	f.wantSums("a=1")
	f.write("in/2.csv", "2026-01-01 00:01:20,a,4\n")
	wantText(t, &f.run(0, "--data-dir", defaultDataDir, "--parallelism", "3").Err, "read 1 row ")
	f.wantSums("a=1", "a=6")

	f.write("in/3.csv", "2026-01-01 00:01:59,a,8\n2026-01-01 00:02:00,a,16\n")
	wantText(t, &f.run(0, "--data-dir", defaultDataDir).Err, "3.csv:1: a row came too late", "1 late row")
	f.wantSums("a=1", "a=6", "a=16")
	letters := testkit.PublishedRows[struct{ Reason, Record string }](t, filepath.Join(f.dir, defaultDataDir, "dead-letters"))
	if fmt.Sprint(letters) != "[{late 2026-01-01 00:01:59,a,8}]" {
		t.Errorf("the dead letters are %v", letters)
	}
}

func TestASignalCommitsAndTheNextRunCarriesOn(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", "SET 'execution.checkpointing.interval' = '1 h'; EXECUTE STATEMENT SET BEGIN "+perMinute+
		"; INSERT INTO seen SELECT v FROM t; END")
	f.write("job.sql", "CREATE TABLE seen (v INT) WITH ('connector' = 'print');"+testkit.ReadFile(t, filepath.Join(f.dir, "job.sql")))
	for i, signal := range []os.Signal{syscall.SIGINT, syscall.SIGTERM} {
		f.write(fmt.Sprintf("in/%d.csv", i), fmt.Sprintf("2026-01-01 00:0%d:30,a,1\n2026-01-01 00:0%d:10,a,20\n", i, i+1))
		job := testkit.Start(t, f.dir, "run", "job.sql")
		testkit.Eventually(t, "the rows", func() bool { return strings.Contains(job.Out.String(), "20") })
		if err := job.Process.Signal(signal); err != nil {
			t.Fatal(err)
		}
		wantText(t, &job.Expect(t, 0).Err, "Stopped", "read 2 rows")
	}
	f.wantSums("a=1", "a=21")
}

func TestABadRecordStopsTheJobUntilItIsKeptAside(t *testing.T) {
	f := newFolder(t)
	f.write("in/1.csv", "2026-01-01 00:00:01,a,1\n2026-01-01 00:00:02,a,many\n,a,2\n2026-01-01 00:00:03,a,4\n")
	f.script("", "", perMinute)
	wantText(t, &f.run(exitFailed, "--data-dir", "state").Err, "1.csv:2", `"v"`, "many", "'on-error' = 'dead-letter'")
	f.script(", 'on-error' = 'dead-letter'", "", perMinute)
	wantText(t, &f.run(0, "--data-dir", "state").Err, "2 bad records")
	f.wantSums("a=5")
}

func TestUpdateModeWritesEachEpochsNetChanges(t *testing.T) {
	f := newFolder(t)
	f.script("", ", 'output-mode' = 'update'", runningSum)
	f.write("in/1.csv", "2026-01-01 00:00:01,a,1\n2026-01-01 00:00:02,a,2\n")
	f.run(0, "--once")
	f.write("in/2.csv", "2026-01-01 00:00:03,a,4\n")
	f.run(0, "--once")
	f.run(0, "--once")
	f.wantSums("+Ia=3", "-Ua=3", "+Ua=7")
}

func TestAnEditKeepsStateThatFitsAndIsRefusedOtherwise(t *testing.T) {
	f := newFolder(t)
	const complete = ", 'output-mode' = 'complete'"
	f.script("", complete, runningSum)
	f.write("in/1.csv", "2026-01-01 00:00:01,a,1\n2026-01-01 00:00:02,a,2\n")
	f.run(0, "--once")
	f.write("in/2.csv", "2026-01-01 00:00:03,a,4\n2026-01-01 00:00:03,a,100\n")
	f.script("", complete, strings.Replace(runningSum, "SUM", "MAX", 1))
	wantText(t, &f.run(exitFailed, "--once").Err, "would lose saved state", "- aggregate (SUM(v)) by (k)", "+ aggregate (MAX(v)) by (k)", "--drop-state")
	f.script("", complete, strings.Replace(runningSum, "GROUP", "WHERE v < 50 GROUP", 1))
	f.run(0, "--once")
	f.wantSums("a=7")

	f.write("in/3.csv", "2026-01-01 00:00:04,a,5\n")
	f.script("", complete, strings.Replace(runningSum, "SUM", "MAX", 1))
	f.run(0, "--once", "--drop-state")
	f.wantSums("a=5")
}

func TestAFinishedBatchJobRefusesMoreInput(t *testing.T) {
	f := newFolder(t)
	f.script("", "", "SET 'execution.runtime-mode' = 'batch';"+runningSum)
	f.write("in/1.csv", "2026-01-01 00:00:01,a,1\n")
	f.run(0, "--data-dir", "state")
	f.run(0, "--data-dir", "state")
	f.write("in/2.csv", "2026-01-01 00:00:02,a,2\n")
	wantText(t, &f.run(exitFailed, "--data-dir", "state").Err, "results are final")
	f.wantSums("a=1")
}

func TestARowFromTheFutureClosesNoWindows(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", perMinute)
	future := time.Now().AddDate(1, 0, 0).Format(time.DateTime)
	f.write("in/1.csv", "2026-01-01 00:00:01,a,1\n"+future+",a,100\n2026-01-01 00:00:02,a,2\n2026-01-01 00:01:00,a,4\n")
	wantText(t, &f.run(0, "--once").Err, "far ahead of the clock")
	f.wantSums("a=3")
}

func TestAnIdleTableStopsHoldingBackAUnion(t *testing.T) {
	f := newFolder(t)
	f.write("in/1.csv", "2026-01-01 00:00:01,a,1\n2026-01-01 00:05:00,a,2\n")
	f.write("quiet/1.csv", "2026-01-01 00:00:02,a,4\n")
	f.script(watched, "", `SET 'table.exec.source.idle-timeout' = '300 ms';
		CREATE TABLE quiet WITH ('path' = 'quiet') LIKE t;
		CREATE VIEW merged AS SELECT * FROM t UNION ALL SELECT * FROM quiet;`+strings.Replace(perMinute, "TABLE t", "TABLE merged", 1))
	job := testkit.Start(t, f.dir, "run", "job.sql")
	testkit.Eventually(t, "the first window", func() bool { return job.Exited() || len(f.sums()) > 0 })
	if got := f.sums(); len(got) != 1 || job.Exited() {
		t.Errorf("published %v\n%s", got, &job.Err)
	}
}

func TestFormats(t *testing.T) {
	f := newFolder(t)
	f.write("in/1.csv", "2026-01-01 00:00:01,a\x1b[2J,1\n2026-01-01 00:00:02,größer,20\n")
	f.script("", "", "SELECT k, SUM(v) AS total FROM t GROUP BY k")
	for format, want := range map[string]string{
		"table": " k        │ total \n──────────┼───────\n a\\x1b[2J │     1 \n größer   │    20 \n",
		"json":  `{"k":"a\u001b[2J","total":1}` + "\n" + `{"k":"größer","total":20}` + "\n",
	} {
		if got := f.run(0, "--format", format, "--parallelism", "1").Out.String(); !strings.EqualFold(got, want) {
			t.Errorf("%s: got\n%s\nwant\n%s", format, got, want)
		}
	}
	wantText(t, &f.run(0, "--format", "csv").Out, "k,total", "größer,20")
	if _, err := os.Stat(filepath.Join(f.dir, defaultDataDir)); err == nil {
		t.Error("a SELECT with nothing to keep made a data directory")
	}
}

func TestExitCodes(t *testing.T) {
	f := newFolder(t)
	wantText(t, &f.run(exitUsage).Err, "job.sql")
	f.script("", "", "SELECT kk FROM t")
	wantText(t, &f.run(exitUsage, "--memory", "5").Err, "512MiB")
	wantText(t, &f.run(exitUsage, "--format", "xml").Err, "table, json or csv")
	wantText(t, &f.run(exitBadQuery).Err, "job.sql:6:10", `did you mean "k"`, "^")
	f.script("", "", "SELECT k FROM t")
	wantText(t, &f.run(exitFailed).Err, "in")
}

const (
	otherTable = "CREATE TABLE others WITH ('path' = 'other') LIKE sums;"
	positives  = "INSERT INTO sums SELECT k, SUM(v) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) WHERE v > 0 GROUP BY window_start, window_end, k;"
)

var negatives = strings.NewReplacer("INTO sums", "INTO others", "v > 0", "v < 0").Replace(positives)

// wantSigns closes the window that the two statements have open, and checks that each has kept its own sum.
func (f folder) wantSigns(runAgain func()) {
	f.write("in/2.csv", "2026-01-01 00:01:00,b,0\n")
	runAgain()
	f.wantSums("a=1")
	if got := fmt.Sprint(testkit.PublishedRows[struct{ Total int }](f, filepath.Join(f.dir, "other"))); got != "[{-200}]" {
		f.Errorf("the negative sum is %s", got)
	}
}

const bothSigns = "2026-01-01 00:00:01,a,1\n2026-01-01 00:00:02,a,-200\n"

func TestStatementsKeepTheirOwnStateWhenTheyAreReorderedOrAdded(t *testing.T) {
	set := func(statements string) string { return "EXECUTE STATEMENT SET BEGIN " + statements + " END" }
	for name, scripts := range map[string][2]string{
		"in a set":  {set(positives + negatives), set(negatives + positives)},
		"in a row":  {positives + negatives, negatives + positives},
		"one added": {positives, negatives + positives},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.write("in/1.csv", bothSigns)
			f.script("", "", otherTable+scripts[0])
			f.run(0, "--once")
			f.script("", "", otherTable+scripts[1])
			f.wantSigns(func() { f.run(0, "--once") })
		})
	}
}

func TestTwoScriptsInOneFolderDoNotShareState(t *testing.T) {
	f := newFolder(t)
	runBoth := func() {
		f.script("", "", otherTable+negatives)
		f.write("other.sql", testkit.ReadFile(t, filepath.Join(f.dir, "job.sql")))
		f.script("", "", positives)
		f.run(0, "--once")
		testkit.Run(t, f.dir, "run", "other.sql", "--once")
	}
	f.write("in/1.csv", bothSigns)
	runBoth()
	f.wantSigns(runBoth)
}

func TestProcessingTimeWindowsDoNotRunAheadOfTheClock(t *testing.T) {
	f := newFolder(t)
	f.script("", "", `CREATE VIEW stamped AS SELECT v, PROCTIME() AS arrived FROM t;
		SELECT window_start <= LOCALTIMESTAMP AS begun FROM TABLE(TUMBLE(TABLE stamped, DESCRIPTOR(arrived), INTERVAL '1' DAY)) GROUP BY window_start, window_end`)
	for run := range 3 {
		f.write(fmt.Sprintf("in/%d.csv", run), bothSigns)
		wantText(t, &f.run(0, "--data-dir", "state").Out, `{"begun":true}`)
	}
}
