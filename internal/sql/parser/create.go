package parser

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

var unsupportedObjects = setOf("CATALOG DATABASE FUNCTION MATERIALIZED MODEL SYSTEM")

// declaration reads from after CREATE or DROP to the object's name.
func (p *parser) declaration(condition ...string) (declared ast.Declaration, view bool) {
	p.accept("TEMPORARY") // Nothing outlives its script.
	p.refuse("DROP it first", "OR", "REPLACE")
	if key := p.peek(0).key; unsupportedObjects[key] {
		p.fail(p.pos(), "%s is not supported; a script can declare tables and views", key)
	}
	view = p.expectOne("TABLE", "VIEW") == "VIEW"
	declared.Conditional = p.accept(condition...)
	declared.Name = p.objectName()
	return declared, view
}

func (p *parser) create() ast.Statement {
	declared, view := p.declaration("IF", "NOT", "EXISTS")
	if view {
		return p.view(declared, p.query)
	}
	table := &ast.CreateTable{Declaration: declared}
	if p.accept("(") {
		for more := true; more; more = p.accept(",") {
			p.tableElement(table)
		}
		p.closeList(")")
	}
	p.comment()
	p.refuse("leave it out", "DISTRIBUTED")
	p.refuse("keep the columns in the files themselves", "PARTITIONED", "BY")
	if p.accept("WITH") {
		table.Options = enclosedOrEmpty(p, p.option)
	}
	if p.accept("LIKE") {
		table.Like = p.like()
	}
	if p.sees("AS") {
		p.fail(p.pos(), "CREATE TABLE AS is not supported; declare the columns, then use INSERT INTO")
	}
	return table
}

// view reads what follows the name of a view or of a WITH query.
func (p *parser) view(declared ast.Declaration, query func() *ast.Query) *ast.CreateView {
	view := &ast.CreateView{Declaration: declared}
	if p.sees("(") {
		view.Columns = p.names()
	}
	p.comment()
	p.expect("AS")
	view.Query = query()
	return view
}

func (p *parser) comment() {
	if p.accept("COMMENT") {
		p.text()
	}
}

func (p *parser) tableElement(table *ast.CreateTable) {
	at := p.pos()
	switch {
	case p.accept("WATERMARK", "FOR"):
		if table.Watermark != nil {
			p.fail(at, "a table has at most one WATERMARK")
		}
		table.Watermark = &ast.Watermark{Column: p.name()}
		p.expect("AS")
		table.Watermark.Expr = p.expr()
	case p.sees("CONSTRAINT"), p.sees("PRIMARY", "KEY"), p.sees("UNIQUE", "("):
		p.primaryKey(table, p.names)
	default:
		table.Columns = append(table.Columns, p.column(table))
	}
}

func (p *parser) column(table *ast.CreateTable) ast.Column {
	column := ast.Column{Name: p.name()}
	if p.accept("AS") {
		column.Computed = p.expr()
	} else {
		column.Type, column.NotNull = p.constrainedType()
		p.refuse("no connector has metadata columns", "METADATA")
	}
	if p.sees("CONSTRAINT") || p.sees("PRIMARY") || p.sees("UNIQUE") {
		p.primaryKey(table, func() []ast.Name { return []ast.Name{column.Name} })
	}
	p.comment()
	return column
}

func (p *parser) primaryKey(table *ast.CreateTable, columns func() []ast.Name) {
	at := p.pos()
	if p.accept("CONSTRAINT") {
		p.name()
	}
	p.refuse("the one constraint is PRIMARY KEY ... NOT ENFORCED", "UNIQUE")
	p.expect("PRIMARY", "KEY")
	if table.PrimaryKey != nil {
		p.fail(at, "a table has at most one PRIMARY KEY")
	}
	table.PrimaryKey = columns()
	if !p.accept("NOT", "ENFORCED") {
		p.fail(at, "a PRIMARY KEY is trusted and not checked; add NOT ENFORCED after it")
	}
}

func (p *parser) like() *ast.Like {
	like := &ast.Like{Name: p.objectName(), Strategies: map[ast.Feature]ast.Strategy{
		ast.Constraints: ast.Including, ast.Generated: ast.Including, ast.Watermarks: ast.Including,
		ast.Options: ast.Overwriting,
	}}
	if !p.accept("(") {
		return like
	}
	chosen := map[string]ast.Strategy{}
	for p.err == nil && !p.accept(")") {
		strategy := ast.Strategy(p.expectOne("INCLUDING", "EXCLUDING", "OVERWRITING"))
		chosen[p.expectOne("ALL", "CONSTRAINTS", "DISTRIBUTION", "GENERATED", "METADATA", "OPTIONS", "PARTITIONS", "WATERMARKS")] = strategy
		p.accept(",")
	}
	for feature, fallback := range like.Strategies {
		like.Strategies[feature] = cmp.Or(chosen[string(feature)], chosen["ALL"], fallback)
	}
	return like
}
