package cli

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/program"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// node is a node's process, which has a working directory of its own, and a client's way to it.
type node struct {
	*testkit.Process
	folder      folder
	name, bind  string
	home        string
	flags       []string
	clientFlags []string
}

func (f folder) newNode(name string, flags ...string) *node {
	return &node{folder: f, name: name, bind: testkit.FreeAddress(f), home: f.TempDir(), flags: flags}
}

func (n *node) port(offset int) string {
	return loopback(int(netip.MustParseAddrPort(n.bind).Port()) + offset)
}

func (n *node) api() string { return n.port(portsPerNode) }

func (n *node) launch(flags ...string) *testkit.Process {
	return testkit.Start(n.folder, n.home, slices.Concat(
		[]string{"node", "--data-dir", "data", "--name", n.name, "--bind", n.bind, "--http", n.api()}, n.flags, flags)...)
}

func (n *node) start(flags ...string) *node {
	n.folder.Helper()
	n.Process = n.launch(flags...)
	awaitText(n.folder.T, n.Process, "node has started")
	return n
}

// awaitText waits for a process to write something to standard error.
func awaitText(t *testing.T, p *testkit.Process, text string) {
	t.Helper()
	testkit.Eventually(t, text, func() bool { return p.Exited() || strings.Contains(p.Err.String(), text) })
	if wantText(t, &p.Err, text); t.Failed() {
		t.FailNow()
	}
}

func (f folder) threeNodes() []*node {
	nodes := []*node{f.newNode("a"), f.newNode("b"), f.newNode("c")}
	for _, n := range nodes {
		n.start("--expect", "3", "--join", nodes[0].bind+","+nodes[1].bind)
	}
	for _, n := range nodes {
		testkit.Eventually(f, "three voters", func() bool { return founded(n.nodes()) })
	}
	return nodes
}

func (n *node) begin(args ...string) *testkit.Process {
	return testkit.Start(n.folder, n.folder.dir, slices.Concat(args, []string{"--server", n.api()}, n.clientFlags)...)
}

func (n *node) ask(code int, args ...string) *testkit.Process {
	n.folder.Helper()
	return n.begin(args...).Expect(n.folder, code)
}

func (n *node) nodes() []console.Node {
	return testkit.Rows[console.Node](n.folder, n.ask(0, "nodes", "--format", "json").Out.String())
}

func (n *node) job(name string) console.Job {
	return testkit.Rows[console.Job](n.folder, n.ask(0, "jobs", name, "--format", "json").Out.String())[0]
}

func (f folder) awaitSums(want ...string) {
	f.Helper()
	testkit.Eventually(f, fmt.Sprint(want), func() bool { return len(f.sums()) >= len(want) })
	if got := slices.Sorted(slices.Values(f.sums())); !slices.Equal(got, want) {
		f.Fatalf("published %v, want %v", got, want)
	}
}

// minute is a row for each key, which also closes the minute before.
func minute(number int, keys ...string) (rows string) {
	for _, key := range keys {
		rows += fmt.Sprintf("2024-01-01 00:%02d:30,%s,%d\n", number, key, number)
	}
	return rows
}

func TestAJobsLifeOnThreeNodes(t *testing.T) {
	f := newFolder(t)
	nodes := f.threeNodes()
	a, b, c := nodes[0], nodes[1], nodes[2]
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x", "y")+minute(2, "x"))
	waiter := a.begin("submit", "job.sql", "--wait", "--parallelism", "6")
	f.awaitSums("x=1", "y=1")
	wantText(t, &b.ask(1, "submit", "job.sql").Err, `job "job"`)
	wantText(t, &b.ask(1, "delete", "job").Err, `job "job"`)
	wantText(t, &b.ask(1, "cancel", "jab").Err, `did you mean "job"`)
	wantText(t, &c.ask(0, "jobs").Out, "generation", "running")
	wantText(t, &c.ask(0, "nodes").Out, "leader", "http://"+a.api())
	testkit.Eventually(t, "every partition's watermark", func() bool {
		return strings.Count(c.ask(0, "jobs", "job").Out.String(), "2024-01-01 00:02:30.000") > 6
	})
	wantPartitionsSpread(t, c.job("job"))

	wantText(t, &b.ask(0, "cancel", "job").Err, "cancelled")
	wantText(t, &waiter.Expect(t, 1).Err, "job job was cancelled")
	f.write("in/2.csv", minute(3, "x"))
	wantText(t, &c.ask(0, "submit", "job.sql").Err, "resumes from epoch")
	f.awaitSums("x=1", "x=2", "y=1")

	wantText(t, &c.ask(0, "leave").Err, "Node c has left")
	c.Expect(t, 0)
	f.write("in/3.csv", minute(4, "x"))
	f.awaitSums("x=1", "x=2", "x=3", "y=1")
	if left := a.nodes(); len(left) != 2 {
		t.Errorf("the nodes are %v, want a and b", left)
	}
	a.ask(0, "cancel", "job")
	a.ask(0, "delete", "job")
	if listed := a.ask(0, "jobs", "--format", "json").Out.String(); listed != "" {
		t.Errorf("a deleted job is listed: %s", listed)
	}
	for _, n := range nodes[:2] {
		_ = n.Process.Process.Signal(syscall.SIGTERM)
		n.Expect(t, 0)
	}
}

