package binder

import (
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// withQuery is an item of WITH, and through before, all the others that are in view.
type withQuery struct {
	*ast.CreateView
	before *withQuery
	used   bool
}

// query binds a query. Unless it is outermost, its order matters only to its limit.
func (b *Binder) query(query *ast.Query, outer *withQuery, outermost bool) (*plan.Node, error) {
	if twin, found := repeated(plan.Map(query.With, func(item *ast.CreateView) ast.Name { return item.Name })); found {
		return nil, twin.Errorf("WITH has two queries named %q", twin.Text)
	}
	with := outer
	for _, item := range query.With {
		with = &withQuery{CreateView: item, before: with}
	}
	node, err := b.orderedBody(query, with, outermost)
	// WITH queries are bound where they are used. The rest are checked here.
	for ; with != outer && err == nil; with = with.before {
		if !with.used {
			_, err = b.view(with.CreateView, with.before)
		}
	}
	return node, err
}

func (b *Binder) view(view *ast.CreateView, with *withQuery) (relation, error) {
	node, err := b.query(view.Query, with, false)
	if err != nil {
		return relation{}, err
	}
	return relationOf(node, "").renamed(view.Name, view.Columns)
}

func (b *Binder) orderedBody(query *ast.Query, with *withQuery, outermost bool) (*plan.Node, error) {
	limited := query.Limit != nil || query.Offset != nil
	if query.OrderBy == nil && !limited {
		return b.body(query.Body, with, outermost)
	}
	block, isSelect := query.Body.(*ast.Select)
	if !isSelect {
		block = &ast.Select{Pos: query.Pos, Items: []ast.SelectItem{{Expr: &ast.Star{Pos: query.Pos}}},
			From: &ast.Query{Pos: query.Pos, Body: query.Body}}
	}
	rows, err := b.selectBlock(block, query.OrderBy, with)
	if err != nil {
		return nil, err
	}
	node := rows.node
	if limited || outermost {
		node = limit(query, node, rows.sortBy)
	}
	return node.Pick(plan.Range(0, rows.selected)), nil
}

// limit numbers rows in the query's order, and keeps those that its OFFSET and LIMIT ask for.
func limit(query *ast.Query, input *plan.Node, sortBy []int) *plan.Node {
	at := query.Pos
	if query.OrderBy != nil {
		at = query.OrderBy[0].Expr.Position()
	}
	node := plan.New(at, plan.Rank{Carried: input.All(), Order: sortKeys(query.OrderBy, sortBy)}, input)
	number, skipped := node.Ref(len(input.Columns)), int64(0)
	if query.Offset != nil {
		skipped = query.Offset.Rows
		node = node.Where(plan.Call(">", number, expr.Int(types.BigInt, skipped)))
	}
	if query.Limit != nil {
		node = node.Where(plan.Call("<=", number, expr.Int(types.BigInt, skipped+min(query.Limit.Rows, math.MaxInt64-skipped))))
	}
	return node
}

func (b *Binder) body(body ast.Body, with *withQuery, outermost bool) (*plan.Node, error) {
	switch body := body.(type) {
	case *ast.Select:
		rows, err := b.selectBlock(body, nil, with)
		return rows.node, err
	case *ast.Values:
		return b.values(body)
	case *ast.SetOperation:
		return b.setOperation(body, with)
	}
	return b.query(body.(*ast.Query), with, outermost)
}

func (b *Binder) setOperation(operation *ast.SetOperation, with *withQuery) (*plan.Node, error) {
	inputs, err := each(operation.Inputs, func(input ast.Body) (*plan.Node, error) { return b.body(input, with, false) })
	if err != nil {
		return nil, err
	}
	rows := plan.Map(inputs, (*plan.Node).Refs)
	if err := b.unify(operation.Operator, rows, func(i int) ast.Node { return operation.Inputs[i] }); err != nil {
		return nil, err
	}
	for i, input := range inputs {
		inputs[i] = input.Then(plan.Project{Exprs: rows[i], Names: inputs[0].Names()})
	}
	if operation.Operator != "UNION" {
		b.refuse(operation, "%s is not supported; of the set operations there is only UNION", operation.Operator)
	}
	union := plan.New(operation.Pos, plan.Union{}, inputs...)
	if !operation.All {
		return union.Distinct(), nil
	}
	return union, nil
}

// unify casts the values in each column of some rows to their common type.
func (b *Binder) unify(what string, rows [][]*expr.Expr, at func(row int) ast.Node) (err error) {
	common := slices.Repeat([]types.Type{types.Null}, len(rows[0]))
	for r, row := range rows {
		if len(row) != len(common) {
			return at(r).Position().Errorf("this part of %s has %d columns, and the first has %d", what, len(row), len(common))
		}
		for c, value := range row {
			wider, ok := expr.Common(common[c], value.Type)
			if !ok {
				return at(r).Position().Errorf("column %d of %s is %s here and %s before; CAST one of them", c+1, what, value.Type, common[c])
			}
			common[c] = wider
		}
	}
	for r, row := range rows {
		for c := 0; c < len(row) && err == nil; c++ {
			row[c], err = b.cast(at(r), row[c], common[c])
		}
	}
	return err
}

func (b *Binder) values(values *ast.Values) (*plan.Node, error) {
	if err := b.step(); err != nil {
		return nil, err
	}
	s := b.scope(oneRow(values.Pos), "VALUES")
	rows, err := each(values.Rows, func(row ast.Expr) ([]*expr.Expr, error) {
		if fields := rowFields(row); fields != nil {
			return each(fields, s.bind)
		}
		return each([]ast.Expr{row}, s.bind)
	})
	if err == nil {
		err = b.unify("VALUES", rows, func(i int) ast.Node { return values.Rows[i] })
	}
	if err != nil {
		return nil, err
	}
	array := plan.Call("ARRAY", plan.Map(rows, func(row []*expr.Expr) *expr.Expr { return plan.Call("ROW", row...) })...)
	node := s.node.Then(plan.Unnest{Collection: array})
	return node.Then(fieldsOf(node.Ref(0))), b.spendColumns(values, len(rows[0]))
}

func oneRow(at ast.Pos) relation { return relation{node: plan.New(at, plan.OneRow{})} }

// fieldsOf makes a column of each field of a row.
func fieldsOf(row *expr.Expr) plan.Project {
	return plan.Project{
		Exprs: plan.Map(plan.Range(0, len(row.Type.Fields)), func(i int) *expr.Expr { return expr.Field(row, i) }),
		Names: types.Names(row.Type.Fields),
	}
}
