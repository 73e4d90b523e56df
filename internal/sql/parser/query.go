package parser

import "github.com/millrace-engine/millrace/internal/sql/ast"

var (
	startsQuery    = setOf("SELECT WITH VALUES TABLE")
	continuesQuery = setOf(") UNION INTERSECT EXCEPT ORDER LIMIT OFFSET FETCH")
)

// opensQuery reports whether the token at an index is a parenthesis round a query, and not round an expression or
// a join that merely starts with one.
func (p *parser) opensQuery(at int) bool {
	if p.tokens[at].key != "(" {
		return false
	}
	inner := p.tokens[at+1]
	if inner.key == "(" {
		return (inner.closer == 0 || continuesQuery[p.tokens[inner.closer+1].key]) && p.opensQuery(at+1)
	}
	return startsQuery[inner.key] && (inner.key != "TABLE" || p.tokens[at+2].key != "(")
}

func (p *parser) query() *ast.Query {
	defer p.nest()()
	query := &ast.Query{Pos: p.pos()}
	if p.sees("WITH", "RECURSIVE") {
		p.fail(p.pos(), "WITH RECURSIVE is not supported")
	}
	if p.accept("WITH") {
		query.With = list(p, p.withItem)
	}
	query.Body = p.setOperation(p.intersection, "UNION", "EXCEPT")
	query.OrderBy = p.orderBy()
	p.limits(query)
	return query
}

func (p *parser) withItem() *ast.CreateView {
	return p.view(ast.Declaration{Path: ast.Path{Name: p.name()}}, p.enclosedQuery)
}

func (p *parser) enclosedQuery() *ast.Query {
	p.expect("(")
	defer p.expect(")")
	return p.query()
}

func (p *parser) intersection() ast.Body { return p.setOperation(p.body, "INTERSECT") }

// setOperation makes one node of a run of the same operator, so that a long UNION ALL is not a deep one.
func (p *parser) setOperation(input func() ast.Body, operators ...string) ast.Body {
	left := input()
	for {
		at, operator := p.pos(), p.acceptOne(operators...)
		if operator == "" {
			return left
		}
		all := p.acceptOne("ALL", "DISTINCT") == "ALL"
		run, ok := left.(*ast.SetOperation)
		if !ok || run.Operator != operator || run.All != all {
			run = &ast.SetOperation{Pos: at, Operator: operator, All: all, Inputs: []ast.Body{left}}
		}
		run.Inputs, left = append(run.Inputs, input()), run
	}
}

func (p *parser) body() ast.Body {
	at := p.pos()
	switch {
	case p.sees("("):
		return p.enclosedQuery()
	case p.accept("VALUES"):
		return &ast.Values{Pos: at, Rows: list(p, p.expr)}
	case p.accept("TABLE"):
		return &ast.Select{Pos: at, Items: []ast.SelectItem{{Expr: &ast.Star{Pos: at}}}, From: p.tableName()}
	}
	return p.selectBlock()
}

func (p *parser) selectBlock() *ast.Select {
	s := &ast.Select{Pos: p.pos()}
	p.expect("SELECT")
	s.StateTTL = p.hints("STATE_TTL", "OPTIONS", "an OPTIONS hint goes after the name of its table")
	s.Distinct = p.acceptOne("DISTINCT", "ALL") == "DISTINCT"
	s.Items = list(p, p.selectItem)
	if p.accept("FROM") {
		s.From = p.from()
	}
	s.Where = p.clause("WHERE")
	if p.accept("GROUP") {
		p.expect("BY")
		s.GroupBy = list(p, p.groupingItem)
	}
	s.Having = p.clause("HAVING")
	if p.accept("WINDOW") {
		s.Windows = map[string]*ast.Window{}
		for more := true; more; more = p.accept(",") {
			name := p.name()
			p.expect("AS")
			s.Windows[name.Text] = p.window()
		}
	}
	s.Qualify = p.clause("QUALIFY")
	return s
}

// clause reads a keyword and its expression, if they are there.
func (p *parser) clause(keyword string) ast.Expr {
	if !p.accept(keyword) {
		return nil
	}
	return p.expr()
}

func (p *parser) selectItem() ast.SelectItem {
	e := p.exprOrStar()
	if _, star := e.(*ast.Star); star {
		return ast.SelectItem{Expr: e}
	}
	return ast.SelectItem{Expr: e, Alias: p.alias()}
}

func (p *parser) groupingItem() ast.Expr {
	defer p.nest()()
	at := p.pos()
	switch {
	case p.accept("GROUPING", "SETS"):
		return call(at, "GROUPING SETS", enclosed(p, p.groupingItem)...)
	case p.accept("(", ")"):
		return call(at, "ROW")
	}
	return p.expr()
}

func (p *parser) orderBy() []ast.SortKey {
	if !p.accept("ORDER") {
		return nil
	}
	p.expect("BY")
	return list(p, func() ast.SortKey {
		key := ast.SortKey{Expr: p.expr(), Descending: p.acceptOne("ASC", "DESC") == "DESC"}
		key.NullsFirst = !key.Descending // NULL is the lowest value.
		if p.accept("NULLS") {
			key.NullsFirst = p.expectOne("FIRST", "LAST") == "FIRST"
		}
		return key
	})
}

func (p *parser) limits(query *ast.Query) {
	if p.accept("LIMIT") && !p.accept("ALL") {
		query.Limit = p.count()
	}
	if p.accept("OFFSET") {
		query.Offset = p.count()
		p.acceptOne("ROW", "ROWS")
	}
	if query.Limit != nil {
		return
	}
	if p.accept("LIMIT") {
		query.Limit = p.count()
	} else if p.accept("FETCH") {
		p.expectOne("FIRST", "NEXT")
		query.Limit = &ast.Count{Pos: p.pos(), Rows: 1}
		if p.peek(0).kind == numberToken {
			query.Limit = p.count()
		}
		p.expectOne("ROW", "ROWS")
		p.expect("ONLY")
	}
}

func (p *parser) count() *ast.Count { return &ast.Count{Pos: p.pos(), Rows: p.wholeNumber()} }

// window reads what follows OVER.
func (p *parser) window() *ast.Window {
	w := &ast.Window{Pos: p.pos()}
	if !p.accept("(") {
		w.Name = p.name()
		return w
	}
	if key := p.peek(0).key; p.peek(0).isName() && key != "PARTITION" && key != "ROWS" && key != "RANGE" {
		w.Name = p.name()
	}
	if p.accept("PARTITION") {
		p.expect("BY")
		w.PartitionBy = list(p, p.expr)
	}
	w.OrderBy = p.orderBy()
	if measure := p.acceptOne("ROWS", "RANGE"); measure != "" {
		w.Frame = &ast.Frame{Rows: measure == "ROWS"}
		between := p.accept("BETWEEN")
		if w.Frame.From = p.frameBound(); between {
			p.expect("AND")
			w.Frame.To = p.frameBound()
		}
	}
	p.refuse("a frame has all of the rows between its bounds", "EXCLUDE")
	p.expect(")")
	return w
}

func (p *parser) frameBound() (bound ast.FrameBound) {
	if p.accept("CURRENT", "ROW") {
		return bound
	}
	if !p.accept("UNBOUNDED") {
		bound.Distance = p.value()
	}
	if bound.Direction = 1; p.expectOne("PRECEDING", "FOLLOWING") == "PRECEDING" {
		bound.Direction = -1
	}
	return bound
}
