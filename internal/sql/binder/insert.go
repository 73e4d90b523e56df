package binder

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// Inserts binds the inserts of one job.
func (b *Binder) Inserts(inserts ...*ast.Insert) ([]plan.Output, error) {
	b.begin(inserts[0])
	return each(inserts, b.insert)
}

func (b *Binder) insert(insert *ast.Insert) (plan.Output, error) {
	declared, err := b.findTable(insert.Table.Path, "INSERT")
	if err != nil {
		return plan.Output{}, err
	}
	query, err := b.query(insert.Query, true)
	if err != nil {
		return plan.Output{}, err
	}
	return b.write(insert, declared, query)
}

// write sends a query's rows to a table.
func (b *Binder) write(insert *ast.Insert, declared *ast.CreateTable, query *plan.Node) (plan.Output, error) {
	declared = withoutVirtual(*declared)
	table, err := storedColumns(declared)
	if err != nil {
		return plan.Output{}, err
	}
	table.Stored = anyLength(types.Row(table.Stored...)).Fields
	values, err := b.assign(insert, declared, table, query)
	if err != nil {
		return plan.Output{}, err
	}
	c, err := b.connect(declared, insert.Table, table)
	if err != nil {
		return plan.Output{}, err
	}
	if c.Sink == nil {
		return plan.Output{}, insert.Table.Errorf("table %q cannot be written: the '%s' connector only reads", table.Name, c.Name)
	}
	if err := b.writeMetadata(declared, c.table.Metadata, values); err != nil {
		return plan.Output{}, err
	}
	if c.overwrite = insert.Overwrite; c.overwrite {
		c.at = insert.Pos
	}
	query = query.Then(plan.Project{Exprs: values, Names: types.Names(table.Stored)})
	return plan.Output{Pos: insert.Table.Pos, Name: table.Name, Query: query, NotNull: table.NotNull,
		PrimaryKey: table.PrimaryKey, Pin: c.pin, Timed: c.wantsWatermarks(), Sink: c.sink, Redeclare: c.redeclare}, nil
}

// wantsWatermarks asks a trial sink, since the real one is made only after the scans. That one reports any fault.
func (c *connection) wantsWatermarks() bool {
	trial, err := c.Sink(c.table)
	timed, asks := trial.(connectors.Timed)
	return err == nil && asks && timed.WantsWatermarks()
}

// anyLength takes the lengths out of a type: as in Flink, INSERT neither cuts nor pads a string.
func anyLength(t types.Type) types.Type {
	switch {
	case t.IsText():
		return types.String
	case t.IsBinary():
		return types.Bytes
	case t.IsNested():
		t.Fields = plan.Map(t.Fields, func(f types.Field) types.Field { return types.Field{Name: f.Name, Type: anyLength(f.Type)} })
	}
	return t
}

// assign returns the value, over the query, of each of the table's stored columns.
func (b *Binder) assign(insert *ast.Insert, declared *ast.CreateTable, table *plan.Table, query *plan.Node) ([]*expr.Expr, error) {
	fixed, err := b.partitionValues(insert, declared, table)
	if err != nil {
		return nil, err
	}
	targets, err := storedPlaces(table, insert.Columns)
	if err != nil {
		return nil, err
	}
	if insert.Columns == nil {
		inOrder := plan.Map(declared.Columns, func(c ast.Column) int { return slices.Index(types.Names(table.Stored), c.Text) })
		targets = slices.DeleteFunc(inOrder, func(place int) bool { return place < 0 || fixed[place] != nil })
	}
	if len(targets) != len(query.Columns) {
		return nil, insert.Query.Errorf("the INSERT needs a value for each of (%s), and the query gives (%s); select %d, "+
			"or list the columns after the table's name", listed(types.Names(plan.At(table.Stored, targets))), listed(query.Names()), len(targets))
	}
	return each(plan.Range(0, len(table.Stored)), func(place int) (*expr.Expr, error) {
		target, from := table.Stored[place], slices.Index(targets, place)
		switch {
		case fixed[place] != nil && from >= 0:
			return nil, insert.Columns[from].Errorf("column %q has a value in PARTITION already", target.Name)
		case fixed[place] != nil:
			return fixed[place], nil
		case from < 0 && slices.Contains(table.NotNull, place):
			return nil, insert.Table.Errorf("column %q of table %q is NOT NULL; add it to the list of columns", target.Name, table.Name)
		case from < 0:
			return expr.Null(target.Type), nil
		case !expr.Assignable(query.Columns[from].Type, target.Type):
			return nil, insert.Query.Errorf("column %d of the query (%s) is %s, and column %q of table %q is %s; CAST it",
				from+1, query.Columns[from].Name, query.Columns[from].Type, target.Name, table.Name, target.Type)
		}
		return b.cast(insert.Query, query.Ref(from), target.Type)
	})
}

// partitionValues returns the constants that PARTITION gives to some stored columns, by their places.
func (b *Binder) partitionValues(insert *ast.Insert, declared *ast.CreateTable, table *plan.Table) (map[int]*expr.Expr, error) {
	places, err := storedPlaces(table, plan.Map(insert.Partition, func(item ast.SelectItem) ast.Name { return item.Alias }))
	values := map[int]*expr.Expr{}
	for i := 0; i < len(places) && err == nil; i++ {
		item := insert.Partition[i]
		if !slices.Contains(texts(declared.PartitionedBy), item.Alias.Text) {
			return nil, item.Alias.Errorf("table %q is not PARTITIONED BY %q; select the value as a column", table.Name, item.Alias.Text)
		}
		values[places[i]], err = b.scope(oneRow(insert.Pos), "PARTITION").bind(&ast.Cast{Pos: item.Alias.Pos, Value: item.Expr, To: table.Stored[places[i]].Type})
	}
	return values, err
}

func (b *Binder) cast(at ast.Node, value *expr.Expr, to types.Type) (*expr.Expr, error) {
	converted, err := b.Session.Cast(value, to)
	if err != nil {
		return nil, at.Position().Wrap(err)
	}
	return converted.At(at.Position().String()), nil
}
