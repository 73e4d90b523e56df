package binder

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// selection is the rows of a SELECT: the selected columns, and then any others that they are to be sorted by.
type selection struct {
	node     *plan.Node
	selected int
	sortBy   []int
}

func (b *Binder) selectBlock(query *ast.Select, order []ast.SortKey) (selection, error) {
	ttl, err := stateTTL(query)
	if err != nil {
		return selection{}, err
	}
	defer func(outer map[string]time.Duration) { b.ttl = outer }(b.ttl)
	b.ttl = ttl
	outerCalls := len(b.watermarkCalls)
	from, err := b.filteredInput(query)
	if err != nil {
		return selection{}, err
	}
	k := newBlock(from.node, query.Windows)
	k.ttl = ttl[nameOfTable(query.From)]
	if err := from.in("GROUP BY", nil).groupBy(k, query.GroupBy); err != nil {
		return selection{}, err
	}
	columns, err := from.in("SELECT", k).selectList(query.Items)
	if err != nil {
		return selection{}, err
	}
	rows := selection{selected: len(columns.Exprs)}
	having, havingErr := from.in("HAVING", k).optionalCondition(query.Having)
	qualify, qualifyErr := from.in("QUALIFY", k).withAliases(columns).optionalCondition(query.Qualify)
	rows.sortBy, err = from.in("ORDER BY", k).withAliases(columns).sortColumns(order, &columns, query.Distinct)
	if err = cmp.Or(havingErr, qualifyErr, err); err == nil {
		err = k.build(query.Pos, having, qualify)
	}
	if err == nil {
		columns.Exprs, err = each(columns.Exprs, k.resolve)
	}
	if err != nil {
		return selection{}, err
	}
	if rows.node = plan.New(query.Pos, columns, k.node); query.Distinct {
		rows.node = rows.node.Then(plan.Aggregate{Keys: rows.node.Refs(), TTL: k.ttl})
	}
	if calls := b.watermarkCalls[outerCalls:]; len(calls) > 0 {
		b.watermarkCalls = b.watermarkCalls[:outerCalls]
		rows.node, err = readWatermarks(rows.node, map[*plan.Node]*plan.Node{})
		return rows, calls[0].Wrap(err)
	}
	return rows, nil
}

// filteredInput binds FROM and WHERE.
func (b *Binder) filteredInput(query *ast.Select) (*scope, error) {
	input, err := oneRow(query.Pos), b.step()
	if err == nil && query.From != nil {
		input, err = b.table(query.From)
	}
	if err != nil {
		return nil, err
	}
	s := b.scope(input, "WHERE")
	condition, err := s.optionalCondition(query.Where)
	s.node = s.node.Where(plan.Conjuncts(condition)...)
	return s, err
}

func (s *scope) optionalCondition(e ast.Expr) (*expr.Expr, error) {
	if e == nil {
		return nil, nil
	}
	return s.condition(e)
}

// withAliases lets a scope refer to the selected columns.
func (s *scope) withAliases(columns plan.Project) *scope {
	s.aliases = map[string]*expr.Expr{}
	for i, name := range slices.Backward(columns.Names) {
		s.aliases[name] = columns.Exprs[i]
	}
	return s
}

func (s *scope) selectList(items []ast.SelectItem) (columns plan.Project, err error) {
	for _, item := range items {
		added := plan.Project{Names: []string{cmp.Or(item.Alias.Text, nameOf(item.Expr, len(columns.Names)))}}
		if star, ok := item.Expr.(*ast.Star); ok {
			added, err = s.star(star)
		} else {
			added.Exprs, err = each([]ast.Expr{item.Expr}, s.bind)
		}
		if err != nil {
			return columns, err
		}
		columns.Exprs, columns.Names = append(columns.Exprs, added.Exprs...), append(columns.Names, added.Names...)
		if len(columns.Exprs) > MaxColumns {
			break
		}
	}
	return columns, s.spendColumns(items[0].Expr, len(columns.Exprs))
}

// nameOf names a selected column that has no alias.
func nameOf(e ast.Expr, place int) string {
	switch e := e.(type) {
	case *ast.Reference:
		return e.Parts[len(e.Parts)-1].Text
	case *ast.Call:
		if groupWindows[e.Name] != nil {
			return strings.ToLower(e.Name)
		}
	}
	return fmt.Sprint("EXPR$", place)
}

func (s *scope) star(star *ast.Star) (plan.Project, error) {
	table, of := "", s.withFullTable(star.Of)
	if of != nil {
		table = of[0].Text
	}
	if places := s.of(table); len(places) > 0 && len(of) <= 1 {
		return plan.Project{
			Exprs: plan.Map(places, func(place int) *expr.Expr { return s.written(place, star.Pos) }),
			Names: s.names(table),
		}, nil
	}
	if star.Of == nil {
		return plan.Project{}, star.Errorf("* needs a FROM")
	}
	row, err := s.bind(&ast.Reference{Pos: star.Pos, Parts: star.Of})
	if err != nil {
		return plan.Project{}, err
	}
	if row.Type.Kind != types.KindRow {
		return plan.Project{}, star.Errorf(".* needs a table or a ROW, and %s is %s", row, row.Type)
	}
	return fieldsOf(row), nil
}

// sortColumns finds each sort key among the columns, and adds those that are not selected.
func (s *scope) sortColumns(order []ast.SortKey, columns *plan.Project, distinct bool) ([]int, error) {
	selected := len(columns.Exprs)
	return each(order, func(key ast.SortKey) (int, error) {
		if literal, ok := key.Expr.(*ast.Literal); ok && literal.Kind == ast.Number {
			if number, _ := strconv.Atoi(literal.Text); number >= 1 && number <= selected {
				return number - 1, orderable(key, columns.Exprs[number-1])
			}
			return 0, literal.Errorf("a number in ORDER BY is that of a selected column, from 1 to %d", selected)
		}
		value, err := s.sortValue(key)
		if err != nil {
			return 0, err
		}
		if place := slices.IndexFunc(columns.Exprs, value.Equal); place >= 0 {
			return place, nil
		}
		if distinct {
			return 0, key.Expr.Position().Errorf("with SELECT DISTINCT, ORDER BY can use only what is selected")
		}
		if len(columns.Exprs) >= MaxColumns {
			return 0, s.spendColumns(key.Expr, len(columns.Exprs)+1)
		}
		columns.Exprs, columns.Names = append(columns.Exprs, value), append(columns.Names, nameOf(key.Expr, len(columns.Names)))
		return len(columns.Exprs) - 1, nil
	})
}
