package cli

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/sql"
)

// ranking puts the table that a changelog leaves in the order of its query.
type ranking struct{ keys []sql.RankKey }

func (r *ranking) RankBy(keys []sql.RankKey) { r.keys = keys }

// rankedPrinter is a printer that is told that order.
type rankedPrinter struct {
	printer
	*ranking
}

func (t *table) rankedSink(mode connectors.OutputMode, writer connectors.Writer) connectors.Sink {
	return rankedPrinter{printer{mode, func() connectors.Writer { return writer }}, &t.ranking}
}

func (r *ranking) valuesOf(b *column.Batch, row int) (values []*column.Vector) {
	for _, key := range r.keys {
		value := column.New(b.Columns[key.Column].Type)
		value.AppendRow(b.Columns[key.Column], row)
		values = append(values, value)
	}
	return values
}

func (r *ranking) sort(rows []tableRow) {
	slices.SortStableFunc(rows, func(a, b tableRow) int {
		for i, key := range r.keys {
			order, reversed := column.Compare(a.ranks[i], 0, b.ranks[i], 0), key.Descending
			if a.ranks[i].IsNull(0) || b.ranks[i].IsNull(0) {
				reversed = !key.NullsFirst
			}
			if reversed {
				order = -order
			}
			if order != 0 {
				return order
			}
		}
		return 0
	})
}
