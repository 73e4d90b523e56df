package parser

import "github.com/millrace-engine/millrace/internal/sql/ast"

// matchRecognize reads what follows MATCH_RECOGNIZE.
func (p *parser) matchRecognize(at ast.Pos, input ast.Table) *ast.MatchRecognize {
	m := &ast.MatchRecognize{Pos: at, Input: input}
	if p.expect("("); p.accept("PARTITION", "BY") {
		m.PartitionBy = list(p, p.name)
	}
	if m.OrderBy = p.orderBy(); p.accept("MEASURES") {
		m.Measures = list(p, func() ast.SelectItem {
			value := p.expr()
			p.expect("AS")
			return ast.SelectItem{Expr: value, Alias: p.name()}
		})
	}
	p.refuse("use ONE ROW PER MATCH", "ALL", "ROWS", "PER", "MATCH")
	if p.accept("ONE", "ROW", "PER", "MATCH"); p.accept("AFTER") {
		p.expect("MATCH", "SKIP")
		p.skip(m)
	}
	p.expect("PATTERN", "(")
	for more := true; more; more = p.err == nil && !p.accept(")") {
		m.Pattern = append(m.Pattern, p.term())
	}
	m.Within = p.clause("WITHIN")
	p.refuse("name each variable apart", "SUBSET")
	p.expect("DEFINE")
	m.Define = list(p, func() ast.SelectItem {
		name := p.name()
		p.expect("AS")
		return ast.SelectItem{Alias: name, Expr: p.expr()}
	})
	p.closeList(")")
	return m
}

func (p *parser) skip(m *ast.MatchRecognize) {
	switch {
	case p.expectOne("PAST", "TO") == "PAST":
		p.expect("LAST", "ROW")
		m.Skip = ast.PastLastRow
	case p.accept("NEXT", "ROW"):
	case p.accept("FIRST"):
		m.Skip, m.SkipTo = ast.ToFirst, p.name()
	default:
		p.accept("LAST")
		m.Skip, m.SkipTo = ast.ToLast, p.name()
	}
}

// patternOperators are those of the SQL standard that Flink does not take either.
var patternOperators = map[string]string{"(": "a group", "|": "a choice", "^": "an anchor", "$": "an anchor",
	"{": "an exclusion", "PERMUTE": "PERMUTE"}

func (p *parser) term() ast.Term {
	if operator := patternOperators[p.peek(0).key]; operator != "" {
		p.fail(p.pos(), "%s is not supported in a PATTERN; write a run of variables, each with or without a quantifier", operator)
	}
	term := ast.Term{Name: p.name(), Least: 1, Most: 1}
	switch p.acceptOne("*", "+", "?", "{") {
	case "":
		return term
	case "*":
		term.Least, term.Most = 0, -1
	case "+":
		term.Most = -1
	case "?":
		term.Least = 0
	case "{":
		term.Least, term.Most = p.repetitions()
	}
	term.Reluctant = p.accept("?")
	return term
}

// repetitions reads the rest of {n}, {n,}, {,m} or {n,m}.
func (p *parser) repetitions() (least, most int64) {
	at := p.pos()
	if !p.sees(",") {
		least = p.wholeNumber()
	}
	if most = least; p.accept(",") {
		if most = -1; !p.sees("}") {
			most = p.wholeNumber()
		}
	}
	if p.expect("}"); most >= 0 && most < max(least, 1) {
		p.fail(at, "the most that a quantifier allows must be at least 1, and no less than the least")
	}
	return least, most
}
