package sql

import (
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/parser"
	"github.com/millrace-engine/millrace/internal/sql/planner"
)

// Link lets the session's tables use more connectors and formats.
func (s *Session) Link(more connectors.Registry) { s.binder.Link(more) }

// CompileInto takes a script of declarations and INSERTs, and adds the INSERTs to a job, under that job's settings.
// After an error the job can have some of their steps.
func (s *Session) CompileInto(job *dataflow.Job, name, script string) error {
	statements, err := parser.Parse(name, script)
	if err != nil {
		return err
	}
	s.binder.StartScript()
	s.bindUnder(job.Settings)
	defer s.bindUnder(s.settings)
	for _, statement := range statements {
		switch statement.(type) {
		case *ast.Set, *ast.Reset:
			return statement.Position().Errorf("a job that is built in Go takes its settings from there")
		case *ast.Query, *ast.Show, *ast.Explain:
			return statement.Position().Errorf("only declarations and INSERTs can be executed here, since rows would have nowhere to go")
		}
		if err := s.executeInto(job, statement); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) executeInto(job *dataflow.Job, statement ast.Statement) error {
	if declared, err := s.declare(statement); declared {
		return err
	}
	work, err := s.bindWork(statement)
	if err == nil {
		err = planner.WriteInto(job, optimize(work.outputs))
	}
	if err == nil && work.planned != nil {
		err = work.planned()
	}
	return err
}
