package connectors

import "github.com/millrace-engine/millrace/internal/column"

// Messages are records whose bounds the outside system keeps, as Kafka does. They lie in one buffer, each with a line
// feed after it, so that a text format can read them all at once.
type Messages struct {
	Data  []byte
	Spans []Span
	Nulls column.Bitmap // Those that are null, as opposed to empty.
}

// Reset empties m, keeping its memory.
func (m *Messages) Reset() { m.Data, m.Spans, m.Nulls = m.Data[:0], m.Spans[:0], m.Nulls[:0] }

// Add copies a message, which is null if it is nil.
func (m *Messages) Add(message []byte) {
	if message == nil {
		m.Nulls.Add(len(m.Spans))
	}
	m.Data = append(m.Data, message...)
	m.End()
}

// End makes a message of what was appended to Data since the last one.
func (m *Messages) End() {
	span := Span{End: int32(len(m.Data))}
	if n := len(m.Spans); n > 0 {
		span.Start = m.Spans[n-1].End + 1
	}
	m.Data, m.Spans = append(m.Data, '\n'), append(m.Spans, span)
}

// At returns a message without copying it; nil if it is null.
func (m *Messages) At(i int) []byte {
	if m.Nulls.Has(i) {
		return nil
	}
	return m.Data[m.Spans[i].Start:m.Spans[i].End]
}

// NewMessageDecoder prepares to decode some of a table's columns, in rising order.
type NewMessageDecoder func(columns []int) MessageDecoder

// MessageDecoder is safe for concurrent use.
type MessageDecoder interface {
	// DecodeMessages fills an empty batch and empty spans, and may rewrite the messages. A message can give any
	// number of rows, and the span of each starts inside it. An error stops the job whatever its options.
	DecodeMessages(messages *Messages, into *Batch, spans *Spans) error
}

// NewMessageEncoder starts one writer's encoder.
type NewMessageEncoder func() MessageEncoder

// MessageEncoder belongs to one goroutine.
type MessageEncoder interface {
	// EncodeMessages adds one message for each row.
	EncodeMessages(rows *Batch, into *Messages) error
}
