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
var startsClause = setOf("MATCH_RECOGNIZE MINUS OFFSET OUTER PARTITION QUALIFY TABLESAMPLE WINDOW")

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

// objectName reads the name of a table or a view, which can be qualified by the one catalog and database there are.
func (p *parser) objectName() ast.Name {
	name := p.name()
	for _, qualifier := range []string{"default_catalog", "default_database"} {
		if name.Text == qualifier && p.accept(".") {
			name = p.word()
		}
	}
	if p.sees(".") {
		p.fail(name.Pos, "catalogs and databases are not supported; name the table without %q", name.Text+".")
	}
	return name
}
