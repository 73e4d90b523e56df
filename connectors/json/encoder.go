package json

import (
	"fmt"
	"io"
	"math"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// encoder writes JSON Lines.
type encoder struct {
	*format
	out    io.Writer
	parts  []*part
	buffer []byte
	key    []byte // Scratch.
	err    error
}

// part writes the values of one column, or of one part of a nested column.
type part struct {
	from     *column.Vector
	label    []byte // Its key and the colon.
	size     int    // Of the label, which is padded so that it can be copied quickly.
	shape    shape
	marks    scan.Marks // Of the bytes of text that need an escape.
	cell     cell.Writer
	children []*part
}

// shape is what a value looks like in JSON.
type shape uint8

const (
	bare shape = iota
	quoted
	escaped
	floating // Bare, unless it is not finite.
	nested
)

func (f *format) newEncoder(out io.Writer) connectors.Encoder {
	return &encoder{format: f, out: out, parts: f.newParts(f.columns)}
}

func (f *format) newParts(fields []types.Field) []*part {
	parts := make([]*part, len(fields))
	for i, field := range fields {
		label := append(appendString(nil, []byte(field.Name)), ':')
		parts[i] = &part{
			label: append(label, make([]byte, cell.ShortText)...), size: len(label),
			shape: f.shapeOf(field.Type), cell: cell.Writer{Style: f.style}, children: f.newParts(field.Type.Fields),
		}
	}
	return parts
}

func (f *format) shapeOf(t types.Type) shape {
	interval := t.Kind == types.KindIntervalMillis || t.Kind == types.KindIntervalMonths
	switch {
	case t.IsText():
		return escaped
	case t.IsNested():
		return nested
	case t.IsFloating():
		return floating
	case t.IsNumeric(), t.Kind == types.KindBoolean, interval && f.style.Display == nil:
		return bare
	}
	return quoted
}

func bindParts(parts []*part, vectors []*column.Vector) {
	for i, p := range parts {
		if p.from = vectors[i]; p.shape == escaped {
			p.marks.Find(p.from.Data, '"', '\\', '\\')
		}
		bindParts(p.children, p.from.Children)
	}
}

// Encode writes a line for each row.
func (e *encoder) Encode(rows *column.Batch) error {
	bindParts(e.parts, rows.Columns)
	dst := e.buffer[:0]
	for row := range rows.Len {
		dst = append(dst, '{')
		if change := rows.Change(row); e.updating || change != column.Insert {
			dst = append(append(append(dst, `"_op":"`...), change.String()...), `",`...)
		}
		dst = append(e.appendFields(dst, e.parts, row), '\n')
	}
	if e.buffer = dst; e.err == nil {
		_, e.err = e.out.Write(dst)
	}
	return e.err
}

// Continue implements [connectors.Continuable].
func (e *encoder) Continue(out io.Writer) connectors.Encoder { return e.newEncoder(out) }

// Close has nothing left to write.
func (e *encoder) Close() error { return nil }

// closeWith ends an array or an object, each of whose items was written with a comma after it.
func closeWith(dst []byte, closer byte) []byte {
	if dst[len(dst)-1] == ',' {
		dst = dst[:len(dst)-1]
	}
	return append(dst, closer)
}

func (e *encoder) appendFields(dst []byte, fields []*part, row int) []byte {
	for _, p := range fields {
		if !e.omitNulls || !p.from.IsNull(row) {
			dst = append(e.appendValue(cell.AppendRange(dst, p.label, 0, p.size), p, row), ',')
		}
	}
	return closeWith(dst, '}')
}

func (e *encoder) appendValue(dst []byte, p *part, row int) []byte {
	v := p.from
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch p.shape {
	case bare:
		return p.cell.Append(dst, v, row)
	case escaped:
		start, end := v.Offsets[row], v.Offsets[row+1]
		if p.marks.Any(start, end) {
			return appendString(dst, v.Data[start:end])
		}
		return append(cell.AppendRange(append(dst, '"'), v.Data, start, end), '"')
	case nested:
		return e.appendNested(dst, p, row)
	case floating:
		if math.Abs(v.Floats[row]) <= math.MaxFloat64 {
			return p.cell.Append(dst, v, row)
		}
	}
	return append(p.cell.Append(append(dst, '"'), v, row), '"')
}

func (e *encoder) appendNested(dst []byte, p *part, row int) []byte {
	switch v := p.from; v.Type.Kind {
	case types.KindRow:
		return e.appendFields(append(dst, '{'), p.children, row)
	case types.KindArray:
		dst = append(dst, '[')
		for at := v.Offsets[row]; at < v.Offsets[row+1]; at++ {
			dst = append(e.appendValue(dst, p.children[0], at), ',')
		}
		return closeWith(dst, ']')
	}
	return e.appendMap(dst, p, row)
}

func (e *encoder) appendMap(dst []byte, p *part, row int) []byte {
	keys, values := p.children[0], p.children[1]
	dst = append(dst, '{')
	for at := p.from.Offsets[row]; at < p.from.Offsets[row+1]; at++ {
		switch {
		case !keys.from.IsNull(at):
			e.key = keys.cell.Append(e.key[:0], keys.from, at)
		case e.nullKeys == "LITERAL":
			e.key = append(e.key[:0], e.nullKey...)
		case e.nullKeys == "FAIL":
			e.err = fmt.Errorf("a map has a NULL key; set '%s.map-null-key.mode' to 'DROP' or 'LITERAL'", e.name)
			continue
		default:
			continue
		}
		dst = append(e.appendValue(append(appendString(dst, e.key), ':'), values, at), ',')
	}
	return closeWith(dst, '}')
}

// shortEscapes has the letter that follows the backslash, for the characters that have one.
var shortEscapes = [256]byte{'"': '"', '\\': '\\', '\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't'}

func appendString(dst, value []byte) []byte {
	dst = append(dst, '"')
	for _, c := range value {
		switch {
		case shortEscapes[c] != 0:
			dst = append(dst, '\\', shortEscapes[c])
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04X`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}
