package sql

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/binder"
	"github.com/millrace-engine/millrace/internal/sql/optimizer"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/sql/planner"
	"github.com/millrace-engine/millrace/internal/types"
)

// Session keeps tables, views, functions and settings from one statement to the next. A statement that fails changes
// none of them. It is for one goroutine at a time.
type Session struct {
	config   Config
	binder   *binder.Binder
	values   map[string]string // What has been SET.
	settings dataflow.Settings
	noticed  map[string]bool
	notices  []string // Those that have not been taken.
}

// NewSession starts a session, and runs its init script.
func NewSession(config Config) (*Session, error) {
	s := &Session{config: config, values: map[string]string{}, noticed: map[string]bool{}}
	s.binder = binder.New(binder.Environment{Registry: config.Registry, Stdout: config.Stdout, Stderr: config.Stderr,
		Dir: config.Dir, Notify: s.notify, Infer: config.Infer, Within: config.Within})
	s.applySettings()
	s.Register(config.Functions...)
	statements, err := parser.Parse(config.InitName, config.Init)
	for i := 0; i < len(statements) && err == nil; i++ {
		var declared bool
		if declared, err = s.declare(statements[i]); !declared {
			err = statements[i].Position().Errorf("an init script can only declare and set things; move this statement to the main script")
		}
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Register lets calls and CREATE FUNCTION use functions by their names, in any letter case. They hide built-in ones.
func (s *Session) Register(functions ...Function) {
	for _, f := range functions {
		s.binder.Register(f)
	}
}

// Compile plans all of a script. Its steps are meant to be taken in turn, so only the last can be endless. If a
// statement fails, what those before it declared stays.
func (s *Session) Compile(name, script string) (*Script, error) {
	statements, err := parser.Parse(name, script)
	if err != nil {
		return nil, err
	}
	s.binder.StartScript()
	var steps []Step
	var endless ast.Node
	for _, statement := range statements {
		step, err := s.execute(statement)
		switch {
		case err != nil:
			return nil, err
		case step == Step{}:
			continue
		case endless != nil:
			return nil, statement.Position().Errorf("this statement would never start, since the one at %s never ends; to run several "+
				"INSERTs at once, put them between EXECUTE STATEMENT SET BEGIN and END", endless.Position())
		case step.Job != nil && step.Job.Endless():
			endless = statement
		}
		steps = append(steps, step)
	}
	return &Script{Steps: steps, Notices: s.Notices()}, nil
}

// Execute takes one statement, from [parser.Parse] or built by hand. One that only declares or sets something gives
// the zero Step. SHOW and DESCRIBE give a job, as SELECT does.
func (s *Session) Execute(statement ast.Statement) (Step, error) {
	s.binder.StartScript()
	return s.execute(statement)
}

// Notices takes what there is to say about options that have no effect. Each is said once in a session.
func (s *Session) Notices() (notices []string) {
	notices, s.notices = s.notices, nil
	return notices
}

func (s *Session) notify(notice string) {
	if !s.noticed[notice] {
		s.noticed[notice], s.notices = true, append(s.notices, notice)
	}
}

// Settings returns the settings that the next job would have.
func (s *Session) Settings() dataflow.Settings { return s.settings }

// Tables lists, in order, the tables of the database in use.
func (s *Session) Tables() []string { return s.binder.Names(ast.KindTable) }

// Views lists, in order, the views and streams of the database in use.
func (s *Session) Views() []string { return s.binder.Names(ast.KindView) }

// Functions lists, in order and in upper case, the built-in functions and the session's own.
func (s *Session) Functions() []string { return s.binder.Functions() }

// Describe returns the columns of a table or a view in the database in use.
func (s *Session) Describe(name string) ([]Column, error) {
	s.binder.StartScript()
	return s.binder.Describe(&ast.TableName{Path: ast.Path{Name: ast.Name{Text: name}}})
}

// Columns checks the names and types in a query, and returns its columns.
func (s *Session) Columns(query *ast.Query) ([]types.Field, error) {
	bound, err := s.bind(query)
	if err != nil {
		return nil, err
	}
	return bound.Fields(), nil
}

func (s *Session) bind(query *ast.Query) (*plan.Node, error) {
	s.binder.StartScript()
	return s.binder.Query(query)
}

// DeclareStream names a step of a job, so that queries that [Session.PlanInto] adds to that job can read it as a view.
func (s *Session) DeclareStream(name string, stream Stream) error {
	if stream.Time != "" && !slices.ContainsFunc(stream.Node.Columns, func(f types.Field) bool {
		return f.Name == stream.Time && f.Type.IsTimestamp() && f.Type.Precision <= 3
	}) {
		return ast.Pos{}.Errorf("the event time of %q must be one of its columns, and a timestamp of precision 3 or less; %q is not", name, stream.Time)
	}
	return s.binder.CreateStream(name, stream)
}

// PlanInto adds a query's steps to a job, under that job's settings, and returns the last. After an error the job
// can have some of them.
func (s *Session) PlanInto(job *dataflow.Job, query *ast.Query) (Stream, error) {
	s.bindUnder(job.Settings)
	defer s.bindUnder(s.settings)
	bound, err := s.bind(query)
	if err != nil {
		return Stream{}, err
	}
	return planner.Into(job, optimizer.Optimize(bound)[0])
}
