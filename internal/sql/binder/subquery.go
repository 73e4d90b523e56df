package binder

import (
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/sql/subquery"
	"github.com/millrace-engine/millrace/internal/types"
)

// enclosing is the clause that a subquery is in, and what the subquery has taken from it.
type enclosing struct {
	scope *scope
	subquery.Correlation
}

// view returns what the subquery can see.
func (e *enclosing) view() visible { return visible{inQuery: true, with: e.scope.sees.with, outer: e} }

// reaches reports whether a name is meant for this scope or for one round it.
func (s *scope) reaches(parts []ast.Name) bool {
	return s.owns(parts) || s.sees.outer != nil && s.sees.outer.scope.reaches(parts)
}

func (s *scope) owns(parts []ast.Name) bool {
	first := parts[0].Text
	if len(s.matches("", first)) > 0 || s.aliases[first] != nil || s.block != nil && s.block.window != nil && s.block.window.column == first {
		return true
	}
	if len(parts) > 1 {
		return len(s.of(first)) > 0
	}
	return len(s.rowsWithField(first)) == 1
}

// correlated resolves a name in the query round this one.
func (s *scope) correlated(parts []ast.Name) (*expr.Expr, error) {
	value, err := s.sees.outer.scope.reference(parts)
	if err != nil {
		return nil, err
	}
	return s.subqueries.Parameter(&s.sees.outer.Correlation, value), s.spend(len(s.labels))
}

// subquery binds a query in an expression. It must have so many columns, unless that is 0.
func (s *scope) subquery(query *ast.Query, columns int) (*plan.Node, *subquery.Correlation, error) {
	if !s.sees.inQuery || s.pattern != nil {
		return nil, nil, query.Errorf("a subquery cannot be used in %s", s.clause)
	}
	outer := &enclosing{scope: s}
	defer s.seeing(outer.view())()
	rows, err := s.query(query, false)
	if err == nil && columns > 0 && len(rows.Columns) != columns {
		err = query.Errorf("this subquery must have %d column(s), and has %d: %s", columns, len(rows.Columns), listed(rows.Names()))
	}
	return rows, &outer.Correlation, err
}

func (s *scope) scalarSubquery(e *ast.Subquery) (*expr.Expr, error) {
	rows, correlation, err := s.subquery(e.Query, 1)
	if err != nil {
		return nil, err
	}
	return s.subqueries.Scalar(e.Pos, correlation, rows), nil
}

func (s *scope) exists(call *ast.Call) (*expr.Expr, error) {
	var e *ast.Subquery
	if len(call.Args) == 1 {
		e, _ = call.Args[0].(*ast.Subquery)
	}
	if e == nil {
		return nil, call.Errorf("EXISTS takes a query")
	}
	rows, correlation, err := s.subquery(e.Query, 0)
	if err != nil {
		return nil, err
	}
	return s.subqueries.Exists(e.Pos, correlation, rows), nil
}

var opposites = map[string]string{"=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}

// quantified binds IN, SOME and ALL. SOME is TRUE if a row compares so, and otherwise NULL if a comparison is. ALL is
// that no row compares the opposite way.
func (s *scope) quantified(e *ast.Quantified) (*expr.Expr, error) {
	operator, written := e.Operator, rowFields(e.Value)
	if e.All {
		operator = opposites[operator]
	}
	if written == nil {
		written = []ast.Expr{e.Value}
	} else if operator != "=" {
		return nil, e.Errorf("a row can be compared with a subquery only by IN and NOT IN")
	}
	values, err := each(written, s.bind)
	if err != nil {
		return nil, err
	}
	rows, correlation, err := s.subquery(e.Query, len(values))
	if err != nil {
		return nil, err
	}
	values = plan.Map(values, func(value *expr.Expr) *expr.Expr { return s.subqueries.Parameter(correlation, value) })
	tests, err := each(rows.All(), func(i int) (*expr.Expr, error) { return s.apply(e, operator, values[i], rows.Ref(i)) })
	if err != nil {
		return nil, err
	}
	matches, doubts := rows.Where(tests...), rows.Where(plan.Call("IS NULL", plan.And(tests)))
	if len(values) == 1 {
		// Only whether the column is NULL matters, so that the join has at most two kinds of row to meet.
		nulls := rows.Then(plan.Project{Exprs: []*expr.Expr{plan.Call("IS NULL", rows.Ref(0))}, Names: []string{"is_null"}})
		doubts = nulls.Where(plan.Logic("OR", []*expr.Expr{nulls.Ref(0), plan.Call("IS NULL", values[0])}))
	}
	some := plan.Call("OR", s.subqueries.Exists(e.Pos, correlation, matches),
		plan.Call("AND", s.subqueries.Exists(e.Pos, correlation, doubts), expr.Null(types.Boolean)))
	if e.All {
		return plan.Call("NOT", some), nil
	}
	return some, nil
}
