package cli

import (
	"fmt"
	"io"
	"slices"
	"time"

	pretty "github.com/jedib0t/go-pretty/v6/table"
	prettytext "github.com/jedib0t/go-pretty/v6/text"
	"github.com/mattn/go-runewidth"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

const ellipsis = "…"

// table prints rows in aligned columns, some at a time. Columns only widen, and the header is repeated when one does.
// On a terminal, the widest are cut short until it fits, and then the last are left out.
type table struct {
	screen  *terminal
	to      io.Writer
	zone    *time.Location
	showOp  bool
	fields  []types.Field
	header  []string
	widths  []int // Of the widest cell that each column has had.
	printed []int // The widths that were last printed.
	rows    []tableRow
	ranking
}

type tableRow struct {
	cells []string
	ranks []*column.Vector // Its value for each key of the ranking.
}

func newTable(screen *terminal, fields []types.Field, zone *time.Location, showOp bool) *table {
	if showOp {
		fields = append([]types.Field{{Name: "op", Type: types.String}}, fields...)
	}
	t := &table{screen: screen, to: screen.stdout(), zone: zone, showOp: showOp, fields: fields, widths: make([]int, len(fields))}
	for _, field := range fields {
		t.header = append(t.header, cellText(field.Name))
	}
	return t
}

func cellText(value string) string {
	const maxWidth = 100
	return snip(printable(value, ""), maxWidth)
}

// snip cuts text to a width on the screen, where a character can take two places.
func snip(text string, width int) string { return runewidth.Truncate(text, width, ellipsis) }

func newPage() pretty.Writer {
	style := pretty.StyleLight
	style.Options.DrawBorder, style.Format.Header = false, prettytext.FormatDefault
	page := pretty.NewWriter()
	page.SetStyle(style)
	return page
}

func (t *table) row(b *column.Batch, row int) tableRow {
	cells := make([]string, 0, len(t.fields))
	if t.showOp {
		cells = append(cells, b.Change(row).String())
	}
	for _, v := range b.Columns {
		cells = append(cells, cellText(string(text.AppendValue(nil, v, row, t.zone))))
	}
	return tableRow{cells, t.valuesOf(b, row)}
}

func (t *table) add(b *column.Batch) {
	for row := range b.Len {
		t.rows = append(t.rows, t.row(b, row))
	}
}

// print writes the rows that have been added since it last did.
func (t *table) print() error {
	widths := t.fit(t.rows)
	changed := !slices.Equal(widths, t.printed)
	if len(t.rows) == 0 && !changed {
		return nil
	}
	_, err := fmt.Fprintln(t.to, t.render(t.rows, widths, changed))
	t.rows, t.printed = nil, widths
	return err
}

// fit widens the columns for some rows, and returns the widths of those that there is room for.
func (t *table) fit(rows []tableRow) []int {
	for _, row := range append(slices.Clip(rows), tableRow{cells: t.header}) {
		for i, cell := range row.cells {
			t.widths[i] = max(t.widths[i], runewidth.StringWidth(cell))
		}
	}
	const margins, narrowest = len(" | "), 12
	room, _ := t.screen.size()
	widths, least := slices.Clone(t.widths), make([]int, len(t.widths))
	for i, field := range t.fields {
		if least[i] = widths[i]; field.Type.IsText() || field.Type.IsBinary() || field.Type.IsNested() { // Part of a number misleads.
			least[i] = min(widths[i], narrowest)
		}
	}
	excess := func(widths []int) (over int) {
		for _, width := range widths {
			over += width + margins
		}
		if len(widths) < len(t.fields) {
			over += 1 + margins
		}
		return over - 1 - room
	}
	for len(least) > 1 && excess(least) > 0 {
		least = least[:len(least)-1]
	}
	widths = widths[:len(least)]
	for limit := slices.Max(widths); excess(widths) > 0 && limit > 0; limit-- {
		for i := range widths {
			widths[i] = min(widths[i], max(limit, least[i]))
		}
	}
	widths[0] = max(widths[0]-max(excess(widths), 0), 1)
	return widths
}

func (t *table) render(rows []tableRow, widths []int, withHeader bool) string {
	page := newPage()
	configs := make([]pretty.ColumnConfig, len(widths))
	for i, width := range widths {
		configs[i] = pretty.ColumnConfig{Number: i + 1, WidthMin: width, Align: prettytext.AlignLeft}
		if t.fields[i].Type.IsNumeric() {
			configs[i].Align, configs[i].AlignHeader = prettytext.AlignRight, prettytext.AlignRight
		}
	}
	page.SetColumnConfigs(configs)
	if withHeader {
		page.AppendHeader(fitted(t.header, widths))
	}
	for _, row := range rows {
		page.AppendRow(fitted(row.cells, widths))
	}
	return page.Render()
}

func fitted(cells []string, widths []int) (row pretty.Row) {
	for i, width := range widths {
		row = append(row, snip(cells[i], width))
	}
	if len(widths) < len(cells) {
		row = append(row, ellipsis)
	}
	return row
}
