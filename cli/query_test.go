package cli

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

const twoResults = `CREATE TABLE totals (k STRING, total INT) WITH ('connector' = 'blackhole');
	EXECUTE STATEMENT SET BEGIN INSERT INTO totals SELECT k, SUM(v) FROM t GROUP BY k; ` + perMinute + `; END`

func (n *node) awaitOutput(want string, args ...string) {
	n.folder.Helper()
	testkit.Eventually(n.folder, want, func() bool { return n.ask(0, append(args, "--format", "csv")...).Out.String() == want })
}

// askAboutResults takes a job that has twoResults and no input yet.
func (f folder) askAboutResults(nodes ...*node) {
	first, last := nodes[0], nodes[len(nodes)-1]
	var tails []*testkit.Process
	for _, n := range nodes {
		tails = append(tails, n.begin("tail", "job", "--table", "sums"))
		awaitText(f.T, tails[len(tails)-1], "from now on")
	}
	f.write("names.csv", "k,name\nx,Xenia\n")
	f.write("in/1.csv", minute(1, "x", "y")+minute(2, "x")+"<b>bad</b>\n"+minute(0, "z"))
	for _, n := range nodes {
		n.awaitOutput("name,total\nXenia,3\n", "query", "job", "SELECT name, total FROM totals JOIN 'names.csv' USING (k)")
		n.awaitOutput("k,total\nx,1\ny,1\n", "query", "job", "SELECT * FROM sums ORDER BY k")
		n.awaitOutput("k,total\nx,3\n", "lookup", "job", "x", "--table", "totals")
		n.awaitOutput("reason,line\nbad,4\nlate,5\n", "dead-letters", "job", "--query", "SELECT reason, line FROM dead_letters ORDER BY line")
	}
	wantText(f, &last.ask(0, "dead-letters", "job", "--format", "table").Out, "seen_at", "<b>bad</b>")
	wantText(f, &last.ask(0, "lookup", "job", "nobody", "--table", "totals").Err, "0 rows, as of epoch")
	wantText(f, &last.ask(exitUsage, "lookup", "job", "x").Err, "totals, sums", "--table")
	wantText(f, &last.ask(exitBadQuery, "query", "job", "SELECT totl FROM totals").Err, "query:1:8", `did you mean "total"`)
	wantText(f, &last.ask(exitFailed, "query", "job", "SELECT total / 0 FROM totals").Err, "zero")
	for _, step := range []struct {
		path, body string
		code       int
		reply      string
	}{
		{"/api/jobs/job/tables", "", 200, `"key":["k"]`},
		{"/api/jobs/job/tables/totals/lookup?key=3&by=total", "", 200, `"rows":[["x",3]]`},
		{"/api/jobs/job/tables/totals/lookup", "", 400, "the key of table"},
		{"/api/jobs/jab/tables/totals/tail", "", 404, "no job"},
		{"/api/jobs/job/dead-letters?limit=1", "", 200, `"seen_at":"20`},
		{"/api/jobs/job/dead-letters?limit=x", "", 400, "limit"},
		{"/api/sql/check", `{"script": "SELECT\n é, k FROM totals", "job": "job"}`, 200, `"errors":[{"line":2,"column":2,`},
		{"/api/sql/check", `{"script": "CREATE TABLE p (n INT) WITH ('connector' = 'print'); INSERT INTO p VALUES 1"}`, 200, `{"errors":[],"inserts":true}`},
		{"/api/sql/query", `{"script": "SELECT * FROM totals ORDER BY k", "job": "job", "limit": 1}`, 200, "{\"op\":\"+I\",\"row\":[\"x\",3]}\n{\"done\":true,\"truncated\":true}"},
		{"/api/sql/query", `{"script": "SELECT ARRAY[1], CAST(NULL AS INT), DATE '2024-01-31'"}`, 200, `"row":[[1],null,"2024-01-31"]`},
		{"/api/sql/query", `{"script": "EXPLAIN SELECT 1"}`, 200, `"name":"plan"`},
	} {
		method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[step.body == ""]
		if code, reply := last.callHTTP(nil, method, step.path, step.body); code != step.code || !strings.Contains(reply, step.reply) {
			f.Errorf("%s %s: got %d %s, want %d and %s", step.path, step.body, code, reply, step.code, step.reply)
		}
	}
	first.ask(0, "cancel", "job")
	for _, tail := range tails {
		wantText(f, &tail.Expect(f, 0).Err, "has ended")
		if rows := slices.Sorted(strings.Lines(tail.Out.String())); !slices.Equal(rows, []string{`{"k":"x","total":1}` + "\n", `{"k":"y","total":1}` + "\n"}) {
			f.Errorf("a tail showed %q", rows)
		}
	}
}

