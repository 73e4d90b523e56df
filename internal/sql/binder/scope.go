package binder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// relation is a plan, and what SQL calls each of its columns.
type relation struct {
	node   *plan.Node
	labels []label
}

type label struct {
	table, name string
	path        string // The table's full name, unless it has an alias.
	merged      bool   // USING has made one column of this and its match, so it answers only to table.name.
}

func relationOf(node *plan.Node, table string) relation {
	return relation{node, plan.Map(node.Names(), func(name string) label { return label{table: table, name: name} })}
}

// renamed gives a relation an alias, and its columns too if any are listed.
func (r relation) renamed(alias ast.Name, columns []ast.Name) (relation, error) {
	if columns != nil && len(columns) != len(r.labels) {
		return r, alias.Errorf("%q must list one name for each of its columns (%s), and lists %d", alias.Text, listed(r.names("")), len(columns))
	}
	r.labels = slices.Clone(r.labels)
	for i := range r.labels {
		if r.labels[i].table, r.labels[i].path = alias.Text, ""; columns != nil {
			r.labels[i].name = columns[i].Text
		}
	}
	return r, nil
}

// of returns the places of a table's columns, or of those that * stands for if table is "".
func (r relation) of(table string) []int {
	return slices.DeleteFunc(r.node.All(), func(i int) bool { return !r.labels[i].answersTo(table) })
}

func (l label) answersTo(table string) bool {
	return table == "" && !l.merged || table != "" && (l.table == table || l.path == table)
}

func (r relation) names(table string) []string {
	return plan.Map(r.of(table), func(i int) string { return r.labels[i].name })
}

func (r relation) tables() []string {
	tables := slices.Compact(plan.Map(r.labels, func(l label) string { return l.table }))
	return slices.DeleteFunc(tables, func(table string) bool { return table == "" })
}

// scope is what the names in an expression can refer to.
type scope struct {
	*Binder
	relation
	byName  map[string][]int
	sees    visible
	pattern *patternScope           // Set in MATCH_RECOGNIZE.
	clause  string                  // Where the expression is, for messages.
	block   *block                  // Nil where aggregates and the like cannot be.
	aliases map[string]*expr.Expr   // In ORDER BY, the selected columns, which hide others.
	bound   map[ast.Expr]*expr.Expr // Some rewritings, as of CASE x WHEN, use one part many times.
}

func (b *Binder) scope(r relation, clause string) *scope {
	s := &scope{Binder: b, relation: r, byName: map[string][]int{}, sees: b.visible}
	for i, l := range r.labels {
		s.byName[l.name] = append(s.byName[l.name], i)
	}
	return s.in(clause, nil)
}

// in returns the scope for another clause over the same columns.
func (s *scope) in(clause string, within *block) *scope {
	return &scope{Binder: s.Binder, relation: s.relation, byName: s.byName, sees: s.sees, pattern: s.pattern, clause: clause, block: within,
		bound: map[ast.Expr]*expr.Expr{}}
}

func (s *scope) column(place int) *expr.Expr {
	return expr.Column(place, s.labels[place].name, s.node.Columns[place].Type)
}

func (s *scope) matches(table, name string) []int {
	return slices.DeleteFunc(slices.Clone(s.byName[name]), func(i int) bool { return !s.labels[i].answersTo(table) })
}

// place finds a column by its bare name.
func (s *scope) place(name ast.Name) (int, error) { return s.placeIn("", name) }

func (s *scope) placeIn(table string, name ast.Name) (int, error) {
	switch matches := s.matches(table, name.Text); {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) == 0:
		return 0, s.unknown(table, name)
	default:
		first, second := s.labels[matches[0]].table, s.labels[matches[1]].table
		if first == second || first == "" || second == "" {
			return 0, name.Errorf("column %q is ambiguous, since two have that name; rename one with AS", name.Text)
		}
		return 0, name.Errorf("column %q is ambiguous; write %s.%[1]s or %[3]s.%[1]s", name.Text, first, second)
	}
}

func (s *scope) unknown(table string, name ast.Name) error {
	subject, advice := "there is", alternatives(name.Text, s.names(table))
	if tables := s.tables(); table != "" || len(tables) == 1 {
		subject = fmt.Sprintf("table %q has", cmp.Or(table, tables[0]))
	}
	return name.Errorf("%s no column %q%s", subject, name.Text, advice)
}

