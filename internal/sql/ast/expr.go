package ast

import (
	"strings"

	"github.com/millrace-engine/millrace/internal/types"
)

// Node is anything that has a place in a script.
type Node interface{ Position() Pos }

// Name is an identifier, without its backticks.
type Name struct {
	Pos
	Text string
}

// Quote returns a name as a script would write it, whatever it holds.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Path is the name of something in a catalog.
type Path struct {
	Name
	Within []Name // Its database, or its catalog and its database, if they are given.
}

// Expr is an expression.
type Expr interface {
	Node
	expr()
}

// Reference is a name, or several joined by dots: a table, a column, and fields of a row, some of them left out.
type Reference struct {
	Pos
	Parts []Name
}

// Star is *, table.* or row.*.
type Star struct {
	Pos
	Of []Name
}

// Literal is a value as written.
type Literal struct {
	Pos
	Kind LiteralKind
	Text string // Without quotes or escapes.
}

// LiteralKind says how to read a literal's text.
type LiteralKind uint8

// The kinds of literal.
const (
	Null LiteralKind = iota
	Boolean
	Number
	String
	Bytes
	Date
	Time
	Timestamp
	TimestampLTZ
)

// Interval is an interval literal.
type Interval struct {
	Pos
	Type  types.Type
	Count int64 // Milliseconds or months, as Type says.
}

// Call applies a function or an operator. Keywords among the arguments have become string literals.
type Call struct {
	Pos
	Name         string // In upper case.
	Args         []Expr
	Distinct     bool
	IgnoreNulls  bool
	RespectNulls bool
	Filter       Expr
	Over         *Window
}

// Window is what follows OVER, or what a WINDOW clause names.
type Window struct {
	Pos
	Name        Name // The window that this one refers to, if any.
	PartitionBy []Expr
	OrderBy     []SortKey
	Frame       *Frame
}

// Frame is the rows or the range that an OVER aggregate covers.
type Frame struct {
	Rows     bool
	From, To FrameBound
}

// FrameBound is one end of a frame: the current row, if it is zero.
type FrameBound struct {
	Direction int  // -1 for PRECEDING, 1 for FOLLOWING.
	Distance  Expr // Nil for UNBOUNDED.
}

// SortKey is one item of ORDER BY.
type SortKey struct {
	Expr       Expr
	Descending bool
	NullsFirst bool
}

// Cast is CAST or TRY_CAST.
type Cast struct {
	Pos
	Value Expr
	To    types.Type
	Try   bool
}

// Field selects from a row that is not a plain reference.
type Field struct {
	Pos
	Row  Expr
	Name Name
}

// Between is value BETWEEN low AND high.
type Between struct {
	Pos
	Value, Low, High Expr
	Symmetric        bool
}

// Switch is the form of CASE that compares one value. The other form is a [Call].
type Switch struct {
	Pos
	Value Expr
	Arms  []Arm
	Else  Expr
}

// Arm is WHEN matches THEN result.
type Arm struct {
	Matches []Expr
	Result  Expr
}

// Quantified compares a value with SOME or ALL of a query's rows. IN is = SOME.
type Quantified struct {
	Pos
	Value    Expr
	Operator string
	All      bool
	Query    *Query
}

// Subquery is a query used as a value, or as the argument of EXISTS.
type Subquery struct {
	Pos
	Query *Query
}

func (*Reference) expr()  {}
func (*Star) expr()       {}
func (*Literal) expr()    {}
func (*Interval) expr()   {}
func (*Call) expr()       {}
func (*Cast) expr()       {}
func (*Field) expr()      {}
func (*Between) expr()    {}
func (*Switch) expr()     {}
func (*Subquery) expr()   {}
func (*Quantified) expr() {}
