package sql

import (
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/optimizer"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/sql/planner"
)

// declare takes a statement that only changes the session, and reports whether it was one.
func (s *Session) declare(statement ast.Statement) (bool, error) {
	switch statement := statement.(type) {
	case *ast.CreateTable:
		return true, s.binder.CreateTable(statement)
	case *ast.CreateView:
		return true, s.binder.CreateView(statement)
	case *ast.CreateFunction:
		return true, s.binder.CreateFunction(statement)
	case *ast.CreateNamespace:
		return true, s.binder.CreateNamespace(statement)
	case *ast.AlterTable:
		return true, s.binder.AlterTable(statement)
	case *ast.AlterView:
		return true, s.binder.AlterView(statement)
	case *ast.Rename:
		return true, s.binder.Rename(statement)
	case *ast.Drop:
		return true, s.binder.Drop(statement)
	case *ast.Use:
		return true, s.binder.Use(statement)
	case *ast.Set:
		return true, s.set(statement.Option)
	case *ast.Reset:
		return true, s.reset(statement)
	}
	return false, nil
}

func (s *Session) execute(statement ast.Statement) (Step, error) {
	if declared, err := s.declare(statement); declared {
		return Step{}, err
	}
	s.bindUnder(s.settings)
	explain, explained := statement.(*ast.Explain)
	if explained {
		statement = explain.Statement
	}
	work, err := s.bindWork(statement)
	if err != nil || work.outputs == nil {
		return Step{}, err
	}
	job, err := s.plan(work.outputs)
	switch {
	case err != nil:
		return Step{}, err
	case explained:
		return Step{Text: job.Explain()}, nil
	case work.planned != nil:
		err = work.planned()
	}
	return Step{Job: job, Inserts: work.inserts}, err
}

// work is what a statement asks a job to do.
type work struct {
	outputs []plan.Output
	inserts bool
	planned func() error // What changes in the session once the job is known to be sound; nil if nothing does.
}

func (s *Session) bindWork(statement ast.Statement) (w work, err error) {
	var rows *plan.Node
	switch statement := statement.(type) {
	case *ast.Insert:
		w.outputs, err = s.binder.Inserts(statement)
	case *ast.StatementSet:
		w.outputs, err = s.binder.Inserts(statement.Inserts...)
	case *ast.CreateTableAs:
		w.outputs, w.planned, err = s.binder.CreateTableAs(statement)
	case *ast.Show:
		rows, err = s.binder.Show(statement, s.listSettings())
	case *ast.Query:
		rows, err = s.binder.Query(statement)
	}
	if w.inserts = rows == nil; !w.inserts {
		zone, keys := s.settings.Zone, rankKeys(rows)
		w.outputs = []plan.Output{{Pos: statement.Position(), Name: "results", Query: rows,
			Sink: func(updating, endless bool) (connectors.Sink, error) {
				sink := s.config.Results(rows.Fields(), updating, endless, zone)
				if ranked, ok := sink.(RankedSink); ok {
					ranked.RankBy(keys)
				}
				return sink, nil
			}}}
	}
	return w, err
}

func (s *Session) plan(outputs []plan.Output) (*dataflow.Job, error) {
	job := dataflow.NewJob(s.settings)
	return job, planner.WriteInto(job, optimize(outputs))
}

func optimize(outputs []plan.Output) []plan.Output {
	for i, query := range optimizer.Optimize(plan.Map(outputs, func(output plan.Output) *plan.Node { return output.Query })...) {
		outputs[i].Query = query
	}
	return outputs
}
