package csv

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// newMessageDecoder looks for no header, and guesses no delimiter.
func (f *format) newMessageDecoder(columns []int) connectors.MessageDecoder {
	d := f.newDecoder(columns)
	d.keepsEmpty = true
	return d
}

// DecodeMessages reads the messages as one text, and then one by one if they turn out not to be a record each: a
// quote that is left open must not run on into the next.
func (d *decoder) DecodeMessages(messages *connectors.Messages, into *column.Batch, spans *connectors.Spans) error {
	if err := d.Decode(messages.Data, into, spans); err != nil || len(messages.Nulls) == 0 && slices.Equal(spans.Rows, messages.Spans) {
		return err
	}
	into.Reset()
	spans.Rows, spans.Bad = spans.Rows[:0], spans.Bad[:0]
	r := d.reader()
	defer d.release(r)
	r.begin(messages.Data, into)
	for _, message := range messages.Spans {
		r.data = messages.Data[:message.End]
		for at := int(message.Start); at < len(r.data); {
			at = r.record(at, into, spans)
		}
	}
	into.Len = len(spans.Rows)
	return nil
}

func (f *format) newMessageEncoder() connectors.MessageEncoder { return f.newEncoder(nil).(*encoder) }

// EncodeMessages writes a record for each row, with no line end.
func (e *encoder) EncodeMessages(rows *column.Batch, into *connectors.Messages) error {
	e.mark(rows)
	for row := range rows.Len {
		line := e.appendRow(into.Data, rows, row)
		into.Data = line[:len(line)-1]
		into.End()
	}
	return e.err
}
