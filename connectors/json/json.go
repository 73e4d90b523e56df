// Package json reads and writes JSON Lines, with the options and meaning of Flink's json format. It also reads an
// array of objects, and objects that span lines. Start at [Format].
package json

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/internal/types"
)

// maxDepth is how deep the arrays and objects of a record may nest.
const maxDepth = 1000

// Format returns the format named json.
func Format() connectors.Format {
	return connectors.Format{
		Name: "json",
		Text: func(table connectors.Table) (connectors.TextFormat, error) { return configure(table) },
		Encoder: func(table connectors.Table) (connectors.NewEncoder, error) {
			f, err := configure(table)
			return f.newEncoder, err
		},
	}
}

// Display returns the encoder for standard output. It shows instants in zone, and has an _op member in each row that
// is not a plain insert.
func Display(columns []types.Field, zone *time.Location) connectors.NewEncoder {
	f := &format{columns: columns, style: cell.Style{Display: zone}, nullKeys: "LITERAL", nullKey: "null"}
	return f.newEncoder
}

// format is a table's columns and options.
type format struct {
	columns []types.Field

	zone          *time.Location
	spelling      cell.Spelling
	tolerant      bool
	failOnMissing bool

	style     cell.Style
	updating  bool
	omitNulls bool
	nullKeys  string // What to do with a map's NULL key: FAIL, DROP or LITERAL.
	nullKey   string
}

func configure(table connectors.Table) (*format, error) {
	options := table.Options
	f := &format{
		columns:       table.Columns,
		zone:          table.Zone,
		spelling:      cell.DateSpelling(options, "json.date-order"),
		tolerant:      options.Bool("json.ignore-parse-errors", false),
		failOnMissing: options.Bool("json.fail-on-missing-field", false),
		style: cell.Style{
			ISO:        options.Choice("json.timestamp-format.standard", "SQL", "ISO-8601") != "SQL",
			Scientific: !options.Bool("json.encode.decimal-as-plain-number", true),
		},
		updating:  table.Updating,
		omitNulls: options.Bool("json.encode.ignore-null-fields", false),
		nullKeys:  options.Choice("json.map-null-key.mode", "FAIL", "DROP", "LITERAL"),
		nullKey:   options.String("json.map-null-key.literal", "null"),
	}
	options.Ignore("json.decode.json-parser.enabled")
	if f.tolerant && f.failOnMissing {
		options.Fail("json.fail-on-missing-field", "cannot be true together with 'json.ignore-parse-errors'")
	}
	for _, c := range table.Columns {
		if hasNestedKey(c.Type) {
			return f, fmt.Errorf("column %q is %s, and a key in JSON cannot be an array, a map or a row", c.Name, c.Type)
		}
	}
	return f, options.Err()
}

func isMap(t types.Type) bool { return t.Kind == types.KindMap || t.Kind == types.KindMultiset }

func hasNestedKey(t types.Type) bool {
	return isMap(t) && t.Element().IsNested() || slices.ContainsFunc(types.Of(t.Fields), hasNestedKey)
}
