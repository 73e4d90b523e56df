package cluster

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreCurrent()) }

// local is a cluster whose nodes are all in the test's process, where it can look inside them.
type local struct {
	*testing.T
	dir   string
	binds []string
	nodes map[string]*Node
}

func compile(spec *messages.JobSpec) (*dataflow.Job, error) {
	script, err := sql.Compile(spec.ScriptName, spec.Script, sql.Config{Dir: spec.Dir, Zone: time.UTC, Registry: connectors.Registry{
		Connectors: []connectors.Connector{file.Connector()}, Formats: []connectors.Format{csv.Format(), json.Format()}}})
	if err != nil {
		return nil, err
	}
	return script.Steps[0].Job, nil
}

func startLocal(t *testing.T, size int) *local {
	c := &local{T: t, dir: t.TempDir(), nodes: map[string]*Node{}}
	for i := range size + 1 {
		c.binds = append(c.binds, testkit.FreeAddress(t))
		if i < size {
			c.start(i)
		}
	}
	testkit.Eventually(t, "the cluster to form", func() bool {
		return !slices.ContainsFunc(c.any().Nodes(), func(n NodeStatus) bool { return n.Role != Voter && n.Role != Leader }) && len(c.any().Nodes()) == size
	})
	return c
}

func (c *local) start(i int) {
	name := fmt.Sprint("n", i)
	log := slog.New(slog.DiscardHandler)
	if testing.Verbose() {
		log = slog.New(slog.NewTextHandler(os.Stderr, nil)).With("at", name)
	}
	node, err := Start(Config{DataDir: filepath.Join(c.dir, name), Name: name, Bind: c.binds[i], Join: c.binds[:1], Expect: 3, Compile: compile, Log: log})
	if err != nil {
		c.Fatal(err)
	}
	c.nodes[name] = node
	c.Cleanup(func() { c.close(node) })
}

func (c *local) close(node *Node) {
	if delete(c.nodes, node.Name()); node.ctx.Err() == nil {
		if err := node.Close(); err != nil {
			c.Error(err)
		}
	}
}

func (c *local) any() *Node {
	for _, node := range c.nodes {
		return node
	}
	return nil
}

func (c *local) plane() control.Plane { return control.Plane{Runtime: c.any()} }

func (c *local) submit(sourceOptions string) {
	c.Helper()
	_, err := c.plane().Submit(c.Context(), control.Request{Spec: &messages.JobSpec{Name: jobName, Dir: c.dir, Script: `
		SET 'execution.checkpointing.interval' = '50 ms';
		CREATE TABLE t (k BIGINT, seconds BIGINT, ts AS TO_TIMESTAMP_LTZ(seconds, 0), WATERMARK FOR ts AS ts)
		WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv'` + sourceOptions + `);
		CREATE TABLE counts (k BIGINT, n BIGINT) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json');
		INSERT INTO counts SELECT k, COUNT(*) FROM TABLE(TUMBLE(TABLE t, DESCRIPTOR(ts), INTERVAL '1' MINUTE)) GROUP BY window_start, window_end, k`}})
	if err != nil {
		c.Fatal(err)
	}
}

func (c *local) await(what string, holds func(*messages.JobStatus) bool) (job *messages.JobStatus) {
	c.Helper()
	testkit.Eventually(c, what, func() bool {
		job, _ = c.plane().Job(c.Context(), jobName)
		if job.GetState() == messages.JobState_FAILED {
			c.Fatal(job.Detail)
		}
		return job != nil && holds(job)
	})
	return job
}

const (
	jobName = "job"
	keys    = 3000
)

// feed adds a file with one row for each key in a minute.
func (c *local) feed(minute int) {
	var text strings.Builder
	for key := range keys {
		fmt.Fprintf(&text, "%d,%d\n", key, minute*60+30)
	}
	testkit.WriteFile(c, filepath.Join(c.dir, "in", fmt.Sprintf("%03d.csv", minute)), text.String())
}

