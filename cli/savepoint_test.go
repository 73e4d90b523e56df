package cli

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

const (
	rolling      = ", 'sink.rolling-policy.rollover-interval' = '1 h'"
	checkpointed = "SET 'execution.checkpointing.dir' = 'checkpoints';"
)

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f folder) remove(name string) {
	if err := os.RemoveAll(f.path(name)); err != nil {
		f.Fatal(err)
	}
}

func (n *node) awaitRows(rows uint64) {
	testkit.Eventually(n.folder, "rows to be written", func() bool { return n.job("job").RowsWritten >= rows })
}

func stop(t *testing.T, p *testkit.Process) {
	t.Helper()
	_ = p.Process.Signal(syscall.SIGTERM)
	p.Expect(t, 0)
}

func TestAJobMovesOntoAClusterAndBackWithSavepoints(t *testing.T) {
	f := newFolder(t)
	f.script(watched, ", 'output-mode' = 'update'"+rolling,
		"CREATE TABLE unused (k INT) WITH ('connector' = 'jdbc', 'url' = 'jdbc:postgresql://h/d', 'table-name' = 't', 'password' = 'hunter2');"+runningSum)
	f.write("in/1.csv", minute(1, "x"))
	process := f.serving("--parallelism", "2")
	process.awaitRows(1)
	first := strings.TrimSpace(process.ask(0, "savepoint", "job", "saved/", "--stop").Out.String())
	process.Expect(t, 0)
	if f.wantSums("+Ix=1"); strings.Contains(testkit.ReadFile(t, first), "hunter2") {
		t.Error("the savepoint has a password")
	}
	wantText(t, &testkit.Run(t, f.dir, "inspect", "saved").Out, "SUM(v)", "the position in t")

	nodes := f.threeNodes()
	f.write("in/2.csv", minute(2, "x"))
	wantText(t, &nodes[0].ask(0, "submit", "job.sql", "--fromSavepoint", first, "--parallelism", "7").Err, "resumes from epoch")
	nodes[1].awaitRows(2)
	wantText(t, &nodes[1].ask(1, "savepoint", "job", first, "--stop").Err, "is there already")
	wantText(t, &nodes[1].ask(1, "savepoint", "job", "job.sql/below", "--stop").Err, "job.sql")
	testkit.Eventually(t, "the job to go on", func() bool { return nodes[2].job("job").State == "running" })
	nodes[2].ask(0, "savepoint", "job", "second", "--stop")
	f.wantSums("+Ix=1", "-Ux=1", "+Ux=3")

	// On another machine the input is a copy, and the same command is run again after each crash.
	moved := folder{t, t.TempDir()}
	if err := os.CopyFS(moved.dir, os.DirFS(f.dir)); err != nil {
		t.Fatal(err)
	}
	moved.remove(defaultDataDir)
	moved.write("in/3.csv", minute(4, "x"))
	moved.run(0, "--once", "-s", "second", "--parallelism", "1")
	moved.write("in/4.csv", minute(8, "x"))
	moved.run(0, "--once", "-s", "second")
	moved.wantSums("+Ix=1", "-Ux=1", "+Ux=3", "-Ux=3", "+Ux=7", "-Ux=7", "+Ux=15")
	wantText(t, &moved.run(1, "--once", "-s", filepath.Dir(first)).Err, "has state of its own")
}

func TestStartsFromOneSavepointHarmNeitherEachOtherNorTheOriginal(t *testing.T) {
	f := newFolder(t)
	f.script(watched, rolling, perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	original := f.serving()
	original.awaitRows(1)
	original.ask(0, "savepoint", "job", "saved")
	f.wantSums("x=1") // Its open file has been finished, since the others could not do that.
	f.write("in/2.csv", minute(3, "x"))
	original.awaitRows(2)
	for _, dataDir := range []string{"one", "two"} {
		f.run(0, "--once", "--from-savepoint", "saved", "--data-dir", dataDir)
	}
	stop(t, original.Process)
	f.awaitSums("x=1", "x=2", "x=2", "x=2")
}

func TestAStoppedDirectoryIsSavedOnlyOnceItsOutputIsPublished(t *testing.T) {
	f := newFolder(t)
	f.script(watched, rolling, perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	process := f.serving()
	process.awaitRows(1)
	epoch := process.job("job").Epoch
	testkit.Eventually(t, "an epoch with the open file", func() bool { return process.job("job").Epoch > epoch+1 })
	process.Kill()
	save := []string{"savepoint", "job", "saved", "--data-dir", defaultDataDir}
	wantText(t, &testkit.Start(t, f.dir, save...).Expect(t, 1).Err, "did not stop cleanly")
	f.run(0, "--once")
	testkit.Run(t, f.dir, save...)

	const from = "SET 'execution.savepoint.path' = 'saved';"
	f.script("", "", from+strings.Replace(perMinute, "SUM", "MAX", 1))
	wantText(t, &f.run(1, "--data-dir", "new").Err, "does not fit", "SUM(v)")
	f.script("", "", from+perMinute)
	f.run(0, "--data-dir", "new")
	f.wantSums("x=1", "x=2")
	f.script("", "", from+"SET 'execution.savepoint.ignore-unclaimed-state' = 'true';"+strings.Replace(perMinute, "SUM", "MAX", 1))
	f.run(0, "--data-dir", "newer")
	f.wantSums("x=1", "x=2")
}

func TestAJobOutlivesItsProcessAndItsClusterInACheckpointFolder(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", checkpointed+perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	process := f.serving()
	f.awaitSums("x=1")

	n := f.leadingNode()
	wantText(t, &n.ask(0, "submit", "job.sql").Err, "resumes from epoch")
	wantText(t, &process.Expect(t, 1).Err, "has taken over")
	f.write("in/2.csv", minute(3, "x"))
	f.awaitSums("x=1", "x=2")
	n.Kill()

	f.write("in/3.csv", minute(4, "x"))
	wantText(t, &f.run(0, "--once").Err, "resuming from epoch") // Its own directory is behind.
	f.remove(defaultDataDir)
	f.write("in/4.csv", minute(5, "x"))
	f.run(0, "--once")
	f.awaitSums("x=1", "x=2", "x=3", "x=4")

	testkit.Run(t, f.dir, "delete", "job", "--data-dir", defaultDataDir)
	f.remove("out")
	f.run(0, "--once")
	f.awaitSums("x=1", "x=2", "x=3", "x=4")
}

func TestARollbackReachesTheCheckpointFolder(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", "SET 'execution.checkpointing.interval' = '1 h';"+checkpointed+perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	f.run(0, "--once")
	f.write("in/2.csv", minute(3, "x"))
	f.run(0, "--once")
	testkit.Run(t, f.dir, "rollback", "job", "1", "--data-dir", defaultDataDir)
	if slices.Contains(f.sums(), "x=2") {
		t.Fatal("the later output has not been withdrawn")
	}
	f.remove(defaultDataDir)
	f.run(0, "--once")
	f.wantSums("x=1", "x=2")
}

func TestAnOverwriteIsNotSaved(t *testing.T) {
	f := newFolder(t)
	f.script("", "", "INSERT OVERWRITE sums SELECT k, v FROM t")
	f.write("in/1.csv", minute(1, "x"))
	f.run(0, "--data-dir", "state")
	wantText(t, &testkit.Start(t, f.dir, "savepoint", "job", "saved", "--data-dir", "state").Expect(t, 1).Err, "INSERT OVERWRITE")
}
