package binder

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// AlterTable changes a table's declaration, unless what that leaves is wrong.
func (b *Binder) AlterTable(alter *ast.AlterTable) error {
	at, found, err := b.existing(alter.Declaration, ast.KindTable, "ALTER")
	if found.kind == "" {
		return err
	}
	table := *found.table
	table.Columns = slices.Clone(table.Columns)
	table.Options = append(slices.DeleteFunc(slices.Clone(table.Options), func(option ast.Option) bool {
		_, set := optionValues(alter.Set)[option.Key]
		return set || slices.Contains(texts(alter.Reset), option.Key)
	}), alter.Set...)
	switch {
	case alter.DropWatermark:
		table.Watermark = nil
	case alter.DropKey:
		table.PrimaryKey = nil
	case alter.DropColumns != nil:
		_, err = each(alter.DropColumns, func(name ast.Name) (int, error) { return removeColumn(&table, name) })
	case alter.RenameColumn != nil:
		err = renameColumn(&table, alter.RenameColumn[0], alter.RenameColumn[1])
	case alter.Add != nil, alter.Modify != nil:
		err = putElements(&table, alter)
	}
	if err != nil {
		return err
	}
	return b.keepTable(at, &table)
}

func declaredPlace(table *ast.CreateTable, name ast.Name) (int, error) {
	if place := findColumn(table.Columns, name.Text); place >= 0 {
		return place, nil
	}
	return 0, name.Errorf("table %q has no column %q%s", table.Text, name.Text, alternatives(name.Text, texts(columnNames(table.Columns))))
}

func removeColumn(table *ast.CreateTable, name ast.Name) (int, error) {
	place, err := declaredPlace(table, name)
	if err == nil {
		table.Columns = slices.Delete(table.Columns, place, place+1)
	}
	return place, err
}

func renameColumn(table *ast.CreateTable, from, to ast.Name) error {
	place, err := declaredPlace(table, from)
	if err != nil {
		return err
	}
	table.Columns[place].Name = to
	if key := slices.Index(texts(table.PrimaryKey), from.Text); key >= 0 {
		table.PrimaryKey = slices.Replace(slices.Clone(table.PrimaryKey), key, key+1, to)
	}
	return nil
}

// putElements carries out ADD or MODIFY.
func putElements(table *ast.CreateTable, alter *ast.AlterTable) (err error) {
	put := cmp.Or(alter.Add, alter.Modify)
	if alter.Add != nil && (put.Watermark != nil && table.Watermark != nil || put.PrimaryKey != nil && table.PrimaryKey != nil) {
		return alter.Errorf("a table has at most one WATERMARK and one PRIMARY KEY; use MODIFY to change them")
	}
	if table.Watermark = cmp.Or(put.Watermark, table.Watermark); put.PrimaryKey != nil {
		table.PrimaryKey = put.PrimaryKey
	}
	for _, column := range put.Columns {
		place := len(table.Columns)
		if alter.Modify != nil {
			place, err = removeColumn(table, column.Name)
		}
		if after, placed := alter.Places[column.Text]; placed && after.Text == "" {
			place = 0
		} else if placed && err == nil {
			place, err = declaredPlace(table, after)
			place++
		}
		if err != nil {
			return err
		}
		table.Columns = slices.Insert(table.Columns, place, column)
	}
	return nil
}
