// Package avro is the formats avro and avro-confluent, with the options and meaning of Flink's. A schema and a table's
// columns are bound once into a tree, which then moves values straight between Avro's bytes and vectors. Start at
// [Format] and [ConfluentFormat].
package avro

import (
	"io"

	"github.com/hamba/avro/v2"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Format returns the format named avro. A file is a container, which has its schema in it. A message is one bare
// record, whose schema follows from the table or is an option.
func Format() connectors.Format {
	return connectors.Format{
		Name: "avro",
		File: func(table connectors.Table) (connectors.FileFormat, error) {
			return configure("avro", table), table.Options.Err()
		},
		Encoder: func(table connectors.Table) (connectors.NewEncoder, error) {
			f := configure("avro", table)
			if table.Updating {
				table.Options.Fail("format", "is 'avro', which has no place to say that a row was updated; use 'json' or 'debezium-json'")
			}
			text, root, err := f.bindAll(true)
			return func(out io.Writer) connectors.Encoder { return newContainerWriter(out, text, root, f.codec) }, err
		},
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			f := configure("avro", table)
			_, root, err := f.bindAll(false)
			return func(columns []int) connectors.MessageDecoder {
				wanted, _ := bindRecord(root.schema, f.fields(columns), false) // All of them fit, so these do.
				return messageDecoder(func(message []byte) (*node, []byte, error) { return wanted, message, nil })
			}, err
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			_, root, err := configure("avro", table).bindAll(true)
			return func() connectors.MessageEncoder {
				return messageEncoder{root, func() ([]byte, error) { return nil, nil }}
			}, err
		},
	}
}

// format is a table's columns and options.
type format struct {
	connectors.Table
	schemaOption string
	legacyTimes  bool // A TIMESTAMP is written as if it were an instant.
	codec        string
}

func configure(name string, table connectors.Table) *format {
	options := table.Options
	f := &format{Table: table, schemaOption: name + ".schema", legacyTimes: options.Bool(name+".timestamp_mapping.legacy", true)}
	if options.Lookup(f.schemaOption); name == "avro" {
		f.codec = options.Choice("avro.codec", "snappy", "null", "deflate", "zstandard")
		options.Choice("avro.encoding", "binary")
	}
	return f
}

func (f *format) fields(columns []int) (fields []types.Field) {
	for _, place := range columns {
		fields = append(fields, f.Columns[place])
	}
	return fields
}

// bindAll binds every column to the schema that the table gives or implies, and also returns the schema's text.
func (f *format) bindAll(writes bool) (text string, root *node, err error) {
	text, given := f.Options.Lookup(f.schemaOption)
	if err = f.Options.Err(); err == nil && !given {
		text, err = f.deriveSchema()
	}
	if err != nil {
		return "", nil, err
	}
	schema, err := avro.ParseWithCache(text, "", new(avro.SchemaCache))
	if err == nil {
		root, err = bindRecord(schema, f.Columns, writes)
	}
	if err != nil && given {
		f.Options.Fail(f.schemaOption, "cannot be used: %v", err)
		err = f.Options.Err()
	}
	return text, root, err
}

// messageDecoder finds the record in a message, and how to read it. An error that is a [badMessage] is only that one's.
type messageDecoder func(message []byte) (root *node, record []byte, err error)

type badMessage string

func (b badMessage) Error() string { return string(b) }

// DecodeMessages gives no row for a null message.
func (d messageDecoder) DecodeMessages(messages *connectors.Messages, into *column.Batch, spans *connectors.Spans) error {
	for i, span := range messages.Spans {
		message := messages.At(i)
		if message == nil {
			continue
		}
		root, record, err := d(message)
		r := newReader(record)
		if bad, isBad := err.(badMessage); isBad { //nolint:errorlint // It is never wrapped, and this runs for each row.
			r.stop(string(bad))
		} else if err != nil {
			return err
		} else if r.record(root, into.Columns); len(r.data) > 0 {
			r.stop("it goes on after its last field")
		}
		if r.fault.Cause == "" {
			spans.Rows = append(spans.Rows, span)
			continue
		}
		if r.stopped && err == nil {
			r.fault.Cause += "; it may have been written with another schema"
		}
		scan.Reject(into, spans, span, r.fault)
	}
	into.Len = len(spans.Rows)
	return nil
}

// messageEncoder writes each record after a header.
type messageEncoder struct {
	root   *node
	header func() ([]byte, error)
}

// EncodeMessages writes a record for each row.
func (e messageEncoder) EncodeMessages(rows *column.Batch, into *connectors.Messages) error {
	header, err := e.header()
	w := writer{err: err}
	for row := 0; row < rows.Len && w.err == nil; row++ {
		into.Data = w.record(append(into.Data, header...), e.root, rows.Columns, row)
		into.End()
	}
	return w.err
}
