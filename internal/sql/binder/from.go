package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// table binds something in FROM.
func (b *Binder) table(table ast.Table, with *withQuery) (rows relation, err error) {
	if unnest, alias := asUnnest(table); unnest != nil {
		return b.unnest(oneRow(unnest.Pos), unnest, alias, false)
	}
	switch table := table.(type) {
	case *ast.TableName:
		if table.AsOf != nil {
			return rows, table.AsOf.Position().Errorf("FOR SYSTEM_TIME AS OF goes on the table after JOIN")
		}
		rows, err = b.named(table, with)
	case *ast.Alias:
		if rows, err = b.table(table.Table, with); err == nil {
			rows, err = rows.renamed(table.Name, table.Columns)
		}
	case *ast.Query:
		if rows.node, err = b.query(table, with, false); err == nil {
			rows = relationOf(rows.node, "")
		}
	case *ast.Join:
		rows, err = b.join(table, with)
	case *ast.TableFunction:
		rows, err = b.tableFunction(table, with)
	default:
		err = table.Position().Errorf("MATCH_RECOGNIZE and LATERAL subqueries are not supported")
	}
	if err != nil {
		return rows, err
	}
	return rows, b.spendColumns(table, len(rows.labels))
}

// unaliased returns what an alias is of, and the alias; or else the table itself, and nil.
func unaliased(table ast.Table) (ast.Table, *ast.Alias) {
	if alias, ok := table.(*ast.Alias); ok {
		return alias.Table, alias
	}
	return table, nil
}

func (b *Binder) named(use *ast.TableName, with *withQuery) (relation, error) {
	if err := b.step(); err != nil {
		return relation{}, err
	}
	for item := with; item != nil && use.Options == nil && use.Within == nil && !use.File; item = item.before {
		if item.Text == use.Text {
			item.used = true
			return b.view(item.CreateView, item.before)
		}
	}
	found, err := b.find(use, with)
	switch {
	case err != nil:
		return relation{}, err
	case found.table == nil && use.Options != nil:
		return relation{}, use.Errorf("%q is a view, and an OPTIONS hint needs a table", use.Text)
	case found.stream != nil:
		return relationOf(plan.New(use.Pos, *found.stream), use.Text), nil
	case found.view != nil:
		return b.expand(use, found)
	}
	node, err := b.scan(found.table, use)
	if err != nil {
		return relation{}, err
	}
	return relationOf(node, use.Text), nil
}

// find returns a table, a view or a file. WITH queries serve only to suggest a name.
func (b *Binder) find(use *ast.TableName, with *withQuery) (found object, err error) {
	if use.File {
		found.table, err = b.file(use.Name)
		return found, err
	}
	var others []string
	for ; with != nil; with = with.before {
		others = append(others, with.Text)
	}
	_, found, err = b.lookUp(use.Path, ast.KindTable, others...)
	return found, err
}

// expand binds a view, in the database that it was written in.
func (b *Binder) expand(use *ast.TableName, found object) (relation, error) {
	if b.open[found.view] {
		return relation{}, use.Errorf("view %q would be defined by itself", use.Text)
	}
	defer func(home address) { b.home, b.open[found.view] = home, false }(b.home)
	b.home, b.open[found.view] = found.home, true
	rows, err := b.view(found.view, nil)
	if err != nil {
		return relation{}, err
	}
	return rows.renamed(use.Name, nil)
}

func (b *Binder) join(join *ast.Join, with *withQuery) (relation, error) {
	left, err := b.table(join.Left, with)
	if err != nil {
		return relation{}, err
	}
	if unnest, alias := asUnnest(join.Right); unnest != nil {
		return b.joinUnnest(join, left, unnest, alias)
	}
	right, err := b.lookupSide(join, left, with)
	if err != nil {
		return relation{}, err
	}
	op := plan.Lookup{Carried: left.node.All(), Values: right.node.All(), Outer: join.Kind == ast.Left}
	rows := relation{plan.New(join.Pos, op, left.node, right.node), slices.Concat(left.labels, right.labels)}
	if op.Condition, err = b.scope(rows, "ON").optionalCondition(join.On); err != nil {
		return relation{}, err
	}
	if join.Natural || join.Using != nil {
		return b.joinUsing(join, op, left, right)
	}
	rows.node = plan.New(join.Pos, op, left.node, right.node)
	return rows, nil
}

// lookupSide binds the right side of a join, and refuses the join unless it is a lookup.
func (b *Binder) lookupSide(join *ast.Join, left relation, with *withQuery) (relation, error) {
	table, alias := unaliased(join.Right)
	use, _ := table.(*ast.TableName)
	if use == nil || use.AsOf == nil {
		b.refuse(join, "regular joins are not supported; to look rows up in a table that does not change, "+
			"write JOIN table FOR SYSTEM_TIME AS OF PROCTIME() AS name ON ...")
		return b.table(join.Right, with)
	}
	time, err := b.scope(left, "FOR SYSTEM_TIME AS OF").bind(use.AsOf)
	if err != nil {
		return relation{}, err
	}
	right, err := b.named(use, with)
	switch {
	case err != nil:
		return relation{}, err
	case !left.node.Describe(time).IsProcessingTime():
		b.refuse(use.AsOf, "temporal joins on event time are not supported; for a lookup, write AS OF PROCTIME() or a column computed by it")
	case join.Kind != ast.Inner && join.Kind != ast.Left:
		b.refuse(join, "a lookup cannot be a %s JOIN; use JOIN or LEFT JOIN", join.Kind)
	case !readsOneTable(right.node):
		b.refuse(use, "a lookup needs a table, or a view that only filters one and computes columns, and %q does more", use.Text)
	}
	if alias != nil {
		return right.renamed(alias.Name, alias.Columns)
	}
	return right, nil
}

func readsOneTable(n *plan.Node) bool {
	switch n.Operator.(type) {
	case plan.Filter, plan.Project:
		return readsOneTable(n.Input())
	case plan.Scan:
		return true
	}
	return false
}

// joinUsing joins on columns of the same name, and puts one of each pair before all the others.
func (b *Binder) joinUsing(join *ast.Join, op plan.Lookup, left, right relation) (relation, error) {
	leftScope, rightScope, using := b.scope(left, "USING"), b.scope(right, "USING"), join.Using
	for _, name := range left.names("") {
		if join.Natural && len(rightScope.matches("", name)) > 0 {
			using = append(using, ast.Name{Pos: join.Pos, Text: name})
		}
	}
	pairs := plan.New(join.Pos, op, left.node, right.node)
	labels := slices.Concat(left.labels, right.labels)
	var shared []int
	equalities, err := each(using, func(name ast.Name) (*expr.Expr, error) {
		mine, myErr := leftScope.place(name)
		theirs, theirErr := rightScope.place(name)
		if err := cmp.Or(myErr, theirErr); err != nil {
			return nil, err
		}
		theirs += len(left.labels)
		shared, labels[mine].merged, labels[theirs].merged = append(shared, mine), true, true
		return b.apply(name, "=", pairs.Ref(mine), pairs.Ref(theirs))
	})
	if err != nil {
		return relation{}, err
	}
	op.Condition = plan.And(equalities)
	merged := plan.Map(using, func(name ast.Name) label { return label{name: name.Text} })
	return relation{pairs.With(op, pairs.Inputs...).Pick(append(shared, pairs.All()...)), append(merged, labels...)}, nil
}
