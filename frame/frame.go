package frame

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// Frame is a table that can change as input comes. Its methods return new frames, and leave it as it is.
type Frame struct {
	session *Session
	view    string
	columns []types.Field
	table   *table // Set while it is a table as it was read, with at most some columns added.
}

// Columns returns the names of the frame's columns.
func (f Frame) Columns() []string { return types.Names(f.columns) }

// CreateView names the frame, for [Session.SQL] and [Session.Exec].
func (f Frame) CreateView(name string) {
	f.session.Exec("CREATE VIEW " + ast.Quote(name) + " AS SELECT * FROM " + ast.Quote(f.view))
}

func (f Frame) query(selected, rest string) Frame {
	return f.session.SQL("SELECT " + selected + "\nFROM " + ast.Quote(f.view) + "\n" + rest)
}

func (f Frame) all() []Column {
	columns := make([]Column, len(f.columns))
	for i, field := range f.columns {
		columns[i] = Col(field.Name)
	}
	return columns
}

// place returns where a column is, or records a mistake and returns -1.
func (f Frame) place(name string) int {
	at := slices.Index(f.Columns(), name)
	if at < 0 && f.session.job.Err() == nil {
		f.session.check(fmt.Errorf("there is no column %q%s", name, suggest.Hint(name, f.Columns())))
	}
	return at
}

// Select computes columns.
func (f Frame) Select(columns ...Column) Frame { return f.query(list(columns, Column.selected), "") }

// Filter keeps the rows where a condition is true.
func (f Frame) Filter(condition Column) Frame { return f.query("*", "WHERE "+condition.text) }

// WithColumn adds a column, or replaces the one with that name.
func (f Frame) WithColumn(name string, value Column) Frame {
	columns := f.all()
	if at := slices.Index(f.Columns(), name); at >= 0 {
		columns[at] = value.As(name)
		return f.Select(columns...)
	}
	extended := f.Select(append(columns, value.As(name))...)
	extended.table = f.table.with(value.As(name))
	return extended
}

// Rename gives a column another name.
func (f Frame) Rename(from, to string) Frame {
	columns := f.all()
	if at := f.place(from); at >= 0 {
		columns[at] = columns[at].As(to)
	}
	return f.Select(columns...)
}

// Drop leaves columns out.
func (f Frame) Drop(names ...string) Frame {
	for _, name := range names {
		f.place(name)
	}
	return f.Select(slices.DeleteFunc(f.all(), func(c Column) bool { return slices.Contains(names, c.name) })...)
}

// Explode gives a row for each element of an array, which is in a new column.
func (f Frame) Explode(name string, array Column) Frame {
	return f.query("*", "CROSS JOIN UNNEST("+array.text+") AS `element$` ("+ast.Quote(name)+")")
}

// Union gives the rows of both frames, whose columns are matched by name.
func (f Frame) Union(other Frame) Frame {
	return f.query("*", "UNION ALL SELECT "+list(f.all(), Column.String)+" FROM "+ast.Quote(other.view))
}

// DropDuplicates keeps the first row to arrive with each value of some columns, or of all of them. It remembers every
// value for as long as [StateTTL] says.
func (f Frame) DropDuplicates(names ...string) Frame {
	if len(names) == 0 {
		return f.query("DISTINCT *", "")
	}
	place := Expr("ROW_NUMBER() OVER (PARTITION BY " + list(names, ast.Quote) + " ORDER BY PROCTIME())").As("place$")
	return f.Select(append(f.all(), place)...).query(list(f.all(), Column.selected), "WHERE `place$` = 1")
}

// Order is a column to sort by. NULL is the least value.
type Order struct{ text string }

// Asc sorts from the least value.
func (c Column) Asc() Order { return Order{c.text} }

// Desc sorts from the greatest value.
func (c Column) Desc() Order { return Order{c.text + " DESC"} }

// OrderBy sorts all rows, and needs [Batch]. The order lasts until the rows are grouped or joined.
func (f Frame) OrderBy(order ...Order) Frame {
	if !f.session.job.Graph().Batch {
		f.session.check(errors.New("a stream has no end to sort at; use Top, or give the session the option Batch"))
	}
	return f.Top(math.MaxInt32, order...) // SQL ignores the order of a subquery that has no limit.
}

// Top keeps the first n rows in some order, or with none the first to arrive.
func (f Frame) Top(n int, order ...Order) Frame {
	sorting := ""
	if len(order) > 0 {
		sorting = "ORDER BY " + list(order, func(o Order) string { return o.text })
	}
	return f.query("*", fmt.Sprint(sorting, " LIMIT ", n))
}
