package scan

import (
	"bytes"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// ByteOrderMark is what some editors put at the start of a UTF-8 file.
const ByteOrderMark = "\uFEFF"

// SkipByteOrderMark returns where the text of an input starts.
func SkipByteOrderMark(head []byte, whole bool) (int, error) {
	switch {
	case bytes.HasPrefix(head, []byte(ByteOrderMark)):
		return len(ByteOrderMark), nil
	case !whole && bytes.HasPrefix([]byte(ByteOrderMark), head):
		return 0, connectors.ErrShortHead
	}
	return 0, nil
}

// Line returns where the line that holds at ends, less the CR of a CRLF, and where the next one starts.
func Line(data []byte, at int, newline byte) (end, next int) {
	end, next = len(data), len(data)
	if length := bytes.IndexByte(data[at:], newline); length >= 0 {
		end, next = at+length, at+length+1
	}
	if end > at && data[end-1] == '\r' {
		end--
	}
	return end, next
}

// Span is the place of a record.
func Span(start, end int) connectors.Span {
	return connectors.Span{Start: int32(start), End: int32(end)}
}

// Undo takes out of a batch whatever was added since the last row that spans lists.
func Undo(into *column.Batch, spans *connectors.Spans) {
	for _, v := range into.Columns {
		v.Truncate(len(spans.Rows))
	}
}

// Reject lists a bad record, and undoes what it added to the batch.
func Reject(into *column.Batch, spans *connectors.Spans, record connectors.Span, fault connectors.Fault) {
	Undo(into, spans)
	spans.Bad = append(spans.Bad, connectors.BadSpan{Span: record, Fault: fault})
}
