package ast

import "github.com/millrace-engine/millrace/internal/types"

// Statement is one statement of a script. A [Query] is one too.
type Statement interface {
	Node
	statement()
}

// Kind is a kind of thing that a catalog holds, as SQL writes it.
type Kind string

// The kinds.
const (
	KindTable    Kind = "TABLE"
	KindView     Kind = "VIEW"
	KindFunction Kind = "FUNCTION"
	KindDatabase Kind = "DATABASE"
	KindCatalog  Kind = "CATALOG"
)

// Declaration is what CREATE, ALTER and DROP say of their object.
type Declaration struct {
	Path
	Conditional bool // IF NOT EXISTS, or IF EXISTS.
	Replace     bool // OR REPLACE.
}

// CreateTable declares a table.
type CreateTable struct {
	Declaration
	Columns       []Column
	Watermark     *Watermark
	PrimaryKey    []Name
	PartitionedBy []Name
	Options       []Option
	Like          *Like
}

// CreateTableAs declares a table with a query's columns, and inserts the query's rows.
type CreateTableAs struct {
	*CreateTable
	Order []Name // All of the query's columns, if the table is to have them in another order.
	Query *Query
}

// Column is a table's column: a stored one with a type, or a computed one.
type Column struct {
	Name
	Type     types.Type
	NotNull  bool
	Metadata string // The key of a METADATA column.
	Virtual  bool   // It is left out when the table is written.
	Computed Expr
	Written  string // The text of Computed.
}

// Watermark is WATERMARK FOR column AS expression.
type Watermark struct {
	Column  Name
	Expr    Expr
	Written string // The text of Expr.
}

// Option is 'key' = 'value'.
type Option struct {
	Pos
	Key, Value string
}

// Like names the table that a new one starts from, and what it takes of it.
type Like struct {
	Path
	Strategies map[Feature]Strategy // Has every feature.
}

// Feature is a part of a table that LIKE can copy.
type Feature string

// The features.
const (
	Constraints Feature = "CONSTRAINTS"
	Generated   Feature = "GENERATED"
	Metadata    Feature = "METADATA"
	Options     Feature = "OPTIONS"
	Partitions  Feature = "PARTITIONS"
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
	Written string // The text of Query.
}

// CreateFunction gives another name to a function that the program has registered.
type CreateFunction struct {
	Declaration
	As Name
}

// CreateNamespace declares a database or a catalog.
type CreateNamespace struct {
	Declaration
	Kind    Kind
	Options []Option
}

// Use chooses the database or the catalog that names are looked up in.
type Use struct {
	Path
	Kind Kind
}

// Drop forgets something.
type Drop struct {
	Declaration
	Kind    Kind
	Cascade bool // Forget what is in a database too.
}

// Rename gives a table or a view another name.
type Rename struct {
	Declaration
	Kind Kind
	To   Path
}

// AlterTable changes a table's declaration.
type AlterTable struct {
	Declaration
	Set                    []Option
	Reset                  []Name          // The keys of options.
	Add, Modify            *CreateTable    // Their columns, watermarks and keys.
	Places                 map[string]Name // The column that each of theirs goes after, if that is said; "" for FIRST.
	DropColumns            []Name
	DropWatermark, DropKey bool
	RenameColumn           []Name // The old name and the new.
}

// AlterView gives a view another query.
type AlterView struct{ *CreateView }

// Show lists something. DESCRIBE is SHOW COLUMNS, and SET alone is SHOW SETTINGS.
type Show struct {
	Pos
	What  string     // As it is written: TABLES, USER FUNCTIONS, CURRENT DATABASE, CREATE VIEW and so on.
	Of    *TableName // What follows FROM or IN, or CREATE TABLE or VIEW; nil if nothing does.
	Query *Query     // Of DESCRIBE query.
	Like  Expr       // A condition on the first column, which it calls name.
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
	Table     *TableName
	Overwrite bool
	Partition []SelectItem // Columns that have one value in every row.
	Columns   []Name
	Query     *Query
}

// StatementSet is several inserts that run as one job.
type StatementSet struct {
	Pos
	Inserts []*Insert
}

// Explain asks for the plan of a [Query], an [Insert], a [StatementSet] or a [CreateTableAs].
type Explain struct {
	Pos
	Statement Statement
}

func (*Query) statement()           {}
func (*CreateTable) statement()     {}
func (*CreateView) statement()      {}
func (*Drop) statement()            {}
func (*Set) statement()             {}
func (*Reset) statement()           {}
func (*Insert) statement()          {}
func (*StatementSet) statement()    {}
func (*Explain) statement()         {}
func (*CreateFunction) statement()  {}
func (*CreateNamespace) statement() {}
func (*Use) statement()             {}
func (*Rename) statement()          {}
func (*AlterTable) statement()      {}
func (*Show) statement()            {}
