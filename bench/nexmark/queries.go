package main

import (
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-engine/millrace/internal/linked"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
)

var (
	//go:embed queries
	queryFiles embed.FS
	//go:embed tables.sql
	declarations string
)

const (
	queryCount = 23
	fileQuery  = "q10" // It is about writing files, so it has them even when it is timed.
	clockQuery = "q12" // Its answer depends on the clock.
)

// Where a query's answer can go.
const (
	nowhere     = `WITH ('connector' = 'blackhole')`
	toFiles     = `PARTITIONED BY (bid_day, bid_minute) WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'csv')`
	toChangelog = `WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'debezium-json')`
)

type query struct{ name, text, columns string }

func queryNames() (names []string) {
	for n := range queryCount {
		names = append(names, fmt.Sprint("q", n))
	}
	return names
}

func loadQuery(name string) (query, error) {
	text, err := queryFiles.ReadFile("queries/" + name + ".sql")
	if err != nil {
		return query{}, fmt.Errorf("there is no query %q; they are q0 to q%d", name, queryCount-1)
	}
	session, err := sql.NewSession(sql.Config{Registry: linked.Registry(), InitName: "tables.sql", Init: declarations})
	if err != nil {
		return query{}, err
	}
	statements, err := parser.Parse(name+".sql", string(text))
	if err != nil {
		return query{}, err
	}
	fields, err := session.Columns(statements[0].(*ast.Query))
	columns := make([]string, len(fields))
	for i, field := range fields {
		columns[i] = fmt.Sprintf("`%s` %s", field.Name, field.Type)
	}
	return query{name, string(text), strings.Join(columns, ", ")}, err
}

// script returns the same text for either engine.
func (q query) script(events, sink string) string {
	return fmt.Sprintf("SET 'table.local-time-zone' = 'UTC';\n%s\nCREATE TABLE answer (%s) %s;\nINSERT INTO answer\n%s",
		strings.ReplaceAll(declarations, "'events/", "'"+filepath.ToSlash(events)+"/"), q.columns, sink, q.text)
}

// job is a folder with a script in it, and after a run its output.
type job string

func newJob(dir, script string) (job, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return job(dir), os.WriteFile(job(dir).file("job.sql"), []byte(script), 0o644)
}

func (j job) file(name string) string { return filepath.Join(string(j), name) }

// trial is a query's two jobs. The first, on a smaller input, gives the answer and warms a JVM up.
type trial struct{ checked, timed job }

func (q query) newTrial(dir string, in inputs) (t trial, err error) {
	if t.checked, err = newJob(filepath.Join(dir, q.name, "checked"), q.script(in.small, toChangelog)); err != nil {
		return t, err
	}
	sink := nowhere
	if q.name == fileQuery {
		sink = toFiles
	}
	t.timed, err = newJob(filepath.Join(dir, q.name, "timed"), q.script(in.full, sink))
	return t, err
}
