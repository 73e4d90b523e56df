package envelope

import (
	"io"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Wrap fills an empty batch with a message for each of some rows.
type Wrap func(rows, messages *column.Batch)

// Encoder returns what writes a table's changes as messages with the given members. Its options start with name.
func Encoder(name string, table connectors.Table, fields []types.Field, wrap Wrap) (connectors.NewEncoder, error) {
	messages, err := json.NewMessages(name, table)
	return func(out io.Writer) connectors.Encoder {
		return &encoder{Encoder: messages.Encoder(out, fields), wrap: wrap, messages: column.NewBatch(types.Of(fields))}
	}, err
}

// MessageEncoder is [Encoder] for messages that go apart from one another.
func MessageEncoder(name string, table connectors.Table, fields []types.Field, wrap Wrap) (connectors.NewMessageEncoder, error) {
	messages, err := json.NewMessages(name, table)
	return func() connectors.MessageEncoder {
		return &encoder{apart: messages.MessageEncoder(fields), wrap: wrap, messages: column.NewBatch(types.Of(fields))}
	}, err
}

type encoder struct {
	connectors.Encoder
	apart    connectors.MessageEncoder // In place of the Encoder.
	wrap     Wrap
	messages *column.Batch
}

func (e *encoder) Encode(rows *column.Batch) error { return e.Encoder.Encode(e.wrapped(rows)) }

func (e *encoder) EncodeMessages(rows *column.Batch, into *connectors.Messages) error {
	return e.apart.EncodeMessages(e.wrapped(rows), into)
}

func (e *encoder) wrapped(rows *column.Batch) *column.Batch {
	e.messages.Reset()
	e.messages.Len = rows.Len
	e.wrap(rows, e.messages)
	return e.messages
}

// Fill appends every row of a batch to a column of ROWs.
func Fill(into *column.Vector, rows *column.Batch) {
	for i, v := range rows.Columns {
		into.Children[i].AppendAll(v)
	}
}
