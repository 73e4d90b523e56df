package dataflow

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// Scan reads a table. Its output is the decoded columns and then, if it has them, the watermark and the event time.
type Scan struct {
	Table   string
	Source  connectors.Source
	Stored  []types.Field // All of the table's stored columns.
	Columns []int         // Those to decode, in rising order.
	NotNull []int         // Places in Columns where a NULL makes a record bad.

	// Time computes the event time from the decoded columns, and Watermark the watermark from the scan's output.
	// Both are timestamps of precision 3 or less. Leave both nil in batch mode, and when no step waits on event time.
	Time, Watermark *expr.Expr
	// ShowsWatermark gives each row the watermark that it is judged by, or NULL if there is none yet. It needs Time.
	ShowsWatermark bool
	IdleTimeout    time.Duration // 0 for [Settings.IdleTimeout].

	// PrimaryKey is the places in Columns of the table's key. Upserts need it, and Unrepeated is better for it.
	PrimaryKey []int
	// Unrepeated is the places in the output where a retraction can differ from its row, as a record's offset does.
	Unrepeated []int
	// Versions asks for a changing source's rows just as they are read, for the right side of a temporal join.
	Versions bool

	// KeepBad sends records that cannot be read to the dead letters, where by default they stop the job.
	KeepBad bool
	Pin     string // See [Node.Pin].
}

// Decoded returns the columns that the source decodes.
func (s *Scan) Decoded() []types.Field {
	decoded := make([]types.Field, len(s.Columns))
	for i, stored := range s.Columns {
		decoded[i] = s.Stored[stored]
	}
	return decoded
}

// WatermarkField is the column of [Scan.ShowsWatermark], for an event time.
func WatermarkField(time *expr.Expr) types.Field {
	return types.Field{Name: "CURRENT_WATERMARK", Type: types.Type{Kind: time.Type.Kind, Precision: 3}}
}

// Scan adds a node that reads a table. Several nodes can follow it, and then share one reading. If the source has more
// than inserts, the node is Updating and has a whole changelog, or in batch mode the rows that the changes leave.
func (j *Job) Scan(scan Scan) *Node {
	node := j.read(scan)
	if scan.Versions {
		return node
	}
	if connectors.ChangesOf(scan.Source) == connectors.Upserts {
		node = node.Normalize(scan.PrimaryKey)
	} else if node.Updating && len(scan.Unrepeated) > 0 {
		key := slices.DeleteFunc(slices.Clone(scan.PrimaryKey), func(place int) bool { return slices.Contains(scan.Unrepeated, place) })
		node = node.recallColumns(list(column.Pick(node.Refs(), scan.Unrepeated)), scan.Unrepeated, key)
	}
	return node.Final()
}

func (j *Job) read(scan Scan) *Node {
	columns := scan.Decoded()
	label := fmt.Sprintf("scan %s: %s; decode (%s)", scan.Table, scan.Source, strings.Join(types.Names(columns), ", "))
	if scan.ShowsWatermark {
		columns = append(columns, WatermarkField(scan.Time))
	}
	if scan.Time != nil {
		columns = append(columns, types.Field{Name: scan.Time.String(), Type: scan.Time.Type})
		label += fmt.Sprintf("; watermark %s", scan.Watermark)
	}
	return j.add(&Node{Label: label, Columns: columns, Scan: &scan, Pin: scan.Pin,
		Updating: connectors.ChangesOf(scan.Source) != connectors.Inserts,
		State:    fmt.Sprintf("the position in %s, %s", scan.Table, scan.Source)})
}
