// Package envelope reads and writes changelogs whose JSON messages wrap the rows of a table. The json format reads the
// messages as rows with nested columns, and a [Layout] then says which of those are the table's changes.
package envelope

import (
	"fmt"
	"slices"
	"sync"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Layout is one kind of message. It is safe for concurrent use.
type Layout interface {
	connectors.Changing
	// Fields returns the members to read of a message, given the ROW of the columns that are wanted.
	Fields(row types.Type) []types.Field
	// Open takes or rejects the rows of each message, in order.
	Open(messages *column.Batch, rows *Rows)
	// Ignores reports whether a record that was rejected, or could not be read, is one to pass over.
	Ignores(record []byte) bool
}

// Text returns a format that reads messages. Its options start with name.
func Text(name string, table connectors.Table, layout Layout) (connectors.TextFormat, error) {
	messages, err := json.NewMessages(name, table)
	return &format{Layout: layout, messages: messages, columns: table.Columns}, err
}

type format struct {
	Layout
	messages *json.Messages
	columns  []types.Field
}

func (f *format) Begin(head []byte, whole bool, columns []int) (connectors.TextDecoder, int, error) {
	d, fields := f.newDecoder(columns)
	inner, skip, err := f.messages.Begin(head, whole, fields)
	d.TextDecoder = inner
	return d, skip, err
}

// MessageDecoder is [Text] for messages that come apart from one another.
func MessageDecoder(name string, table connectors.Table, layout Layout) (connectors.NewMessageDecoder, error) {
	messages, err := json.NewMessages(name, table)
	return func(columns []int) connectors.MessageDecoder {
		d, fields := (&format{Layout: layout, messages: messages, columns: table.Columns}).newDecoder(columns)
		d.apart = messages.MessageDecoder(fields)
		return d
	}, err
}

// newDecoder also returns the members that it needs of each message.
func (f *format) newDecoder(columns []int) (*decoder, []types.Field) {
	var wanted []types.Field
	for _, place := range columns {
		wanted = append(wanted, f.columns[place])
	}
	row := types.Row(append(wanted, json.Presence)...)
	fields := f.Fields(row)
	d := &decoder{format: f}
	d.scratch.New = func() any { return &Rows{messages: column.NewBatch(types.Of(fields)), pool: column.New(row)} }
	return d, fields
}

type decoder struct {
	*format
	connectors.TextDecoder
	apart   connectors.MessageDecoder // In place of the TextDecoder.
	scratch sync.Pool
}

func (d *decoder) Decode(data []byte, into *column.Batch, spans *connectors.Spans) error {
	return d.unwrap(&data, into, spans, func(rows *Rows) error { return d.TextDecoder.Decode(data, rows.messages, &rows.records) })
}

func (d *decoder) DecodeMessages(messages *connectors.Messages, into *column.Batch, spans *connectors.Spans) error {
	return d.unwrap(&messages.Data, into, spans, func(rows *Rows) error { return d.apart.DecodeMessages(messages, rows.messages, &rows.records) })
}

// unwrap looks at data only after decode, which may rewrite it.
func (d *decoder) unwrap(data *[]byte, into *column.Batch, spans *connectors.Spans, decode func(*Rows) error) error {
	rows := d.scratch.Get().(*Rows)
	defer d.scratch.Put(rows)
	rows.begin(into, spans, d.messages.Tolerant())
	if err := decode(rows); err != nil {
		return err
	}
	spans.Bad = append(spans.Bad, rows.records.Bad...)
	d.Open(rows.messages, rows)
	spans.Bad = slices.DeleteFunc(spans.Bad, func(bad connectors.BadSpan) bool { return d.Ignores((*data)[bad.Start:bad.End]) })
	slices.SortFunc(spans.Bad, func(a, b connectors.BadSpan) int { return int(a.Start - b.Start) })
	rows.end()
	return nil
}

// Rows collects the changes in a chunk of messages.
type Rows struct {
	messages *column.Batch
	records  connectors.Spans
	tolerant bool

	pool           *column.Vector // Every row that the messages hold.
	taken, patched []int32
	patches        []patch
	into           *column.Batch
	spans          *connectors.Spans
}

// patch says that a taken row lists only some columns, and which row of the pool has the others.
type patch struct{ at, rest int32 }

func (r *Rows) begin(into *column.Batch, spans *connectors.Spans, tolerant bool) {
	r.messages.Reset()
	r.pool.Reset()
	r.records.Rows, r.records.Bad, r.taken, r.patches = r.records.Rows[:0], r.records.Bad[:0], r.taken[:0], r.patches[:0]
	r.into, r.spans, r.tolerant = into, spans, tolerant
}

// Offer makes a column of ROWs available to Take, and returns the number that the first of them has there.
func (r *Rows) Offer(rows *column.Vector) int {
	first := r.pool.Len()
	r.pool.AppendAll(rows)
	return first
}

// Take adds an offered row as a change that a message makes.
func (r *Rows) Take(message int, change column.Change, row int) {
	r.taken, r.into.Changes = append(r.taken, int32(row)), append(r.into.Changes, change)
	r.spans.Rows = append(r.spans.Rows, r.records.Rows[message])
}

// Complete fills from another offered row the columns that the row last taken has no key for.
func (r *Rows) Complete(rest int) {
	r.patches = append(r.patches, patch{int32(len(r.taken) - 1), int32(rest)})
}

// Reject lists a message, of which nothing was taken, as bad.
func (r *Rows) Reject(message int, cause string, args ...any) {
	fault := connectors.Fault{Cause: fmt.Sprintf(cause, args...), Tolerated: r.tolerant}
	r.spans.Bad = append(r.spans.Bad, connectors.BadSpan{Span: r.records.Rows[message], Fault: fault})
}

func (r *Rows) end() {
	presence := r.pool.Children[len(r.into.Columns)]
	for i, v := range r.into.Columns {
		r.patched = append(r.patched[:0], r.taken...)
		for _, p := range r.patches {
			if presence.Bytes(int(r.taken[p.at]))[i] == 0 {
				r.patched[p.at] = p.rest
			}
		}
		v.AppendRows(r.pool.Children[i], r.patched)
	}
	r.into.Len, r.into, r.spans = len(r.taken), nil, nil
}