func wantPartitionsSpread(t *testing.T, job console.Job) {
	t.Helper()
	identities, hosts, nextKeyGroup := map[string]bool{}, map[string]bool{}, uint32(0)
	for _, task := range job.Tasks {
		if task.Kind == "partition" && task.FirstKeyGroup == nextKeyGroup && task.Watermark != nil {
			identities[task.Identity], hosts[task.Node], nextKeyGroup = true, true, task.EndKeyGroup
		}
	}
	if len(identities) != 6 || len(hosts) != 3 || nextKeyGroup != 1024 || job.Copies != 2 || job.RowsRead != 3 {
		t.Errorf("want 3 rows read, 2 copies, and 6 partitions that cover the key groups on 3 nodes: %+v", job)
	}
}

func TestABadRecordFailsOnlyItsOwnJob(t *testing.T) {
	f := newFolder(t)
	a := f.threeNodes()[0]
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	a.ask(0, "submit", "job.sql", "--name", "endless")
	f.awaitSums("x=1")

	good, bad := folder{t, filepath.Join(f.dir, "good")}, folder{t, filepath.Join(f.dir, "bad")}
	good.script("", "", perMinute)
	good.write("in/1.csv", minute(7, "z"))
	bad.write("in/1.csv", minute(1, "x")+"2024-01-01 00:02:00,x,many\n")
	finishing := a.begin("submit", "good/job.sql", "--name", "good", "--dir", "good", "--wait")
	wantText(t, &a.ask(1, "submit", "good/job.sql", "--name", "bad", "--dir", "bad", "--wait").Err, "job bad failed", "1.csv:2", "many")
	finishing.Expect(t, 0)
	good.wantSums("z=7")

	f.write("in/2.csv", minute(3, "x"))
	f.awaitSums("x=1", "x=2")
	var states []string
	for _, job := range testkit.Rows[console.Job](t, a.ask(0, "jobs", "--format", "json").Out.String()) {
		states = append(states, fmt.Sprint(job.Name, " ", job.State, " ", job.Generation))
	}
	if want := []string{"bad failed 1", "endless running 1", "good finished 1"}; !slices.Equal(states, want) {
		t.Errorf("the jobs and their generations are %v, want %v", states, want)
	}
}

func TestAPinnedTableStaysOnItsNode(t *testing.T) {
	f := newFolder(t)
	a := f.threeNodes()[0]
	f.write("in/1.csv", minute(1, "x", "y"))
	f.script(", 'node' = 'd'", "", perMinute)
	wantText(t, &a.ask(exitBadQuery, "submit", "job.sql").Err, `node "d", which is not in the cluster`)
	f.script(", 'node' = 'b'", ", 'node' = 'c'", perMinute)
	a.ask(0, "submit", "job.sql", "--wait")
	f.awaitSums("x=1", "y=1")
	var hosts []string
	for _, task := range a.job("job").Tasks {
		if task.Kind == "source" || task.RowsWritten > 0 {
			hosts = append(hosts, task.Kind+" on "+task.Node)
		}
	}
	if want := []string{"source on b", "sink on c"}; !slices.Equal(slices.Compact(hosts), want) {
		t.Errorf("the tasks are %v, want %v", hosts, want)
	}
}

func TestWaitRidesOutALostLeaderAndRecoverALostQuorum(t *testing.T) {
	f := newFolder(t)
	nodes := f.threeNodes()
	leader := nodes[slices.IndexFunc(nodes[0].nodes(), func(n console.Node) bool { return n.Role == cluster.Leader })]
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	waiter := leader.begin("submit", "job.sql", "--wait")
	f.awaitSums("x=1")
	wantText(t, &leader.ask(1, "recover").Err, "needs no recovery")

	leader.Kill()
	f.write("in/2.csv", minute(3, "x"))
	f.awaitSums("x=1", "x=2")
	leader.start()
	leader.ask(0, "cancel", "job")
	wantText(t, &waiter.Expect(t, 1).Err, "was cancelled")

	nodes[1].Kill()
	nodes[2].Kill()
	a := nodes[0]
	testkit.Eventually(t, "the quorum to be lost", func() bool {
		return !slices.ContainsFunc(a.nodes(), func(n console.Node) bool { return n.Role == cluster.Leader || !n.Self && n.State != cluster.Dead })
	})
	wantText(t, &a.ask(0, "recover").Err, "catalog of a", "publish some output again")
	a.ask(0, "leave", "b")
	if left := a.nodes(); len(left) != 2 || left[0].Role != cluster.Leader {
		t.Errorf("the nodes are %v, want a to lead and only c to be left", left)
	}
}

