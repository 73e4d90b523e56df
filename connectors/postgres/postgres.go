// Package postgres is the 'jdbc' connector, for PostgreSQL, and the 'postgres-cdc' connector. A sink is exactly once:
// its rows wait in the snapshot, and are written in one transaction with a marker that says so. A scan resumes by
// primary key. Change capture reads a snapshot and then the log, from a place that the job's own snapshots hold.
// Start at [Connector].
package postgres

import (
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/types"
)

// Connector returns the 'jdbc' connector, which writes, scans and looks up a table.
func Connector() connectors.Connector {
	return connectors.Connector{
		Name: "jdbc",
		Source: func(table connectors.Table) (connectors.Source, error) {
			return &source{configure(table)}, table.Options.Err()
		},
		Sink: func(table connectors.Table) (connectors.Sink, error) {
			return &sink{settings: configure(table)}, table.Options.Err()
		},
	}
}

// declared is what both connectors know of a table before they ask the server.
type declared struct {
	connectors.Table
	server server
	name   tableName
}

// settings are a 'jdbc' table's options. One table can be both read and written, so both sides ask for all of them.
type settings struct {
	declared
	exactlyOnce bool
	markers     tableName
	caching     caching
}

// configure leaves any fault in the table's options.
func configure(table connectors.Table) *settings {
	options := table.Options
	s := &settings{
		declared:    declared{table, readURL(options), readName(options, "table-name", options.Required("table-name"))},
		exactlyOnce: options.Choice("sink.delivery-guarantee", "exactly-once", "at-least-once", "none") == "exactly-once",
		markers:     readName(options, "sink.marker-table", options.String("sink.marker-table", "_millrace_markers")),
		caching:     readCaching(options),
	}
	options.Ignore("driver", "scan.fetch-size", "scan.auto-commit", "scan.partition.", "lookup.max-retries",
		"sink.buffer-flush.", "sink.max-retries", "sink.parallelism")
	s.checkTypes()
	return s
}

func (d *declared) checkTypes() {
	for _, field := range d.Columns {
		if element(field.Type).IsNested() {
			d.Options.Fail("connector", "is for Postgres, which has no type for column %q, a %s; "+
				"declare a STRING, which can go to and from json and jsonb", field.Name, field.Type)
		}
	}
}

// element returns what is innermost in an array, or any other type as it is.
func element(t types.Type) types.Type {
	for t.Kind == types.KindArray {
		t = t.Element()
	}
	return t
}

// String leaves out the URL, which can hold a password, and can change while the table stays the same.
func (d *declared) String() string { return "Postgres table " + d.Options.Written("table-name") }

// tableName is a table's name, perhaps after its schema's. A part that was not in quotes can also mean its lower case.
type tableName struct{ exact, folded pgx.Identifier }

var qualifiedName = regexp.MustCompile(`^(?:("(?:[^"]|"")+"|[^".]+)\.)?("(?:[^"]|"")+"|[^".]+)$`)

func readName(options *connectors.Options, key, text string) (name tableName) {
	parts := qualifiedName.FindStringSubmatch(text)
	if parts == nil {
		options.Fail(key, "must be TABLE or SCHEMA.TABLE, with double quotes round a name that has a dot in it")
		return name
	}
	for _, part := range parts[1:] {
		folded := strings.ToLower(part)
		if strings.HasPrefix(part, `"`) {
			part = strings.ReplaceAll(part[1:len(part)-1], `""`, `"`)
			folded = part
		}
		if part != "" {
			name.exact, name.folded = append(name.exact, part), append(name.folded, folded)
		}
	}
	return name
}

func quote(name string) string { return pgx.Identifier{name}.Sanitize() }

// joined makes a list for a statement.
func joined[T any](items []T, separator string, text func(int, T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(i, item)
	}
	return strings.Join(texts, separator)
}
