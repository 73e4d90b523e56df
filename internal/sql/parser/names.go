package parser

import (
	"strings"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// reserved words need backticks to be names. Flink reserves hundreds more, which the grammar has no need to.
var reserved = setOf(`ALL AND AS BETWEEN BY CASE CREATE CROSS DISTINCT ELSE END EXCEPT EXISTS FALSE FETCH FOR FROM FULL
	GROUP HAVING IN INNER INSERT INTERSECT INTO IS JOIN LATERAL LEFT LIKE LIMIT NATURAL NOT NULL ON OR ORDER RIGHT SELECT
	TABLE THEN TRUE UNION USING VALUES WHEN WHERE WITH`)

// startsClause holds the other words that are not taken for an alias with no AS before it.
var startsClause = setOf("MATCH_RECOGNIZE MINUS OFFSET OUTER PARTITION PIVOT QUALIFY TABLESAMPLE WINDOW")

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

func (t token) isName() bool { return t.kind == quotedToken || t.kind == wordToken && !reserved[t.key] }

func (p *parser) name() ast.Name {
	if t := p.peek(0); reserved[t.key] {
		p.fail(p.pos(), "expected a name, found the keyword %s; to use it as a name, write `%s`", t.key, t.text)
	}
	return p.word()
}

// word reads a name in a place where a keyword would mean nothing, as after a dot.
func (p *parser) word() ast.Name {
	if kind := p.peek(0).kind; kind != wordToken && kind != quotedToken {
		p.unexpected("a name")
	}
	return ast.Name{Pos: p.pos(), Text: p.next().text}
}

func (p *parser) names() []ast.Name { return enclosed(p, p.name) }

// alias reads a name with or without AS, if there is one.
func (p *parser) alias() ast.Name {
	if p.accept("AS") {
		return p.name()
	}
	if t := p.peek(0); t.isName() && !startsClause[t.key] {
		p.tried = append(p.tried, "FROM", "WHERE", "GROUP", "HAVING", "ORDER", "LIMIT", "JOIN", "UNION")
		return p.name()
	}
	return ast.Name{}
}

// path reads a name, which can follow its database and that its catalog.
func (p *parser) path() ast.Path {
	path := ast.Path{Name: p.name()}
	for len(path.Within) < 2 && p.accept(".") {
		path.Within = append(path.Within, path.Name)
		path.Name = p.word()
	}
	return path
}

// tableName reads the name of a table or a view, or a string that names a file.
func (p *parser) tableName() *ast.TableName {
	if p.peek(0).kind == stringToken {
		return &ast.TableName{Path: ast.Path{Name: p.quoted()}, File: true}
	}
	return &ast.TableName{Path: p.path()}
}

// quoted reads a string that serves as a name.
func (p *parser) quoted() ast.Name { return ast.Name{Pos: p.pos(), Text: p.text()} }
