package csv

import (
	"bytes"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// encoder writes one output.
type encoder struct {
	*format
	out       io.Writer
	writers   []writer
	separator string // The delimiter, with any space after it.
	special   [256]bool
	started   bool

	buffer, scratch []byte
	err             error
}

// writer writes one column.
type writer struct {
	cell  cell.Writer
	safe  bool       // No value of its type can hold a special byte.
	text  bool       // Its values are written as they are stored.
	marks scan.Marks // Of the special bytes of text.
}

func (f *format) newEncoder(out io.Writer) connectors.Encoder {
	e := &encoder{format: f, out: out, separator: f.delimiter}
	if f.padded {
		e.separator += " "
	}
	for _, c := range []byte{f.delimiter[0], f.quote, f.escape, '\r', '\n'} {
		e.special[c] = c != 0
	}
	ordinary := strings.Trim(string([]byte{f.delimiter[0], f.quote, f.escape}), ",;|\t\"'\\\x00") == ""
	for _, c := range f.columns {
		respelt := f.spelling.DecimalComma() && c.Type.IsNumeric()
		e.writers = append(e.writers, writer{
			cell: cell.Writer{Style: f.style}, text: c.Type.IsText(),
			safe: ordinary && !isString(c.Type) && !c.Type.IsNested() && !respelt,
		})
	}
	return e
}

func (e *encoder) mark(rows *column.Batch) {
	for i, v := range rows.Columns {
		if w := &e.writers[i]; w.text {
			w.marks.Find(v.Data, e.delimiter[0], e.quote, e.escape)
		}
	}
}

// Encode writes a line for each row.
func (e *encoder) Encode(rows *column.Batch) error {
	e.mark(rows)
	dst := e.buffer[:0]
	if !e.started && (e.header == "true" || rows.Len > 0) {
		dst, e.started = e.appendHead(dst, rows), true
	}
	for row := range rows.Len {
		dst = e.appendRow(dst, rows, row)
	}
	if e.buffer = dst; e.err == nil {
		_, e.err = e.out.Write(dst)
	}
	return e.err
}

// Continue implements [connectors.Continuable].
func (e *encoder) Continue(out io.Writer) connectors.Encoder {
	next := e.newEncoder(out)
	next.(*encoder).started = true
	return next
}

// Close writes the header of an output that has no rows.
func (e *encoder) Close() error {
	if e.started {
		return nil
	}
	return e.Encode(new(column.Batch))
}

// appendHead adds a header if one is wanted, or if without one the first row would be taken for it.
func (e *encoder) appendHead(dst []byte, rows *column.Batch) []byte {
	if e.header == "false" || e.header == "auto" && (e.updating || !e.startsOddly(rows)) {
		return dst
	}
	names := types.Names(e.columns)
	if e.updating {
		names = append([]string{"_op"}, names...)
	}
	for i, name := range names {
		if i > 0 {
			dst = append(dst, e.separator...)
		}
		dst = e.appendText(dst, []byte(name), name)
	}
	return append(dst, '\n')
}

func (e *encoder) startsOddly(rows *column.Batch) bool {
	d, skip, err := e.Begin(e.appendRow(nil, rows, 0), true, nil)
	return err != nil || skip > 0 || d.(*decoder).delimiter != e.delimiter
}

func (e *encoder) appendRow(dst []byte, rows *column.Batch, row int) []byte {
	start := len(dst)
	if e.updating {
		dst = append(e.appendText(dst, []byte(rows.Change(row).String()), "_op"), e.separator...)
	}
	for i, v := range rows.Columns {
		switch w := &e.writers[i]; {
		case v.IsNull(row):
			dst = e.appendText(dst, []byte(e.null), e.columns[i].Name)
		case w.safe:
			dst = w.cell.Append(dst, v, row)
		case w.text && isPlain(v, row, w.marks):
			dst = cell.AppendRange(dst, v.Data, v.Offsets[row], v.Offsets[row+1])
		default:
			dst = e.appendCarefully(dst, i, v, row)
		}
		if dst = append(dst, e.separator[0]); len(e.separator) > 1 {
			dst = append(dst, e.separator[1:]...)
		}
	}
	if dst = dst[:len(dst)-len(e.separator)]; len(dst) == start || dst[start] == e.delimiter[0] {
		dst = e.keepEmptyRow(dst, start)
	}
	return append(dst, '\n')
}

// keepEmptyRow quotes the first field of a row that has only delimiters, which would be skipped when it is read.
func (e *encoder) keepEmptyRow(dst []byte, start int) []byte {
	if e.quote == 0 || len(bytes.Trim(dst[start:], e.separator)) > 0 {
		return dst
	}
	return slices.Insert(dst, start, e.quote, e.quote)
}

// isPlain reports whether text surely needs no quotes.
func isPlain(v *column.Vector, row int, marks scan.Marks) bool {
	start, end := v.Offsets[row], v.Offsets[row+1]
	return start < end && v.Data[start] > '#' && !marks.Any(start, end)
}

func (e *encoder) appendCarefully(dst []byte, i int, v *column.Vector, row int) []byte {
	w, name := &e.writers[i], e.columns[i].Name
	switch e.scratch = e.scratch[:0]; {
	case !v.Type.IsNested() || e.style.Display != nil:
		e.appendScalar(w, v, row)
	case v.Type.Kind == types.KindRow:
		for k, child := range v.Children {
			e.appendPart(w, child, row, k == 0, name)
		}
	default:
		for at := v.Offsets[row]; at < v.Offsets[row+1]; at++ {
			e.appendPart(w, v.Children[0], at, at == v.Offsets[row], name)
		}
	}
	if len(e.scratch) == 0 && e.quote != 0 {
		return append(dst, e.quote, e.quote) // Some readers tell this from NULL.
	}
	return e.appendText(dst, e.scratch, name)
}

// appendScalar adds a value to scratch.
func (e *encoder) appendScalar(w *writer, v *column.Vector, row int) {
	start := len(e.scratch)
	e.scratch = w.cell.Append(e.scratch, v, row)
	if e.spelling.DecimalComma() && v.Type.IsNumeric() {
		if point := bytes.IndexByte(e.scratch[start:], '.'); point >= 0 {
			e.scratch[start+point] = ','
		}
	}
}

// appendPart adds an element of an array, or a field of a row, to scratch.
func (e *encoder) appendPart(w *writer, v *column.Vector, row int, first bool, name string) {
	if !first {
		e.scratch = append(e.scratch, e.elements...)
	}
	if v.IsNull(row) {
		e.scratch = append(e.scratch, e.null...)
		return
	}
	start := len(e.scratch)
	if e.appendScalar(w, v, row); bytes.Contains(e.scratch[start:], []byte(e.elements)) {
		e.err = fmt.Errorf("column %q: %s has a %q in it, which would split it; set another 'csv.array-element-delimiter'",
			name, text.Quote(e.scratch[start:]), e.elements)
	}
}

// isRiskyStart reports whether a field that starts with c could be read as padding or as a comment.
func isRiskyStart(c byte) bool { return c == ' ' || c == '\t' || c == '#' }

// appendText adds a field with whatever quotes or escapes it needs.
func (e *encoder) appendText(dst, value []byte, name string) []byte {
	needsQuotes := len(value) > 0 && isRiskyStart(value[0]) || slices.ContainsFunc(value, func(c byte) bool { return e.special[c] })
	switch {
	case !needsQuotes:
		return append(dst, value...)
	case e.quote == 0:
		return e.appendUnquoted(dst, value, name)
	}
	dst = append(dst, e.quote)
	for _, c := range value {
		if c == e.quote || c == e.escape && c != 0 {
			dst = append(dst, c)
		}
		dst = append(dst, c)
	}
	return append(dst, e.quote)
}

func (e *encoder) appendUnquoted(dst, value []byte, name string) []byte {
	if e.escape == 0 {
		if bytes.Contains(value, []byte(e.delimiter)) || bytes.ContainsAny(value, "\r\n") {
			e.err = fmt.Errorf("column %q: %s has a delimiter or a line break in it; allow quotes, or set 'csv.escape-character'",
				name, text.Quote(value))
		}
		return append(dst, value...)
	}
	for i, c := range value {
		if e.special[c] || i == 0 && isRiskyStart(c) {
			dst = append(dst, e.escape)
		}
		dst = append(dst, c)
	}
	return dst
}
