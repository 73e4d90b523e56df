package textchunk

import "github.com/millrace-engine/millrace/connectors"

// FormatOf returns the text format that a table names, which is raw by default if it has one column of text. Any
// fault is left in the table's options.
func FormatOf(table connectors.Table) connectors.Format {
	fallback := ""
	if len(table.Columns) == 1 && table.Columns[0].Type.IsText() {
		fallback = "raw"
	}
	format, err := table.Format(fallback)
	if err == nil && format.Text == nil {
		table.Options.Fail("format", "is '%s', but this connector needs a text format", format.Name)
	}
	return format
}