func TestResultsInOneProcessAndInItsDirectory(t *testing.T) {
	f := newFolder(t)
	f.script(watched+", 'on-error' = 'dead-letter'", "", twoResults)
	n := f.newNode("local")
	n.Process = testkit.Start(f, f.dir, "run", "job.sql", "--http", n.api())
	testkit.Eventually(t, "the job", func() bool {
		asking := n.begin("query", "job")
		testkit.Eventually(t, "an answer", asking.Exited)
		return strings.Contains(asking.Out.String(), "totals")
	})
	f.askAboutResults(n)
	_ = n.Process.Process.Signal(syscall.SIGTERM)
	n.Expect(t, 0)
	wantText(t, &testkit.Run(t, f.dir, "lookup", "job", "x", "--table", "totals", "--data-dir", ".millrace").Out, `{"k":"x","total":3}`)
	wantText(t, &testkit.Run(t, f.dir, "dead-letters", "job", "--data-dir", ".millrace").Out, `"reason":"late"`)
}

func TestResultsFromEveryNode(t *testing.T) {
	f := newFolder(t)
	nodes := f.threeNodes()
	f.script(watched+", 'on-error' = 'dead-letter'", "", twoResults)
	nodes[0].ask(0, "submit", "job.sql", "--parallelism", "6")
	f.askAboutResults(nodes...)

	lost := slices.IndexFunc(nodes[0].nodes(), func(n console.Node) bool { return n.Role != "leader" })
	nodes[lost].Kill()
	survivor := nodes[(lost+1)%len(nodes)]
	survivor.awaitOutput("k,total\nx,3\ny,1\nz,0\n", "query", "job", "SELECT * FROM totals ORDER BY k")
	wantText(t, &survivor.ask(0, "dead-letters", "job").Err, "any dead letters on "+nodes[lost].name+" are left out")
}

func TestResultsOfAGoJob(t *testing.T) {
	onEachSite(t, must(sumsBuilds())[0], func(s *site, deploy func(...string)) {
		s.write("in/1.csv", minute(1, "x", "y", "z")+minute(2, "x"))
		deploy("job", "--arg", "running=yes,dir="+s.dir)
		fromEveryServer := func(want string, args ...string) {
			for _, server := range s.servers {
				asked := site{folder: s.folder, binary: s.binary, api: server[slices.Index(server, "--http")+1]}
				testkit.Eventually(s, want, func() bool { return asked.ask(0, append(args, "--format", "csv")...).Out.String() == want })
			}
		}
		s.awaitTable("out", "x,1", "y,1", "z,1")
		fromEveryServer("k,total\nx,3\ny,1\nz,1\n", "query", "job", "SELECT * FROM running ORDER BY k")
		fromEveryServer("k,total\nx,1\ny,1\nz,1\n", "query", "job", "SELECT * FROM sums ORDER BY k")
		fromEveryServer("k,total\nx,3\n", "lookup", "job", "x", "--table", "running")
		fromEveryServer("k,total\ny,1\n", "lookup", "job", "y", "--table", "sums")

		// The indexes that those lookups built follow the job, through a change in its partitions.
		s.ask(0, "rescale", "job", "5")
		s.write("in/2.csv", minute(2, "w")+minute(3, "x"))
		fromEveryServer("k,total\nx,6\n", "lookup", "job", "x", "--table", "running")
		fromEveryServer("k,total\nw,2\n", "lookup", "job", "w", "--table", "sums")
		fromEveryServer("k,still_open\nx,3\n", "query", "job", `SELECT k, r.total - closed AS still_open
			FROM running r JOIN (SELECT k, SUM(total) AS closed FROM sums GROUP BY k) USING (k) WHERE r.total > closed`)
	})
}

