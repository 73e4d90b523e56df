package binder

import (
	"cmp"
	"maps"
	"slices"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/suggest"
)

// CreateTable declares a table. Its options are checked when it is used, since it may be meant only for LIKE.
func (b *Binder) CreateTable(table *ast.CreateTable) error {
	if taken, err := b.taken(table.Declaration); taken {
		return err
	}
	b.begin(table)
	if table.Like != nil {
		var err error
		if table, err = b.inherit(*table); err != nil {
			return err
		}
	}
	if _, _, err := b.schema(table); err != nil || b.refusal != nil {
		return cmp.Or(err, b.refusal)
	}
	b.objects[table.Text] = object{table: table}
	return nil
}

// CreateView declares a view.
func (b *Binder) CreateView(view *ast.CreateView) error {
	if taken, err := b.taken(view.Declaration); taken {
		return err
	}
	b.begin(view)
	rows, err := b.view(view, nil)
	if err != nil || b.refusal != nil {
		return cmp.Or(err, b.refusal)
	}
	names := plan.Map(rows.labels, func(l label) ast.Name { return ast.Name{Pos: view.Pos, Text: l.name} })
	if twin, found := repeated(names); found {
		return view.Errorf("view %q has two columns named %q; rename one with AS", view.Text, twin.Text)
	}
	b.objects[view.Text] = object{view: view}
	return nil
}

func (b *Binder) taken(declared ast.Declaration) (bool, error) {
	_, taken := b.objects[declared.Text]
	if taken && !declared.Conditional {
		return true, declared.Errorf("there is already a table or view named %q; DROP it first, or add IF NOT EXISTS", declared.Text)
	}
	return taken, nil
}

// Drop forgets a table or a view.
func (b *Binder) Drop(drop *ast.Drop) error {
	found, err := b.find(drop.Name, nil)
	switch {
	case err != nil && drop.Conditional:
		return nil
	case err != nil:
		return err
	case drop.View && found.view == nil:
		return drop.Errorf("%q is a table; use DROP TABLE", drop.Text)
	case !drop.View && found.view != nil:
		return drop.Errorf("%q is a view; use DROP VIEW", drop.Text)
	}
	delete(b.objects, drop.Text)
	return nil
}

// find looks a name up among the tables and views. WITH queries serve only to suggest a name.
func (b *Binder) find(name ast.Name, with *withQuery) (object, error) {
	if found, ok := b.objects[name.Text]; ok {
		return found, nil
	}
	names := slices.Sorted(maps.Keys(b.objects))
	for ; with != nil; with = with.before {
		names = append(names, with.Text)
	}
	return object{}, name.Errorf("there is no table or view named %q%s", name.Text,
		cmp.Or(suggest.Hint(name.Text, names), "; declare it first with CREATE TABLE"))
}

func (b *Binder) findTable(name ast.Name, use string) (*ast.CreateTable, error) {
	found, err := b.find(name, nil)
	if found.view != nil {
		return nil, name.Errorf("%q is a view, and %s needs a table", name.Text, use)
	}
	return found.table, err
}

// repeated returns the second of two names that are the same.
func repeated(names []ast.Name) (ast.Name, bool) {
	seen := map[string]bool{}
	for _, name := range names {
		if seen[name.Text] {
			return name, true
		}
		seen[name.Text] = true
	}
	return ast.Name{}, false
}

// inherit completes a table with what it takes from the one that it is LIKE.
func (b *Binder) inherit(table ast.CreateTable) (*ast.CreateTable, error) {
	like := table.Like
	base, err := b.findTable(like.Name, "LIKE")
	if err == nil {
		err = cmp.Or(b.spendColumns(table, len(table.Columns)), b.spend(len(base.Options)))
	}
	if err != nil {
		return nil, err
	}
	columns := slices.DeleteFunc(slices.Clone(base.Columns), func(c ast.Column) bool {
		return c.Computed != nil && like.Strategies[ast.Generated] == ast.Excluding
	})
	for _, own := range table.Columns {
		at := slices.IndexFunc(columns, func(c ast.Column) bool { return c.Text == own.Text && c.Computed != nil })
		if at >= 0 && own.Computed != nil && like.Strategies[ast.Generated] == ast.Overwriting {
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
	own := optionValues(table.Options)
	table.Options = append(slices.DeleteFunc(slices.Clone(base.Options), func(option ast.Option) bool {
		_, ours := own[option.Key]
		return !takes(ast.Options, true, ours)
	}), table.Options...)
	return &table, err
}
