package binder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// Names lists, in order, the tables or the views of the database in use.
func (b *Binder) Names(kinds ...ast.Kind) []string { return b.within(b.current, kinds...) }

// Description is what there is to say of a column.
type Description struct {
	plan.Column
	NotNull, Key        bool
	Computed, Watermark string // As they were written.
	Metadata            string
}

// Describe returns the columns of a table, a view or a file. It does not check a table's options.
func (b *Binder) Describe(use *ast.TableName) ([]Description, error) {
	b.begin(use)
	_, found, err := b.find(use)
	if err != nil {
		return nil, err
	}
	if found.table == nil {
		rows, err := b.named(use)
		if err != nil {
			return nil, err
		}
		return describe(rows.node.Then(plan.Project{Exprs: rows.node.Refs(), Names: rows.names("")})), nil
	}
	table, columns, err := b.schema(found.table)
	if err != nil {
		return nil, err
	}
	described := describe(plan.New(use.Pos, plan.ScanAll(table)).Then(columns))
	for i, c := range found.table.Columns {
		d := &described[i]
		d.Key, d.Computed = slices.Contains(texts(found.table.PrimaryKey), c.Text), c.Written
		d.Metadata = when(c.Metadata != "", metadataClause(c))
		if d.NotNull = c.NotNull || d.Key; d.IsEventTime() {
			d.Watermark = found.table.Watermark.Written
		}
	}
	return described, nil
}

func describe(n *plan.Node) []Description {
	return plan.Map(n.Columns, func(c plan.Column) Description { return Description{Column: c} })
}

// Show returns a plan that gives the rows of a SHOW. Settings are pairs of a key and a value.
func (b *Binder) Show(show *ast.Show, settings [][]string) (*plan.Node, error) {
	b.begin(show)
	var header []string
	var rows [][]string
	var err error
	switch show.What {
	case "SETTINGS":
		header, rows = []string{"key", "value"}, settings
	case "COLUMNS":
		header = []string{"name", "type", "null", "key", "extras", "watermark"}
		rows, err = b.columnRows(show)
	default:
		var names []string
		names, err = b.listing(show)
		header, rows = []string{listingHeader(show.What)}, plan.Map(names, func(name string) []string { return []string{name} })
	}
	if err != nil {
		return nil, err
	}
	node := textTable(show.Pos, header, rows)
	if show.What == "COLUMNS" {
		columns := plan.Map(node.Refs(), func(text *expr.Expr) *expr.Expr { return plan.Call("NULLIF", text, expr.String("")) })
		columns[2] = plan.Call("=", node.Ref(2), expr.String("true"))
		node = node.Then(plan.Project{Exprs: columns, Names: header})
	}
	names := relationOf(node, "")
	names.labels[0].name = "name"
	like, err := b.scope(names, "SHOW").optionalCondition(show.Like)
	return node.Where(plan.Conjuncts(like)...), err
}

func listingHeader(what string) string {
	if strings.HasPrefix(what, "CREATE") {
		return "result"
	}
	return strings.ToLower(strings.TrimSuffix(strings.TrimPrefix(what, "USER "), "S")) + " name"
}

func (b *Binder) listing(show *ast.Show) ([]string, error) {
	switch show.What {
	case "FUNCTIONS":
		return b.Functions(), nil
	case "USER FUNCTIONS":
		return b.ownFunctions(), nil
	case "CURRENT CATALOG":
		return []string{b.current.catalog}, nil
	case "CURRENT DATABASE":
		return []string{b.current.database}, nil
	case "CATALOGS":
		return b.within(address{}, ast.KindCatalog), nil
	case "DATABASES":
		return b.contents(show.Of, b.current.parent(), ast.KindCatalog, ast.KindDatabase)
	case "TABLES":
		return b.contents(show.Of, b.current, ast.KindDatabase, ast.KindTable, ast.KindView)
	case "VIEWS":
		return b.contents(show.Of, b.current, ast.KindDatabase, ast.KindView)
	}
	_, found, err := b.existing(ast.Declaration{Path: show.Of.Path}, ast.Kind(strings.TrimPrefix(show.What, "CREATE ")), "SHOW CREATE")
	if found.stream != nil {
		err = show.Of.Errorf("%q comes from a Go program, and has no CREATE statement", show.Of.Text)
	}
	if err != nil {
		return nil, err
	}
	return []string{ast.NewSource("", found.declaration(show.Of.Text)).Redacted()}, nil
}

