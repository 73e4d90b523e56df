package releasetest

import (
	"archive/zip"
	"errors"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/internal/console"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/stream"
)

var store = flag.Bool("store", false, "write this release's fixtures afresh")

var program = millrace.Program{Jobs: map[string]func(*stream.Job, map[string]string) error{"typed": typedJob}}

// TestMain is also the command under test, which has the typed job compiled in.
func TestMain(m *testing.M) {
	const variable = "MILLRACE_TEST_AS_COMMAND"
	if os.Getenv(variable) != "" && !slices.Contains(os.Args, "-test.fuzzworker") {
		cli.Main(program)
	}
	testkit.Binary = must(os.Executable())
	if err := errors.Join(os.Setenv(variable, "1"), os.Unsetenv("MILLRACE_SERVER"), os.Unsetenv("MILLRACE_SECRET_FILE")); err != nil {
		panic(err)
	}
	m.Run()
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The fixtures have read the first half of the events.
const half = 60

// site is a working directory in which one of the jobs runs.
type site struct {
	*testing.T
	dir, job string
}

// jobs gives what each job is run as, by its name.
var jobs = map[string]string{"job": "job.sql", "typed": "typed"}

// feed gives the job its events up to some number. After the last it ends.
func (s site) feed(events int) {
	var text strings.Builder
	for id := range events {
		at := time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC).Add(time.Duration(id) * 2500 * time.Millisecond)
		fmt.Fprintf(&text, "%d,k%d,%d,%s\n", id, (id*id+id/7)%5, id*37%23, at.Format("2006-01-02 15:04:05.000"))
	}
	testkit.WriteFile(s, filepath.Join(s.dir, "in", "events.csv"), text.String())
	script := testkit.ReadFile(s, "testdata/job.sql")
	if events > half {
		script = strings.ReplaceAll(script, ", 'source.monitor-interval' = '20 ms'", "")
	}
	testkit.WriteFile(s, filepath.Join(s.dir, "job.sql"), script)
}

func (s site) run(args ...string) { testkit.Run(s, s.dir, args...) }

// answer returns how many of each row the published changes leave.
func (s site) answer() map[string]int {
	rows := map[string]int{}
	for _, table := range []string{"changes", "latest"} {
		for _, row := range testkit.PublishedRows[map[string]any](s, filepath.Join(s.dir, "out", table)) {
			op, _ := row["_op"].(string)
			if delete(row, "_op"); strings.HasPrefix(op, "-") {
				rows[fmt.Sprint(row)]--
			} else {
				rows[fmt.Sprint(row)]++
			}
		}
	}
	maps.DeleteFunc(rows, func(_ string, count int) bool { return count == 0 })
	return rows
}

// onNode runs a cluster of one for as long as a function does.
func (s site) onNode(dataDir string, use func(server string)) {
	server := testkit.FreeAddress(s)
	node := testkit.Start(s, s.dir, "node", "--data-dir", dataDir, "--bind", testkit.FreeAddress(s), "--http", server)
	client := must(console.NewClient(server, nil))
	testkit.Eventually(s, "the node to lead", func() bool {
		nodes, _ := client.Nodes(s.Context())
		return node.Exited() || len(nodes) == 1 && nodes[0].Role == "leader"
	})
	use(server)
	check(s, node.Process.Signal(syscall.SIGTERM))
	node.Expect(s, 0)
}

func TestStore(t *testing.T) {
	if !*store {
		t.Skip("-store writes the fixtures")
	}
	for name, job := range jobs {
		process, node := site{t, t.TempDir(), job}, site{t, t.TempDir(), job}
		process.feed(half)
		process.run("run", job, "--once", "--data-dir", "state", "--parallelism", "2")
		process.run("savepoint", name, "saved.savepoint", "--data-dir", "state")
		process.pack(name + "-process")
		node.feed(half)
		node.onNode("state", func(server string) {
			node.run("submit", job, "--server", server, "--parallelism", "2", "--arg", "watch=yes")
			testkit.Eventually(t, "the events to be read", func() bool {
				return must(must(console.NewClient(server, nil)).Job(t.Context(), name)).RowsRead >= map[string]uint64{"job": 2 * half, "typed": half}[name]
			})
			node.run("pause", name, "--server", server)
		})
		node.pack(name + "-node")
	}
}

