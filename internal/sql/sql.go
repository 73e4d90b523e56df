// Package sql compiles a script in Flink's dialect into jobs. Each stage has a package below this one: parser reads
// the text into an ast, binder resolves that into a logical plan, optimizer rewrites it, and planner builds the job
// graph. This package runs the stages and keeps the script's settings. Start at [Compile].
package sql

import (
	"io"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/binder"
	"github.com/millrace-engine/millrace/internal/sql/optimizer"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/sql/planner"
	"github.com/millrace-engine/millrace/internal/types"
)

// Config is what a script is connected to.
type Config struct {
	Registry       connectors.Registry
	Stdout, Stderr io.Writer
	Dir            string         // What relative paths are relative to; "" is the working directory.
	Zone           *time.Location // Of a script that sets none; nil is the machine's.
	// Results makes the sink of a SELECT that is a statement, or that is explained.
	Results func(columns []types.Field, updating, endless bool, zone *time.Location) connectors.Sink
}

// Script is a compiled script.
type Script struct {
	Steps   []Step   // To be taken one after another.
	Notices []string // About options that have no effect.
}

// Step is a job to run, or text to print.
type Step struct {
	Job     *dataflow.Job
	Text    string
	Inserts bool // The job writes to tables, and not to [Config.Results].
}

// Compile plans all of a script, and touches none of its tables. The name is for messages.
func Compile(name, script string, config Config) (*Script, error) {
	statements, err := parser.Parse(name, script)
	if err != nil {
		return nil, err
	}
	c := &compiler{config: config, values: map[string]string{}, noticed: map[string]bool{}}
	c.binder = binder.New(binder.Environment{Registry: config.Registry, Stdout: config.Stdout, Stderr: config.Stderr,
		Dir: config.Dir, Notify: c.notify})
	c.applySettings()
	for _, statement := range statements {
		if err := c.statement(statement); err != nil {
			return nil, err
		}
	}
	return &c.script, nil
}

type compiler struct {
	config   Config
	binder   *binder.Binder
	values   map[string]string // What has been SET.
	settings dataflow.Settings
	endless  ast.Node // The statement that never ends, once there is one.
	noticed  map[string]bool
	script   Script
}

func (c *compiler) notify(notice string) {
	if !c.noticed[notice] {
		c.noticed[notice], c.script.Notices = true, append(c.script.Notices, notice)
	}
}

func (c *compiler) statement(statement ast.Statement) error {
	switch s := statement.(type) {
	case *ast.CreateTable:
		return c.binder.CreateTable(s)
	case *ast.CreateView:
		return c.binder.CreateView(s)
	case *ast.Drop:
		return c.binder.Drop(s)
	case *ast.Set:
		return c.set(s.Option)
	case *ast.Reset:
		return c.reset(s)
	}
	if c.endless != nil {
		return statement.Position().Errorf("this statement would never start, since the one at %s never ends; to run several "+
			"INSERTs at once, put them between EXECUTE STATEMENT SET BEGIN and END", c.endless.Position())
	}
	explain, explained := statement.(*ast.Explain)
	if explained {
		statement = explain.Statement
	}
	job, err := c.job(statement)
	if err != nil {
		return err
	}
	_, selects := statement.(*ast.Query)
	step := Step{Job: job, Inserts: !selects}
	if explained {
		step = Step{Text: job.Explain()}
	} else if job.Endless() {
		c.endless = statement
	}
	c.script.Steps = append(c.script.Steps, step)
	return nil
}

func (c *compiler) job(statement ast.Statement) (*dataflow.Job, error) {
	outputs, err := c.outputs(statement)
	if err != nil {
		return nil, err
	}
	for i := range outputs {
		outputs[i].Query = optimizer.Optimize(outputs[i].Query)
	}
	return planner.Plan(c.settings, outputs)
}

func (c *compiler) outputs(statement ast.Statement) ([]plan.Output, error) {
	switch s := statement.(type) {
	case *ast.Insert:
		return c.binder.Inserts(s)
	case *ast.StatementSet:
		return c.binder.Inserts(s.Inserts...)
	}
	query, err := c.binder.Query(statement.(*ast.Query))
	results := func(updating, endless bool) (connectors.Sink, error) {
		return c.config.Results(query.Fields(), updating, endless, c.settings.Zone), nil
	}
	return []plan.Output{{Pos: statement.Position(), Name: "results", Query: query, Sink: results}}, err
}
