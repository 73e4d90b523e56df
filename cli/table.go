package cli

import (
	"fmt"
	"io"
	"time"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	prettytext "github.com/jedib0t/go-pretty/v6/text"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// table prints rows in aligned columns, some at a time. Columns only widen, and the header is repeated when one does.
type table struct {
	to      io.Writer
	zone    *time.Location
	showOp  bool
	header  pretty.Row
	columns []pretty.ColumnConfig
	rows    []pretty.Row
	widened bool
}

func newTable(to io.Writer, columns []types.Field, zone *time.Location, showOp bool) *table {
	t := &table{to: to, zone: zone, showOp: showOp}
	if showOp {
		columns = append([]types.Field{{Name: "op", Type: types.String}}, columns...)
	}
	for i, field := range columns {
		config := pretty.ColumnConfig{Number: i + 1, Align: prettytext.AlignLeft}
		if field.Type.IsNumeric() {
			config.Align, config.AlignHeader = prettytext.AlignRight, prettytext.AlignRight
		}
		t.columns = append(t.columns, config)
		t.header = t.appendCell(t.header, field.Name)
	}
	return t
}

func cellText(value string) string {
	const maxWidth = 100
	return prettytext.Snip(printable(value, ""), maxWidth, "…")
}

func newPage() pretty.Writer {
	style := pretty.StyleLight
	style.Options.DrawBorder, style.Format.Header = false, prettytext.FormatDefault
	page := pretty.NewWriter()
	page.SetStyle(style)
	return page
}

func (t *table) appendCell(row pretty.Row, value string) pretty.Row {
	value = cellText(value)
	if width, config := prettytext.StringWidthWithoutEscSequences(value), &t.columns[len(row)]; width > config.WidthMin {
		config.WidthMin, t.widened = width, true
	}
	return append(row, value)
}

func (t *table) add(b *column.Batch) {
	for row := range b.Len {
		var cells pretty.Row
		if t.showOp {
			cells = t.appendCell(cells, b.Change(row).String())
		}
		for _, v := range b.Columns {
			cells = t.appendCell(cells, string(text.AppendValue(nil, v, row, t.zone)))
		}
		t.rows = append(t.rows, cells)
	}
}

// print writes the rows that have been added since it last did.
func (t *table) print() error {
	if len(t.rows) == 0 && !t.widened {
		return nil
	}
	page := newPage()
	page.SetColumnConfigs(t.columns)
	if t.widened {
		page.AppendHeader(t.header)
	}
	page.AppendRows(t.rows)
	t.rows, t.widened = nil, false
	_, err := fmt.Fprintln(t.to, page.Render())
	return err
}
