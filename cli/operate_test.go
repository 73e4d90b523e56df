package cli

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// serving starts job.sql with `run --http`, and returns the way to it.
func (f folder) serving(flags ...string) *node {
	n := f.newNode("local")
	n.Process = testkit.Start(f, f.dir, append([]string{"run", "job.sql", "--http", n.api()}, flags...)...)
	awaitText(f.T, n.Process, "the console is at")
	testkit.Eventually(f, "the job", func() bool { return strings.Contains(n.ask(0, "jobs").Out.String(), "running") })
	return n
}

func TestPauseResumeAndRescale(t *testing.T) {
	for name, start := range map[string]func(folder) *node{
		"one process": func(f folder) *node { return f.serving() },
		"a cluster": func(f folder) *node {
			n := f.leadingNode()
			n.ask(0, "submit", "job.sql")
			return n
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFolder(t)
			f.script(watched, "", perMinute)
			f.write("in/1.csv", minute(1, "x", "y")+minute(2, "x", "y"))
			n := start(f)
			f.awaitSums("x=1", "y=1")

			wantText(t, &n.ask(0, "pause", "job").Err, "paused at epoch")
			paused := n.job("job")
			f.write("in/2.csv", minute(2, "x")+minute(3, "x"))
			if now := n.job("job"); now.State != console.Paused || now.Epoch != paused.Epoch {
				t.Errorf("the job is %s at epoch %d, and was paused at %d", now.State, now.Epoch, paused.Epoch)
			}
			n.ask(0, "resume", "job")
			f.awaitSums("x=1", "x=4", "y=1", "y=2")

			wantText(t, &n.ask(exitUsage, "rescale", "job", "2000").Err, "from 1 to 1024")
			n.ask(0, "rescale", "job", "5")
			f.write("in/3.csv", minute(4, "x"))
			f.awaitSums("x=1", "x=3", "x=4", "y=1", "y=2")
			if job := n.job("job"); job.Parallelism != 5 || job.Revision != 1 {
				t.Errorf("the job has parallelism %d and revision %d", job.Parallelism, job.Revision)
			}
		})
	}
}

func TestTheClosingSummaryCountsEveryGeneration(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x", "y")+minute(2, "x"))
	n := f.serving()
	f.awaitSums("x=1", "y=1")
	n.ask(0, "rescale", "job", "5")
	n.ask(0, "pause", "job")
	n.ask(0, "resume", "job")
	f.write("in/2.csv", minute(3, "x"))
	f.awaitSums("x=1", "x=2", "y=1")
	n.ask(0, "cancel", "job")
	wantText(t, &n.Expect(t, 0).Err, "read 4 rows", "wrote 3 rows")
}

func TestAProcessRunsJobsThatAreSubmittedToItAndEndsWithItsOwn(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	n := f.serving()
	f.write("copy.sql", `CREATE TABLE t (ts STRING, k STRING, v INT) WITH ('connector' = 'filesystem', 'path' = 'in', 'format' = 'csv');
		CREATE TABLE p (v INT) WITH ('connector' = 'print'); INSERT INTO p SELECT SUM(v) * 111 FROM t`)
	n.ask(0, "submit", "copy.sql", "--wait")
	wantText(t, &n.Out, "333")
	n.ask(0, "delete", "copy")
	n.ask(0, "cancel", "job")
	n.Expect(t, 0)
	wantText(t, &testkit.Run(t, f.dir, "jobs", "--data-dir", defaultDataDir).Out, "job", "cancelled")
}

func TestAStoppedProcessIsOperatedThroughItsDirectory(t *testing.T) {
	f := newFolder(t)
	f.script("", "", perMinute)
	for i := 1; i <= 3; i++ {
		f.write(fmt.Sprintf("in/%d.csv", i), minute(i, "x"))
		f.run(0, "--once")
	}
	f.wantSums("x=1", "x=2")
	elsewhere := func(code int, args ...string) *testkit.Process {
		return testkit.Start(t, t.TempDir(), append(args, "--data-dir", f.dir+"/"+defaultDataDir)...).Expect(t, code)
	}
	var second console.Epoch
	for _, epoch := range testkit.Rows[console.Epoch](t, elsewhere(0, "epochs", "job", "--format", "json").Out.String()) {
		if second.Epoch == 0 && epoch.Generation == 2 {
			second = epoch
		}
	}
	if second.Splits != 2 || !strings.HasSuffix(second.Offsets[1].Split, "2.csv") {
		t.Fatalf("the second run ended with %+v", second)
	}
	wantText(t, &elsewhere(1, "rollback", "job", "99").Err, "not retained")
	elsewhere(0, "rollback", "job", fmt.Sprint(second.Epoch), "--dry-run")
	f.wantSums("x=1", "x=2")
	elsewhere(0, "rollback", "job", fmt.Sprint(second.Epoch))
	f.wantSums("x=1")
	f.run(0, "--once")
	f.wantSums("x=1", "x=2")

	elsewhere(0, "delete", "job")
	wantText(t, &elsewhere(1, "epochs", "job").Err, "there is no job")
}

func TestADirectoryThatIsInUseSaysHowToReachItsJob(t *testing.T) {
	f := newFolder(t)
	f.script(watched, "", perMinute)
	f.write("in/1.csv", minute(1, "x"))
	n := f.serving("--name", "named")
	wantText(t, &testkit.Start(t, f.dir, "epochs", "named", "--data-dir", defaultDataDir).Expect(t, 1).Err, "in use", "--http")
	n.ask(0, "pause", "named")
	_ = n.Process.Process.Signal(syscall.SIGINT)
	n.Expect(t, 0)
}

func TestTheManualListsEveryEndpointOfTheOpenAPIDocument(t *testing.T) {
	f := newFolder(t)
	_, text := f.leadingNode().callHTTP(nil, "GET", "/api/openapi.json", "")
	var document struct {
		Paths map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(text), &document); err != nil || len(document.Paths) < 10 {
		t.Fatalf("%v: %.200s", err, text)
	}
	manual := testkit.ReadFile(t, "../docs/http-api.md")
	for path, methods := range document.Paths {
		for method := range methods {
			if request := strings.ToUpper(method) + " " + path; !strings.Contains(manual, "`"+request+"`") {
				t.Errorf("docs/http-api.md does not list %s", request)
			}
		}
	}
}
