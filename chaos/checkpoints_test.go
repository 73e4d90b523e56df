//go:build unix

package chaos

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// checkpointed is a workload with a checkpoint folder.
type checkpointed struct{ *files }

func (w checkpointed) args(endless bool) []string {
	args := w.files.args(endless)
	testkit.WriteFile(w.t, args[0], "SET 'execution.checkpointing.dir' = '"+filepath.Join(w.dir, "checkpoints")+"';"+testkit.ReadFile(w.t, args[0]))
	return args
}

// runUntil runs a job in one process, which is killed at a failpoint.
func runUntil(t *testing.T, dir, point string, meanwhile func(), args ...string) {
	t.Helper()
	points := t.TempDir()
	testkit.WriteFile(t, filepath.Join(points, point+".kill"), "")
	command := exec.Command(testkit.Binary, append([]string{"run", "--data-dir", "state", "--name", jobName}, args...)...)
	command.Dir, command.Env = dir, append(os.Environ(), "MILLRACE_FAILPOINTS="+points)
	job := testkit.StartCommand(t, command)
	if testkit.Eventually(t, point, func() bool {
		meanwhile()
		return job.Exited()
	}); job.ProcessState.Exited() {
		t.Fatalf("the job ended before %s: %s", point, &job.Err)
	}
}

func TestAProcessThatLosesItsDiskAtAnyStepResumesFromItsCheckpoints(t *testing.T) {
	t.Parallel()
	w := checkpointed{newFiles(t, workDir(t), 50*time.Millisecond, 1)}
	for _, wipe := range []bool{true, false} {
		for _, point := range []string{"after-publish", "after-checkpoint", "before-commit", "after-commit", "after-fence", "before-publish"} {
			runUntil(t, w.dir, point, func() { must(t, w.feed(5)) }, w.args(true)...)
			if w.audit(); wipe {
				must(t, os.RemoveAll(filepath.Join(w.dir, "state")))
			}
		}
	}
	testkit.Run(t, w.dir, slices.Concat([]string{"run", "--data-dir", "state", "--name", jobName}, w.args(false))...)
	w.check()
}

func TestDeadLettersArePublishedOnceWhateverBecomesOfTheDisk(t *testing.T) {
	t.Parallel()
	for point, wipe := range map[string]bool{"after-publish": false, "after-checkpoint": false, "before-publish": true} {
		dir := t.TempDir()
		testkit.WriteFile(t, filepath.Join(dir, "in.csv"), "1\nbad\n")
		testkit.WriteFile(t, filepath.Join(dir, "job.sql"), `SET 'execution.checkpointing.dir' = 'checkpoints';
			CREATE TABLE t (n INT) WITH ('connector' = 'filesystem', 'path' = 'in.csv', 'format' = 'csv', 'on-error' = 'dead-letter');
			CREATE TABLE nowhere (n INT) WITH ('connector' = 'blackhole');
			INSERT INTO nowhere SELECT * FROM t`)
		if runUntil(t, dir, point, func() {}, "job.sql"); wipe {
			must(t, os.RemoveAll(filepath.Join(dir, "state")))
		}
		testkit.Run(t, dir, "run", "job.sql", "--data-dir", "state", "--name", jobName)
		if letters := testkit.PublishedRows[struct{ Record string }](t, filepath.Join(dir, "state", "dead-letters")); len(letters) != 1 || letters[0].Record != "bad" {
			t.Errorf("after a kill at %s, the dead letters are %v", point, letters)
		}
	}
}

// The survivor's catalog names an epoch that is long gone, and the only copies of the latest are lost.
func TestASurvivorThatWasBehindRecoversFromTheCheckpointFolder(t *testing.T) {
	t.Parallel()
	f := newFleet(t).found(3)
	tr := f.begin(checkpointed{newFiles(t, f.dir, 300*time.Millisecond, 1)})
	tr.awaitWhole()
	leader := tr.leader()
	survivor := tr.nodes[slices.IndexFunc(tr.nodes, func(n *node) bool { return n != leader })]
	survivor.Kill()
	tr.awaitProgress()
	tr.awaitProgress()
	lost := slices.DeleteFunc(slices.Clone(tr.nodes), func(n *node) bool { return n == survivor })
	for _, n := range lost {
		n.Kill()
	}
	tr.start(survivor)
	tr.insist("", "recover")
	for _, n := range lost {
		tr.insist("there is no node", "leave", n.name)
	}
	tr.awaitProgress()
	tr.finish()
}

// restartFromSavepoint leaves the sinks to a job that they have never heard of.
func (tr *trial) restartFromSavepoint() {
	tr.awaitWhole()
	path := filepath.Join(tr.t.TempDir(), "saved")
	tr.insist("is there already", "savepoint", jobName, path, "--stop")
	tr.submit(jobName, append(tr.args(true), "--from-savepoint", path))
}
