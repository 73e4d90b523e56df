// Package json reads and writes JSON Lines, with the options and meaning of Flink's json format. It also reads an
// array of objects, and objects that span lines. Start at [Format].
//
// The other names here serve the command line and other formats, and are not a stable API.
package json

import (
	"cmp"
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
		Text: func(table connectors.Table) (connectors.TextFormat, error) { return configureJSON(table) },
		Encoder: func(table connectors.Table) (connectors.NewEncoder, error) {
			f, err := configureJSON(table)
			return f.newEncoder, err
		},
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			f, err := configureJSON(table)
			return f.newMessageDecoder, err
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			f, err := configureJSON(table)
			return f.newMessageEncoder, err
		},
	}
}

// Display returns the encoder for standard output. It shows instants in zone, and has an _op member in each row that
// is not a plain insert.
func Display(columns []connectors.Field, zone *time.Location) connectors.NewEncoder {
	f := &format{columns: columns, style: cell.Style{Display: zone}, nullKeys: "LITERAL", nullKey: "null"}
	return f.newEncoder
}

// format is a table's columns and options.
type format struct {
	name    string // What its options start with.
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

func configureJSON(table connectors.Table) (*format, error) {
	const missing = "json.fail-on-missing-field"
	f, err := configure("json", table)
	if f.failOnMissing = table.Options.Bool(missing, false); f.failOnMissing && f.tolerant {
		table.Options.Fail(missing, "cannot be true together with 'json.ignore-parse-errors'")
	}
	return f, cmp.Or(table.Options.Err(), err)
}

// configure reads the options that all formats made of JSON have, each under its own name.
func configure(name string, table connectors.Table) (*format, error) {
	options := table.Options
	f := &format{
		name:     name,
		columns:  table.Columns,
		zone:     table.Zone,
		spelling: cell.DateSpelling(options, name+".date-order").WithExactness(options, name+".exact"),
		tolerant: options.Bool(name+".ignore-parse-errors", false),
		style: cell.Style{
			ISO:        options.Choice(name+".timestamp-format.standard", "SQL", "ISO-8601") != "SQL",
			Scientific: !options.Bool(name+".encode.decimal-as-plain-number", true),
		},
		updating:  table.Updating,
		omitNulls: options.Bool(name+".encode.ignore-null-fields", false),
		nullKeys:  options.Choice(name+".map-null-key.mode", "FAIL", "DROP", "LITERAL"),
		nullKey:   options.String(name+".map-null-key.literal", "null"),
	}
	options.Ignore(name + ".decode.json-parser.enabled")
	for _, c := range table.Columns {
		if hasNestedKey(c.Type) {
			return f, fmt.Errorf("column %q is %s, and a key in JSON cannot be an array, a map or a row", c.Name, c.Type)
		}
	}
	return f, options.Err()
}

func hasNestedKey(t types.Type) bool {
	return t.IsMap() && t.Element().IsNested() || slices.ContainsFunc(types.Of(t.Fields), hasNestedKey)
}
