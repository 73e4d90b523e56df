package binder

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// asOf binds the right side of a join that is FOR SYSTEM_TIME AS OF: a lookup by processing time, or a temporal join
// by event time.
func (b *Binder) asOf(join *ast.Join, left relation, use *ast.TableName) (right relation, _ pairing, err error) {
	time, err := b.scope(left, "FOR SYSTEM_TIME AS OF").bind(use.AsOf)
	if err == nil {
		within := b.env.Within
		b.env.Within = nil // A version from before a range of time can hold within it.
		right, err = b.named(use)
		b.env.Within = within
	}
	if _, alias := unaliased(join.Right); alias != nil && err == nil {
		right, err = right.renamed(alias.Name, alias.Columns)
	}
	switch {
	case err != nil:
		return right, nil, err
	case join.Kind != ast.Inner && join.Kind != ast.Left:
		return right, nil, join.Errorf("FOR SYSTEM_TIME AS OF cannot go with a %s JOIN; use JOIN or LEFT JOIN", join.Kind)
	case !left.node.Describe(time).IsProcessingTime():
		pair, err := temporal(join, use, left.node, right.node, time)
		return right, pair, err
	case !readsOneTable(right.node):
		return right, nil, use.Errorf("a lookup needs a table, or a view that only filters one and computes columns, and %q does more", use.Text)
	}
	return right, func(on *expr.Expr) (*plan.Node, error) {
		op := plan.Lookup{Carried: left.node.All(), Values: right.node.All(), Outer: join.Kind == ast.Left, Condition: on}
		return plan.New(join.Pos, op, left.node, right.node), nil
	}, nil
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

func temporal(join *ast.Join, use *ast.TableName, left, right *plan.Node, time *expr.Expr) (pairing, error) {
	column, isColumn := time.ColumnIndex()
	if !isColumn || !time.Type.IsTimestamp() {
		return nil, use.AsOf.Position().Errorf("FOR SYSTEM_TIME AS OF takes a column of the left side that has a WATERMARK, or a PROCTIME()")
	}
	v := versionsOf(right)
	switch {
	case v == nil || v.number >= 0:
		return nil, use.Errorf("%q has no versions to join by event time; use a table with a PRIMARY KEY and a WATERMARK, or a view that "+
			"keeps ROW_NUMBER() OVER (PARTITION BY key ORDER BY time DESC) = 1; for a lookup, write AS OF PROCTIME()", use.Text)
	case v.rows.Columns[v.time].Type.Kind != time.Type.Kind:
		return nil, use.AsOf.Position().Errorf("this time is %s, and that of the versions of %q is %s; declare both alike",
			time.Type, use.Text, v.rows.Columns[v.time].Type)
	}
	tests := plan.Map(v.tests, func(test int) *expr.Expr { return plan.Shift(v.rows.Ref(test), len(left.Columns)) })
	return func(on *expr.Expr) (*plan.Node, error) {
		op := plan.Join{Kind: joinKinds[join.Kind], Condition: plan.And(append(tests, plan.Conjuncts(on)...)),
			AsOf: &plan.AsOf{Time: column, VersionTime: v.time, Key: v.key}}
		return plan.New(join.Pos, op, left, v.rows).Pick(plan.Range(0, len(left.Columns)+len(right.Columns))), nil
	}, nil
}

// versions is every version of a table's or a view's rows. The other fields are places among the columns of rows,
// which start with the table's or the view's own.
type versions struct {
	rows   *plan.Node
	key    []int
	time   int
	tests  []int // A version that fails one of these is not in the view, but still replaces the one before.
	number int   // The row number of a deduplication that no filter has yet limited to 1; otherwise -1.
}

// versionsOf returns nil if a plan's rows have no versions.
func versionsOf(n *plan.Node) (v *versions) {
	switch op := n.Operator.(type) {
	case plan.Scan:
		return tableVersions(n, *op.Table, op.Columns)
	case plan.Rank:
		if op.First, op.Last = 1, 1; op.Deduplicates(n.Input()) && op.Order[0].Descending && n.Input().Describe(op.Order[0].Value).IsEventTime() {
			rows, places := n.Input().Extend(plan.Exprs(op))
			v = &versions{rows: rows, key: places[:len(op.PartitionBy)], time: places[len(op.PartitionBy)], number: -1}
			v.project(append(plan.Map(op.Carried, rows.Ref), expr.Int(types.BigInt, 1)), n.Names())
			v.number = len(op.Carried)
		}
	case plan.Project:
		if v = versionsOf(n.Input()); v != nil {
			v.project(op.Exprs, op.Names)
		}
	case plan.Filter:
		if v = versionsOf(n.Input()); v != nil {
			v.filter(plan.Conjuncts(op.Condition))
		}
	}
	return v
}

func tableVersions(scan *plan.Node, table plan.Table, columns []int) *versions {
	if len(table.PrimaryKey) == 0 || table.Time == nil {
		return nil
	}
	if table.Versions = connectors.ChangesOf(table.Source) != connectors.Inserts; table.Versions {
		scan = scan.With(plan.Scan{Table: &table, Columns: columns})
	}
	return &versions{rows: scan, key: table.PrimaryKey, time: len(table.Stored), number: -1}
}

func (v *versions) project(exprs []*expr.Expr, names []string) {
	project := plan.Project{Exprs: slices.Clone(exprs), Names: slices.Clone(names)}
	keep := func(place int) int {
		if at := slices.IndexFunc(project.Exprs, v.rows.Ref(place).Equal); at >= 0 {
			return at
		}
		project.Exprs, project.Names = append(project.Exprs, v.rows.Ref(place)), append(project.Names, v.rows.Columns[place].Name)
		return len(project.Exprs) - 1
	}
	if v.key, v.time, v.tests = plan.Map(v.key, keep), keep(v.time), plan.Map(v.tests, keep); v.number >= 0 {
		v.number = keep(v.number)
	}
	v.rows = v.rows.Then(project)
}

func (v *versions) filter(conditions []*expr.Expr) {
	conditions = slices.DeleteFunc(conditions, func(condition *expr.Expr) bool {
		column, least, most := plan.IntRange(condition)
		keepsLatest := column >= 0 && column == v.number && least <= 1 && most == 1
		if keepsLatest {
			v.number = -1
		}
		return keepsLatest
	})
	if len(conditions) > 0 {
		rows, places := v.rows.Extend([]*expr.Expr{plan.And(conditions)})
		v.rows, v.tests = rows, append(v.tests, places...)
	}
}
