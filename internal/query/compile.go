package query

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/passive"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/types"
)

// scriptName is what errors call a request's script.
const scriptName = "query"

// Check plans a script that is to be run or submitted, and returns its first fault, if it has one.
func (s *Service) Check(ctx context.Context, request Request) (inserts bool, fault, err error) {
	var v *view
	if request.Job != "" {
		if v, err = s.view(ctx, request.Job, nil); err != nil {
			return false, nil, err
		}
	}
	statements, _ := parser.Parse(scriptName, request.Script) // Compiling reports the fault.
	inserts = slices.ContainsFunc(statements, writes)
	session, fault := s.session(s.config(request, new(answer)), v)
	if fault == nil {
		_, fault = session.Compile(scriptName, request.Script)
	}
	return inserts, fault, nil
}

func writes(statement ast.Statement) bool {
	switch statement.(type) {
	case *ast.Insert, *ast.StatementSet, *ast.CreateTableAs:
		return true
	}
	return false
}

// compile returns the one step of a request.
func (s *Service) compile(request Request, v *view, a *answer) (only sql.Step, notices []string, err error) {
	statements, err := parser.Parse(scriptName, request.Script)
	if err != nil {
		return only, nil, err
	}
	config, reading := s.config(request, a), passive.Watch
	if v != nil {
		reading = passive.History
	}
	config.Registry = passive.Registry(config.Registry, func(source connectors.Source) (connectors.Source, error) {
		if _, err := passive.Watch(source); err != nil {
			return nil, err
		}
		return reading(source)
	})
	session, err := s.session(config, v)
	if err != nil {
		return only, nil, err
	}
	for _, statement := range statements {
		if writes(statement) {
			return only, nil, statement.Position().Errorf("a query cannot write; submit the script as a job, or leave just its SELECT")
		}
		switch step, err := session.Execute(statement); {
		case err != nil:
			return only, nil, err
		case step == sql.Step{}:
		case only != sql.Step{}:
			return only, nil, statement.Position().Errorf("a query gives one result, and this would be its second; run them one at a time")
		default:
			only = step
		}
	}
	if only == (sql.Step{}) {
		err = errors.New("the script has no SELECT, so there are no rows to show")
	}
	return only, session.Notices(), err
}

func (s *Service) config(request Request, a *answer) sql.Config {
	config := s.program.Configure(sql.Config{Stdout: io.Discard, Stderr: io.Discard, Dir: request.Dir, Zone: time.UTC, Results: a.sink})
	if s.Infer != nil {
		config.Infer = func(path string) ([]types.Field, []string, map[string]string, error) {
			if !filepath.IsAbs(path) && !strings.Contains(path, ":") {
				path = filepath.Join(request.Dir, path)
			}
			return s.Infer(path)
		}
	}
	return config
}

// session starts a session that has the tables of a view, unless that is nil.
func (s *Service) session(config sql.Config, v *view) (*sql.Session, error) {
	if v == nil {
		return sql.NewSession(config)
	}
	const connector = "job"
	tables := v.tables()
	find := func(name string) int { return slices.IndexFunc(tables, func(t *Table) bool { return t.Name == name }) }
	if find(deadLettersTable) < 0 {
		tables = append(tables, &Table{Name: deadLettersTable, Columns: actors.DeadLetterColumns})
	}
	config.Zone = v.graph.Zone
	config.Registry = config.Registry.With(connectors.Registry{Connectors: []connectors.Connector{{Name: connector,
		Source: func(declared connectors.Table) (connectors.Source, error) {
			switch at := find(declared.Options.Required("table")); {
			case at < 0 || !slices.EqualFunc(declared.Columns, tables[at].Columns, sameField):
				return nil, errors.New("a job's tables cannot be declared or altered; make a view")
			case tables[at].sinks == nil:
				return v.deadLetters(), nil
			default:
				return v.source(tables[at])
			}
		}}}})
	session, err := sql.NewSession(config)
	if err != nil {
		return nil, err
	}
	session.UseBatchMode()
	for _, t := range tables {
		if _, err := session.Execute(t.declaration(ast.Option{Key: "connector", Value: connector}, ast.Option{Key: "table", Value: t.Name})); err != nil {
			return nil, err
		}
	}
	return session, nil
}

func (t *Table) declaration(options ...ast.Option) *ast.CreateTable {
	declared := &ast.CreateTable{Declaration: ast.Declaration{Path: ast.Path{Name: ast.Name{Text: t.Name}}}, Options: options}
	for _, field := range t.Columns {
		declared.Columns = append(declared.Columns, ast.Column{Name: ast.Name{Text: field.Name}, Type: field.Type})
	}
	for _, place := range t.upsertKey() {
		declared.PrimaryKey = append(declared.PrimaryKey, declared.Columns[place].Name)
	}
	return declared
}

// upsertKey returns the key by which the rows that are read back replace one another, if they do.
func (t *Table) upsertKey() []int {
	if t.held != nil || t.sinks == nil {
		return nil
	}
	return t.sinks[0].Output.PrimaryKey
}
