package frame

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/sql/ast"
)

// Column is an expression over a frame's columns. NULL behaves as it does in SQL.
type Column struct {
	text   string
	name   string // Empty if it has none.
	window string // For a window, what SQL calls its column.
}

// Col is the column with a name. Letter case counts.
func Col(name string) Column { return Column{text: ast.Quote(name), name: name} }

// Expr is any SQL expression. It is code: put values from outside in it with [Lit] and the methods of [Column].
func Expr(sql string) Column { return Column{text: "(" + sql + "\n)"} }

// Literal is the types of constant. A duration is an interval, and a time an instant.
type Literal interface {
	bool | int | int64 | float64 | string | time.Duration | time.Time
}

// Lit is a constant.
func Lit[T Literal](value T) Column {
	switch value := any(value).(type) {
	case string:
		return Column{text: "CAST(" + literal(value) + " AS STRING)"}
	case time.Duration:
		return Column{text: "(" + interval(value) + ")"}
	case time.Time:
		return Call("TO_TIMESTAMP_LTZ", Lit(value.UnixMilli()), Lit(3))
	case float64:
		if math.IsInf(value, 0) || math.IsNaN(value) {
			return Lit(strings.Replace(fmt.Sprint(value), "Inf", "Infinity", 1)).Cast("DOUBLE")
		}
		return Column{text: "(" + strconv.FormatFloat(value, 'E', -1, 64) + ")"}
	}
	return Column{text: fmt.Sprintf("(%v)", value)}
}

// Call calls a scalar or aggregate function: one of SQL's, or one that is registered.
func Call(function string, args ...Column) Column {
	return Column{text: ast.Quote(function) + "(" + list(args, Column.String) + ")"}
}

// If is then where condition is true, and elsewhere otherwise.
func If(condition, then, otherwise Column) Column {
	return Column{text: fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", condition, then, otherwise)}
}

// String returns the expression as SQL.
func (c Column) String() string { return c.text }

// As names the column.
func (c Column) As(name string) Column {
	c.name = name
	return c
}

// selected is the column as an item of a SELECT.
func (c Column) selected() string {
	return c.text + " AS " + ast.Quote(cmp.Or(c.name, strings.NewReplacer("`", "", "\n", "").Replace(c.text)))
}

// Field is a field of a struct.
func (c Column) Field(name string) Column {
	return Column{text: c.text + "." + ast.Quote(name), name: name}
}

// At is an element of an array, counted from 1, or the value of a map's key.
func (c Column) At(index Column) Column { return Column{text: c.text + "[" + index.text + "]"} }

// Cast converts to a SQL type, such as "DECIMAL(10, 2)".
func (c Column) Cast(to string) Column {
	return Column{text: "CAST(" + c.text + " AS " + to + ")", name: c.name}
}

func (c Column) infix(operator string, other Column) Column {
	return Column{text: "(" + c.text + " " + operator + " " + other.text + ")"}
}

// Eq is c = other.
func (c Column) Eq(other Column) Column { return c.infix("=", other) }

// Ne is c <> other.
func (c Column) Ne(other Column) Column { return c.infix("<>", other) }

// Lt is c < other.
func (c Column) Lt(other Column) Column { return c.infix("<", other) }

// Le is c <= other.
func (c Column) Le(other Column) Column { return c.infix("<=", other) }

// Gt is c > other.
func (c Column) Gt(other Column) Column { return c.infix(">", other) }

// Ge is c >= other.
func (c Column) Ge(other Column) Column { return c.infix(">=", other) }

// Between includes both of its bounds.
func (c Column) Between(least, greatest Column) Column { return c.Ge(least).And(c.Le(greatest)) }

// In is true where c is one of values.
func (c Column) In(values ...Column) Column {
	if len(values) == 0 {
		return Lit(false)
	}
	return c.infix("IN", Column{text: "(" + list(values, Column.String) + ")"})
}

// Like matches a pattern in which % is any text and _ any character.
func (c Column) Like(pattern string) Column { return c.infix("LIKE", Lit(pattern)) }

// IsNull is true where c is NULL.
func (c Column) IsNull() Column { return c.infix("IS", Column{text: "NULL"}) }

// IsNotNull is true where c has a value.
func (c Column) IsNotNull() Column { return c.infix("IS NOT", Column{text: "NULL"}) }

// And is c AND other.
func (c Column) And(other Column) Column { return c.infix("AND", other) }

// Or is c OR other.
func (c Column) Or(other Column) Column { return c.infix("OR", other) }

// Not is NOT c.
func (c Column) Not() Column { return Column{text: "(NOT " + c.text + ")"} }

// Plus is c + other.
func (c Column) Plus(other Column) Column { return c.infix("+", other) }

// Minus is c - other.
func (c Column) Minus(other Column) Column { return c.infix("-", other) }

// Times is c * other.
func (c Column) Times(other Column) Column { return c.infix("*", other) }

// Div is c / other, which for two integers drops the remainder.
func (c Column) Div(other Column) Column { return c.infix("/", other) }

// Mod is the remainder of c / other.
func (c Column) Mod(other Column) Column { return c.infix("%", other) }
