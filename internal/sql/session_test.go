package sql_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/types"
)

func newSession(t *testing.T, change func(*sql.Config)) *sql.Session {
	settings := config(io.Discard, io.Discard)
	if settings.InitName, settings.Init = "init.sql", tables; change != nil {
		change(&settings)
	}
	session, err := sql.NewSession(settings)
	if err != nil {
		t.Fatal(err)
	}
	return session
}

// explained compiles a script, and returns the plans of its jobs.
func explained(t *testing.T, session *sql.Session, text string) (plans string) {
	t.Helper()
	script, err := session.Compile("job.sql", text)
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range script.Steps {
		if plans += step.Text; step.Job != nil {
			plans += step.Job.Explain()
		}
	}
	return plans
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func parseQuery(t *testing.T, text string) *ast.Query {
	statements, err := parser.Parse("query", text)
	if err != nil {
		t.Fatal(err)
	}
	return statements[0].(*ast.Query)
}

func TestSessionKeepsWhatSucceeds(t *testing.T) {
	session := newSession(t, nil)
	explained(t, session, "SET 'parallelism.default' = '7'; CREATE VIEW dear AS SELECT price, ts FROM bids; SELECT * FROM ticks")
	explained(t, session, "EXPLAIN CREATE TABLE unmade WITH ('connector' = 'print') AS SELECT 1; ALTER TABLE ticks RENAME TO beats")
	for _, failing := range []string{"CREATE TABLE failed WITH ('connector' = 'none') AS SELECT 1", "ALTER TABLE bids DROP ts"} {
		if _, err := session.Compile("job.sql", failing); err == nil {
			t.Errorf("not refused: %s", failing)
		}
	}
	dear, dearErr := session.Describe("dear")
	bids, bidsErr := session.Describe("bids")
	if err := errors.Join(dearErr, bidsErr); err != nil {
		t.Fatal(err)
	}
	got := fmt.Sprintln(session.Tables(), session.Views(), session.Settings().Parallelism, dear[1].IsEventTime(), bids[5].Watermark)
	if want := "[auctions beats bids console totals] [dear] 7 true ts - INTERVAL '4' SECOND\n"; got != want {
		t.Errorf("got %swant %s", got, want)
	}
}

func TestInitScriptOnlyDeclares(t *testing.T) {
	_, err := sql.NewSession(sql.Config{InitName: "init.sql", Init: "SELECT 1"})
	wantAll(t, fmt.Sprint(err), "init.sql:1:1: an init script can only")
}

func TestGoFunctions(t *testing.T) {
	same := function.New("ANYTHING(value ANY) ANY", "", func(out *column.Vector, args []*column.Vector, n int) error {
		return kernel.Copy(out, args[0], n)
	})
	greatest := func(request aggregate.Request) (*aggregate.Call, error) {
		request.Name = "MAX"
		return aggregate.Bind(request)
	}
	session := newSession(t, func(c *sql.Config) {
		c.Functions = []sql.Function{{Name: "Same", Overloads: []function.Definition{same}}, {Name: "best", Aggregate: greatest}}
	})
	wantAll(t, explained(t, session, `CREATE TEMPORARY SYSTEM FUNCTION each_of AS 'com.example.Same' LANGUAGE JAVA;
		SELECT BEST(same(tag)) FROM bids, LATERAL TABLE(each_of(tags)) AS t (tag)`), "unnest EACH_OF(tags)", "MAX(SAME(tag))")
	explained(t, session, "DROP FUNCTION each_of")
	if names := session.Functions(); slices.Contains(names, "EACH_OF") || !slices.Contains(names, "BEST") || !slices.Contains(names, "UPPER") {
		t.Errorf("the functions are %v", names)
	}
}

func TestFileByPath(t *testing.T) {
	session := newSession(t, func(c *sql.Config) {
		c.Infer = func(path string) ([]types.Field, []string, map[string]string, error) {
			return []types.Field{{Name: "n", Type: types.Int}}, nil, map[string]string{"connector": "filesystem", "path": path, "format": "json"}, nil
		}
	})
	if plan := explained(t, session, "SELECT * FROM 'a.json' JOIN 'a.json' AS b USING (n)"); strings.Count(plan, "scan a.json") != 1 {
		t.Errorf("the file is not read just once:\n%s", plan)
	}
}

func TestStreamsInAndOut(t *testing.T) {
	session, job := newSession(t, nil), dataflow.NewJob(dataflow.DefaultSettings())
	cheap, err := session.PlanInto(job, parseQuery(t, "SELECT ts AS placed, price FROM bids WHERE price < 5"))
	if err != nil || cheap.Time != "placed" || job.Nodes[0].Scan.Watermark == nil {
		t.Fatalf("got %+v, %v", cheap, err)
	}
	if session.DeclareStream("wrong", sql.Stream{Node: cheap.Node, Time: "price"}) == nil || session.DeclareStream("cheap", cheap) != nil {
		t.Error("the event time is not checked")
	}
	windows := parseQuery(t, "SELECT COUNT(*) AS n FROM cheap GROUP BY TUMBLE(placed, INTERVAL '1' HOUR)")
	if counts, err := session.PlanInto(job, windows); err != nil || counts.Node.Updating || counts.Node.Columns[0].Name != "n" {
		t.Errorf("got %+v, %v", counts, err)
	}
	_, err = session.Execute(windows)
	wantAll(t, fmt.Sprint(err), "a step of another job")
}

func TestStateTTL(t *testing.T) {
	wantAll(t, explained(t, newSession(t, nil), `SET 'table.exec.state.ttl' = '2 h';
		SELECT /*+ STATE_TTL('b' = '0') */ item FROM bids b JOIN auctions USING (auction);
		SELECT /*+ STATE_TTL('bids' = '3 min') */ COUNT(*) FROM bids GROUP BY bidder`), "never on the left, and 2 h after", "no row for 3 min")
}

func TestStateTTLOfOrderedRows(t *testing.T) {
	for _, over := range []string{
		"ROW_NUMBER() OVER (PARTITION BY bidder ORDER BY price)",
		"ROW_NUMBER() OVER (PARTITION BY bidder ORDER BY ts)",
		"ROW_NUMBER() OVER (PARTITION BY bidder ORDER BY proc DESC)",
		"SUM(price) OVER (PARTITION BY bidder ORDER BY ts)",
	} {
		query := "SELECT auction FROM (SELECT %s auction, " + over + " AS n FROM bids) WHERE n = 1"
		wantAll(t, explained(t, newSession(t, nil), fmt.Sprintf(query, "/*+ STATE_TTL('bids' = '3 min') */")), "no row for 3 min")
		wantAll(t, explained(t, newSession(t, nil), "SET table.exec.state.ttl = 2h;"+fmt.Sprintf(query, "")), "no row for 2 h")
	}
}

func TestIdleTimeoutOfATable(t *testing.T) {
	script, err := newSession(t, nil).Compile("job.sql", `SELECT price FROM bids
		/*+ OPTIONS('scan.watermark.idle-timeout' = '1min', 'scan.watermark.emit.strategy' = 'on-event', 'scan.parallelism' = '2') */`)
	if err != nil {
		t.Fatal(err)
	}
	if timeout := script.Steps[0].Job.Nodes[0].Scan.IdleTimeout; timeout.Minutes() != 1 {
		t.Errorf("got %s", timeout)
	}
}

func TestShowHidesSecrets(t *testing.T) {
	plan := explained(t, newSession(t, nil), "CREATE TABLE t (n INT) WITH ('password' = 'hunter2'); EXPLAIN SELECT 1; SHOW CREATE TABLE t")
	if wantAll(t, plan, "CREATE TABLE `t`"); strings.Contains(plan, "hunter2") {
		t.Errorf("the password shows:\n%s", plan)
	}
}

func TestNexmarkPlans(t *testing.T) {
	text, err := os.ReadFile("testdata/nexmark.sql")
	if err != nil {
		t.Fatal(err)
	}
	script, err := compile(string(text))
	if err != nil || len(script.Steps) != 23 {
		t.Fatalf("got %v, %v", script, err)
	}
	hot := script.Steps[5].Job.Explain()
	if wantAll(t, hot, "window join"); strings.Count(hot, "HOP") != 1 {
		t.Errorf("the windows are not counted just once:\n%s", hot)
	}
	wantAll(t, script.Steps[8].Job.Explain(), "window join")
}

// Each of these would double its plan at every step if what is read twice were copied.
func TestJoinsAndSubqueriesGrowSlowly(t *testing.T) {
	const steps = 30
	numbered := func(format string, count int) (text string) {
		for i := 1; i <= count; i++ {
			text += strings.NewReplacer("#", fmt.Sprint(i), "@", fmt.Sprint(i-1)).Replace(format)
		}
		return text
	}
	for _, script := range []string{
		"SELECT t0.total FROM totals t0" + numbered(", totals t#", 120) + " WHERE t0.total > 1" + numbered(" AND t#.total = t@.total", 120),
		"SELECT 1" + numbered(", (SELECT COUNT(*) FROM auctions WHERE reserve < price + #)", steps) + " FROM bids",
		"SELECT 1 FROM totals t0" + numbered(", LATERAL (SELECT MAX(total) AS total FROM totals WHERE total < t@.total) t#", steps),
		"SELECT 1 FROM totals t0" + numbered(" WHERE total NOT IN (SELECT total FROM totals t#", steps) + strings.Repeat(")", steps),
		"SELECT 1 FROM totals t0" + numbered(" WHERE total > t0.total OR total IN (SELECT MAX(total) FROM totals t#", 25) + strings.Repeat(")", 25),
		"SELECT 1 FROM totals t0" + numbered(" WHERE total NOT IN (SELECT total + t@.total FROM totals t#", 25) + strings.Repeat(")", 25),
		"SELECT (" + strings.Repeat("SELECT a + a AS a FROM (", steps) + "SELECT price AS a" + strings.Repeat(")", steps+1) + " FROM bids",
	} {
		compiled, err := compile(script)
		if err != nil {
			t.Errorf("%.70s: %.300v", script, err)
		} else if nodes := len(compiled.Steps[0].Job.Nodes); nodes > 4000 {
			t.Errorf("%.70s: the job has %d nodes", script, nodes)
		}
	}
}
