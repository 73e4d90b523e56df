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

type encoder struct {
	connectors.Encoder
	wrap     Wrap
	messages *column.Batch
}

func (e *encoder) Encode(rows *column.Batch) error {
	e.messages.Reset()
	e.messages.Len = rows.Len
	e.wrap(rows, e.messages)
	return e.Encoder.Encode(e.messages)
}

// Fill appends every row of a batch to a column of ROWs.
func Fill(into *column.Vector, rows *column.Batch) {
	for i, v := range rows.Columns {
		into.Children[i].AppendAll(v)
	}
}
