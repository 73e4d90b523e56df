package plan

import (
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// Table is a source with its schema. Scans that share a Table share one reading of it.
type Table struct {
	Name       string
	Source     connectors.Source
	Stored     []types.Field
	PrimaryKey []int  // Places in Stored.
	Repeats    bool   // Its changes can come twice, and are to be read as upserts.
	Versions   bool   // Its changes are wanted just as they are read, for a temporal join.
	NotNull    []int  // Places in Stored.
	OfRecord   []int  // Places in Stored of the metadata that can differ between the records of one row.
	Pin        string // The only node of a cluster that can reach it.
	KeepBad    bool   // Records that cannot be read go to the dead letters.

	// Time is the event time, over the stored columns, or nil. A scan offers it as one more column, called TimeName,
	// which Watermark can use too.
	Time, Watermark *expr.Expr
	TimeName        string
	IdleTimeout     time.Duration // As [dataflow.Scan] has it.
}

// WatermarkPlace is where a scan offers, after the event time, the watermark that each row met as it was read.
func (t *Table) WatermarkPlace() int { return len(t.Stored) + 1 }

// Scan reads some of a table's columns, and takes its watermark.
type Scan struct {
	Table   *Table
	Columns []int
}

// ScanAll reads all that a table offers, but for its watermark.
func ScanAll(table *Table) Scan {
	if table.Time == nil {
		return Scan{table, Range(0, len(table.Stored))}
	}
	return Scan{table, Range(0, len(table.Stored)+1)}
}

func (s Scan) columns([]*Node) []Column {
	offered := plainColumns(s.Table.Stored...)
	if time := s.Table.Time; time != nil {
		offered = append(offered, Column{types.Field{Name: s.Table.TimeName, Type: time.Type}, RowTime, eventClock(time.Type)},
			Column{Field: dataflow.WatermarkField(time)})
	}
	return At(offered, s.Columns)
}

// Stream is the rows of a step that a job has already.
type Stream struct {
	Node *dataflow.Node
	Time string // The column that the step's watermark is for, a timestamp of precision 3 or less; "" if none is.
}

func (s Stream) columns([]*Node) []Column {
	return Map(s.Node.Columns, func(f types.Field) Column {
		if s.Time != "" && f.Name == s.Time {
			return Column{f, RowTime, eventClock(f.Type)}
		}
		return Column{Field: f}
	})
}

// Common is a query that several parts of a job read, and that is computed once.
type Common struct {
	Offered  []Column
	Query    *Node
	Kept     []int // Which of the offered columns the query has, in rising order.
	Identity []int // Among the offered columns. See [Node.Identity].
}

// Shared reads some of the columns that a [Common] offers.
type Shared struct {
	*Common
	Columns []int
}

func (s Shared) columns([]*Node) []Column { return At(s.Offered, s.Columns) }

// OneRow is a single row with no columns. VALUES is an [Unnest] of an array over it.
type OneRow struct{}

func (OneRow) columns([]*Node) []Column { return nil }

// Filter keeps the rows where its condition is TRUE.
type Filter struct{ Condition *expr.Expr }

func (Filter) columns(inputs []*Node) []Column { return inputs[0].Columns }

// Project computes columns.
type Project struct {
	Exprs []*expr.Expr
	Names []string
}

func (p Project) columns(inputs []*Node) []Column {
	columns := Map(p.Exprs, inputs[0].Describe)
	for i, name := range p.Names {
		columns[i].Name = name
	}
	return columns
}

// Unnest gives a row for each element of an array or entry of a map. Its columns are the carried ones, then the
// element or the key and the value, then the place from 1.
type Unnest struct {
	Carried    []int
	Collection *expr.Expr
	Outer      bool // An empty or NULL collection gives one row, with NULLs.
}

func (u Unnest) columns(inputs []*Node) []Column {
	return slices.Concat(At(inputs[0].Columns, u.Carried), plainColumns(u.Collection.Type.Fields...),
		plainColumns(types.Field{Name: "ordinality", Type: types.Int}))
}

// Lookup joins its first input with its second, a bounded table that is read whole beforehand. Its columns are the
// carried ones of the first and the values of the second.
type Lookup struct {
	Carried, Values []int
	Condition       *expr.Expr // Over the output; nil for TRUE.
	Outer           bool       // A row with no match is kept, with NULLs.

	// Keys, over the first input, must equal TableKeys, over the second. The optimizer finds them in the condition.
	Keys, TableKeys []*expr.Expr
}

func (l Lookup) columns(inputs []*Node) []Column {
	return append(At(inputs[0].Columns, l.Carried), Map(At(inputs[1].Columns, l.Values), Column.plain)...)
}

// Union gives the rows of all of its inputs, whose columns have the same types.
type Union struct{}

func (Union) columns(inputs []*Node) []Column {
	columns := slices.Clone(inputs[0].Columns)
	for _, input := range inputs[1:] {
		for i, c := range input.Columns {
			switch {
			case c.Clock == columns[i].Clock && c.Role == columns[i].Role:
			case c.Clock == columns[i].Clock && c.IsTime() && columns[i].IsTime():
				columns[i].Role = RowTime
			default:
				columns[i] = columns[i].plain()
			}
		}
	}
	return columns
}