func TestANodeAlone(t *testing.T) {
	t.Setenv("TZ", "Asia/Tokyo") // Its jobs are in UTC all the same.
	f := folder{t, t.TempDir()}
	a := f.newNode("a").start()
	awaitText(t, a.Process, "keeps one copy")
	f.write("My job.sql", `CREATE TABLE p (moment STRING) WITH ('connector' = 'print');
		INSERT INTO p SELECT CAST(TO_TIMESTAMP_LTZ(0, 3) AS STRING)`)
	wantText(t, &a.ask(0, "submit", "My job.sql", "--wait").Err, "job My-job", "keeps one copy", "Finished")
	testkit.Eventually(t, "the node to print", func() bool { return a.Out.String() != "" })
	wantText(t, &a.Out, "1970-01-01 00:00:00")
	wantText(t, &a.ask(1, "leave").Err, "only live node")

	other := f.newNode("other")
	wantText(t, &other.launch("--http", a.api()).Expect(t, 1).Err, a.api(), "--http")
	wantText(t, &other.launch("--bind", a.bind).Expect(t, 1).Err, "--bind")
	wantText(t, &other.launch("--data-dir", filepath.Join(a.home, "data")).Expect(t, 1).Err, "in use by another process")
	wantText(t, &other.launch("--join", "nowhere").Expect(t, 2).Err, "--join")
	wantText(t, &other.ask(1, "jobs").Err, "no node answers at http://"+other.api(), "--server")

	_ = a.Process.Process.Signal(os.Interrupt)
	a.Expect(t, 0)
}

func TestSubmitChecksAScriptBeforeItLooksForACluster(t *testing.T) {
	f := newFolder(t)
	absent := f.newNode("absent")
	for statement, want := range map[string]string{
		"SELECT * FROM t":                   "INSERT them INTO a table",
		perMinute + ";" + perMinute:         "EXECUTE STATEMENT SET",
		"":                                  "has no INSERT",
		"INSERT INTO sums SELECT kk FROM t": "job.sql:6:",
	} {
		f.script("", "", statement)
		wantText(t, &absent.ask(3, "submit", "job.sql").Err, want)
	}
	f.script("", "", "SET 'state.backend' = 'rocksdb'; EXPLAIN SELECT k FROM t")
	explained := absent.ask(0, "submit", "job.sql")
	wantText(t, &explained.Out, "Stage 1")
	wantText(t, &explained.Err, "tunes only Flink", "no job was submitted")
	for _, args := range [][]string{{"submit", "none.sql"}, {"submit", "-"}, {"submit", "job.sql", "--parallelism", "0"}, {"jobs", "--format", "xml"}} {
		absent.ask(2, args...)
	}
}

func TestLocalStartsThreeProcessesAndStopsThem(t *testing.T) {
	f := newFolder(t)
	const ports = localNodes * (portsPerNode + 1)
	var port int
	testkit.Eventually(t, "free ports", func() bool {
		port = int(netip.MustParseAddrPort(testkit.FreeAddress(t)).Port())
		return checkFree(port, ports, "") == nil
	})
	args := []string{"local", "--port", strconv.Itoa(port), "--http-port", strconv.Itoa(port + ports - localNodes)}
	local := testkit.Start(t, f.dir, args...)
	awaitText(t, local, "Ctrl-C")
	wantText(t, &testkit.Start(t, f.dir, args...).Expect(t, 1).Err, "--port")

	pid, _ := strconv.Atoi(regexp.MustCompile(`kill -9 (\d+)`).FindStringSubmatch(local.Err.String())[1])
	if child, err := os.FindProcess(pid); err != nil || child.Kill() != nil {
		t.Fatal("could not kill node3")
	}
	awaitText(t, local, "millrace node --name node3")
	f.script("", "", perMinute)
	f.write("in/1.csv", minute(1, "x"))
	deadThenLive := "--server=" + loopback(port+ports-1) + "," + loopback(port+ports-localNodes)
	wantText(t, &testkit.Start(t, f.dir, "leave", deadThenLive).Expect(t, exitUsage).Err, "name the node")
	testkit.Run(t, f.dir, "submit", "job.sql", "--wait", deadThenLive)
	f.wantSums("x=1")

	_ = local.Process.Signal(os.Interrupt)
	local.Expect(t, 0)
	if err := checkFree(port, ports, ""); err != nil {
		t.Errorf("a node is still running: %v", err)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	for _, command := range rootCommand(program.Program{}).Commands() {
		if !strings.Contains(command.Example, "millrace "+command.Name()) {
			t.Errorf("%s has no example of itself", command.Name())
		}
	}
}
