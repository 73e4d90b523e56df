// Package debezium is the debezium-json format: the change events that Debezium writes, with the options and meaning
// of Flink's format of that name. Start at [Format].
package debezium

import (
	"bytes"
	"encoding/json"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/envelope"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	name         = "debezium-json"
	schemaOption = name + ".schema-include"
	modeOption   = name + ".changelog-mode"
)

// Format returns the format named debezium-json.
func Format() connectors.Format {
	return connectors.Format{
		Name:    name,
		Changes: connectors.Retractions,
		Text: func(table connectors.Table) (connectors.TextFormat, error) {
			return envelope.Text(name, table, configure(table))
		},
		Encoder: func(table connectors.Table) (connectors.NewEncoder, error) {
			return envelope.Encoder(name, table, written(table), wrap)
		},
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			return envelope.MessageDecoder(name, table, configure(table))
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			return envelope.MessageEncoder(name, table, written(table), wrap)
		},
	}
}

// written checks the options of a sink, and returns the members of its messages.
func written(table connectors.Table) []types.Field {
	if configure(table).withSchema {
		table.Options.Fail(schemaOption, "is only for reading; write to a table that does not have it")
	}
	return event(types.Row(table.Columns...))
}

// layout reads events.
type layout struct {
	withSchema bool // An event is the payload of a message that also has its schema.
	upserts    bool // The old values of an update are not needed.
}

func configure(table connectors.Table) layout {
	l := layout{withSchema: table.Options.Bool(schemaOption, false), upserts: table.Options.Choice(modeOption, "all", "upsert") == "upsert"}
	if l.upserts && len(table.PrimaryKey) == 0 {
		table.Options.Fail(modeOption, "is 'upsert', which needs the table to have a PRIMARY KEY")
	}
	return l
}

func (l layout) Changes() connectors.Changes {
	if l.upserts {
		return connectors.Upserts
	}
	return connectors.Retractions
}

func event(row types.Type) []types.Field {
	return []types.Field{{Name: "before", Type: row}, {Name: "after", Type: row}, {Name: "op", Type: types.String}}
}

func (l layout) Fields(row types.Type) []types.Field {
	if l.withSchema {
		return []types.Field{{Name: "payload", Type: types.Row(event(row)...)}}
	}
	return event(row)
}

func (l layout) Open(messages *column.Batch, rows *envelope.Rows) {
	members := messages.Columns
	if l.withSchema {
		members = members[0].Children
	}
	before, after, ops := members[0], members[1], members[2]
	firstBefore, firstAfter := rows.Offer(before), rows.Offer(after)
	for i := range messages.Len {
		op := ops.Bytes(i)
		inserts, updates, deletes := string(op) == "c" || string(op) == "r", string(op) == "u", string(op) == "d"
		switch {
		case ops.IsNull(i):
			rows.Reject(i, `the message has no "op"; '%s' must be 'true' if, and only if, events come in a "payload"`, schemaOption)
		case !inserts && !updates && !deletes:
			rows.Reject(i, `"op" is %q, and must be "c", "r", "u" or "d"`, op)
		case !deletes && after.IsNull(i):
			rows.Reject(i, `"op" is %q, but the message has no "after"`, op)
		case before.IsNull(i) && (deletes || updates && !l.upserts):
			rows.Reject(i, `"op" is %q, but the message has no "before"; have the database log old rows (in Postgres, `+
				`REPLICA IDENTITY FULL), or declare a PRIMARY KEY and set '%s' to 'upsert'`, op, modeOption)
		case inserts:
			rows.Take(i, column.Insert, firstAfter+i)
		case deletes:
			rows.Take(i, column.Delete, firstBefore+i)
		default:
			if !before.IsNull(i) {
				rows.Take(i, column.UpdateBefore, firstBefore+i)
			}
			rows.Take(i, column.UpdateAfter, firstAfter+i)
		}
	}
}

// Ignores finds the tombstones that follow deletes: a null, or a message whose payload is.
func (layout) Ignores(record []byte) bool {
	if string(bytes.TrimSpace(record)) == "null" {
		return true
	}
	var message struct{ Payload json.RawMessage }
	return json.Unmarshal(record, &message) == nil && string(message.Payload) == "null"
}

// wrap writes an update as a delete and a create, since its halves need not be next to each other.
func wrap(rows, messages *column.Batch) {
	before, after, ops := messages.Columns[0], messages.Columns[1], messages.Columns[2]
	envelope.Fill(before, rows)
	envelope.Fill(after, rows)
	for row := range rows.Len {
		if rows.Change(row).Retracts() {
			after.Nulls.Add(row)
			ops.AppendString("d")
		} else {
			before.Nulls.Add(row)
			ops.AppendString("c")
		}
	}
}
