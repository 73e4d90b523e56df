package cli

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
)

// site runs a job named job, in one process or on three nodes.
type site struct {
	folder
	binary  string
	api     string
	servers [][]string // The arguments of each process.
	running []*testkit.Process
}

// onEachSite runs a test in one process and on a cluster. deploy starts the job, given what `run` or `submit` takes.
func onEachSite(t *testing.T, binary string, test func(s *site, deploy func(job ...string))) {
	t.Parallel()
	t.Run("in one process", func(t *testing.T) {
		s := &site{folder: newFolder(t), binary: binary}
		s.api = s.newNode("").api()
		test(s, func(job ...string) {
			s.servers = [][]string{slices.Concat([]string{"run", "--data-dir", "state", "--parallelism", "2", "--http", s.api}, job)}
			s.boot(binary)
		})
	})
	t.Run("on a cluster", func(t *testing.T) {
		s := &site{folder: newFolder(t), binary: binary}
		nodes := []*node{s.newNode("a"), s.newNode("b"), s.newNode("c")}
		for _, n := range nodes {
			s.servers = append(s.servers, []string{"node", "--data-dir", n.home, "--name", n.name, "--bind", n.bind, "--http", n.api(),
				"--expect", "3", "--join", nodes[0].bind + "," + nodes[1].bind})
		}
		s.api = nodes[1].api()
		test(s, func(job ...string) {
			s.boot(binary)
			testkit.Eventually(t, "three voters", func() bool { return founded(nodes[1].nodes()) })
			s.ask(0, slices.Concat([]string{"submit", "--parallelism", "3"}, job)...)
		})
	})
}

func (s *site) start(args ...string) *testkit.Process {
	command := exec.Command(s.binary, args...)
	command.Dir = s.dir
	return testkit.StartCommand(s, command)
}

// boot stops any processes that the site has, and starts them with a binary.
func (s *site) boot(binary string) {
	for _, p := range s.running {
		if err := p.Process.Signal(syscall.SIGTERM); err != nil {
			s.Fatal(err)
		}
	}
	for _, p := range s.running {
		p.Expect(s, 0)
	}
	s.binary, s.running = binary, nil
	for _, args := range s.servers {
		s.running = append(s.running, s.start(args...))
	}
	testkit.Eventually(s, "an answer", func() bool {
		asked := s.start("jobs", "--server", s.api)
		testkit.Eventually(s, "the command's end", asked.Exited)
		return asked.ProcessState.Success() && (len(s.servers) > 1 || strings.Contains(asked.Out.String(), "job"))
	})
}

func (s *site) ask(code int, args ...string) *testkit.Process {
	s.Helper()
	return s.start(append(args, "--server", s.api)...).Expect(s, code)
}

// awaitEpochAfter waits for an epoch that has read a file.
func (s *site) awaitEpochAfter(file string) {
	testkit.Eventually(s, "an epoch after "+file, func() bool {
		epochs := testkit.Rows[console.Epoch](s, s.ask(0, "epochs", "job", "--format", "json").Out.String())
		return len(epochs) > 0 && slices.ContainsFunc(epochs[0].Offsets, func(o console.Offset) bool { return strings.HasSuffix(o.Split, file) })
	})
}

// lastEpochBefore returns the last retained epoch that had not read a file.
func (s *site) lastEpochBefore(file string) string {
	for _, epoch := range testkit.Rows[console.Epoch](s, s.ask(0, "epochs", "job", "--format", "json").Out.String()) {
		if !slices.ContainsFunc(epoch.Offsets, func(o console.Offset) bool { return strings.HasSuffix(o.Split, file) }) && len(epoch.Offsets) > 0 {
			return fmt.Sprint(epoch.Epoch)
		}
	}
	s.Fatalf("no epoch from before %s is retained", file)
	return ""
}

func (s *site) awaitTable(name string, want ...string) {
	s.Helper()
	var got []string
	defer func() {
		if s.Failed() {
			s.Logf("%s holds %v, and the first process said:\n%s", name, got, &s.running[0].Err)
		}
	}()
	testkit.Eventually(s, fmt.Sprint(want), func() bool {
		got = s.table(name, false)
		return slices.Equal(got, want)
	})
}

// sumsBuilds returns the binary in testdata/sums, and one whose function and format are wrong.
var sumsBuilds = sync.OnceValues(func() (builds [2]string, _ error) {
	for i, flags := range []string{"-s -w", "-s -w -X main.bug=yes"} {
		builds[i] = fmt.Sprint(testkit.Binary, "-sums-", i)
		if output, err := exec.Command("go", "build", "-o", builds[i], "-ldflags", flags, "./testdata/sums").CombinedOutput(); err != nil {
			return builds, fmt.Errorf("%w\n%s", err, output)
		}
	}
	return builds, nil
})

