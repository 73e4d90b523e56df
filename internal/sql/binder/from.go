package binder

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// table binds something in FROM.
func (b *Binder) table(table ast.Table) (rows relation, err error) {
	if unnest, alias := b.asUnnest(table); unnest != nil {
		return b.unnest(oneRow(unnest.Pos), unnest, alias, false)
	}
	switch table := table.(type) {
	case *ast.TableName:
		if table.AsOf != nil {
			return rows, table.AsOf.Position().Errorf("FOR SYSTEM_TIME AS OF goes on the table after JOIN")
		}
		rows, err = b.named(table)
	case *ast.Alias:
		if rows, err = b.table(table.Table); err == nil {
			rows, err = rows.renamed(table.Name, table.Columns)
		}
	case *ast.Query:
		if rows.node, err = b.query(table, false); err == nil {
			rows = relationOf(rows.node, "")
		}
	case *ast.Join:
		rows, err = b.join(table)
	case *ast.TableFunction:
		rows, err = b.tableFunction(table)
	case *ast.Lateral:
		return b.table(table.Query)
	case *ast.MatchRecognize:
		rows, err = b.matchRecognize(table)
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

func (b *Binder) named(use *ast.TableName) (relation, error) {
	if err := b.step(); err != nil {
		return relation{}, err
	}
	for item := b.visible.with; item != nil && use.Options == nil && use.Within == nil && !use.File; item = item.sees.with {
		if item.Text == use.Text {
			return b.use(&item.expansion, item.CreateView, item.sees)
		}
	}
	at, found, err := b.find(use)
	if err != nil {
		return relation{}, err
	}
	rows, err := b.rowsOf(use, found)
	path := at.String()
	for i := range rows.labels {
		rows.labels[i].path = path
	}
	return rows, err
}

func (b *Binder) rowsOf(use *ast.TableName, found object) (relation, error) {
	switch {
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
func (b *Binder) find(use *ast.TableName) (_ address, found object, err error) {
	if use.File {
		found.table, err = b.file(use.Name)
		return address{}, found, err
	}
	var others []string
	for item := b.visible.with; item != nil; item = item.sees.with {
		others = append(others, item.Text)
	}
	return b.lookUp(use.Path, ast.KindTable, others...)
}

// expand binds a view, in the database that it was written in.
func (b *Binder) expand(use *ast.TableName, found object) (relation, error) {
	if b.open[found.view] {
		return relation{}, use.Errorf("view %q would be defined by itself", use.Text)
	}
	defer func(home address) { b.home, b.open[found.view] = home, false }(b.home)
	b.home, b.open[found.view] = found.home, true
	b.views[found.view] = cmp.Or(b.views[found.view], new(expansion))
	rows, err := b.use(b.views[found.view], found.view, visible{})
	if err != nil {
		return relation{}, err
	}
	return rows.renamed(use.Name, nil)
}