// contents lists what is in the database or the catalog that is named, or else in the one in use.
func (b *Binder) contents(named *ast.TableName, at address, holder ast.Kind, kinds ...ast.Kind) (_ []string, err error) {
	if named != nil {
		at, _, err = b.lookUp(named.Path, holder)
	}
	return b.within(at, kinds...), err
}

func (b *Binder) columnRows(show *ast.Show) (_ [][]string, err error) {
	var columns []Description
	if show.Query == nil {
		columns, err = b.Describe(show.Of)
	} else if query, err := b.Query(show.Query); err == nil {
		columns = describe(query)
	} else {
		return nil, err
	}
	return plan.Map(columns, func(d Description) []string {
		role := when(d.IsProcessingTime(), " *PROCTIME*") + when(d.IsEventTime(), " *ROWTIME*")
		return []string{d.Name, d.Type.String() + role, fmt.Sprint(!d.NotNull), when(d.Key, "PRI"),
			when(d.Computed != "", "AS "+d.Computed) + d.Metadata, d.Watermark}
	}), err
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

// textTable makes a table of strings.
func textTable(at ast.Pos, header []string, rows [][]string) *plan.Node {
	fields := plan.Map(header, func(name string) types.Field { return types.Field{Name: name, Type: types.String} })
	array := column.New(types.Array(types.Row(fields...)))
	for _, row := range rows {
		cells := plan.Call("ROW", plan.Map(row, expr.String)...)
		value, _ := cells.ConstantValue()
		array.Children[0].AppendRow(value, 0)
	}
	array.EndList()
	node := oneRow(at).node.Then(plan.Unnest{Collection: expr.Constant(array)})
	return node.Then(fieldsOf(node.Ref(0)))
}

// declaration returns a statement that would declare a table or a view.
func (o object) declaration(name string) string {
	if o.view != nil {
		return fmt.Sprintf("CREATE VIEW %s%s AS %s", ast.Quote(name), when(o.view.Columns != nil, " "+quotedList(o.view.Columns)), o.view.Written)
	}
	table := o.table
	elements := plan.Map(table.Columns, func(c ast.Column) string {
		if c.Computed != nil {
			return ast.Quote(c.Text) + " AS " + c.Written
		}
		return ast.Quote(c.Text) + " " + c.Type.String() + when(c.NotNull, " NOT NULL") + when(c.Metadata != "", " "+metadataClause(c))
	})
	if w := table.Watermark; w != nil {
		elements = append(elements, "WATERMARK FOR "+ast.Quote(w.Column.Text)+" AS "+w.Written)
	}
	if table.PrimaryKey != nil {
		elements = append(elements, "PRIMARY KEY "+quotedList(table.PrimaryKey)+" NOT ENFORCED")
	}
	escape := strings.NewReplacer("'", "''").Replace
	options := plan.Map(table.Options, func(o ast.Option) string { return "'" + escape(o.Key) + "' = '" + escape(o.Value) + "'" })
	return fmt.Sprintf("CREATE TABLE %s (\n  %s\n)%s%s", ast.Quote(name), strings.Join(elements, ",\n  "),
		when(table.PartitionedBy != nil, " PARTITIONED BY "+quotedList(table.PartitionedBy)),
		when(len(options) > 0, " WITH (\n  "+strings.Join(options, ",\n  ")+"\n)"))
}

func quotedList(names []ast.Name) string {
	return "(" + strings.Join(plan.Map(texts(names), ast.Quote), ", ") + ")"
}
