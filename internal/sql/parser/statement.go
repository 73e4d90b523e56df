package parser

import (
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"strings"
)

// unsupportedStatements holds the first words of Flink's other statements.
var unsupportedStatements = setOf("ANALYZE CALL COMPILE DELETE LOAD MERGE STOP TRUNCATE UNLOAD UPDATE UPSERT")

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
	case p.sees("CREATE"), p.sees("REPLACE"):
		return p.create()
	case p.accept("DROP"):
		return p.drop()
	case p.accept("ALTER"):
		return p.alter()
	case p.accept("USE"):
		return p.use()
	case p.accept("SHOW"):
		return p.show(at)
	case p.accept("DESCRIBE"), p.accept("DESC"):
		return p.describeTable(at)
	case p.sees("ADD", "JAR"), p.sees("REMOVE", "JAR"):
		p.fail(at, "%s JAR is not supported, since no Java runs here; leave it out, and write functions in Go", p.peek(0).key)
	case p.accept("SET"):
		if p.sees(";") || p.peek(0).kind == endToken {
			return &ast.Show{Pos: at, What: "SETTINGS"}
		}
		if p.peek(0).kind == wordToken {
			return &ast.Set{Option: p.bareOption()}
		}
		return &ast.Set{Option: p.option()}
	case p.accept("RESET"):
		if p.peek(0).kind == stringToken {
			return &ast.Reset{Pos: p.pos(), Key: p.text()}
		}
		return &ast.Reset{Pos: at}
	case p.accept("EXPLAIN"):
		return p.explain(at)
	case unsupportedStatements[p.peek(0).key]:
		p.fail(at, "%s statements are not supported", p.peek(0).key)
	}
	return p.job()
}

func (p *parser) explain(at ast.Pos) *ast.Explain {
	if p.explainDetails(); !p.sees("CREATE") && !p.sees("REPLACE") {
		return &ast.Explain{Pos: at, Statement: p.job()}
	}
	created := p.create()
	if _, hasPlan := created.(*ast.CreateTableAs); !hasPlan {
		p.fail(at, "of the CREATE statements, only CREATE TABLE AS has a plan to explain")
	}
	return &ast.Explain{Pos: at, Statement: created}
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
	p.refuse("run the script itself", "EXECUTE", "PLAN")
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
	p.expect("INSERT")
	if insert.Overwrite = p.expectOne("INTO", "OVERWRITE") == "OVERWRITE"; insert.Overwrite && p.peek(1).isName() {
		p.accept("TABLE")
	}
	insert.Table = &ast.TableName{Path: p.path(), Options: p.tableHints()}
	if p.accept("PARTITION") {
		insert.Partition = enclosed(p, func() ast.SelectItem {
			name := p.name()
			p.expect("=")
			return ast.SelectItem{Alias: name, Expr: p.value()}
		})
	}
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

// bareOption reads key = value with no quotes round the key, which Flink's client still takes after SET.
func (p *parser) bareOption() ast.Option {
	option := ast.Option{Pos: p.pos(), Key: p.textUpTo("=")}
	if p.expect("="); p.peek(0).kind == stringToken {
		option.Value = p.text()
	} else if option.Value = p.textUpTo(";"); option.Value == "" || strings.Contains(option.Value, "\n") {
		p.fail(option.Pos, "write this as SET 'key' = 'value';")
	}
	return option
}

// textUpTo returns the script as it is written, up to a symbol or the end of the statement.
func (p *parser) textUpTo(symbol string) string {
	start := p.peek(0).start
	end := start
	for p.peek(0).kind != endToken && !p.sees(symbol) && !p.sees(";") {
		end = p.next().end
	}
	return p.source.Text[start:end]
}

// hints returns the options of one kind of hint, and refuses the other kind with some advice. It drops the hints
// that only steer Flink's optimizer.
func (p *parser) hints(wanted, misplaced, advice string) (options []ast.Option) {
	if !p.accept("/*+") {
		return nil
	}
	for more := true; more; more = p.accept(",") {
		if p.sees(misplaced) {
			p.fail(p.pos(), "%s", advice)
		}
		if p.accept(wanted) {
			options = append(options, enclosed(p, p.option)...)
		} else if p.word(); p.sees("(") {
			p.skipEnclosed()
		}
	}
	p.expect("*/")
	return options
}

func (p *parser) tableHints() []ast.Option {
	return p.hints("OPTIONS", "STATE_TTL", "a STATE_TTL hint goes after SELECT")
}
