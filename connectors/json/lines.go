package json

import (
	"bytes"
	"sync/atomic"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// messageDecoder reads each message as a line.
type messageDecoder struct {
	decoder
	caseChecked atomic.Bool
}

func (f *format) newMessageDecoder(columns []int) connectors.MessageDecoder {
	return &messageDecoder{decoder: decoder{format: f, wanted: columns}}
}

// DecodeMessages gives no row for a null message, and one for each object of an array.
func (d *messageDecoder) DecodeMessages(messages *connectors.Messages, into *column.Batch, spans *connectors.Spans) error {
	makeLines(messages)
	if !d.caseChecked.Swap(true) {
		if err := d.newReader().checkCase(messages.Data, true); err != nil {
			return err
		}
	}
	return d.Decode(messages.Data, into, spans)
}

// makeLines turns each line feed inside a message into a tab, which JSON allows and forbids in the same places.
func makeLines(messages *connectors.Messages) {
	if bytes.Count(messages.Data, []byte{'\n'}) == len(messages.Spans) {
		return
	}
	for _, span := range messages.Spans {
		for at := span.Start; at < span.End; at++ {
			if messages.Data[at] == '\n' {
				messages.Data[at] = '\t'
			}
		}
	}
}

func (f *format) newMessageEncoder() connectors.MessageEncoder {
	return &encoder{format: f, parts: f.newParts(f.columns)}
}

// EncodeMessages writes an object for each row.
func (e *encoder) EncodeMessages(rows *column.Batch, into *connectors.Messages) error {
	bindParts(e.parts, rows.Columns)
	for row := range rows.Len {
		into.Data = e.appendFields(append(into.Data, '{'), e.parts, row)
		into.End()
	}
	return e.err
}
