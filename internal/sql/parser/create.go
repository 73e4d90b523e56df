package parser

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// kind reads what a CREATE, an ALTER or a DROP is of.
func (p *parser) kind() ast.Kind {
	p.accept("TEMPORARY") // Nothing outlives its session.
	p.refuse("use CREATE TABLE AS, with a sink whose 'output-mode' is 'complete'", "MATERIALIZED", "TABLE")
	p.refuse("call the model from a Go function", "MODEL")
	if p.accept("SYSTEM", "FUNCTION") {
		return ast.KindFunction
	}
	return ast.Kind(p.expectOne("TABLE", "VIEW", "FUNCTION", "DATABASE", "CATALOG"))
}

func (p *parser) declaration(condition ...string) ast.Declaration {
	return ast.Declaration{Conditional: p.accept(condition...), Path: p.path()}
}

func (p *parser) create() ast.Statement {
	replace := p.expectOne("CREATE", "REPLACE") == "REPLACE" || p.accept("OR", "REPLACE")
	kind := p.kind()
	declared := p.declaration("IF", "NOT", "EXISTS")
	switch declared.Replace = replace; kind {
	case ast.KindTable:
		return p.createTable(declared)
	case ast.KindView:
		return p.view(declared, p.query)
	case ast.KindFunction:
		return p.function(declared)
	}
	p.comment()
	return &ast.CreateNamespace{Declaration: declared, Kind: kind, Options: p.with()}
}

func (p *parser) with() []ast.Option {
	if !p.accept("WITH") {
		return nil
	}
	return enclosedOrEmpty(p, p.option)
}

func (p *parser) function(declared ast.Declaration) *ast.CreateFunction {
	p.expect("AS")
	function := &ast.CreateFunction{Declaration: declared, As: p.quoted()}
	if p.accept("LANGUAGE") {
		p.expectOne("JAVA", "SCALA", "PYTHON", "GO")
	}
	p.refuse("leave it out, and register the function in Go", "USING", "JAR")
	return function
}

func (p *parser) createTable(declared ast.Declaration) ast.Statement {
	table := &ast.CreateTable{Declaration: declared}
	var order []ast.Name
	if afterName := p.peek(2).key; p.sees("(") && (afterName == "," || afterName == ")") {
		order = p.names()
	} else if p.accept("(") {
		for more := true; more; more = p.accept(",") {
			p.tableElement(table)
		}
		p.closeList(")")
	}
	p.comment()
	p.refuse("leave it out", "DISTRIBUTED")
	if p.accept("PARTITIONED", "BY") {
		table.PartitionedBy = p.names()
	}
	if table.Options = p.with(); p.accept("AS") {
		return &ast.CreateTableAs{CreateTable: table, Order: order, Query: p.query()}
	}
	if order != nil {
		p.fail(order[0].Pos, "column %q needs a type, such as STRING, BIGINT or TIMESTAMP(3)", order[0].Text)
	}
	if p.accept("LIKE") {
		table.Like = p.like()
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
	view.Query, view.Written = written(p, query)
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
		table.Watermark.Expr, table.Watermark.Written = written(p, p.expr)
	case p.sees("CONSTRAINT"), p.sees("PRIMARY", "KEY"), p.sees("UNIQUE", "("):
		p.primaryKey(table, p.names)
	default:
		table.Columns = append(table.Columns, p.column(table))
	}
}

func (p *parser) column(table *ast.CreateTable) ast.Column {
	column := ast.Column{Name: p.name()}
	if p.accept("AS") {
		column.Computed, column.Written = written(p, p.expr)
	} else {
		column.Type, column.NotNull = p.constrainedType()
		if p.accept("METADATA") {
			if column.Metadata = column.Text; p.accept("FROM") {
				column.Metadata = cmp.Or(p.text(), column.Text)
			}
			column.Virtual = p.accept("VIRTUAL")
		}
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
	like := &ast.Like{Path: p.path(), Strategies: map[ast.Feature]ast.Strategy{
		ast.Constraints: ast.Including, ast.Generated: ast.Including, ast.Metadata: ast.Including, ast.Watermarks: ast.Including,
		ast.Partitions: ast.Including, ast.Options: ast.Overwriting,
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