// badDeploy has a job read a second file while it is wrong, and takes it back. Windows are open at each step.
func (s *site) badDeploy(spoil, mend func()) {
	s.write("in/1.csv", minute(1, "x", "y")+minute(2, "x")+minute(0, "early"))
	s.awaitTable("out", "x,1", "y,1")
	spoil()
	s.write("in/2.csv", minute(2, "x", "y")+minute(3, "x", "y")+minute(4, "x")+minute(0, "later"))
	testkit.Eventually(s, "wrong rows", func() bool { return slices.Contains(s.table("out", false), "y,-3") })
	wrong, good := s.table("out", false), s.lastEpochBefore("2.csv")
	wantText(s, &s.ask(0, "rollback", "job", good, "--dry-run").Out, "would be moved to", ".withdrawn")
	s.awaitTable("out", wrong...)
	wantText(s, &s.ask(0, "rollback", "job", good).Out, "were moved to", "the dead letters: the rows of later epochs, in 1 file")
	if letters := s.ask(0, "dead-letters", "job", "--format", "json").Out.String(); strings.Count(letters, "\n") != 1 || !strings.Contains(letters, "early") {
		s.Fatalf("the dead letters are\n%s", letters)
	}
	s.wantSumsInAnyOrder("x=1", "y=1")
	aside, _ := filepath.Glob(filepath.Join(s.dir, "out", ".withdrawn", "*"))
	if len(aside) != 1 || len(testkit.PublishedRows[struct{}](s, aside[0])) != len(wrong)-2 {
		s.Fatalf("the wrong rows of %v are not all in %v", wrong, aside)
	}
	mend()
	s.write("in/3.csv", minute(4, "y")+minute(5, "x")+"2024-01-01 01:00:00,end,0\n")

	batch := folder{s.T, s.TempDir()}
	batch.script("", "", "SET 'execution.runtime-mode' = 'batch';"+strings.Replace(perMinute, "GROUP", "WHERE k IN ('x', 'y') GROUP", 1))
	for _, name := range []string{"in/1.csv", "in/2.csv", "in/3.csv"} {
		batch.write(name, testkit.ReadFile(s, filepath.Join(s.dir, name)))
	}
	batch.run(0)
	s.awaitTable("out", batch.table("out", false)...)
}

func (f folder) wantSumsInAnyOrder(want ...string) {
	f.Helper()
	if got := slices.Sorted(slices.Values(f.sums())); !slices.Equal(got, want) {
		f.Fatalf("published %v, want %v", got, want)
	}
}

func TestABadScriptIsRolledBack(t *testing.T) {
	onEachSite(t, testkit.Binary, func(s *site, deploy func(...string)) {
		update := func(statement string) func() {
			return func() {
				s.script(watched, "", statement)
				wantText(s, &s.ask(0, "update", "job.sql").Out, "kept     aggregate (SUM(v)) by (k)")
			}
		}
		s.script(watched, "", perMinute)
		s.write("in/.keep", "")
		deploy("job.sql")
		s.badDeploy(update(strings.Replace(perMinute, "SUM", "-SUM", 1)), update(perMinute))
	})
}

func TestABadBinaryIsRolledBack(t *testing.T) {
	builds := must(sumsBuilds())
	onEachSite(t, builds[0], func(s *site, deploy func(...string)) {
		s.write("in/.keep", "")
		deploy("job", "--arg", "dir="+s.dir)
		s.badDeploy(func() { s.boot(builds[1]) }, func() {
			if s.boot(builds[0]); len(s.servers) > 1 { // A process resumes its job as it starts.
				s.ask(0, "resume", "job")
			}
		})
	})
}

// keepsItsSum checks that each refused update leaves a job as it was, and that its sum of a goes on past the other.
func (s *site) keepsItsSum(refused [][]string, accepted []string, want ...string) {
	s.write("in/1.csv", "2026-01-01 00:00:01,a,1\n2026-01-01 00:00:02,a,2\n")
	s.awaitEpochAfter("1.csv")
	generation := func() uint64 {
		return testkit.Rows[console.Job](s, s.ask(0, "jobs", "job", "--format", "json").Out.String())[0].Generation
	}
	before := generation()
	for _, update := range refused {
		wantText(s, &s.ask(exitFailed, append([]string{"update"}, update...)...).Err, "would lose saved state", "SUM(")
		wantText(s, &s.ask(exitFailed, append([]string{"update", "--dry-run"}, update...)...).Out, "kept     the position in", "new      ", "dropped  ")
	}
	wantText(s, &s.ask(0, append([]string{"update", "--dry-run"}, accepted...)...).Out, "new      the output to")
	if after := generation(); after != before {
		s.Fatalf("the job has gone from generation %d to %d", before, after)
	}
	s.ask(0, append([]string{"update"}, accepted...)...)
	s.write("in/2.csv", "2026-01-01 00:00:03,a,4\n2026-01-01 00:00:04,a,100\n2026-01-01 00:05:00,later,1\n")
	s.awaitTable("moved", want...)
}

