// Package canal is the canal-json format: the messages in which Canal reports changes to MySQL tables, with the
// options and meaning of Flink's format of that name. Start at [Format].
package canal

import (
	"encoding/json"
	"regexp"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/envelope"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

const name = "canal-json"

// Format returns the format named canal-json.
func Format() connectors.Format {
	return connectors.Format{
		Name:    name,
		Changes: connectors.Retractions,
		Text: func(table connectors.Table) (connectors.TextFormat, error) {
			return envelope.Text(name, table, configure(table.Options))
		},
		Encoder: func(table connectors.Table) (connectors.NewEncoder, error) {
			return envelope.Encoder(name, table, written(table), wrap)
		},
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			return envelope.MessageDecoder(name, table, configure(table.Options))
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			return envelope.MessageEncoder(name, table, written(table), wrap)
		},
	}
}

// written checks the options of a sink, and returns the members of its messages.
func written(table connectors.Table) []types.Field {
	configure(table.Options)
	return []types.Field{{Name: "data", Type: types.Array(types.Row(table.Columns...))}, {Name: "type", Type: types.String}}
}

// layout reads the messages of the databases and tables that match; nil matches all.
type layout struct{ database, table *regexp.Regexp }

func configure(options *connectors.Options) layout {
	return layout{options.Pattern(name + ".database.include"), options.Pattern(name + ".table.include")}
}

func (layout) Changes() connectors.Changes { return connectors.Retractions }

func (layout) Fields(row types.Type) []types.Field {
	return []types.Field{{Name: "data", Type: types.Array(row)}, {Name: "old", Type: types.Array(row)}, {Name: "type", Type: types.String},
		{Name: "isDdl", Type: types.Boolean}, {Name: "database", Type: types.String}, {Name: "table", Type: types.String}}
}

func (l layout) includes(database, table []byte) bool {
	return (l.database == nil || l.database.Match(database)) && (l.table == nil || l.table.Match(table))
}

func (l layout) Open(messages *column.Batch, rows *envelope.Rows) {
	members := messages.Columns
	data, old, kinds, ddl, databases, tables := members[0], members[1], members[2], members[3], members[4], members[5]
	firstData, firstOld := rows.Offer(data.Children[0]), rows.Offer(old.Children[0])
	for i := range messages.Len {
		kind, count := kinds.Bytes(i), data.Offsets[i+1]-data.Offsets[i]
		change, known := changeOf(kind)
		switch {
		case !l.includes(databases.Bytes(i), tables.Bytes(i)):
		case string(kind) == "TRUNCATE":
			rows.Reject(i, "the table was truncated, and the message does not say which rows that deleted")
		case string(kind) == "CREATE", !known && !ddl.IsNull(i) && ddl.Bools[i]:
		case !known:
			rows.Reject(i, `"type" is %q, and must be "INSERT", "UPDATE" or "DELETE"`, kind)
		case data.IsNull(i) || hasNull(data, i):
			rows.Reject(i, `"data" must be an array of rows`)
		case change == column.UpdateAfter && (old.Offsets[i+1]-old.Offsets[i] != count || hasNull(old, i)):
			rows.Reject(i, `"old" must have a row for each of the %d in "data"`, count)
		default:
			for n := range count {
				row := firstData + data.Offsets[i] + n
				if change == column.UpdateAfter {
					rows.Take(i, column.UpdateBefore, firstOld+old.Offsets[i]+n)
					rows.Complete(row)
				}
				rows.Take(i, change, row)
			}
		}
	}
}

func changeOf(kind []byte) (change column.Change, known bool) {
	switch string(kind) {
	case "UPDATE":
		return column.UpdateAfter, true
	case "DELETE":
		return column.Delete, true
	}
	return column.Insert, string(kind) == "INSERT"
}

func hasNull(arrays *column.Vector, row int) bool {
	for at := arrays.Offsets[row]; at < arrays.Offsets[row+1]; at++ {
		if arrays.Children[0].IsNull(at) {
			return true
		}
	}
	return false
}

// Ignores finds the messages of other tables, whose columns can have the same names and other types.
func (l layout) Ignores(record []byte) bool {
	var message struct{ Database, Table string }
	return json.Unmarshal(record, &message) == nil && !l.includes([]byte(message.Database), []byte(message.Table))
}

// wrap writes an update as a delete and an insert, since its halves need not be next to each other.
func wrap(rows, messages *column.Batch) {
	data, kinds := messages.Columns[0], messages.Columns[1]
	envelope.Fill(data.Children[0], rows)
	for row := range rows.Len {
		if data.Offsets = append(data.Offsets, row+1); rows.Change(row).Retracts() {
			kinds.AppendString("DELETE")
		} else {
			kinds.AppendString("INSERT")
		}
	}
}
