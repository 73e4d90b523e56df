package binder

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// schema binds a table's columns. It returns the table with no source, and its columns over all that a scan offers.
func (b *Binder) schema(declared *ast.CreateTable) (*plan.Table, plan.Project, error) {
	if err := b.spendColumns(declared, len(declared.Columns)); err != nil {
		return nil, plan.Project{}, err
	}
	table, err := storedColumns(declared)
	if err != nil {
		return nil, plan.Project{}, err
	}
	stored := b.scope(relationOf(plan.New(declared.Pos, plan.ScanAll(table)), declared.Text), "a computed column")
	asDeclared, err := b.readMetadata(declared, table)
	if err != nil {
		return nil, plan.Project{}, err
	}
	columns := plan.Project{Names: texts(columnNames(declared.Columns))}
	columns.Exprs, err = each(declared.Columns, func(c ast.Column) (*expr.Expr, error) {
		if c.Computed != nil {
			return stored.bind(c.Computed)
		}
		return stored.bind(&ast.Reference{Pos: c.Pos, Parts: []ast.Name{c.Name}})
	})
	if err == nil {
		columns.Exprs = plan.Map(columns.Exprs, plan.Substitute(asDeclared))
	}
	if err == nil && declared.Watermark != nil {
		err = b.watermark(declared.Watermark, table, columns)
	}
	return table, columns, err
}

func storedColumns(declared *ast.CreateTable) (*plan.Table, error) {
	if twin, found := repeated(columnNames(declared.Columns)); found {
		return nil, twin.Errorf("table %q has two columns named %q", declared.Text, twin.Text)
	}
	table := &plan.Table{Name: declared.Text}
	content := slices.DeleteFunc(slices.Clone(declared.Columns), func(c ast.Column) bool { return c.Metadata != "" })
	for _, c := range append(content, metadataColumns(declared)...) {
		if c.NotNull {
			table.NotNull = append(table.NotNull, len(table.Stored))
		}
		if c.Computed == nil {
			table.Stored = append(table.Stored, types.Field{Name: c.Text, Type: c.Type})
		}
	}
	if len(declared.Columns) == 0 {
		return nil, declared.Errorf("table %q has no columns; list them in parentheses after its name", declared.Text)
	}
	if _, err := storedPlaces(table, declared.PartitionedBy); err != nil {
		return nil, err
	}
	key, err := storedPlaces(table, declared.PrimaryKey)
	table.PrimaryKey, table.NotNull = key, plan.Merge(table.NotNull, key)
	return table, err
}

// storedPlaces finds some of a table's stored columns.
func storedPlaces(table *plan.Table, names []ast.Name) ([]int, error) {
	if twin, found := repeated(names); found {
		return nil, twin.Errorf("column %q is listed twice", twin.Text)
	}
	stored := types.Names(table.Stored)
	return each(names, func(name ast.Name) (int, error) {
		if place := slices.Index(stored, name.Text); place >= 0 {
			return place, nil
		}
		return 0, name.Errorf("table %q has no stored column %q%s", table.Name, name.Text, alternatives(name.Text, stored))
	})
}

// watermark gives a table its event time, and makes that column of columns the one that the scan offers.
func (b *Binder) watermark(declared *ast.Watermark, table *plan.Table, columns plan.Project) error {
	rows := relationOf(plan.New(declared.Column.Pos, plan.ScanAll(table)).Then(columns), table.Name)
	s := b.scope(rows, "a WATERMARK")
	place, err := s.place(declared.Column)
	if err != nil {
		return err
	}
	time := rows.node.Columns[place]
	switch {
	case time.IsProcessingTime():
		return declared.Column.Errorf("%q is processing time, which needs no watermark; leave the WATERMARK out", time.Name)
	case !time.Type.IsTimestamp() || time.Type.Precision > 3:
		return declared.Column.Errorf("a WATERMARK needs a TIMESTAMP or TIMESTAMP_LTZ of precision 3 or less, and %q is %s; declare "+
			"it so, or compute one, as in: event_time AS TO_TIMESTAMP_LTZ(millis, 3)", time.Name, time.Type)
	}
	formula := declared.Expr
	if isSourceWatermark(declared) {
		formula = &ast.Reference{Pos: declared.Column.Pos, Parts: []ast.Name{declared.Column}}
	}
	watermark, err := s.bind(formula)
	if err != nil {
		return err
	}
	if !watermark.Type.IsTimestamp() {
		return declared.Expr.Position().Errorf("a watermark must be a timestamp, and this is %s; write, say, %s - INTERVAL '5' SECOND",
			watermark.Type, time.Name)
	}
	table.Time, table.TimeName = columns.Exprs[place], time.Name
	columns.Exprs[place] = expr.Column(len(table.Stored), time.Name, time.Type)
	if watermark.Type.Kind != time.Type.Kind || watermark.Type.Precision > 3 {
		watermark = plan.Must(b.Session.Cast(watermark, types.Type{Kind: time.Type.Kind, Precision: 3}))
	}
	table.Watermark = plan.Substitute(columns.Exprs)(watermark)
	return nil
}

// scan reads a table. Uses of it in one statement share a source, unless hints set them apart.
func (b *Binder) scan(declared *ast.CreateTable, use *ast.TableName) (*plan.Node, error) {
	table, columns, err := b.schema(declared)
	if err != nil {
		return nil, err
	}
	if shared := b.sources[declared]; shared != nil && use.Options == nil {
		table = shared
	} else if err := b.connectSource(table, declared, use); err != nil {
		return nil, err
	}
	if table.Repeats = b.RepeatedChanges && connectors.ChangesOf(table.Source) == connectors.Retractions; table.Repeats && len(table.PrimaryKey) == 0 {
		return nil, use.Errorf("'table.exec.source.cdc-events-duplicate' tells changes apart by key, and table %q has none; give it a PRIMARY KEY", table.Name)
	}
	if use.Options == nil {
		b.sources[declared] = table
	}
	rows := plan.New(use.Pos, plan.ScanAll(table))
	if b.env.Within != nil && table.Time != nil && connectors.ChangesOf(table.Source) == connectors.Inserts {
		condition, err := b.env.Within(rows.Ref(len(table.Stored)), b.Session)
		if err != nil {
			return nil, use.Wrap(err)
		}
		rows = rows.Then(plan.Filter{Condition: condition})
	}
	return rows.Then(columns), nil
}
