package binder

import (
	"cmp"
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// visible is what a query can name besides its own tables and those of the catalog.
type visible struct {
	inQuery bool
	with    *withQuery
	outer   *enclosing
}

// withQuery is an item of WITH, and through what it sees, all the others that are in view.
type withQuery struct {
	*ast.CreateView
	sees visible
	expansion
}

// seeing changes what is visible, until its result is called.
func (b *Binder) seeing(v visible) (restore func()) {
	before := b.visible
	b.visible = v
	return func() { b.visible = before }
}

// query binds a query. Unless it is outermost, its order matters only to its limit.
func (b *Binder) query(query *ast.Query, outermost bool) (*plan.Node, error) {
	if twin, found := repeated(plan.Map(query.With, func(item *ast.CreateView) ast.Name { return item.Name })); found {
		return nil, twin.Errorf("WITH has two queries named %q", twin.Text)
	}
	defer b.seeing(b.visible)()
	b.visible.inQuery = true
	items := plan.Map(query.With, func(item *ast.CreateView) *withQuery {
		b.visible.with = &withQuery{CreateView: item, sees: b.visible}
		return b.visible.with
	})
	node, err := b.orderedBody(query, outermost)
	// WITH queries are bound where they are first used. The rest are checked here.
	for _, item := range slices.Backward(items) {
		if err == nil && item.rows.node == nil {
			_, err = b.use(&item.expansion, item.CreateView, item.sees)
		}
	}
	if err != nil {
		return nil, err
	}
	return b.subqueries.Expand(node)
}

// expansion is a view or a WITH query as it was bound. All of its uses in a statement share that plan, which lets the
// optimizer compute it once.
type expansion struct {
	rows        relation
	steps, work int // What it took, which each use is charged, since the optimizer may copy it.
}

func (b *Binder) use(e *expansion, view *ast.CreateView, sees visible) (_ relation, err error) {
	if e.rows.node != nil {
		b.steps += e.steps
		return e.rows, cmp.Or(b.step(), b.spend(e.work))
	}
	steps, work := b.steps, b.work
	e.rows, err = b.view(view, sees)
	e.steps, e.work = b.steps-steps, b.work-work
	return e.rows, err
}

func (b *Binder) view(view *ast.CreateView, sees visible) (relation, error) {
	defer b.seeing(sees)()
	node, err := b.query(view.Query, false)
	if err != nil {
		return relation{}, err
	}
	return relationOf(node, "").renamed(view.Name, view.Columns)
}

func (b *Binder) orderedBody(query *ast.Query, outermost bool) (*plan.Node, error) {
	limited := query.Limit != nil || query.Offset != nil
	if query.OrderBy == nil && !limited {
		return b.body(query.Body, outermost)
	}
	block, isSelect := query.Body.(*ast.Select)
	if !isSelect {
		block = &ast.Select{Pos: query.Pos, Items: []ast.SelectItem{{Expr: &ast.Star{Pos: query.Pos}}},
			From: &ast.Query{Pos: query.Pos, Body: query.Body}}
	}
	rows, err := b.selectBlock(block, query.OrderBy)
	if err != nil {
		return nil, err
	}
	node := rows.node
	order := orderOf(query.OrderBy, plan.Map(rows.sortBy, node.Ref))
	at := query.Pos
	if query.OrderBy != nil {
		at = query.OrderBy[0].Expr.Position()
	}
	if limited {
		node = limit(query, plan.New(at, numbering(node, dataflow.ByRowNumber, nil, order), node))
	} else if outermost {
		node = plan.New(at, plan.Sort{Carried: node.All(), Order: order}, node)
	}
	return node.Pick(plan.Range(0, rows.selected)), nil
}

// limit keeps the rows that a query's OFFSET and LIMIT ask for, by their numbers in the last column.
func limit(query *ast.Query, node *plan.Node) *plan.Node {
	number, skipped := node.Ref(len(node.Columns)-1), int64(0)
	if query.Offset != nil {
		skipped = query.Offset.Rows
		node = node.Where(plan.Call(">", number, expr.Int(types.BigInt, skipped)))
	}
	if query.Limit != nil {
		node = node.Where(plan.Call("<=", number, expr.Int(types.BigInt, skipped+min(query.Limit.Rows, math.MaxInt64-1-skipped))))
	}
	return node
}

func (b *Binder) body(body ast.Body, outermost bool) (*plan.Node, error) {
	switch body := body.(type) {
	case *ast.Select:
		rows, err := b.selectBlock(body, nil)
		return rows.node, err
	case *ast.Values:
		return b.values(body)
	case *ast.SetOperation:
		return b.setOperation(body)
	}
	return b.query(body.(*ast.Query), outermost)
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
