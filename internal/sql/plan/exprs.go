package plan

import (
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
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

// Logic returns the AND or the OR of some conditions, without the constants that make no difference.
func Logic(operator string, args []*expr.Expr) *expr.Expr {
	decisive, neutral := expr.Bool(operator == "OR"), expr.Bool(operator == "AND")
	switch args = slices.DeleteFunc(slices.Clone(args), neutral.Equal); {
	case slices.ContainsFunc(args, decisive.Equal):
		return decisive
	case len(args) == 0:
		return neutral
	case len(args) == 1:
		return args[0]
	}
	return Call(operator, args...)
}

// Shift returns an expression, or nil, with a number added to the place of each of its columns.
func Shift(e *expr.Expr, by int) *expr.Expr {
	return Move(e, func(place int) int { return place + by })
}

// Move returns an expression, or nil, with each of its columns in another place.
func Move(e *expr.Expr, place func(int) int) *expr.Expr {
	if e == nil {
		return nil
	}
	return e.Replace(func(part *expr.Expr) *expr.Expr {
		if index, ok := part.ColumnIndex(); ok {
			return expr.Column(place(index), part.String(), part.Type)
		}
		return nil
	})
}

// Size counts the parts of an expression.
func Size(e *expr.Expr) int {
	parts := 1
	for _, arg := range e.Args {
		parts += Size(arg)
	}
	return parts
}

// IntOf returns a constant that is stored as an integer and is not NULL, and false for anything else.
func IntOf(e *expr.Expr) (int64, bool) {
	if value, constant := e.ConstantValue(); constant && value.Layout == column.Ints && !value.IsNull(0) {
		return value.Ints[0], true
	}
	return 0, false
}

// IntRange takes apart a comparison of a column with a constant integer, and returns the values that pass, both
// included. For any other condition the column is -1.
func IntRange(condition *expr.Expr) (column int, least, most int64) {
	operator := condition.Function()
	if Mirrored(operator) == "" {
		return -1, 0, 0
	}
	subject, limit := condition.Args[0], condition.Args[1]
	if IsColumn(limit) {
		subject, limit, operator = limit, subject, Mirrored(operator)
	}
	column, isColumn := subject.ColumnIndex()
	n, constant := IntOf(limit)
	if !isColumn || !constant || !limit.Type.IsInteger() || n == math.MinInt64 || n == math.MaxInt64 {
		return -1, 0, 0
	}
	switch operator {
	case "<":
		return column, math.MinInt64, n - 1
	case "<=":
		return column, math.MinInt64, n
	case ">":
		return column, n + 1, math.MaxInt64
	case ">=":
		return column, n, math.MaxInt64
	}
	return column, n, n
}

// Own calls a function that is no part of the dialect, with arguments that are known to suit it.
func Own(definition function.Definition, args ...*expr.Expr) *expr.Expr {
	return Must(expr.Session{Functions: []function.Definition{definition}, Internal: true}.Call(definition.Names()[0], args...))
}
