package ast

import "github.com/millrace-engine/millrace/internal/types"

// Statement is one statement of a script. A [Query] is one too.
type Statement interface {
	Node
	statement()
}

// Declaration is what CREATE and DROP say of their object.
type Declaration struct {
	Name
	Conditional bool // IF NOT EXISTS, or IF EXISTS.
}

// CreateTable declares a table.
type CreateTable struct {
	Declaration
	Columns    []Column
	Watermark  *Watermark
	PrimaryKey []Name
	Options    []Option
	Like       *Like
}

// Column is a table's column: a stored one with a type, or a computed one.
type Column struct {
	Name
	Type     types.Type
	NotNull  bool
	Computed Expr
}

// Watermark is WATERMARK FOR column AS expression.
type Watermark struct {
	Column Name
	Expr   Expr
}

// Option is 'key' = 'value'.
type Option struct {
	Pos
	Key, Value string
}

// Like names the table that a new one starts from, and what it takes of it.
type Like struct {
	Name
	Strategies map[Feature]Strategy // Has every feature.
}

// Feature is a part of a table that LIKE can copy.
type Feature string

// The features.
const (
	Constraints Feature = "CONSTRAINTS"
	Generated   Feature = "GENERATED"
	Options     Feature = "OPTIONS"
	Watermarks  Feature = "WATERMARKS"
)

// Strategy says what LIKE does with a feature.
type Strategy string

// The strategies.
const (
	Including   Strategy = "INCLUDING" // Copy it, and refuse a second definition.
	Excluding   Strategy = "EXCLUDING"
	Overwriting Strategy = "OVERWRITING" // Copy it, unless it is defined again.
)

// CreateView names a query. An item of WITH is one too.
type CreateView struct {
	Declaration
	Columns []Name
	Query   *Query
}

// Drop forgets a table or a view.
type Drop struct {
	Declaration
	View bool
}

// Set changes a setting for the statements that follow.
type Set struct{ Option }

// Reset puts a setting back to its default, or all of them if Key is "".
type Reset struct {
	Pos
	Key string
}

// Insert writes a query's rows to a table.
type Insert struct {
	Pos
	Table   *TableName
	Columns []Name
	Query   *Query
}

// StatementSet is several inserts that run as one job.
type StatementSet struct {
	Pos
	Inserts []*Insert
}

// Explain asks for the plan of a [Query], an [Insert] or a [StatementSet].
type Explain struct {
	Pos
	Statement Statement
}

func (*Query) statement()        {}
func (*CreateTable) statement()  {}
func (*CreateView) statement()   {}
func (*Drop) statement()         {}
func (*Set) statement()          {}
func (*Reset) statement()        {}
func (*Insert) statement()       {}
func (*StatementSet) statement() {}
func (*Explain) statement()      {}
