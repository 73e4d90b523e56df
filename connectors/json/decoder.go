package json

import (
	"sync"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// decoder reads one input.
type decoder struct {
	*format
	wanted   []int
	freeForm bool // Records are found by their braces, since they share lines or span them.
	readers  sync.Pool
}

// reader decodes one chunk at a time. Its methods take a place in data and return the place after what they read, or
// failed, having set fault.
type reader struct {
	data       []byte
	marks      scan.Marks // Of quotes, backslashes and control characters.
	spansLines bool       // A line feed is white space, and not the end of the record.
	allUTF8    bool
	fault      connectors.Fault

	*decoder
	root     *node
	template template
	into     *column.Batch
	spans    *connectors.Spans

	unescaped, brackets []byte // Scratch.
	entries             []int32
}

const failed = -1

func (d *decoder) wantedFields() []types.Field {
	fields := make([]types.Field, len(d.wanted))
	for i, c := range d.wanted {
		fields[i] = d.columns[c]
	}
	return fields
}

func (d *decoder) newReader() *reader {
	root := d.newNode(types.Field{Type: types.Row(d.wantedFields()...)})
	for _, c := range d.columns {
		root.keys.declare(c.Name)
	}
	return &reader{decoder: d, root: root}
}

func (d *decoder) reader() *reader {
	if r, ok := d.readers.Get().(*reader); ok {
		return r
	}
	return d.newReader()
}

func (d *decoder) release(r *reader) {
	r.data, r.into, r.spans = nil, nil, nil
	d.readers.Put(r)
}

// Decode reads whole records.
func (d *decoder) Decode(data []byte, into *column.Batch, spans *connectors.Spans) error {
	r := d.reader()
	defer d.release(r)
	r.begin(data, into, spans)
	for at := 0; at < len(data); {
		at = r.records(at)
	}
	into.Len = len(spans.Rows)
	return nil
}

func (r *reader) load(data []byte) (ascii bool) {
	r.data = data
	return r.marks.Find(data, '"', '\\', '\\')
}

func (r *reader) begin(data []byte, into *column.Batch, spans *connectors.Spans) {
	r.allUTF8 = r.load(data) || utf8.Valid(data)
	r.spansLines, r.into, r.spans = r.freeForm, into, spans
	r.root.bind(into.Columns)
}

// record reads the next record or line, good or bad.
func (r *reader) record(at int) (next int) {
	if r.freeForm {
		return r.freeFormRecord(at)
	}
	if r.data[at] == '{' {
		if end := r.object(r.root, at, 0); end != failed && r.peek(end) == '\n' {
			r.accept(at, end)
			return end + 1
		} else if end != failed && r.peek(end) == '\r' && r.peek(end+1) == '\n' {
			r.accept(at, end)
			return end + 2
		}
		scan.Undo(r.into, r.spans)
	}
	end, next := scan.Line(r.data, at, '\n')
	all := r.data
	r.data = all[:end]
	r.unusualLine(at)
	r.data = all
	return next
}

// unusualLine reads a line that is blank, padded, bad or has several records. r.data ends where the line does.
func (r *reader) unusualLine(start int) {
	at := r.space(start)
	if at == len(r.data) {
		return
	}
	end := r.row(at)
	if end != failed && r.space(end) == len(r.data) {
		r.accept(start, len(r.data))
		return
	}
	if end != failed {
		end = r.between(end)
	}
	if r.opensRecords(at) && r.skipValue(at, 0) != failed || end == len(r.data) || end != failed && r.data[end] == '{' {
		scan.Undo(r.into, r.spans)
		for at < len(r.data) {
			at = r.freeFormRecord(at)
		}
		return
	}
	if end != failed {
		r.unexpected(end, "the end of the line")
	}
	r.reject(start, len(r.data))
}

func (r *reader) freeFormRecord(at int) (next int) {
	if at = r.between(at); at == len(r.data) {
		return at
	}
	if end := r.row(at); end != failed {
		r.accept(at, end)
		return end
	}
	// Read it again alone, so that the cause does not depend on what follows it in the chunk.
	scan.Undo(r.into, r.spans)
	end, _ := r.recordEnd(at)
	all := r.data
	r.data = all[:end]
	r.row(at)
	r.data = all
	r.reject(at, end)
	return end
}

func (r *reader) row(at int) int {
	if r.data[at] != '{' {
		return r.unexpected(at, "an object")
	}
	return r.object(r.root, at, 0)
}

func (r *reader) accept(start, end int) {
	if r.allUTF8 || r.checkUTF8(start, end) {
		r.spans.Rows = append(r.spans.Rows, scan.Span(start, end))
	}
}

// checkUTF8 rejects a record whose stray bytes lie outside the text that was read, which has been checked already.
func (r *reader) checkUTF8(start, end int) bool {
	valid := utf8.Valid(r.data[start:end])
	if !valid {
		r.fail("the record is not valid UTF-8; convert the input to UTF-8")
		r.reject(start, end)
	}
	return valid
}

func (r *reader) reject(start, end int) {
	r.fault.Tolerated = r.tolerant
	scan.Reject(r.into, r.spans, scan.Span(start, end), r.fault)
}