func TestAnUpdatedScriptKeepsItsSum(t *testing.T) {
	onEachSite(t, testkit.Binary, func(s *site, deploy func(...string)) {
		s.script(watched, ", 'output-mode' = 'update', 'sink.rolling-policy.rollover-interval' = '1 h'", runningSum)
		version := func(name string, changes ...string) []string {
			s.write(name, strings.NewReplacer(changes...).Replace(testkit.ReadFile(s, filepath.Join(s.dir, "job.sql"))))
			return []string{"job", name}
		}
		s.write("in/.keep", "")
		deploy("job.sql")
		s.keepsItsSum([][]string{version("max.sql", "SUM", "MAX"), version("key.sql", "SELECT k", "SELECT UPPER(k)", "BY k", "BY UPPER(k)")},
			version("next.sql", "GROUP", "WHERE v < 50 GROUP", "'out'", "'moved'", "'1 h'", "'1 ms'"), "a,7", "later,1")
		s.awaitTable("out", "a,3") // Its file was open when the update came.
	})
}

func TestAnUpdatedGoJobKeepsItsSum(t *testing.T) {
	onEachSite(t, must(sumsBuilds())[0], func(s *site, deploy func(...string)) {
		version := func(args string) []string { return []string{"job", "--arg", "dir=" + s.dir + args} }
		s.write("in/.keep", "")
		deploy(version("")...)
		s.keepsItsSum([][]string{version(",max=yes"), version(",key=v")}, version(",filter=yes,out=moved"), "a,7")
	})
}

func TestAFunctionWhoseBodyChangesAfterAnAggregate(t *testing.T) {
	s, builds := &site{folder: newFolder(t)}, must(sumsBuilds())
	s.script("", ", 'output-mode' = 'update'", "INSERT INTO sums SELECT k, CAST(worth(SUM(v)) AS INT) FROM t GROUP BY k")
	for i, build := range []int{1, 0, 0} {
		s.write(fmt.Sprint("in/", i), minute(i+1, "x", fmt.Sprint("only", i)))
		s.binary = builds[build]
		s.start("run", "job.sql", "--once").Expect(t, 0)
	}
	s.wantTable("out", "only0,1", "only1,2", "only2,3", "x,6")
	if changes := s.sums(); len(changes) != 10 {
		t.Errorf("it wrote more than the differences: %v", changes)
	}
}

func TestAGoJobGainsASource(t *testing.T) {
	s := &site{folder: newFolder(t), binary: must(sumsBuilds())[0]}
	s.write("in/1.csv", minute(1, "x"))
	s.start("run", "job", "--once", "--arg", "dir=.").Expect(t, 0)
	s.write("in/2.csv", minute(2, "x"))
	s.write("more/1.csv", minute(1, "x", "y")+minute(2, "x"))
	s.start("run", "job", "--once", "--arg", "dir=.,also=more").Expect(t, 0)
	s.wantTable("out", "x,2", "y,1")
}

func TestAJobStaysOnOneOfTwoBuildsThatDifferOnlyInAFormat(t *testing.T) {
	f, builds := newFolder(t), must(sumsBuilds())
	nodes := []*node{f.newNode("a"), f.newNode("b"), f.newNode("c")}
	start := func(build int, args ...string) *testkit.Process {
		command := exec.Command(builds[build], args...)
		command.Dir, command.Env = f.dir, append(command.Environ(), "ONLY_A_FORMAT=yes")
		return testkit.StartCommand(t, command)
	}
	for i, n := range nodes {
		n.Process = start(i%2, "node", "--data-dir", n.home, "--name", n.name, "--bind", n.bind, "--http", n.api(), "--expect", "3", "--join", nodes[0].bind)
		awaitText(t, n.Process, "node has started")
	}
	a, buildOf := nodes[0], map[string]string{}
	testkit.Eventually(t, "three voters", func() bool { return founded(a.nodes()) })
	for _, n := range a.nodes() {
		buildOf[n.Name] = n.Build
	}
	if buildOf["a"] == buildOf["b"] || buildOf["a"] != buildOf["c"] {
		t.Fatalf("only b has another build, but they are %v", buildOf)
	}

	f.script(watched, "", perMinute)
	f.write("job.sql", strings.Replace(testkit.ReadFile(t, filepath.Join(f.dir, "job.sql")), "'json'", "'own'", 1))
	f.write("in/1.csv", minute(1, "x")+minute(2, "x"))
	start(0, "submit", "job.sql", "--server", a.api()).Expect(t, 0)
	var tasks []console.Task
	testkit.Eventually(t, "the job's output and tasks", func() bool {
		tasks = a.job("job").Tasks
		return len(tasks) > 0 && len(testkit.Published(filepath.Join(f.dir, "out"))) > 0
	})
	for _, task := range tasks {
		if buildOf[task.Node] != buildOf[tasks[0].Node] {
			t.Fatalf("the job runs on both %s and %s", tasks[0].Node, task.Node)
		}
	}
}
