package parser

import (
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

func (p *parser) drop() *ast.Drop {
	drop := &ast.Drop{Kind: p.kind(), Declaration: p.declaration("IF", "EXISTS")}
	drop.Cascade = drop.Kind == ast.KindDatabase && p.acceptOne("CASCADE", "RESTRICT") == "CASCADE"
	return drop
}

func (p *parser) use() *ast.Use {
	p.refuse("there is one set of functions", "MODULES")
	if p.peek(1).isName() && p.accept("CATALOG") {
		return &ast.Use{Kind: ast.KindCatalog, Path: p.path()}
	}
	return &ast.Use{Kind: ast.KindDatabase, Path: p.path()}
}

func (p *parser) alter() ast.Statement {
	at, kind := p.pos(), p.kind()
	declared := p.declaration("IF", "EXISTS")
	switch {
	case kind != ast.KindTable && kind != ast.KindView:
		p.fail(at, "ALTER %s is not supported; DROP it and CREATE it again", kind)
	case p.accept("RENAME", "TO"):
		return &ast.Rename{Declaration: declared, Kind: kind, To: p.path()}
	case kind == ast.KindView:
		return &ast.AlterView{CreateView: p.view(declared, p.query)}
	}
	return p.alterTable(declared)
}

func (p *parser) alterTable(declared ast.Declaration) *ast.AlterTable {
	alter := &ast.AlterTable{Declaration: declared}
	action := p.expectOne("SET", "RESET", "ADD", "MODIFY", "DROP", "RENAME")
	p.refuse("a table's partitions are those that its connector finds", "PARTITION")
	p.refuse("leave it out", "DISTRIBUTION")
	switch action {
	case "SET":
		alter.Set = enclosed(p, p.option)
	case "RESET":
		alter.Reset = enclosed(p, p.quoted)
	case "ADD":
		alter.Add, alter.Places = p.placedElements()
	case "MODIFY":
		alter.Modify, alter.Places = p.placedElements()
	case "DROP":
		p.dropElements(alter)
	case "RENAME":
		from := p.name()
		p.expect("TO")
		alter.RenameColumn = []ast.Name{from, p.name()}
	}
	return alter
}

// placedElements reads what ADD or MODIFY is of.
func (p *parser) placedElements() (*ast.CreateTable, map[string]ast.Name) {
	table, places, several := new(ast.CreateTable), map[string]ast.Name{}, p.accept("(")
	for more := true; more; more = several && p.accept(",") {
		at := len(table.Columns)
		switch p.tableElement(table); {
		case at == len(table.Columns):
		case p.accept("FIRST"):
			places[table.Columns[at].Text] = ast.Name{}
		case p.accept("AFTER"):
			places[table.Columns[at].Text] = p.name()
		}
	}
	if several {
		p.closeList(")")
	}
	return table, places
}

func (p *parser) dropElements(alter *ast.AlterTable) {
	switch {
	case p.accept("WATERMARK"):
		alter.DropWatermark = true
	case p.accept("PRIMARY", "KEY"):
		alter.DropKey = true
	case p.accept("CONSTRAINT"):
		alter.DropKey = p.name().Text != "" // A table has no other constraint.
	case p.sees("("):
		alter.DropColumns = p.names()
	default:
		alter.DropColumns = []ast.Name{p.name()}
	}
}

var showable = []string{"TABLES", "VIEWS", "COLUMNS", "FUNCTIONS", "USER FUNCTIONS", "DATABASES", "CATALOGS",
	"CURRENT DATABASE", "CURRENT CATALOG", "CREATE TABLE", "CREATE VIEW"}

func (p *parser) show(at ast.Pos) *ast.Show {
	show := &ast.Show{Pos: at}
	for _, what := range showable {
		if show.What == "" && p.accept(strings.Fields(what)...) {
			show.What = what
		}
	}
	switch {
	case show.What == "":
		p.fail(at, "SHOW %s is not supported; there are SHOW %s", p.peek(0).key, strings.Join(showable, ", "))
	case strings.HasPrefix(show.What, "CREATE"):
		show.Of = &ast.TableName{Path: p.path()}
		return show
	case show.What == "COLUMNS":
		p.expectOne("FROM", "IN")
		show.Of = p.tableName()
	case p.acceptOne("FROM", "IN") != "":
		show.Of = &ast.TableName{Path: p.path()}
	}
	show.Like = p.namePattern()
	return show
}

func (p *parser) namePattern() ast.Expr {
	at := p.pos()
	if !p.sees("NOT") && !p.sees("LIKE") && !p.sees("ILIKE") {
		return nil
	}
	negated, anyCase := p.accept("NOT"), p.expectOne("LIKE", "ILIKE") == "ILIKE"
	name, pattern := ast.Expr(&ast.Reference{Pos: at, Parts: []ast.Name{{Pos: at, Text: "name"}}}), keyword(at, p.text())
	if anyCase {
		name, pattern = call(at, "LOWER", name), call(at, "LOWER", pattern)
	}
	return negatedIf(negated, call(at, "LIKE", name, pattern))
}

func (p *parser) describeTable(at ast.Pos) *ast.Show {
	if p.peek(1).isName() {
		if key := p.peek(0).key; key == "CATALOG" || key == "DATABASE" || key == "FUNCTION" || key == "JOB" || key == "MODEL" {
			p.fail(at, "DESCRIBE %s is not supported; only tables, views and queries can be described", key)
		}
		p.accept("EXTENDED")
	}
	if startsQuery[p.peek(0).key] {
		return &ast.Show{Pos: at, What: "COLUMNS", Query: p.query()}
	}
	return &ast.Show{Pos: at, What: "COLUMNS", Of: p.tableName()}
}
