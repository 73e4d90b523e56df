//go:build unix

package chaos

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// copier is a job that copies numbers from the folder in to some others.
type copier struct {
	t   *testing.T
	dir string
}

func (c copier) script(checkpoints string, tables ...string) {
	const files = "CREATE TABLE `%s` (n INT) WITH ('connector' = 'filesystem', 'path' = '%[1]s', 'format' = 'json'%s);"
	script, inserts := "SET 'execution.checkpointing.interval' = '1 h';"+fmt.Sprintf(files, "in", ", 'source.monitor-interval' = '10 ms'"), ""
	if checkpoints != "" {
		script += "SET 'execution.checkpointing.dir' = '" + checkpoints + "';"
	}
	for _, table := range tables {
		script, inserts = script+fmt.Sprintf(files, table, ""), inserts+"INSERT INTO `"+table+"` SELECT n FROM `in`;"
	}
	testkit.WriteFile(c.t, filepath.Join(c.dir, "job.sql"), script+"EXECUTE STATEMENT SET BEGIN "+inserts+" END")
}

func (c copier) feed(n int) {
	testkit.WriteFile(c.t, filepath.Join(c.dir, "in", fmt.Sprint(n)), fmt.Sprintf("{\"n\":%d}\n", n))
}

// do runs a command, which any failpoint kills.
func (c copier) do(point string, args ...string) *testkit.Process {
	points := c.t.TempDir()
	testkit.WriteFile(c.t, filepath.Join(points, point+".kill"), "")
	command := exec.Command(testkit.Binary, append(args, "--data-dir", "state")...)
	command.Dir, command.Env = c.dir, append(os.Environ(), "MILLRACE_FAILPOINTS="+points)
	p := testkit.StartCommand(c.t, command)
	testkit.Eventually(c.t, "a command", p.Exited)
	return p
}

func (c copier) run() *testkit.Process { return c.do("none", "run", "job.sql", "--once") }

func (c copier) numbers(table string) (numbers []int) {
	for _, row := range testkit.PublishedRows[struct{ N int }](c.t, filepath.Join(c.dir, table)) {
		numbers = append(numbers, row.N)
	}
	return slices.Sorted(slices.Values(numbers))
}

func (c copier) want(table string, want ...int) {
	c.t.Helper()
	if got := c.numbers(table); !slices.Equal(got, want) {
		c.t.Errorf("%s has %v, want %v", table, got, want)
	}
}

var adviceToFinish = regexp.MustCompile("finish it with `millrace (rollback [^`]+)`")

func TestARollbackThatLosesItsDiskAtAnyStepIsFinishedFromTheCheckpointFolder(t *testing.T) {
	for _, point := range []string{"before-rewound-checkpoint", "before-withdrawal", "in-withdrawal", "after-withdrawal", "none"} {
		for _, earlier := range []string{"checkpoints", "others", ""} {
			t.Run(point+" from "+earlier, func(t *testing.T) {
				t.Parallel()
				c := copier{t, t.TempDir()}
				c.script(earlier, "out")
				c.feed(1)
				c.run().Expect(t, 0)
				c.script("checkpoints", "out", "added")
				c.feed(2)
				c.run().Expect(t, 0)
				c.do(point, "rollback", "job", "1").Expect(t, map[bool]int{true: 0, false: -1}[point == "none"])
				must(t, os.RemoveAll(filepath.Join(c.dir, "state")))
				c.feed(3)
				started := c.run()
				if advice := adviceToFinish.FindStringSubmatch(started.Err.String()); advice != nil && point != "none" {
					c.do("none", "savepoint", "job", "saved").Expect(t, 1)
					c.do("none", strings.Fields(advice[1])...).Expect(t, 0)
					started = c.run()
				}
				started.Expect(t, 0)
				c.want("out", 1, 2, 3)
				c.want("added", 2, 3)
			})
		}
	}
}

func TestAJobThatIsBehindItsCheckpointFolderIsNotRolledBack(t *testing.T) {
	t.Parallel()
	c := copier{t, t.TempDir()}
	c.script("checkpoints", "out")
	c.feed(1)
	c.run().Expect(t, 0)
	c.feed(2)
	testkit.Run(t, c.dir, "run", "job.sql", "--once", "--data-dir", "elsewhere")
	if said := c.do("none", "rollback", "job", "1").Expect(t, 1).Err.String(); !strings.Contains(said, "gone on somewhere else") {
		t.Errorf("it said: %s", said)
	}
	c.run().Expect(t, 0)
	c.want("out", 1, 2)
}

func TestAClusterThatIsLostInARollbackIsFollowedByAnother(t *testing.T) {
	t.Parallel()
	lost := newFleet(t).found(1)
	c := copier{t, lost.dir}
	c.script("checkpoints", "out")
	c.feed(1)
	lost.submit(jobName, []string{"job.sql"})
	publish := func(f *fleet, rows int) {
		f.awaitStatus("the rows", func() bool {
			f.insist("", "savepoint", jobName, "saved/")
			return len(c.numbers("out")) >= rows
		})
	}
	publish(lost, 1)
	good := lost.job(jobName).Epoch
	c.feed(2)
	publish(lost, 2)
	lost.arm("before-withdrawal", "kill")
	if _, err := lost.ask(lost.nodes[0], "rollback", jobName, fmt.Sprint(good)); err == nil {
		t.Fatal("the rollback was not interrupted")
	}
	lost.nodes[0].Kill()

	heir := newFleet(t).found(1)
	heir.dir = lost.dir
	heir.submit(jobName, []string{"job.sql"})
	var advice []string
	heir.awaitStatus("a refusal", func() bool {
		status, _ := heir.ask(heir.nodes[0], "jobs", jobName, "--format", "json")
		advice = adviceToFinish.FindStringSubmatch(status)
		return advice != nil || len(c.numbers("out")) > 2
	})
	if c.want("out", 1, 2); advice == nil {
		t.FailNow()
	}
	heir.insist("", strings.Fields(advice[1])...)
	c.want("out", 1)
	c.feed(3)
	heir.insist("", "resume", jobName)
	publish(heir, 3)
	c.want("out", 1, 2, 3)
}
