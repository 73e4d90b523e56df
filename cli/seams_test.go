package cli

import (
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestRowsThatCannotBeReadAgainAreNotRolledBack(t *testing.T) {
	f, address := newFolder(t), testkit.FreeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	f.write("job.sql", fmt.Sprintf("CREATE TABLE t (%s) WITH ('connector' = 'http', 'port' = '%s', 'format' = 'csv');", pair, port)+
		into("a", "append", pair)+"INSERT INTO a SELECT * FROM t")
	n := f.serving()
	post := func(row string) (epoch string) {
		reply := must(http.Post("http://"+address, "text/csv", strings.NewReader(row)))
		if _ = reply.Body.Close(); reply.StatusCode >= 300 {
			t.Fatal(reply.Status)
		}
		return fmt.Sprint(n.job("job").Epoch)
	}
	first := post("a,1\n")
	post("b,2\n")
	wantText(t, &n.ask(exitFailed, "rollback", "job", first).Err, `table "t" is POSTs to`, "would be lost")
	n.ask(0, "pause", "job")
	n.ask(exitFailed, "rollback", "job", first, "--dry-run")
	n.ask(0, "rollback", "job", fmt.Sprint(n.job("job").Epoch))
	f.wantTable("a", "a,1", "b,2")
}

func TestAFunctionWhoseBodyChangesBetweenTwoAggregates(t *testing.T) {
	for name, c := range map[string]struct{ query, want string }{
		"in a formula":     {"SELECT 'all', CAST(SUM(worth(n)) AS INT) FROM totals", "all,10"},
		"in a join's test": {"SELECT 'all', CAST(COUNT(*) AS INT) FROM totals a JOIN totals b ON worth(a.n) > b.n", "all,6"},
	} {
		t.Run(name, func(t *testing.T) {
			s, builds := &site{folder: newFolder(t)}, must(sumsBuilds())
			s.script("", ", 'output-mode' = 'update'", totalsView+"INSERT INTO sums "+c.query)
			for i, input := range []string{minute(1, "x") + minute(2, "y"), minute(1, "z") + minute(2, "x", "w") + minute(1, "w", "w")} {
				s.write(fmt.Sprint("in/", i), input)
				s.binary = builds[1-i]
				s.start("run", "job.sql", "--once").Expect(t, 0)
			}
			s.wantTable("out", c.want)
		})
	}
}

func TestANewBuildIsRefusedWhereAChangedFunctionCouldNotBeMended(t *testing.T) {
	builds := must(sumsBuilds())
	s := &site{folder: newFolder(t), binary: builds[0]}
	script := editedTables + into("a", "complete", pair) + "INSERT INTO a SELECT k, CAST(SUM(worth(v)) AS INT) FROM c GROUP BY k"
	s.write("job.sql", script)
	s.write("c/0", editedInput[0]["c"])
	for range 2 {
		s.start("run", "job.sql", "--once").Expect(t, 0)
	}
	s.binary = builds[1]
	wantText(t, &s.start("run", "job.sql", "--once").Expect(t, exitFailed).Err, "this build may have changed", "pipeline.functions-unchanged")
	s.write("job.sql", "SET 'pipeline.functions-unchanged' = 'true';"+script)
	s.start("run", "job.sql", "--once").Expect(t, 0)
	s.wantTable("a", "a,1", "quiet,10")
}

func TestARollbackToASavepointKeepsTheScriptThatStartedFromIt(t *testing.T) {
	f := newFolder(t)
	stopped := func(args ...string) *testkit.Process {
		return testkit.Run(t, f.dir, append(args, "--data-dir", defaultDataDir)...)
	}
	f.script("", "", perMinute)
	f.write("in/1.csv", minute(1, "x"))
	f.run(0, "--once")
	stopped("savepoint", "job", "good.savepoint")
	f.script("", "", strings.Replace(perMinute, "SUM", "-SUM", 1))
	f.run(0, "--once")
	f.script(watched, "", perMinute)
	n := f.serving("--from-savepoint", "good.savepoint", "--drop-state")
	n.ask(0, "pause", "job")
	epochs := testkit.Rows[console.Epoch](t, n.ask(0, "epochs", "job", "--format", "json").Out.String())
	n.ask(0, "rollback", "job", fmt.Sprint(epochs[len(epochs)-1].Epoch))
	f.write("in/2.csv", minute(2, "x"))
	n.ask(0, "resume", "job")
	testkit.Eventually(t, "a window", func() bool { return len(f.sums()) > 0 })
	f.wantSums("x=1")
}

func TestARollbackNeedsTheFilesThatItWouldReadAgain(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", "INSERT INTO sums SELECT k, v FROM t")
	stopped := func(code int, args ...string) *testkit.Process {
		return testkit.Start(t, f.dir, append(args, "--data-dir", defaultDataDir)...).Expect(t, code)
	}
	f.write("in/1.csv", minute(1, "x"))
	f.run(0, "--once")
	first := fmt.Sprint(testkit.Rows[console.Epoch](t, stopped(0, "epochs", "job", "--format", "json").Out.String())[0].Epoch)
	f.write("in/2.csv", minute(2, "y"))
	f.run(0, "--once")
	f.remove("in/1.csv")
	f.remove("in/2.csv")
	for range 2 { // The second time, the job has forgotten them.
		wantText(t, &stopped(exitFailed, "rollback", "job", first).Err, "would be lost", "1 can no longer be found", "2.csv")
		f.run(0, "--once")
	}
	f.write("in/2.csv", minute(2, "y"))
	stopped(0, "rollback", "job", first)
	f.run(0, "--once")
	f.wantSums("x=1", "y=2")
}

func TestAnEditWhoseSinkCouldNeverBeWrittenIsRolledBack(t *testing.T) {
	f := newFolder(t)
	f.script("", "", "INSERT INTO sums SELECT k, v FROM t")
	f.write("in/1.csv", minute(1, "x"))
	f.run(0, "--once")
	good := testkit.ReadFile(t, f.path("job.sql"))
	f.write("job.sql", strings.Replace(good, "'out'", "'job.sql/out'", 1))
	f.run(exitFailed, "--once")
	epoch := testkit.Rows[console.Epoch](t, testkit.Run(t, f.dir, "epochs", "job", "--format", "json", "--data-dir", defaultDataDir).Out.String())[0]
	testkit.Run(t, f.dir, "rollback", "job", fmt.Sprint(epoch.Epoch), "--data-dir", defaultDataDir)
	f.write("job.sql", good)
	f.write("in/2.csv", minute(2, "y"))
	f.run(0, "--once")
	f.wantSums("x=1", "y=2")
}
