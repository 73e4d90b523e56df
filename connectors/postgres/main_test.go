package postgres

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/postgrestest"
	"github.com/millrace-engine/millrace/internal/testkit"
)

func TestMain(m *testing.M) {
	if os.Getenv(postgrestest.Server.Variable()) == "" {
		m.Run()
		return
	}
	testkit.Main(m, "-tags=failpoints")
}

// rig runs jobs in one folder, against one schema.
type rig struct {
	*postgrestest.Schema
	t   *testing.T
	dir string
}

func newRig(t *testing.T, setup string) *rig {
	t.Parallel()
	r := &rig{Schema: postgrestest.Connect(t), t: t, dir: t.TempDir()}
	r.Exec(setup)
	return r
}

func declare(name, columns string, options ...string) string {
	return fmt.Sprintf("CREATE TABLE %s (%s) WITH (%s);\n", name, columns, strings.Join(options, ", "))
}

// table declares a 'jdbc' table with the name that it has in Postgres.
func (r *rig) table(name, columns string, options ...string) string {
	return declare(name, columns, append(options, postgrestest.Options(r.Address, r.Name, name))...)
}

func (r *rig) cdcOptions(table string) map[string]string {
	host, port, _ := net.SplitHostPort(r.Address)
	return map[string]string{"hostname": host, "port": port, "username": postgrestest.User, "password": postgrestest.Password,
		"database-name": "postgres", "schema-name": r.Name, "table-name": table, "slot.name": r.Name}
}

// changes declares a 'postgres-cdc' table.
func (r *rig) changes(name, columns string, options ...string) string {
	for key, value := range r.cdcOptions(name) {
		options = append(options, fmt.Sprintf("'%s' = '%s'", key, value))
	}
	return declare(name, columns, append(options, "'connector' = 'postgres-cdc'")...)
}

// watched declares input, a folder of CSV files that never ends.
func watched(columns string) string {
	return declare("input", columns, "'connector' = 'filesystem', 'format' = 'csv', 'source.monitor-interval' = '50 ms', 'path' = 'input'")
}

func (r *rig) write(path, text string) { testkit.WriteFile(r.t, filepath.Join(r.dir, path), text) }

func (r *rig) start(script string, flags ...string) *testkit.Process {
	return testkit.StartCommand(r.t, r.command(script, flags...))
}

func (r *rig) command(script string, flags ...string) *exec.Cmd {
	r.write("job.sql", "SET 'table.local-time-zone' = 'UTC'; SET 'execution.checkpointing.interval' = '100 ms';\n"+script)
	command := exec.Command(testkit.Binary, append([]string{"run", "job.sql", "--format", "csv"}, flags...)...)
	command.Dir, command.Env = r.dir, append(os.Environ(), "MILLRACE_FAILPOINTS="+r.dir)
	return command
}

// run returns the lines that a job prints after its header.
func (r *rig) run(script string, flags ...string) []string {
	r.t.Helper()
	return strings.Split(strings.TrimSpace(r.start(script, flags...).Expect(r.t, 0).Out.String()), "\n")[1:]
}

// fails runs a job that must stop with a message, and with no password in it.
func (r *rig) fails(script, message string, flags ...string) {
	r.t.Helper()
	p := r.start(script, flags...)
	testkit.Eventually(r.t, "the job to fail", p.Exited)
	if said := p.Err.String(); p.ProcessState.Success() || !strings.Contains(said, message) || strings.Contains(said, "-secret") {
		r.t.Errorf("the job should fail with %q, and said:\n%s", message, said)
	}
}

// await waits until a running job has brought about a query's rows.
func (r *rig) await(p *testkit.Process, query string, want ...string) {
	r.t.Helper()
	testkit.Eventually(r.t, fmt.Sprint(query, " to give ", want), func() bool {
		if p.Exited() {
			r.t.Fatalf("the job ended:\n%s", &p.Err)
		}
		time.Sleep(50 * time.Millisecond)
		return slices.Equal(r.Rows(query), want)
	})
}

// want compares in any order.
func (r *rig) want(got []string, want ...string) {
	r.t.Helper()
	if got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)); !slices.Equal(got, want) {
		r.t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
