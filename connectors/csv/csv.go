// Package csv reads and writes delimited text, with the options and meaning of Flink's csv format. It also recognises
// a header, and the ways in which spreadsheets save a file. Start at [Format].
//
// The other names here serve the command line, and are not a stable API.
package csv

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/internal/types"
)

// Format returns the format named csv.
func Format() connectors.Format {
	return connectors.Format{
		Name: "csv",
		Text: func(table connectors.Table) (connectors.TextFormat, error) { return configure(table) },
		Encoder: func(table connectors.Table) (connectors.NewEncoder, error) {
			f, err := configure(table)
			return f.newEncoder, err
		},
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			f, err := configure(table)
			return f.newMessageDecoder, err
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			f, err := configure(table)
			return f.newMessageEncoder, err
		},
	}
}

// Display returns the encoder for standard output. It writes a header, shows instants in zone and nested values as
// a cast to STRING would, and starts with an _op column if the rows are updating.
func Display(columns []connectors.Field, zone *time.Location, updating bool) connectors.NewEncoder {
	f := &format{
		columns: columns, dialect: dialect{delimiter: ",", quote: '"'}, header: "true",
		style: cell.Style{Display: zone}, updating: updating,
	}
	return f.newEncoder
}

// dialect is how records are split into fields.
type dialect struct {
	delimiter     string // One character.
	padded        bool   // A space after a delimiter belongs to it.
	quote, escape byte   // 0 for none.
	comments      bool
}

// format is a table's columns and options.
type format struct {
	columns []types.Field
	dialect
	delimiterGiven bool
	header         string // "auto", "true" or "false".
	elements       string // What separates the parts of an array or a row.
	null           string
	nullGiven      bool
	keepsEmpty     bool // A record with nothing in its fields stands for a row of NULLs.

	zone     *time.Location
	spelling cell.Spelling
	tolerant bool

	style    cell.Style
	updating bool
}

func configure(table connectors.Table) (*format, error) {
	options := table.Options
	f := &format{
		columns:  table.Columns,
		dialect:  readDialect(options),
		header:   options.Choice("csv.header", "auto", "true", "false"),
		elements: options.String("csv.array-element-delimiter", ";"),
		zone:     table.Zone,
		spelling: cell.DateSpelling(options, "csv.date-order").WithNumbers(options, "csv.decimal-separator").WithExactness(options, "csv.exact"),
		tolerant: options.Bool("csv.ignore-parse-errors", false),
		style:    cell.Style{Scientific: options.Bool("csv.write-bigdecimal-in-scientific-notation", false)},
		updating: table.Updating,
	}
	_, f.delimiterGiven = options.Lookup("csv.field-delimiter")
	f.null, f.nullGiven = options.Lookup("csv.null-literal")
	f.keepsEmpty = f.nullGiven && f.null == ""
	if f.elements == "" {
		options.Fail("csv.array-element-delimiter", "must not be empty")
	}
	for _, c := range table.Columns {
		flat := c.Type.Kind == types.KindArray || c.Type.Kind == types.KindRow
		if c.Type.IsNested() && (!flat || slices.ContainsFunc(types.Of(c.Type.Fields), types.Type.IsNested)) {
			return f, fmt.Errorf("column %q is %s, but csv holds only simple values, and arrays or rows of them; use 'format' = 'json'", c.Name, c.Type)
		}
	}
	return f, options.Err()
}

func readDialect(options *connectors.Options) dialect {
	d := dialect{
		quote:    character(options, "csv.quote-character", '"'),
		escape:   character(options, "csv.escape-character", 0),
		comments: options.Bool("csv.allow-comments", false),
	}
	if options.Bool("csv.disable-quote-character", false) {
		if _, given := options.Lookup("csv.quote-character"); given {
			options.Fail("csv.quote-character", "cannot be set together with 'csv.disable-quote-character'")
		}
		d.quote = 0
	}
	if d.escape == d.quote {
		d.escape = 0 // A quote escapes a quote in any case.
	}
	given := options.String("csv.field-delimiter", ",")
	if unescaped, err := strconv.Unquote(`"` + given + `"`); err == nil {
		given = unescaped
	}
	if d.delimiter = given; len(given) > 1 {
		d.delimiter, d.padded = strings.CutSuffix(given, " ")
	}
	if !d.mayDelimit(d.delimiter) {
		options.Fail("csv.field-delimiter", `is %q, and must be one character, such as ';' or '\t', that is no quote, escape or line end`, given)
	}
	return d
}

func (d dialect) mayDelimit(delimiter string) bool {
	return utf8.RuneCountInString(delimiter) == 1 && !strings.ContainsAny(delimiter, string([]byte{0, '\r', '\n', d.quote, d.escape}))
}

func character(options *connectors.Options, key string, fallback byte) byte {
	value, given := options.Lookup(key)
	if !given {
		return fallback
	}
	if len(value) != 1 || value[0] <= ' ' || value[0] >= utf8.RuneSelf {
		options.Fail(key, "is '%s', and must be one visible ASCII character", value)
		return fallback
	}
	return value[0]
}

func isString(t types.Type) bool { return t.IsText() || t.IsBinary() }