// awaitMinutes waits for the windows of so many minutes, and checks that each is there once.
func (c *local) awaitMinutes(minutes int) {
	c.Helper()
	type count struct{ K, N int }
	var rows []count
	testkit.Eventually(c, fmt.Sprint(minutes, " windows"), func() bool {
		rows = testkit.PublishedRows[count](c, filepath.Join(c.dir, "out"))
		return len(rows) >= minutes*keys
	})
	seen := make([]int, keys)
	for _, row := range rows {
		seen[row.K] += row.N
	}
	if len(rows) != minutes*keys || slices.Min(seen) != minutes || slices.Max(seen) != minutes {
		c.Fatalf("%d minutes gave %d rows, with from %d to %d for a key", minutes, len(rows), slices.Min(seen), slices.Max(seen))
	}
}

const watched = ", 'source.monitor-interval' = '20 ms'"

func TestEveryPartitionIsActiveOnceWithItsOwnWatermark(t *testing.T) {
	t.Parallel()
	c := startLocal(t, 3)
	c.feed(0)
	c.feed(1)
	c.submit(watched)
	c.awaitMinutes(1)
	job := c.await("every partition's watermark", func(job *messages.JobStatus) bool {
		return len(job.Tasks) > 0 && !slices.ContainsFunc(job.Tasks, func(task *messages.TaskStatus) bool {
			return task.Kind == "partition" && task.Counts.GetWatermark() != 90_000
		})
	})
	nextGroup, rows := uint32(0), map[string]uint64{}
	for _, task := range job.Tasks {
		var activeOn []string
		for name, node := range c.nodes {
			if _, active := node.worker.virtual.ActorSystem.ProcessRegistry.GetLocal(task.Identity); active {
				activeOn = append(activeOn, name)
			}
		}
		t.Logf("%s %s on %v, watermark %d", task.Kind, task.Identity, activeOn, task.Counts.GetWatermark())
		if !slices.Equal(activeOn, []string{task.Node}) {
			t.Errorf("%s belongs on %s, and is active on %v", task.Identity, task.Node, activeOn)
		}
		if task.Kind == "partition" {
			if task.FirstKeyGroup != nextGroup {
				t.Errorf("%s starts at key group %d, want %d", task.Identity, task.FirstKeyGroup, nextGroup)
			}
			nextGroup, rows[task.Node] = task.EndKeyGroup, rows[task.Node]+task.Counts.RowsReceived
		}
	}
	for name := range c.nodes {
		if rows[name] < 2*keys/5 || nextGroup != 1024 {
			t.Errorf("the partitions end at group %d, and the nodes took %v of %d rows", nextGroup, rows, 2*keys)
		}
	}
}

func TestAJobOutlivesAJoinALeaveAndItsLeader(t *testing.T) {
	t.Parallel()
	c := startLocal(t, 3)
	c.feed(0)
	c.submit(watched)
	c.await("an epoch", func(job *messages.JobStatus) bool { return job.StateBytes > keys })

	c.start(3)
	c.await("work on the new node", func(job *messages.JobStatus) bool {
		return slices.ContainsFunc(job.Tasks, func(task *messages.TaskStatus) bool { return task.Node == "n3" })
	})
	c.feed(1)
	c.awaitMinutes(1)

	leader := func() *Node {
		nodes := c.any().Nodes()
		testkit.Eventually(t, "a leader", func() bool {
			nodes = slices.DeleteFunc(c.any().Nodes(), func(n NodeStatus) bool { return n.Role != Leader || c.nodes[n.Name] == nil })
			return len(nodes) == 1
		})
		return c.nodes[nodes[0].Name]
	}
	leaver := leader()
	if err := leaver.Leave(t.Context(), leaver.Name()); err != nil {
		t.Fatal(err)
	}
	<-leaver.Dismissed()
	c.close(leaver)
	c.feed(2)
	c.awaitMinutes(2)

	testkit.Eventually(t, "three voters", func() bool {
		return !slices.ContainsFunc(leader().Nodes(), func(n NodeStatus) bool { return n.Role == NonVoter })
	})
	c.close(leader())
	c.feed(3)
	c.awaitMinutes(3)

	testkit.Eventually(t, "the cancel", func() bool {
		job, _ := c.plane().Cancel(t.Context(), jobName)
		return job.GetState() == messages.JobState_CANCELLED
	})
	c.submit("")
	c.await("the end", func(job *messages.JobStatus) bool { return job.State == messages.JobState_FINISHED })
	c.awaitMinutes(4)
}