// alternatives follows the news that a name is unknown.
func alternatives(name string, known []string) string {
	if len(known) == 0 {
		return "; a string goes in 'single quotes', and a column needs a FROM"
	}
	return cmp.Or(suggest.Hint(name, known), "; there are "+listed(known))
}

// reference resolves a column, with or without its table, and then any fields of it.
func (s *scope) reference(parts []ast.Name) (*expr.Expr, error) {
	if s.pattern != nil {
		return s.patternReference(parts)
	}
	if parts = s.withFullTable(parts); s.sees.outer != nil && !s.owns(parts) && s.reaches(parts) {
		return s.correlated(parts)
	}
	return s.ownReference(parts)
}

// withFullTable makes one name of a leading [catalog.]database.table, unless the first part means something else here.
func (s *scope) withFullTable(parts []ast.Name) []ast.Name {
	for count := 2; count <= min(len(parts), 3); count++ {
		if at := s.complete(parts[:count], ast.KindTable); s.objects[at].kind != "" && !s.reaches(parts) {
			return slices.Concat([]ast.Name{{Pos: parts[0].Pos, Text: at.String()}}, parts[count:])
		}
	}
	return parts
}

func (s *scope) ownReference(parts []ast.Name) (*expr.Expr, error) {
	value, fields, err := s.head(parts)
	for _, name := range fields {
		if err == nil {
			value, err = field(value, name)
		}
	}
	return value, err
}

func (s *scope) head(parts []ast.Name) (value *expr.Expr, fields []ast.Name, err error) {
	first := parts[0]
	if len(parts) == 1 && s.aliases[first.Text] != nil {
		return s.aliases[first.Text], nil, nil
	}
	if s.block != nil && s.block.window != nil && s.block.window.column == first.Text {
		value, fields = s.block.windowColumn(parts[1:])
		return value, fields, nil
	}
	table, isColumn := "", len(s.matches("", first.Text)) > 0
	if !isColumn && len(parts) == 1 {
		if rows := s.rowsWithField(first.Text); len(rows) == 1 {
			return s.written(rows[0], first.Pos), parts, s.spend(len(s.labels))
		}
		if strings.EqualFold(first.Text, "PI") { // It needs no parentheses, unless a column has its name.
			return plan.Call("PI"), nil, nil
		}
	}
	if len(parts) > 1 && (!isColumn || len(s.matches(first.Text, parts[1].Text)) > 0) {
		if table, parts = first.Text, parts[1:]; len(s.matches(table, parts[0].Text)) == 0 && len(s.of(table)) == 0 {
			return nil, nil, first.Errorf("there is no table or column %q here%s", table, alternatives(table, append(s.tables(), s.names("")...)))
		}
	}
	place, err := s.placeIn(table, parts[0])
	if err != nil {
		return nil, nil, err
	}
	return s.written(place, parts[0].Pos), parts[1:], nil
}

// rowsWithField finds the ROW columns that have a field. As in Flink, its name alone will do if only one has.
func (s *scope) rowsWithField(name string) []int {
	return slices.DeleteFunc(s.of(""), func(place int) bool {
		t := s.node.Columns[place].Type
		return t.Kind != types.KindRow || !slices.Contains(types.Names(t.Fields), name)
	})
}

// written returns a column, and remembers where it was used in case it turns out not to be grouped.
func (s *scope) written(place int, at ast.Pos) *expr.Expr {
	column := s.column(place)
	if s.block != nil {
		s.block.written[column] = at
	}
	return column
}

func field(row *expr.Expr, name ast.Name) (*expr.Expr, error) {
	if row.Type.Kind != types.KindRow {
		return nil, name.Errorf("only a ROW has fields, and what comes before %q is %s", name.Text, row.Type)
	}
	names := types.Names(row.Type.Fields)
	if index := slices.Index(names, name.Text); index >= 0 {
		return expr.Field(row, index), nil
	}
	return nil, name.Errorf("the row has no field %q%s", name.Text, alternatives(name.Text, names))
}
