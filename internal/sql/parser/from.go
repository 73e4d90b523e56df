package parser

import (
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// from reads tables and joins, all of which bind from the left, commas too.
func (p *parser) from() ast.Table {
	defer p.nest()()
	left := p.aliasedTable()
	for {
		join := &ast.Join{Pos: p.pos(), Kind: ast.Inner, Left: left}
		switch {
		case p.accept(","), p.accept("CROSS", "JOIN"):
			join.Right = p.aliasedTable()
		case p.joinKeywords(join):
			join.Right = p.aliasedTable()
			p.joinCondition(join)
		default:
			return left
		}
		left = join
	}
}

func (p *parser) joinKeywords(join *ast.Join) bool {
	p.refuse("use CROSS JOIN UNNEST", "CROSS", "APPLY")
	p.refuse("use LEFT JOIN UNNEST", "OUTER", "APPLY")
	p.refuse("use CROSS JOIN UNNEST", "LATERAL", "VIEW")
	join.Natural = p.accept("NATURAL")
	kind := p.acceptOne("INNER", "LEFT", "RIGHT", "FULL")
	if kind == "" && !join.Natural {
		return p.accept("JOIN")
	}
	if kind != "" && kind != "INNER" {
		join.Kind = ast.JoinKind(kind)
		p.accept("OUTER")
	}
	p.expect("JOIN")
	return true
}

func (p *parser) joinCondition(join *ast.Join) {
	switch {
	case join.Natural:
	case p.expectOne("ON", "USING") == "ON":
		join.On = p.expr()
	default:
		join.Using = p.names()
	}
}

func (p *parser) aliasedTable() ast.Table {
	table := p.aliased(p.table())
	if at := p.pos(); p.accept("MATCH_RECOGNIZE") {
		table = p.aliased(p.matchRecognize(at, table))
	}
	p.refuse("filter on RAND() instead", "TABLESAMPLE")
	p.refuse("use GROUP BY, with a FILTER on each aggregate", "PIVOT", "(")
	return table
}

func (p *parser) aliased(table ast.Table) ast.Table {
	name := p.alias()
	if name.Text == "" {
		return table
	}
	alias := &ast.Alias{Name: name, Table: table}
	if p.sees("(") {
		alias.Columns = p.names()
	}
	return alias
}

func (p *parser) table() ast.Table {
	lateral := p.accept("LATERAL") // UNNEST and table functions see the tables before them with or without.
	at := p.pos()
	switch {
	case p.opensQuery(p.at) && lateral:
		return &ast.Lateral{Query: p.enclosedQuery()}
	case p.opensQuery(p.at):
		return p.enclosedQuery()
	case p.accept("("):
		defer p.expect(")")
		return p.from()
	case p.accept("UNNEST", "("):
		unnest := &ast.Unnest{Pos: at, Collection: p.expr()}
		if p.sees(",") {
			p.fail(at, "UNNEST of several collections is not supported; unnest one WITH ORDINALITY, and subscript the others")
		}
		p.expect(")")
		unnest.Ordinality = p.accept("WITH", "ORDINALITY")
		return unnest
	case p.accept("TABLE", "("):
		defer p.expect(")")
		return p.tableFunction()
	case p.peek(0).isName() && p.peek(1).key == "(":
		return p.tableFunction()
	case !p.peek(0).isName() && !reserved[p.peek(0).key] && p.peek(0).kind != stringToken:
		p.unexpected("a table")
	}
	table := p.tableName()
	if table.Options = p.tableHints(); p.accept("FOR") {
		p.expect("SYSTEM_TIME", "AS", "OF")
		table.AsOf = p.value()
	}
	return table
}

func (p *parser) tableFunction() *ast.TableFunction {
	defer p.nest()()
	return &ast.TableFunction{Pos: p.pos(), Name: strings.ToUpper(p.name().Text), Args: enclosedOrEmpty(p, p.argument)}
}

func (p *parser) argument() ast.Argument {
	argument := ast.Argument{Pos: p.pos()}
	if p.peek(1).key == "=>" {
		argument.Name = strings.ToUpper(p.word().Text)
		p.next()
	}
	switch {
	case p.accept("DEFAULT"):
	case p.sees("DESCRIPTOR", "("):
		p.next()
		argument.Descriptor = p.names()
	case p.accept("TABLE"), p.opensQuery(p.at):
		argument.Table = p.table()
		argument.PartitionBy = p.partitionColumns()
	default:
		argument.Value = p.expr()
	}
	return argument
}

func (p *parser) partitionColumns() []ast.Name {
	if !p.accept("PARTITION", "BY") {
		return nil
	}
	if p.sees("(") {
		return p.names()
	}
	columns := []ast.Name{p.name()}
	for p.sees(",") && p.peek(2).key == "," {
		p.next()
		columns = append(columns, p.name())
	}
	return columns
}
