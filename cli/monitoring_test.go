package cli

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/cluster"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/monitor"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// awaitParts repeats a command until what it prints has all the parts.
func (n *node) awaitParts(args []string, parts ...string) {
	n.folder.Helper()
	var last string
	defer func() {
		if n.folder.Failed() {
			n.folder.Log(last)
		}
	}()
	testkit.Eventually(n.folder, fmt.Sprint(args, parts), func() bool {
		time.Sleep(100 * time.Millisecond)
		last = n.ask(0, args...).Out.String()
		return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(last, part) })
	})
}

func (n *node) get(code int, path string) fmt.Stringer {
	n.folder.Helper()
	got, body := n.callHTTP(nil, http.MethodGet, path, "")
	if got != code {
		n.folder.Fatalf("%s: got %d %s, want %d", path, got, body, code)
	}
	var text strings.Builder
	text.WriteString(body)
	return &text
}

// follower submits job.sql to three nodes, and returns one that does not lead, and all of them.
func (f folder) follower() (*node, []*node) {
	nodes := f.threeNodes()
	nodes[0].ask(0, "submit", "job.sql")
	return nodes[slices.IndexFunc(nodes[0].nodes(), func(n console.Node) bool { return n.Role != cluster.Leader })], nodes
}

func TestAJobSaysWhyItHasNoOutput(t *testing.T) {
	for name, start := range map[string]func(folder) (*node, []*node){
		"one process": func(f folder) (*node, []*node) {
			n := f.serving()
			return n, []*node{n}
		},
		"a cluster": folder.follower,
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.script(watched+", 'on-error' = 'dead-letter'", "", `CREATE TABLE shown (k STRING, v INT) WITH ('connector' = 'print');
				EXECUTE STATEMENT SET BEGIN `+perMinute+`; INSERT INTO shown SELECT k, v FROM t; INSERT INTO shown SELECT k, v FROM t WHERE v > 99; END`)
			f.write("in/.keep", "")
			n, all := start(f)
			status := []string{"status", "job"}
			n.awaitParts(status, "No row has come from the source t")

			f.write("in/1.csv", minute(5, "x", "y")+minute(1, "x")+"what?\n")
			n.awaitParts(status, "ends at 2024-01-01 00:06:00", "now at 2024-01-01 00:05:30", "1 row came late", "1 bad record", "v > 99", "dropped every one")
			n.awaitParts([]string{"logs", "job"}, "generation is starting", "1.csv:4: a record cannot be read")
			n.awaitParts([]string{"logs", "job", "--output"}, "+I[y, 5]")
			n.awaitParts([]string{"progress", "job"}, `"sources":[{"table":"t"`)
			testkit.Eventually(t, "some history", func() bool { return strings.Contains(n.get(200, "/api/jobs/job/history").String(), "lag_millis") })
			wantText(t, n.get(200, "/api/jobs/job/graph"), `"kind":"partition"`, `"inputs":[1]`, `"rows_in":3,`)
			wantText(t, n.get(404, "/api/jobs/jab/status"), "did you mean")
			wantText(t, n.get(400, "/api/jobs/job/logs?after=x"), "whole number")

			testkit.Eventually(t, "one node alone to export the job", func() bool {
				var scraped string
				for _, n := range all {
					scraped += n.get(200, "/metrics").String()
				}
				return strings.Count(scraped, `millrace_job_rows_read_total{job_name="job"} 3`) == 1 && strings.Count(scraped, "\ngo_goroutines ") == len(all)
			})
			wantText(t, n.get(200, "/debug/pprof/goroutine?debug=1"), "goroutine profile")
			wantText(t, n.get(200, "/debug/pprof/profile?seconds=0"), "\x1f\x8b")
			n.get(200, "/readyz")
		})
	}
}

func TestANodeWithNoLeaderIsHealthyAndNotReady(t *testing.T) {
	f := newFolder(t)
	path, secret := f.newSecret("secret")
	a := f.newNode("a").start("--expect", "2", "--join", f.newNode("b").bind, "--secret-file", path)
	for path, want := range map[string]int{"/healthz": 200, "/readyz": 503, "/metrics": 401, "/debug/pprof/heap": 401, "/healthz/../api/jobs": 401} {
		if code, body := a.callHTTP(secret.ClientTLS(), http.MethodGet, path, ""); code != want {
			t.Errorf("%s with no token gives %d %s, want %d", path, code, body, want)
		}
	}
	if _, pattern := http.DefaultServeMux.Handler(must(http.NewRequest(http.MethodGet, "/debug/pprof/", nil))); pattern != "" {
		t.Error("linking the command line puts profiles on the default mux")
	}
}

// The rows that are in flight would take over ten minutes at this speed, so the test would give up if a barrier waited
// for them. The figures in the manual come from its log.
func TestEpochsAndSIGINTPassOutputThatIsReadSlowly(t *testing.T) {
	const rows = 1_000_000
	f := newFolder(t)
	f.write("job.sql", fmt.Sprintf(`SET 'execution.checkpointing.interval' = '200 ms';
		CREATE TABLE t (n BIGINT) WITH ('connector' = 'datagen', 'rows-per-second' = '100000000', 'fields.n.kind' = 'sequence',
			'fields.n.start' = '1', 'fields.n.end' = '%d');
		CREATE TABLE shown (n BIGINT, padding STRING) WITH ('connector' = 'print');
		INSERT INTO shown SELECT n, 'and forty bytes more, as a real row would have' FROM t`, rows))
	printed, stdout, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	var hurry atomic.Bool
	last := make(chan int)
	go func() {
		n := 0
		for lines := bufio.NewScanner(printed); lines.Scan(); n++ {
			if !strings.HasPrefix(lines.Text(), "+I["+strconv.Itoa(n+1)+",") {
				break
			} else if !hurry.Load() {
				time.Sleep(5 * time.Millisecond)
			}
		}
		_ = printed.Close()
		last <- n
	}()
	n := f.newNode("local")
	run := func(flags ...string) *testkit.Process {
		command := exec.Command(testkit.Binary, append([]string{"run", "job.sql", "--data-dir", "state", "--progress", "epochs.json"}, flags...)...)
		command.Dir, command.Stdout = f.dir, stdout
		return testkit.StartCommand(t, command)
	}
	slow := run("--http", n.api())
	awaitText(t, slow, "the console is at")
	var records []monitor.Record
	testkit.Eventually(t, "epochs to commit", func() bool {
		records = testkit.Rows[monitor.Record](t, testkit.ReadFile(t, filepath.Join(f.dir, "epochs.json")))
		return len(slices.DeleteFunc(slices.Clone(records), func(r monitor.Record) bool { return r.Sinks[0].WaitingRows == 0 })) >= 8
	})
	if latest := records[len(records)-1]; latest.RowsRead > 0 || latest.Sinks[0].WaitingRows > rows/2 {
		t.Errorf("rows still pile up: %+v", records)
	}
	n.awaitParts([]string{"status", "job"}, "The bottleneck is the sink shown (standard output)")
	asked := time.Now()
	_ = slow.Process.Signal(syscall.SIGINT)
	slow.Expect(t, 0)
	t.Logf("it stopped in %s", time.Since(asked))

	hurry.Store(true)
	run().Expect(t, 0)
	_ = stdout.Close()
	if n := <-last; n != rows {
		t.Errorf("the first %d rows of %d were printed once each and in order", n, rows)
	}
}
