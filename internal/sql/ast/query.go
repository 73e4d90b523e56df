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
	StateTTL []Option // From a hint. Each key is the name or the alias of a table in From.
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
	Path
	File    bool     // The name was written as a string, and is that of a file.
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

// Lateral is a subquery that can read the tables before it.
type Lateral struct{ *Query }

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

// MatchRecognize finds runs of rows that follow a pattern.
type MatchRecognize struct {
	Pos
	Input       Table
	PartitionBy []Name
	OrderBy     []SortKey
	Measures    []SelectItem
	Skip        Skip
	SkipTo      Name // The variable of ToFirst and ToLast.
	Pattern     []Term
	Within      Expr
	Define      []SelectItem // Each alias is a variable.
}

// Skip says where the search goes on after a match.
type Skip uint8

// The places to skip to.
const (
	ToNextRow Skip = iota
	PastLastRow
	ToFirst
	ToLast
)

// Term is a variable in a pattern, and how many rows it takes.
type Term struct {
	Name
	Least, Most int64 // Most is -1 if there is no limit.
	Reluctant   bool
}

func (*Query) table()          {}
func (*TableName) table()      {}
func (*Alias) table()          {}
func (*Join) table()           {}
func (*Unnest) table()         {}
func (*TableFunction) table()  {}
func (*MatchRecognize) table() {}
