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

// makeLines rewrites the messages, if any has a line feed in it, to say the same without.
func makeLines(messages *connectors.Messages) {
	if bytes.Count(messages.Data, []byte{'\n'}) == len(messages.Spans) {
		return
	}
	lines := connectors.Messages{Data: make([]byte, 0, len(messages.Data)), Nulls: messages.Nulls}
	for i := range messages.Spans {
		inString, escaped := false, false
		for _, c := range messages.At(i) {
			switch {
			case c != '\n':
				lines.Data = append(lines.Data, c)
			case inString && !escaped:
				lines.Data = append(lines.Data, `\n`...)
			default:
				lines.Data = append(lines.Data, ' ')
			}
			inString, escaped = inString != (c == '"' && !escaped), c == '\\' && !escaped
		}
		lines.End()
	}
	*messages = lines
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
