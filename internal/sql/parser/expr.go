package parser

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

func call(at ast.Pos, name string, args ...ast.Expr) *ast.Call {
	return &ast.Call{Pos: at, Name: name, Args: args}
}

// keyword makes an argument of a word that chooses what a function does.
func keyword(at ast.Pos, word string) ast.Expr {
	return &ast.Literal{Pos: at, Kind: ast.String, Text: word}
}

func null(at ast.Pos) ast.Expr { return &ast.Literal{Pos: at, Kind: ast.Null} }

func negatedIf(negated bool, e ast.Expr) ast.Expr {
	if negated {
		return call(e.Position(), "NOT", e)
	}
	return e
}

// expr reads an expression. From the loosest, the levels are OR, AND, NOT, comparisons and other tests, + and -,
// then *, /, % and ||, signs, and last fields and subscripts.
func (p *parser) expr() ast.Expr {
	defer p.nest()()
	return p.chain("OR", func() ast.Expr { return p.chain("AND", p.negation) })
}

func (p *parser) exprOrStar() ast.Expr {
	if at := p.pos(); p.accept("*") {
		return &ast.Star{Pos: at}
	}
	return p.expr()
}

// chain makes one call of a run of AND or OR, so that a long one is not a deep one.
func (p *parser) chain(operator string, operand func() ast.Expr) ast.Expr {
	first := operand()
	if !p.sees(operator) {
		return first
	}
	run := call(p.pos(), operator, first)
	for p.accept(operator) {
		run.Args = append(run.Args, operand())
	}
	return run
}

func (p *parser) negation() ast.Expr {
	if at := p.pos(); p.accept("NOT") {
		defer p.nest()()
		return call(at, "NOT", p.negation())
	}
	left := p.value()
	for test := p.test(left); test != nil; test = p.test(left) {
		left = test
	}
	return left
}

// test reads a comparison or another test of left. It returns nil if none follows.
func (p *parser) test(left ast.Expr) ast.Expr {
	at := p.pos()
	if operator := p.acceptOne("=", "<>", "!=", "<", "<=", ">", ">="); operator != "" {
		if operator == "!=" {
			operator = "<>"
		}
		if p.sees("ALL", "(") || p.sees("ANY", "(") || p.sees("SOME", "(") {
			return p.quantified(at, left, operator, p.next().key == "ALL")
		}
		return call(at, operator, left, p.value())
	}
	if p.accept("IS") {
		return p.isTest(at, left)
	}
	negated := p.accept("NOT")
	switch {
	case p.accept("BETWEEN"):
		between := &ast.Between{Pos: at, Value: left, Symmetric: p.acceptOne("SYMMETRIC", "ASYMMETRIC") == "SYMMETRIC"}
		between.Low = p.value()
		p.expect("AND")
		between.High = p.value()
		return negatedIf(negated, between)
	case p.accept("IN"):
		if p.opensQuery(p.at) {
			return negatedIf(negated, p.quantified(at, left, "=", false))
		}
		return negatedIf(negated, call(at, "IN", append([]ast.Expr{left}, enclosed(p, p.expr)...)...))
	case p.accept("LIKE"):
		return negatedIf(negated, p.match(at, "LIKE", left))
	case p.accept("SIMILAR", "TO"):
		return negatedIf(negated, p.match(at, "SIMILAR TO", left))
	case negated:
		p.unexpected("BETWEEN, IN, LIKE or SIMILAR TO")
	case p.sees("OVERLAPS", "("):
		return call(at, p.next().key, left, p.value())
	}
	return nil
}

func (p *parser) isTest(at ast.Pos, left ast.Expr) ast.Expr {
	prefix, negated := "IS ", p.accept("NOT")
	if negated {
		prefix = "IS NOT "
	}
	switch what := p.expectOne("NULL", "TRUE", "FALSE", "UNKNOWN", "DISTINCT", "JSON"); what {
	case "UNKNOWN":
		return call(at, prefix+"NULL", left)
	case "DISTINCT":
		p.expect("FROM")
		return call(at, prefix+"DISTINCT FROM", left, p.value())
	case "JSON":
		shape := cmp.Or(p.acceptOne("VALUE", "OBJECT", "ARRAY", "SCALAR"), "VALUE")
		return negatedIf(negated, call(at, "IS JSON", left, keyword(at, shape)))
	default:
		return call(at, prefix+what, left)
	}
}

// quantified reads the query or the list that a value is compared with.
func (p *parser) quantified(at ast.Pos, value ast.Expr, operator string, all bool) ast.Expr {
	if p.opensQuery(p.at) {
		return &ast.Quantified{Pos: at, Value: value, Operator: operator, All: all, Query: p.enclosedQuery()}
	}
	tests := enclosed(p, func() ast.Expr { return call(at, operator, value, p.expr()) })
	switch {
	case len(tests) == 1:
		return tests[0]
	case all:
		return call(at, "AND", tests...)
	}
	return call(at, "OR", tests...)
}

func (p *parser) subquery() ast.Expr { return &ast.Subquery{Pos: p.pos(), Query: p.enclosedQuery()} }

func (p *parser) match(at ast.Pos, name string, left ast.Expr) ast.Expr {
	match := call(at, name, left, p.value())
	if p.accept("ESCAPE") {
		match.Args = append(match.Args, p.value())
	}
	return match
}

// value reads an expression that has no test at its top.
func (p *parser) value() ast.Expr {
	return p.binary(func() ast.Expr { return p.binary(p.signed, "*", "/", "%", "||") }, "+", "-")
}

func (p *parser) binary(operand func() ast.Expr, operators ...string) ast.Expr {
	left := operand()
	for {
		at, operator := p.pos(), p.acceptOne(operators...)
		if operator == "" {
			return left
		}
		left = call(at, operator, left, operand())
	}
}

func (p *parser) signed() ast.Expr {
	at, sign := p.pos(), p.acceptOne("-", "+")
	if sign == "" {
		return p.postfix()
	}
	defer p.nest()()
	if sign == "+" {
		return p.signed()
	}
	// The sign is part of a number, so that the least INT is an INT.
	if p.peek(0).kind == numberToken {
		return &ast.Literal{Pos: at, Kind: ast.Number, Text: "-" + p.next().text}
	}
	return call(at, "-", p.signed())
}

func (p *parser) postfix() ast.Expr {
	e := p.primary()
	for {
		switch at := p.pos(); {
		case p.accept("["):
			e = call(at, "ITEM", e, p.expr())
			p.expect("]")
		case p.accept("."):
			e = &ast.Field{Pos: at, Row: e, Name: p.word()}
		case p.sees(":", ":"):
			p.fail(at, ":: is not supported; write CAST(value AS type)")
		default:
			return e
		}
	}
}
