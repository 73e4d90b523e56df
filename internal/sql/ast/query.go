package ast

// Query is a whole query, with the clauses that apply to all of its parts.
type Query struct {
	Pos
	With          []*CreateView
	Body          Body
	OrderBy       []SortKey
	Limit, Offset *Count
}

// Count is a number of rows.
type Count struct {
	Pos
	Rows int64
}

// Body is a [Select], [Values], [SetOperation] or a [Query] in parentheses.
type Body interface {
	Node
	body()
}

// Select is one SELECT block.
type Select struct {
	Pos
	Distinct bool
	Items    []SelectItem
	From     Table // Nil if there is no FROM.
	Where    Expr
	GroupBy  []Expr // Here ROLLUP, CUBE and GROUPING SETS are calls, and a list in parentheses is a call of ROW.
	Having   Expr
	Windows  map[string]*Window
	Qualify  Expr
}

// SelectItem is one expression of a SELECT, or a [Star].
type SelectItem struct {
	Expr  Expr
	Alias Name
}

// Values is a table that is written out. A row of several columns is a call of ROW.
type Values struct {
	Pos
	Rows []Expr
}

// SetOperation combines two or more queries.
type SetOperation struct {
	Pos
	Operator string // UNION, INTERSECT or EXCEPT.
	All      bool
	Inputs   []Body
}

func (*Query) body()        {}
func (*Select) body()       {}
func (*Values) body()       {}
func (*SetOperation) body() {}

// Table is something in FROM. A [Query] is one too.
type Table interface {
	Node
	table()
}

// TableName is a table, a view or a WITH query.
type TableName struct {
	Name
	Options []Option // From an OPTIONS hint.
	AsOf    Expr     // From FOR SYSTEM_TIME AS OF.
}

// Alias renames a table, and its columns too if it lists any.
type Alias struct {
	Name
	Table   Table
	Columns []Name
}

// Join combines two tables. A comma is an inner join with no condition.
type Join struct {
	Pos
	Kind        JoinKind
	Left, Right Table
	On          Expr
	Using       []Name
	Natural     bool
}

// JoinKind says which rows with no match a join keeps.
type JoinKind string

// The kinds of join.
const (
	Inner JoinKind = "INNER"
	Left  JoinKind = "LEFT"
	Right JoinKind = "RIGHT"
	Full  JoinKind = "FULL"
)

// Unnest makes a row of each element of a collection.
type Unnest struct {
	Pos
	Collection Expr
	Ordinality bool
}

// TableFunction is a call in FROM, such as TUMBLE.
type TableFunction struct {
	Pos
	Name string // In upper case.
	Args []Argument
}

// Argument is a table function's argument. It has one of Table, Descriptor and Value, or none if it is DEFAULT.
type Argument struct {
	Pos
	Name        string // In upper case; "" if it is given by position.
	Table       Table
	PartitionBy []Name
	Descriptor  []Name
	Value       Expr
}

// Unsupported is a table that is recognised and cannot be planned, such as MATCH_RECOGNIZE over Input.
type Unsupported struct {
	Pos
	What  string
	Input Table
}

func (*Query) table()         {}
func (*TableName) table()     {}
func (*Alias) table()         {}
func (*Join) table()          {}
func (*Unnest) table()        {}
func (*TableFunction) table() {}
func (*Unsupported) table()   {}
