package cli

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func (f folder) wantTable(name string, want ...string) {
	f.Helper()
	if got := f.table(name, false); !slices.Equal(got, want) {
		f.Fatalf("%s holds %.20q, want %.20q", name, got, want)
	}
}

func TestARollbackSeesToEverySinkThatTheJobHasHad(t *testing.T) {
	f := newFolder(t)
	good := editedTables + into("a", "complete", pair) + into("b", "update", pair) + into("added", "update", pair) + totalsView +
		"CREATE TABLE seen (k STRING) WITH ('connector' = 'print');" +
		together("INSERT INTO a SELECT * FROM totals", "INSERT INTO b SELECT * FROM totals", "INSERT INTO seen SELECT k FROM t")
	f.write("job.sql", good)
	f.write("t/0", editedInput[0]["t"])
	f.run(0, "--once")
	stopped := func(args ...string) *testkit.Process {
		return testkit.Run(t, f.dir, append(args, "--data-dir", defaultDataDir)...)
	}
	epoch := testkit.Rows[console.Epoch](t, stopped("epochs", "job", "--format", "json").Out.String())[0]
	if want := []console.Offset{{Source: "t", Split: "t/0", Offset: "line 4, byte 101"}}; !slices.Equal(epoch.Offsets, want) {
		t.Errorf("the offsets are %v, want %v", epoch.Offsets, want)
	}

	f.write("job.sql", strings.NewReplacer("a SELECT *", "a SELECT k, -n", "INTO b SELECT *", "INTO added SELECT *").Replace(good))
	f.write("t/1", editedInput[1]["t"])
	f.run(0, "--once")
	f.wantTable("a", "a,-7", "quiet,-10", "z,-100")
	f.wantTable("added", "a,7", "quiet,10", "z,100")
	for range 2 {
		wantText(t, &stopped("rollback", "job", fmt.Sprint(epoch.Epoch)).Out, "the table goes back to what it was", "standard output: the rows of later epochs stay")
		f.wantTable("a", "a,3", "quiet,10")
		f.wantTable("b", "a,3", "quiet,10")
		f.wantTable("added")
	}
	aside, _ := filepath.Glob(filepath.Join(f.dir, "a", ".withdrawn", "*", "*", "result.json"))
	if len(aside) == 0 || !strings.Contains(testkit.ReadFile(t, aside[0]), "-100") {
		t.Errorf("the later table is not the first of %v", aside)
	}

	f.write("job.sql", strings.Replace(good, "b SELECT *", "b SELECT k, 2 * n", 1))
	f.run(0, "--once")
	f.wantTable("a", "a,7", "quiet,10", "z,100")
	f.wantTable("b", "a,14", "quiet,20", "z,200")
}

func TestASinkWithUnpublishedRowsCannotBeRemoved(t *testing.T) {
	s := &site{folder: newFolder(t), binary: testkit.Binary}
	s.api = s.newNode("").api()
	s.servers = [][]string{{"run", "job.sql", "--http", s.api}}
	const rolling = ", 'sink.rolling-policy.rollover-interval' = '1 h'"
	s.script(watched, rolling, "INSERT INTO sums SELECT k, v FROM t")
	s.write("in/1.csv", minute(1, "x"))
	s.boot(s.binary)
	s.awaitEpochAfter("1.csv")
	s.running[0].Kill()
	script := testkit.ReadFile(t, filepath.Join(s.dir, "job.sql"))
	moved := strings.Replace(script, "'out'", "'moved'", 1)
	s.write("job.sql", moved)
	wantText(t, &s.run(exitFailed, "--once").Err, "rows of the output to out (json) that are not yet published", "stop it cleanly")
	for _, text := range []string{script, moved} {
		s.write("job.sql", text)
		s.run(0, "--once")
	}
	s.wantSums("x=1")
}

func TestAnEditOfAResultThatIsLargeAndOnDisk(t *testing.T) {
	f := newFolder(t)
	const keys = 20_000
	var input strings.Builder
	for key := range keys {
		fmt.Fprintf(&input, "2026-01-01 00:00:01,%02000d,%d\n", key, key)
	}
	f.write("t/0", input.String())
	script := editedTables + into("a", "update", pair) + into("b", "update", pair) + totalsView + together("INSERT INTO a SELECT * FROM totals")
	f.write("job.sql", script)
	wantText(t, &f.run(0, "--once", "--memory", "32MiB").Err, "goes on from disk")
	f.write("job.sql", strings.Replace(script, "a SELECT *", "a SELECT k, -n", 1))
	wantText(t, &f.run(exitFailed, "--once").Err, "more than 32 MiB")
	f.write("job.sql", strings.Replace(script, "; END", "; INSERT INTO b SELECT 'all', CAST(COUNT(*) AS INT) FROM totals WHERE n >= 5; END", 1))
	f.run(0, "--once", "--memory", "32MiB", "--parallelism", "3")
	f.wantTable("b", fmt.Sprint("all,", keys-5))
	if rows := len(f.table("a", false)); rows != keys {
		t.Errorf("the first table has %d rows", rows)
	}
}

func TestARollbackNeedsFilesThatNoRetainedEpochHadAndThoseOnOneNode(t *testing.T) {
	f := newFolder(t)
	nodes := f.threeNodes()
	asked := nodes[0]
	f.script(watched+", 'node' = 'c'", "", "SET 'execution.checkpointing.interval' = '1 h'; INSERT INTO sums SELECT k, v FROM t")
	read := func(rows uint64) {
		testkit.Eventually(t, "a row", func() bool { return asked.job("job").RowsRead == rows })
	}
	f.write("in/1.csv", minute(1, "x"))
	asked.ask(0, "submit", "job.sql")
	read(1)
	asked.ask(0, "savepoint", "job", "saved/")
	first := fmt.Sprint(asked.job("job").Epoch)
	f.write("in/2.csv", minute(2, "y"))
	read(2)
	f.remove("in/2.csv")
	f.write("in/3.csv", minute(3, "z"))
	read(3) // So the job has seen that the other is gone, and no epoch has.
	asked.ask(0, "pause", "job")
	wantText(t, &asked.ask(exitFailed, "rollback", "job", first).Err, "node c", "would be lost", "2.csv")
	f.wantSums("x=1", "y=2", "z=3")

	f.write("in/2.csv", minute(2, "y"))
	asked.ask(0, "rollback", "job", first, "--dry-run")
	nodes[2].Kill()
	testkit.Eventually(t, "a refusal", func() bool {
		p := asked.begin("rollback", "job", first)
		testkit.Eventually(t, "an answer", p.Exited)
		return p.ProcessState.Success() || strings.Contains(p.Err.String(), "pinned to node c, which is down")
	})
	f.wantSums("x=1", "y=2", "z=3")
}
