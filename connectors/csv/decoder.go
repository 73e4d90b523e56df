package csv

import (
	"bytes"
	"fmt"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
)

// decoder reads one input.
type decoder struct {
	format // With the dialect of this input.
	layout
	wanted  []int
	readers sync.Pool
}

// layout says where the columns are in the records of one input.
type layout struct {
	width  int   // How many fields a record has.
	places []int // Which field each column is.
	// The first record, if it reads like a header whose names are not those of the columns.
	oddHeader string
}

// reader decodes one chunk at a time.
type reader struct {
	splitter
	*decoder
	targets []target
	block   []field // Of a block.
	allUTF8 bool
}

// target is a column that is being decoded.
type target struct {
	into  *column.Vector
	place int
	cell  cell.Reader
	parts []cell.Reader // Of an array or a row.
	name  string
}

func (f *format) newDecoder(columns []int) *decoder {
	d := &decoder{format: *f, wanted: columns, layout: layout{width: len(f.columns)}}
	for c := range f.columns {
		d.places = append(d.places, c)
	}
	return d
}

func (d *decoder) reader() *reader {
	if r, ok := d.readers.Get().(*reader); ok {
		return r
	}
	r := &reader{splitter: splitter{dialect: d.dialect}, decoder: d, block: make([]field, blockFields+d.width)}
	for _, c := range d.wanted {
		t := target{place: d.places[c], name: d.columns[c].Name, cell: cell.NewReader(d.columns[c].Type, d.zone, d.spelling)}
		for _, part := range d.columns[c].Type.Fields {
			t.parts = append(t.parts, cell.NewReader(part.Type, d.zone, d.spelling))
		}
		r.targets = append(r.targets, t)
	}
	return r
}

func (d *decoder) release(r *reader) {
	r.data = nil
	d.readers.Put(r)
}

// Decode reads whole records.
func (d *decoder) Decode(data []byte, into *column.Batch, spans *connectors.Spans) error {
	r := d.reader()
	defer d.release(r)
	r.begin(data, into)
	for at := 0; at < len(data); {
		var end int
		at, end = r.readBlock(at, into, spans)
		for first := true; at < len(data) && (first || at < end); first = false {
			at = r.record(at, into, spans)
		}
	}
	into.Len = len(spans.Rows)
	return nil
}

func (r *reader) begin(data []byte, into *column.Batch) {
	r.allUTF8 = r.load(data) || utf8.Valid(data)
	for i := range r.targets {
		r.targets[i].into = into.Columns[i]
	}
}

func (r *reader) record(at int, into *column.Batch, spans *connectors.Spans) (next int) {
	record := r.split(at)
	if record.flaw == "" && r.isEmpty() && (!r.keepsEmpty || len(r.fields) != r.width) {
		return record.next
	}
	fault := r.checkShape(record)
	if fault == nil {
		fault = r.readFields(r.fields)
	}
	span := scan.Span(at, record.end)
	if fault == nil {
		spans.Rows = append(spans.Rows, span)
		return record.next
	}
	if string(r.data[at:record.end]) == r.oddHeader {
		fault.Cause += "; if this line is a header, set 'csv.header' = 'true'"
	}
	fault.Tolerated = r.tolerant
	scan.Reject(into, spans, span, *fault)
	return record.next
}

func (r *reader) checkShape(record record) *connectors.Fault {
	switch count := len(r.fields); {
	case record.flaw == tooManyFields:
		return &connectors.Fault{Cause: record.flaw}
	case record.flaw != "":
		return &connectors.Fault{
			Column: r.columnAt(record.flawed),
			Cause:  record.flaw + "; double the quotes inside a field, or set 'csv.escape-character' or 'csv.disable-quote-character'",
		}
	case r.hasWidth(r.width), count < r.width && r.tolerant:
		return nil
	default:
		return &connectors.Fault{
			Column: r.columnAt(count),
			Cause:  fmt.Sprintf("expected %d fields separated by %q, and found %d", r.width, r.delimiter, count) + r.widthHint(),
		}
	}
}

// hasWidth reports whether the last record has so many fields. As in Flink, a delimiter may follow the last one.
func (s *splitter) hasWidth(width int) bool {
	return len(s.fields) == width || len(s.fields) == width+1 && len(bytes.TrimSpace(s.value(s.fields[width]))) == 0
}

func (r *reader) widthHint() string {
	switch {
	case len(r.fields) > r.width:
		return "; a value with the delimiter in it needs quotes"
	case len(r.fields) > 1:
		return ""
	case bytes.HasPrefix(r.value(r.fields[0]), []byte("#")):
		return "; if this line is a comment, set 'csv.allow-comments' = 'true'"
	}
	return "; if the file has another delimiter, set 'csv.field-delimiter'"
}

func (d *decoder) columnAt(place int) string {
	if c := slices.Index(d.places, place); c >= 0 {
		return d.columns[c].Name
	}
	return ""
}
