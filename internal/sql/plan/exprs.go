package plan

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
)

// Must unwraps an expression whose arguments are known to suit it.
func Must(e *expr.Expr, err error) *expr.Expr {
	if err != nil {
		panic(err)
	}
	return e
}

// Call calls a function that needs no time zone, with arguments that are known to suit it.
func Call(name string, args ...*expr.Expr) *expr.Expr {
	return Must(expr.Session{}.Call(name, args...))
}

// And returns a condition that holds when all of some do, or nil if there are none.
func And(conditions []*expr.Expr) *expr.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return Call("AND", conditions...)
}

// Conjuncts undoes [And].
func Conjuncts(condition *expr.Expr) []*expr.Expr {
	if condition == nil || condition.Equal(expr.Bool(true)) {
		return nil
	}
	if condition.Function() != "AND" {
		return []*expr.Expr{condition}
	}
	return slices.Concat(Map(condition.Args, Conjuncts)...)
}

// Substitute returns a function that replaces each column in an expression with the one of values in its place.
func Substitute(values []*expr.Expr) func(*expr.Expr) *expr.Expr {
	return func(e *expr.Expr) *expr.Expr {
		if e == nil {
			return nil
		}
		return e.Replace(func(part *expr.Expr) *expr.Expr {
			if index, ok := part.ColumnIndex(); ok {
				return values[index]
			}
			return nil
		})
	}
}

// Used returns the columns that expressions read, in rising order. It skips nil.
func Used(exprs ...*expr.Expr) []int {
	var columns []int
	for _, e := range exprs {
		if e != nil {
			columns = slices.AppendSeq(columns, e.Columns())
		}
	}
	return Merge(columns)
}

// Merge returns the places that are in any of some lists, in rising order.
func Merge(lists ...[]int) []int {
	places := slices.Concat(lists...)
	slices.Sort(places)
	return slices.Compact(places)
}

// IsColumn reports whether e is a plain column.
func IsColumn(e *expr.Expr) bool {
	_, ok := e.ColumnIndex()
	return ok
}
