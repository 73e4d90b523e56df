package kafka

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/kafkatest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestMain(m *testing.M) {
	if os.Getenv(kafkatest.Server.Variable()) == "" {
		m.Run()
		return
	}
	testkit.Main(m, "-tags=failpoints")
}

// rig runs jobs in one folder, against the broker.
type rig struct {
	*kafkatest.Broker
	t   *testing.T
	dir string
	env []string
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	return &rig{Broker: kafkatest.Connect(t), t: t, dir: t.TempDir()}
}

const fromStart = `'scan.startup.mode' = 'earliest-offset'`

// table declares a table of JSON in a topic. Later options override those.
func (r *rig) table(name, columns, topic string, options ...string) string {
	standard := []string{`'connector' = 'kafka'`, `'properties.bootstrap.servers' = '` + r.Address + `'`, `'topic' = '` + topic + `'`, `'format' = 'json'`}
	standard = slices.DeleteFunc(standard, func(option string) bool {
		key, _, _ := strings.Cut(option, " = ")
		return slices.ContainsFunc(options, func(o string) bool { return strings.HasPrefix(o, key) }) ||
			key == `'topic'` && topic == "" || key == `'format'` && strings.Contains(strings.Join(options, ""), `'value.format'`)
	})
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s);\n", name, columns, strings.Join(append(standard, options...), ", "))
}

// copying is a job that copies ids from one topic to another.
func (r *rig) copying(from, to string, options ...string) string {
	return "SET 'execution.checkpointing.interval' = '100 ms';\n" + r.table("input", "id INT", from, options...) +
		r.table("output", "id INT", to, `'properties.transaction.timeout.ms' = '5000'`) + "INSERT INTO output SELECT id FROM input;"
}

func (r *rig) start(script string, flags ...string) *testkit.Process {
	r.t.Helper()
	return testkit.StartCommand(r.t, r.command(script, flags...))
}

func (r *rig) command(script string, flags ...string) *exec.Cmd {
	r.t.Helper()
	testkit.WriteFile(r.t, filepath.Join(r.dir, "job.sql"), "SET 'table.local-time-zone' = 'UTC';\n"+script)
	command := exec.Command(testkit.Binary, append([]string{"run", "job.sql", "--format", "json"}, flags...)...)
	command.Dir, command.Env = r.dir, slices.Concat(os.Environ(), r.env, []string{"MILLRACE_FAILPOINTS=" + r.dir})
	return command
}

// run returns the lines that a job prints.
func (r *rig) run(script string, flags ...string) []string {
	r.t.Helper()
	return lines(r.start(script, flags...).Expect(r.t, 0))
}

func lines(p *testkit.Process) []string {
	return strings.FieldsFunc(p.Out.String(), func(c rune) bool { return c == '\n' })
}

// fails runs a job that must stop with a message, and returns all that it said.
func (r *rig) fails(script, message string) string {
	r.t.Helper()
	return r.failed(r.start(script), message)
}

func (r *rig) failed(p *testkit.Process, message string) string {
	r.t.Helper()
	testkit.Eventually(r.t, "the job to fail", p.Exited)
	if p.ProcessState.Success() || !strings.Contains(p.Err.String(), message) {
		r.t.Fatalf("the job should fail with %q, and said:\n%s", message, &p.Err)
	}
	return p.Err.String()
}

// arm has the next job kill itself at a failpoint.
func (r *rig) arm(failpoint string) {
	testkit.WriteFile(r.t, filepath.Join(r.dir, failpoint+".kill"), "")
}

// await waits for something that a running job should bring about.
func (r *rig) await(p *testkit.Process, what string, holds func() bool) {
	r.t.Helper()
	testkit.Eventually(r.t, what, func() bool {
		if p.Exited() {
			r.t.Fatalf("the job ended before %s:\n%s", what, &p.Err)
		}
		time.Sleep(50 * time.Millisecond)
		return holds()
	})
}

func (r *rig) awaitRecords(p *testkit.Process, topic string, count int) {
	r.t.Helper()
	r.await(p, fmt.Sprint(count, " records"), func() bool { return len(r.Records(topic)) >= count })
}

// awaitCommit waits until a group has an offset.
func (r *rig) awaitCommit(p *testkit.Process, group, topic string, partition int32, offset int64) {
	r.t.Helper()
	r.await(p, "a committed offset", func() bool {
		offsets, _ := r.Admin.FetchOffsets(r.t.Context(), group)
		committed, has := offsets.Lookup(topic, partition)
		return has && committed.At == offset
	})
}

func (r *rig) stop(p *testkit.Process) {
	r.t.Helper()
	r.Check(p.Process.Signal(syscall.SIGTERM))
	p.Expect(r.t, 0)
}

// want compares in any order.
func (r *rig) want(got []string, want ...string) {
	r.t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		r.t.Fatalf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func ids(first, last int) (values []string) {
	for id := first; id <= last; id++ {
		values = append(values, fmt.Sprintf(`{"id":%d}`, id))
	}
	return values
}
