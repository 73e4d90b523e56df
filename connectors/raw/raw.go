// Package raw reads and writes one STRING or BYTES column, a value to a line or to a message. Start at [Format].
package raw

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Format returns the format named raw.
func Format() connectors.Format {
	return connectors.Format{
		Name: "raw",
		Text: func(table connectors.Table) (connectors.TextFormat, error) { return configure(table) },
		Encoder: func(table connectors.Table) (connectors.NewEncoder, error) {
			if table.Updating {
				return nil, errors.New("the raw format has no place to say that a row was updated; use 'json' or 'csv'")
			}
			_, err := configure(table)
			return func(out io.Writer) connectors.Encoder { return &encoder{out: out} }, err
		},
		MessageDecoder: func(table connectors.Table) (connectors.NewMessageDecoder, error) {
			v, err := configureValue(table)
			return func([]int) connectors.MessageDecoder { return v }, err
		},
		MessageEncoder: func(table connectors.Table) (connectors.NewMessageEncoder, error) {
			v, err := configureValue(table)
			return func() connectors.MessageEncoder { return v }, err
		},
	}
}

// lines is both the format and, with newline settled, the decoder of one input.
type lines struct {
	field   types.Field
	newline byte
}

func checkCharset(options *connectors.Options) {
	if charset := options.String("raw.charset", "UTF-8"); !strings.EqualFold(strings.Replace(charset, "-", "", 1), "UTF8") {
		options.Fail("raw.charset", "is '%s', and only 'UTF-8' is supported", charset)
	}
}

func configure(table connectors.Table) (lines, error) {
	checkCharset(table.Options)
	table.Options.Ignore("raw.endianness") // It concerns numbers only.
	if c := table.Columns; len(c) != 1 || !c[0].Type.IsText() && !c[0].Type.IsBinary() {
		return lines{}, fmt.Errorf("the raw format needs exactly one column, of STRING or BYTES, and this table has %s", types.Row(c...))
	}
	return lines{field: table.Columns[0], newline: '\n'}, table.Options.Err()
}

// Begin drops the byte-order mark of text, and finds whether its lines end in a lone CR. Since a line may have one in
// it, as a progress bar leaves, that takes a long stretch with no LF.
func (l lines) Begin(head []byte, whole bool, _ []int) (connectors.TextDecoder, int, error) {
	const stretch = 64 << 10
	if l.field.Type.IsBinary() {
		return l, 0, nil
	}
	if start := head[:min(len(head), stretch)]; bytes.IndexByte(start, '\n') < 0 {
		if len(start) < stretch && !whole {
			return nil, 0, connectors.ErrShortHead
		}
		if bytes.IndexByte(start[:min(len(start), stretch-1)], '\r') >= 0 {
			l.newline = '\r'
		}
	}
	skip, err := scan.SkipByteOrderMark(head, whole)
	return l, skip, err
}

// Frame returns how much of data is whole lines.
func (l lines) Frame(data []byte) int { return bytes.LastIndexByte(data, l.newline) + 1 }

// Decode makes a row of each line, even an empty one.
func (l lines) Decode(data []byte, into *column.Batch, spans *connectors.Spans) error {
	checkEach := l.field.Type.IsText() && !utf8.Valid(data)
	for at, next := 0, 0; at < len(data); at = next {
		var end int
		if end, next = scan.Line(data, at, l.newline); checkEach && !utf8.Valid(data[at:end]) {
			cause := text.Quote(data[at:end]) + " is not valid UTF-8; convert the input to UTF-8, or declare the column as BYTES"
			scan.Reject(into, spans, scan.Span(at, end), connectors.Fault{Column: l.field.Name, Cause: cause})
			continue
		}
		for _, v := range into.Columns {
			v.Data = cell.AppendRange(v.Data, data, at, end)
			v.EndString()
		}
		spans.Rows = append(spans.Rows, scan.Span(at, end))
	}
	into.Len = len(spans.Rows)
	return nil
}

type encoder struct {
	out    io.Writer
	buffer []byte
}

// Encode writes each value and a line feed. NULL is an empty line.
func (e *encoder) Encode(rows *column.Batch) error {
	v, dst := rows.Columns[0], e.buffer[:0]
	for row := range rows.Len {
		if !v.IsNull(row) {
			dst = cell.AppendRange(dst, v.Data, v.Offsets[row], v.Offsets[row+1])
		}
		dst = append(dst, '\n')
	}
	e.buffer = dst
	_, err := e.out.Write(dst)
	return err
}

// Close has nothing left to write.
func (e *encoder) Close() error { return nil }
