package parser

import (
	"cmp"
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

func (p *parser) functionCall() ast.Expr {
	defer p.nest()()
	c := call(p.pos(), strings.ToUpper(p.next().text))
	p.expect("(")
	if c.Name == "CAST" || c.Name == "TRY_CAST" {
		cast := &ast.Cast{Pos: c.Pos, Value: p.expr(), Try: c.Name == "TRY_CAST"}
		p.expect("AS")
		cast.To = p.dataType()
		p.expect(")")
		return cast
	}
	if !p.sees(")") || c.Name == "JSON_OBJECT" || c.Name == "JSON_ARRAY" {
		c.Args = p.arguments(c)
	}
	p.nullTreatment(c)
	p.refuse("an aggregate takes rows in the order that they arrive", "ORDER", "BY")
	p.closeList(")")
	p.nullTreatment(c)
	p.refuse("an aggregate takes rows in the order that they arrive", "WITHIN", "GROUP")
	if p.accept("FILTER", "(") {
		p.expect("WHERE")
		c.Filter = p.expr()
		p.expect(")")
	}
	if p.accept("OVER") {
		c.Over = p.window()
	}
	return c
}

func (p *parser) nullTreatment(c *ast.Call) {
	if p.accept("IGNORE", "NULLS") {
		c.IgnoreNulls = true
	} else if p.accept("RESPECT", "NULLS") {
		c.RespectNulls = true
	}
}

func (p *parser) arguments(c *ast.Call) []ast.Expr {
	switch c.Name {
	case "EXTRACT":
		return p.separated(p.timeUnit(), "FROM")
	case "TIMESTAMPADD", "TIMESTAMPDIFF":
		return p.separated(p.timeUnit())
	case "FLOOR", "CEIL", "CEILING":
		value := p.expr()
		if p.accept("TO") {
			return []ast.Expr{value, p.timeUnit()}
		}
		return p.separated(value)
	case "POSITION":
		return p.separated(p.value(), "IN", "FROM")
	case "SUBSTRING":
		return p.separated(p.expr(), "FROM", "FOR")
	case "OVERLAY":
		return p.separated(p.expr(), "PLACING", "FROM", "FOR")
	case "TRIM":
		return p.trimArguments()
	case "JSON_VALUE", "JSON_QUERY", "JSON_EXISTS":
		return p.jsonPathArguments(c.Name)
	case "JSON_OBJECT", "JSON_OBJECTAGG", "JSON_ARRAY", "JSON_ARRAYAGG":
		return p.jsonParts(c.Name)
	}
	c.Distinct = p.acceptOne("DISTINCT", "ALL") == "DISTINCT"
	return list(p, p.exprOrStar)
}

// separated reads the arguments after the first, each of which follows a comma or the next of the keywords.
func (p *parser) separated(first ast.Expr, keywords ...string) []ast.Expr {
	args := []ast.Expr{first}
	for p.accept(",") || len(args) <= len(keywords) && p.accept(keywords[len(args)-1]) {
		args = append(args, p.expr())
	}
	return args
}

func (p *parser) timeUnit() ast.Expr {
	at, name := p.pos(), strings.TrimPrefix(p.peek(0).key, "SQL_TSI_")
	if p.peek(0).kind != wordToken {
		p.unexpected("a unit of time such as DAY")
	}
	if p.next(); findUnit(name) >= 0 {
		name = units[findUnit(name)].name
	}
	return keyword(at, name)
}

func (p *parser) trimArguments() []ast.Expr {
	at := p.pos()
	side, characters := keyword(at, cmp.Or(p.acceptOne("BOTH", "LEADING", "TRAILING"), "BOTH")), keyword(at, " ")
	if !p.accept("FROM") {
		first := p.expr()
		if !p.accept("FROM") {
			return []ast.Expr{side, characters, first}
		}
		characters = first
	}
	return []ast.Expr{side, characters, p.expr()}
}
