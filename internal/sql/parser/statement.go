package parser

import (
	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// unsupportedStatements holds the first words of Flink's other statements.
var unsupportedStatements = setOf(`ADD ALTER ANALYZE CALL COMPILE DELETE DESC DESCRIBE LOAD MERGE REMOVE REPLACE SHOW
	STOP TRUNCATE UNLOAD UPDATE UPSERT USE`)

func (p *parser) script() []ast.Statement {
	var statements []ast.Statement
	for p.peek(0).kind != endToken {
		if !p.accept(";") {
			statements = append(statements, p.statement())
			p.endStatement()
		}
	}
	return statements
}

func (p *parser) endStatement() {
	if !p.accept(";") && p.peek(0).kind != endToken {
		p.unexpected(`";"`)
	}
}

func (p *parser) statement() ast.Statement {
	at := p.pos()
	switch {
	case p.accept("CREATE"):
		return p.create()
	case p.accept("DROP"):
		declaration, view := p.declaration("IF", "EXISTS")
		return &ast.Drop{Declaration: declaration, View: view}
	case p.accept("SET"):
		return &ast.Set{Option: p.option()}
	case p.accept("RESET"):
		if p.peek(0).kind == stringToken {
			return &ast.Reset{Pos: p.pos(), Key: p.text()}
		}
		return &ast.Reset{Pos: at}
	case p.accept("EXPLAIN"):
		p.explainDetails()
		return &ast.Explain{Pos: at, Statement: p.job()}
	case unsupportedStatements[p.peek(0).key]:
		p.fail(at, "%s statements are not supported", p.peek(0).key)
	}
	return p.job()
}

// explainDetails passes over Flink's choices of what to explain: there is one kind of plan.
func (p *parser) explainDetails() {
	details := []string{"ESTIMATED_COST", "CHANGELOG_MODE", "JSON_EXECUTION_PLAN", "PLAN_ADVICE"}
	if !p.accept("PLAN", "FOR") && p.acceptOne(details...) != "" {
		for p.accept(",") {
			p.expectOne(details...)
		}
	}
}

// job reads a statement that reads tables.
func (p *parser) job() ast.Statement {
	at := p.pos()
	p.accept("EXECUTE")
	switch {
	case p.sees("INSERT"):
		return p.insert()
	case p.accept("BEGIN"):
		p.expect("STATEMENT", "SET", ";")
		return p.statementSet(at)
	case p.accept("STATEMENT"):
		p.expect("SET", "BEGIN")
		return p.statementSet(at)
	case !p.sees("SELECT") && !p.sees("(") && !startsQuery[p.peek(0).key]:
		p.unexpected("a statement")
	}
	return p.query()
}

func (p *parser) statementSet(at ast.Pos) *ast.StatementSet {
	set := &ast.StatementSet{Pos: at}
	for p.sees("INSERT") {
		set.Inserts = append(set.Inserts, p.insert())
		p.endStatement()
	}
	if len(set.Inserts) == 0 {
		p.expect("INSERT")
	}
	p.expectOne("INSERT", "END")
	return set
}

func (p *parser) insert() *ast.Insert {
	insert := &ast.Insert{Pos: p.pos()}
	p.refuse("use INSERT INTO, with a sink whose 'output-mode' is 'complete'", "INSERT", "OVERWRITE")
	p.expect("INSERT", "INTO")
	insert.Table = &ast.TableName{Name: p.objectName(), Options: p.hints()}
	p.refuse("select the value as a column", "PARTITION")
	if p.sees("(") && !p.opensQuery(p.at) {
		insert.Columns = p.names()
	}
	insert.Query = p.query()
	return insert
}

func (p *parser) option() ast.Option {
	option := ast.Option{Pos: p.pos(), Key: p.text()}
	p.expect("=")
	option.Value = p.text()
	return option
}

// hints returns what OPTIONS hints say. It drops those that only advise Flink's optimizer.
func (p *parser) hints() []ast.Option {
	var options []ast.Option
	if !p.accept("/*+") {
		return nil
	}
	for more := true; more; more = p.accept(",") {
		p.refuse("state is kept until its window closes or the job ends", "STATE_TTL")
		if p.accept("OPTIONS") {
			options = append(options, enclosed(p, p.option)...)
		} else if p.word(); p.sees("(") {
			p.skipEnclosed()
		}
	}
	p.expect("*/")
	return options
}