func TestBackfill(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", "SET 'execution.runtime-mode' = 'streaming'; "+perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(3, "x")+minute(2, "x")+minute(4, "x")+"2024-01-01 00:05:")
	f.run(0, "--once")
	f.wantSums("x=1", "x=3")
	backfill := func(code int, flags ...string) *testkit.Process {
		t.Helper()
		return testkit.Start(f, f.dir, append([]string{"backfill", "job.sql"}, flags...)...).Expect(f, code)
	}
	wantTotals := func(text string, want ...int) {
		t.Helper()
		var got []int
		for _, row := range testkit.Rows[struct{ Total int }](t, text) {
			got = append(got, row.Total)
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got the totals %v, want %v", got, want)
		}
	}
	inFolder := func(path string) string { return testkit.ReadFile(t, testkit.Published(filepath.Join(f.dir, path))[0]) }
	wantTotals(backfill(0).Out.String(), 1, 2, 3, 4)
	backfill(0, "--into", "history", "--from", "2024-01-01 00:02:30", "--to", "2024-01-01 00:04:30")
	wantTotals(inFolder("history/sums"), 2, 3)
	backfill(0, "--set", "sums.path=other")
	wantTotals(inFolder("other"), 1, 2, 3, 4)
	for flags, want := range map[string]string{
		"--into history":                    "could be doubled",
		"--into out":                        "which the live job reads or writes",
		"--into in":                         "which the live job reads or writes",
		"--set sums.path=./out/":            "which the live job reads or writes",
		"--set sums.compression=gzip":       "is the live job's",
		"--set sum.path=x":                  `did you mean "sums"`,
		"--set sums.pth=x":                  `did you mean "path"`,
		"--in-place":                        "would repeat",
		"--from yesterday":                  "not a valid timestamp",
		"--from 2024-01-02 --to 2024-01-01": "is empty",
	} {
		wantText(t, &backfill(exitBadQuery, strings.Fields(flags)...).Err, want)
	}
	f.wantSums("x=1", "x=3")
	backfill(0, "--in-place", "--from", "2024-01-01 00:02:00", "--to", "2024-01-01 00:03:00")
	f.write("in/2.csv", minute(9, "x"))
	f.run(0, "--once")
	f.awaitSums("x=1", "x=2", "x=3", "x=4")

	f.script(watched, ", 'output-mode' = 'complete'", "INSERT INTO sums SELECT k, SUM(v) FROM t GROUP BY k")
	wantText(t, &backfill(exitBadQuery, "--in-place", "--to", "2024-01-02").Err, "would undo the live job's")
	wantTotals(backfill(0).Out.String(), 19)
	backfill(0, "--into", "whole")
	wantTotals(inFolder("whole/sums"), 19)
	f.write("rates/1.csv", "2023-01-01 00:00:00,x,10\n")
	f.script(watched, "", `CREATE TABLE rates WITH ('path' = 'rates') LIKE t;
		CREATE VIEW latest AS SELECT * FROM (SELECT *, ROW_NUMBER() OVER (PARTITION BY k ORDER BY ts DESC) AS n FROM rates) WHERE n = 1;
		INSERT INTO sums SELECT t.k, t.v * r.v FROM t JOIN latest FOR SYSTEM_TIME AS OF t.ts r ON t.k = r.k`)
	wantTotals(backfill(0, "--from", "2024-01-01 00:04:00").Out.String(), 40, 90)
	f.write("job.sql", fmt.Sprintf("CREATE TABLE s (line STRING) WITH ('connector' = 'socket', 'hostname' = '127.0.0.1', 'port' = '%s', 'format' = 'raw'); SELECT * FROM s",
		strings.Split(testkit.FreeAddress(t), ":")[1]))
	wantText(t, &backfill(exitBadQuery).Err, "keeps no history")
}