func fixture(version any, name string) string {
	return fmt.Sprintf("testdata/format-%v-%s.zip", version, name)
}

func (s site) pack(name string) {
	file := must(os.Create(fixture(snapshot.FormatVersion, name)))
	packed := zip.NewWriter(file)
	check(s, errors.Join(os.Remove(filepath.Join(s.dir, "job.sql")), packed.AddFS(os.DirFS(s.dir)), packed.Close(), file.Close()))
}

func unpack(t testing.TB, path string) (dir string) {
	packed := must(zip.OpenReader(path))
	dir = t.TempDir()
	check(t, errors.Join(os.CopyFS(dir, packed), packed.Close()))
	return dir
}

func TestWhatEachReleaseStoredCarriesOnToTheRightAnswer(t *testing.T) {
	for name, job := range jobs {
		straight := site{t, t.TempDir(), job}
		straight.feed(2 * half)
		straight.run("run", job)
		want := straight.answer()
		if len(want) < 4*half {
			t.Fatalf("%s has only %d results", name, len(want))
		}
		onNode := func(s site, dataDir string, flags ...string) {
			s.onNode(dataDir, func(server string) {
				s.run(append([]string{"submit", job, "--server", server, "--parallelism", "3", "--wait"}, flags...)...)
			})
		}
		for way, c := range map[string]struct {
			fixture string
			carryOn func(site)
		}{
			"a data directory": {"process", func(s site) { s.run("run", job, "--data-dir", "state", "--parallelism", "3") }},
			"a savepoint":      {"process", func(s site) { s.run("run", job, "--from-savepoint", "saved.savepoint", "--parallelism", "1") }},
			"a node":           {"node", func(s site) { onNode(s, "state") }},
			"onto a cluster":   {"process", func(s site) { onNode(s, "new", "--from-savepoint", "saved.savepoint") }},
		} {
			for version := 1; version <= snapshot.FormatVersion; version++ {
				t.Run(fmt.Sprint(name, "/", way, "/", version), func(t *testing.T) {
					t.Parallel()
					s := site{t, unpack(t, fixture(version, name+"-"+c.fixture)), job}
					s.feed(2 * half)
					c.carryOn(s)
					got := s.answer()
					for _, row := range slices.Concat(slices.Sorted(maps.Keys(got)), slices.Sorted(maps.Keys(want))) {
						if got[row] != want[row] {
							t.Errorf("%s is there %d times, and should be %d", row, got[row], want[row])
						}
					}
				})
			}
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	newer := must(proto.Marshal(&messages.Sealed{FormatVersion: snapshot.FormatVersion + 1}))
	for kind, commands := range map[string][][]string{
		"process": {{"run", "typed", "--data-dir", "state"}, {"run", "typed", "--from-savepoint", "saved.savepoint"}, {"inspect", "saved.savepoint"}},
		"node":    {{"node", "--data-dir", "state", "--bind", testkit.FreeAddress(t), "--http", testkit.FreeAddress(t)}},
	} {
		dir := unpack(t, fixture(snapshot.FormatVersion, "typed-"+kind))
		for _, path := range must(filepath.Glob(filepath.Join(dir, "state/snapshots/records/*"))) {
			testkit.WriteFile(t, path, string(newer))
		}
		testkit.WriteFile(t, filepath.Join(dir, "saved.savepoint"), fmt.Sprintf("Millrace savepoint\n\x00\x00\x00%c%s", len(newer), newer))
		for _, args := range commands {
			want := fmt.Sprintf("it has format version %d, and this release reads up to %d", snapshot.FormatVersion+1, snapshot.FormatVersion)
			if got := testkit.Start(t, dir, args...).Expect(t, 1).Err.String(); !strings.Contains(got, want) {
				t.Errorf("%v says %s", args, got)
			}
		}
	}
}
