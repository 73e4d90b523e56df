package binder

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// CreateTable declares a table. Its options are checked when it is used, since it may be meant only for LIKE.
func (b *Binder) CreateTable(table *ast.CreateTable) error {
	at, free, err := b.vacancy(table.Declaration, ast.KindTable)
	if !free {
		return err
	}
	if table.Like != nil {
		if table, err = b.inherit(*table); err != nil {
			return err
		}
	}
	return b.keepTable(at, table)
}

func (b *Binder) keepTable(at address, table *ast.CreateTable) error {
	if _, _, err := b.schema(table); err != nil {
		return err
	}
	b.objects[at] = object{kind: ast.KindTable, table: table}
	return nil
}

// CreateTableAs binds the insert of a CREATE TABLE AS, and returns the function that declares its table. It returns
// no output if IF NOT EXISTS finds the table there.
func (b *Binder) CreateTableAs(create *ast.CreateTableAs) (_ []plan.Output, declare func() error, err error) {
	at, free, err := b.vacancy(create.Declaration, ast.KindTable)
	if !free {
		return nil, nil, err
	}
	query, err := b.Query(create.Query)
	if err != nil {
		return nil, nil, err
	}
	table, selected := *create.CreateTable, columnsOf(create.Pos, query.Fields())
	insert := &ast.Insert{Pos: create.Pos, Table: &ast.TableName{Path: create.Path}, Columns: columnNames(selected), Query: create.Query}
	// A declared column takes the place of the query's of that name, or else goes before them all.
	table.Columns = slices.DeleteFunc(slices.Clone(table.Columns), func(own ast.Column) bool {
		place := findColumn(selected, own.Text)
		if place >= 0 {
			selected[place] = own
		}
		return place >= 0
	})
	if table.Columns = append(table.Columns, selected...); create.Order != nil {
		order, err := storedPlaces(&plan.Table{Name: table.Text, Stored: query.Fields()}, create.Order)
		if err != nil {
			return nil, nil, err
		}
		table.Columns = plan.At(selected, order)
	}
	if _, _, err := b.schema(&table); err != nil {
		return nil, nil, err
	}
	output, err := b.write(insert, &table, query)
	return []plan.Output{output}, func() error { return b.keepTable(at, &table) }, err
}

func columnsOf(at ast.Pos, fields []types.Field) []ast.Column {
	return plan.Map(fields, func(f types.Field) ast.Column { return ast.Column{Name: ast.Name{Pos: at, Text: f.Name}, Type: f.Type} })
}

func columnNames(columns []ast.Column) []ast.Name {
	return plan.Map(columns, func(c ast.Column) ast.Name { return c.Name })
}

func findColumn(columns []ast.Column, name string) int {
	return slices.IndexFunc(columns, func(c ast.Column) bool { return c.Text == name })
}

// CreateStream declares a table whose rows are those of a step of a job.
func (b *Binder) CreateStream(name string, stream plan.Stream) error {
	at, free, err := b.vacancy(ast.Declaration{Path: ast.Path{Name: ast.Name{Text: name}}}, ast.KindView)
	if free {
		b.objects[at] = object{kind: ast.KindView, stream: &stream}
	}
	return err
}

// file declares, for one statement, a table that reads a file.
func (b *Binder) file(path ast.Name) (*ast.CreateTable, error) {
	if known := b.files[path.Text]; known != nil {
		return known, nil
	}
	if b.env.Infer == nil {
		return nil, path.Errorf("a file cannot be read by its path alone here; declare it with CREATE TABLE")
	}
	columns, partitionedBy, options, err := b.env.Infer(path.Text)
	if err != nil {
		return nil, path.Wrap(err)
	}
	table := &ast.CreateTable{Declaration: ast.Declaration{Path: ast.Path{Name: path}}, Columns: columnsOf(path.Pos, columns),
		PartitionedBy: plan.Map(partitionedBy, func(name string) ast.Name { return ast.Name{Pos: path.Pos, Text: name} })}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		table.Options = append(table.Options, ast.Option{Pos: path.Pos, Key: key, Value: options[key]})
	}
	b.files[path.Text] = table
	return table, nil
}

// CreateView declares a view.
func (b *Binder) CreateView(view *ast.CreateView) error {
	at, free, err := b.vacancy(view.Declaration, ast.KindView)
	if !free {
		return err
	}
	return b.keepView(at, view)
}

// AlterView gives a view another query.
func (b *Binder) AlterView(alter *ast.AlterView) error {
	at, found, err := b.existing(alter.Declaration, ast.KindView, "ALTER")
	if found.kind == "" {
		return err
	}
	return b.keepView(at, alter.CreateView)
}

func (b *Binder) keepView(at address, view *ast.CreateView) error {
	if old := b.objects[at].view; old != nil {
		b.open[old] = true
	}
	rows, err := b.view(view, visible{})
	if err != nil {
		return err
	}
	names := plan.Map(rows.labels, func(l label) ast.Name { return ast.Name{Pos: view.Pos, Text: l.name} })
	if twin, found := repeated(names); found {
		return view.Errorf("view %q has two columns named %q; rename one with AS", view.Text, twin.Text)
	}
	b.objects[at] = object{kind: ast.KindView, view: view, home: b.current}
	return nil
}

// inherit completes a table with what it takes from the one that it is LIKE.
func (b *Binder) inherit(table ast.CreateTable) (*ast.CreateTable, error) {
	like := table.Like
	base, err := b.findTable(like.Path, "LIKE")
	if err == nil {
		err = cmp.Or(b.spendColumns(table, len(table.Columns)), b.spend(len(base.Options)))
	}
	if err != nil {
		return nil, err
	}
	strategy := func(c ast.Column) ast.Strategy {
		switch {
		case c.Computed != nil:
			return like.Strategies[ast.Generated]
		case c.Metadata != "":
			return like.Strategies[ast.Metadata]
		}
		return ast.Including
	}
	columns := slices.DeleteFunc(slices.Clone(base.Columns), func(c ast.Column) bool {
		return strategy(c) == ast.Excluding
	})
	for _, own := range table.Columns {
		at := slices.IndexFunc(columns, func(c ast.Column) bool { return c.Text == own.Text && strategy(c) == ast.Overwriting })
		if at >= 0 && strategy(own) == ast.Overwriting {
			columns[at] = own
		} else {
			columns = append(columns, own)
		}
	}
	table.Columns = columns
	takes := func(feature ast.Feature, theirs, ours bool) bool {
		if theirs && ours && like.Strategies[feature] == ast.Including {
			err = like.Errorf("this table and %q both have %s; add (OVERWRITING %[2]s) or (EXCLUDING %[2]s)", like.Text, feature)
		}
		return !ours && like.Strategies[feature] != ast.Excluding
	}
	if takes(ast.Watermarks, base.Watermark != nil, table.Watermark != nil) {
		table.Watermark = base.Watermark
	}
	if takes(ast.Constraints, base.PrimaryKey != nil, table.PrimaryKey != nil) {
		table.PrimaryKey = base.PrimaryKey
	}
	if takes(ast.Partitions, base.PartitionedBy != nil, table.PartitionedBy != nil) {
		table.PartitionedBy = base.PartitionedBy
	}
	own := optionValues(table.Options)
	table.Options = append(slices.DeleteFunc(slices.Clone(base.Options), func(option ast.Option) bool {
		_, ours := own[option.Key]
		return !takes(ast.Options, true, ours)
	}), table.Options...)
	return &table, err
}
