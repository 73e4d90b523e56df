package binder

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/sql/subquery"
	"github.com/millrace-engine/millrace/internal/suggest"
)

var joinKinds = map[ast.JoinKind]dataflow.JoinKind{
	ast.Inner: dataflow.InnerJoin, ast.Left: dataflow.LeftJoin, ast.Right: dataflow.RightJoin, ast.Full: dataflow.FullJoin,
}

// pairing makes the node of a join, whose columns are the left's and then the right's, from a condition or nil.
type pairing func(on *expr.Expr) (*plan.Node, error)

func (b *Binder) join(join *ast.Join) (relation, error) {
	left, err := b.table(join.Left)
	if err != nil {
		return relation{}, err
	}
	if unnest, alias := b.asUnnest(join.Right); unnest != nil && unnestsInPlace(join) {
		return b.joinUnnest(join, left, unnest, alias)
	}
	right, pair, err := b.rightSide(join, left)
	if err != nil {
		return relation{}, err
	}
	if join.Natural || join.Using != nil {
		return b.joinUsing(join, left, right, pair)
	}
	rows := product(left, right)
	on, err := b.scope(rows, "ON").optionalCondition(join.On)
	if err != nil {
		return relation{}, err
	}
	var paired, after []*expr.Expr
	for _, condition := range plan.Conjuncts(on) {
		if join.Kind == ast.Inner && subquery.In(condition) {
			after = append(after, condition)
		} else {
			paired = append(paired, condition)
		}
	}
	if rows.node, err = pair(plan.And(paired)); err != nil {
		return relation{}, err
	}
	rows.node = rows.node.Where(after...)
	return rows, nil
}

func product(left, right relation) relation {
	return relation{left.node.With(plan.Join{Kind: dataflow.InnerJoin}, left.node, right.node), slices.Concat(left.labels, right.labels)}
}

// rightSide binds the right side of a join, which decides how the two are paired.
func (b *Binder) rightSide(join *ast.Join, left relation) (relation, pairing, error) {
	table, _ := unaliased(join.Right)
	if use, _ := table.(*ast.TableName); use != nil && use.AsOf != nil {
		return b.asOf(join, left, use)
	}
	outer, sees := &enclosing{scope: b.scope(left, "LATERAL")}, b.visible
	unnest, _ := b.asUnnest(table)
	if _, lateral := table.(*ast.Lateral); lateral || unnest != nil {
		sees = outer.view()
	}
	restore := b.seeing(sees)
	right, err := b.table(join.Right)
	restore()
	if err != nil {
		return relation{}, nil, err
	}
	if outer.Empty() {
		op := plan.Join{Kind: joinKinds[join.Kind], TTL: [2]time.Duration{b.ttl[nameOfTable(join.Left)], b.ttl[nameOfTable(join.Right)]}}
		return right, func(on *expr.Expr) (*plan.Node, error) {
			op.Condition = on
			return plan.New(join.Pos, op, left.node, right.node), nil
		}, nil
	}
	if join.Kind != ast.Inner && join.Kind != ast.Left {
		return relation{}, nil, join.Errorf("a table that reads the one before it cannot follow %s JOIN; use a comma, JOIN or LEFT JOIN", join.Kind)
	}
	return right, func(on *expr.Expr) (*plan.Node, error) {
		rows, err := b.subqueries.Expand(right.node)
		if err != nil {
			return nil, err
		}
		return subquery.Lateral(join.Pos, left.node, &outer.Correlation, rows, join.Kind == ast.Left, on)
	}, nil
}

// joinUsing joins on columns of the same name, and puts one for each pair before all the others.
func (b *Binder) joinUsing(join *ast.Join, left, right relation, pair pairing) (relation, error) {
	leftScope, rightScope, using := b.scope(left, "USING"), b.scope(right, "USING"), join.Using
	for _, name := range left.names("") {
		if join.Natural && len(rightScope.matches("", name)) > 0 {
			using = append(using, ast.Name{Pos: join.Pos, Text: name})
		}
	}
	if twin, found := repeated(join.Using); found {
		return relation{}, twin.Errorf("column %q is listed twice", twin.Text)
	}
	rows := product(left, right)
	var merged []*expr.Expr
	equalities, err := each(using, func(name ast.Name) (*expr.Expr, error) {
		mine, myErr := leftScope.place(name)
		theirs, theirErr := rightScope.place(name)
		if err := cmp.Or(myErr, theirErr); err != nil {
			return nil, err
		}
		theirs += len(left.labels)
		rows.labels[mine].merged, rows.labels[theirs].merged = true, true
		value, err := b.either(name, join.Kind, rows.node.Ref(mine), rows.node.Ref(theirs))
		if merged = append(merged, value); err != nil {
			return nil, err
		}
		return b.apply(name, "=", rows.node.Ref(mine), rows.node.Ref(theirs))
	})
	if err == nil {
		rows.node, err = pair(plan.And(equalities))
	}
	if err != nil {
		return relation{}, err
	}
	node := rows.node.Then(plan.Project{Exprs: append(merged, rows.node.Refs()...), Names: append(texts(using), rows.node.Names()...)})
	return relation{node, append(plan.Map(using, func(name ast.Name) label { return label{name: name.Text} }), rows.labels...)}, nil
}

// either returns the value of a column that both sides of a join have.
func (b *Binder) either(at ast.Node, kind ast.JoinKind, left, right *expr.Expr) (*expr.Expr, error) {
	switch kind {
	case ast.Right:
		return right, nil
	case ast.Full:
		return b.apply(at, "COALESCE", left, right)
	}
	return left, nil
}

// nameOfTable returns what a hint would call a table, or "" if it has no name.
func nameOfTable(table ast.Table) string {
	switch table := table.(type) {
	case *ast.Alias:
		return table.Text
	case *ast.TableName:
		return table.Text
	}
	return ""
}

// stateTTL reads a SELECT's STATE_TTL hint.
func stateTTL(query *ast.Select) (map[string]time.Duration, error) {
	if query.StateTTL == nil {
		return nil, nil
	}
	ttl, names := map[string]time.Duration{}, namesOfTables(query.From)
	for _, hint := range query.StateTTL {
		if hint.Key == "" || !slices.Contains(names, hint.Key) {
			return nil, hint.Errorf("STATE_TTL takes the name, or else the alias, of a table in this FROM, and none is %q%s", hint.Key, suggest.Hint(hint.Key, names))
		}
		options := connectors.NewOptions(map[string]string{hint.Key: hint.Value})
		if ttl[hint.Key] = cmp.Or(options.Duration(hint.Key, 0), dataflow.KeepForever); options.Err() != nil {
			return nil, hint.Wrap(options.Err())
		}
	}
	return ttl, nil
}

func namesOfTables(from ast.Table) []string {
	if join, ok := from.(*ast.Join); ok {
		return append(namesOfTables(join.Left), namesOfTables(join.Right)...)
	}
	return []string{nameOfTable(from)}
}
