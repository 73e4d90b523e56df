package csv

import (
	"math/bits"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
)

// blockFields is about how many fields are found before they are converted: few enough to stay in the first cache.
const blockFields = 1024

// readBlock splits records until one is out of the ordinary, converts them a column at a time, and returns where they
// end. If one of them is bad, next is at: [reader.record] must then read them all.
func (r *reader) readBlock(at int, into *column.Batch, spans *connectors.Spans) (next, end int) {
	before, used := len(spans.Rows), 0
	simple := len(r.delimiter) == 1 && !r.padded
	for next = at; used < blockFields && next < len(r.data) && r.allUTF8; used += r.width {
		fields := r.block[used : used+r.width]
		var end, after int
		if simple {
			if end, after = r.splitBare(next, fields); after == 0 {
				end, after = r.splitQuoted(next, fields)
			}
		}
		if after == 0 {
			end, after = r.splitOrdinary(next, fields)
		}
		if after == 0 {
			break
		}
		spans.Rows, next = append(spans.Rows, scan.Span(next, end)), after
	}
	if !r.convert(r.block[:used]) {
		spans.Rows = spans.Rows[:before]
		scan.Undo(into, spans)
		return at, next
	}
	return next, next
}

// splitBare splits a record of len(fields) fields with no quote or escape, in which every mark ends a field. It
// returns 0 for any other. Most time is spent here.
func (s *splitter) splitBare(start int, fields []field) (end, next int) {
	data, delimiter := s.data, s.delimiter[0]
	if first := data[start]; first <= '#' || first == delimiter {
		return 0, 0 // It may be a comment, or empty.
	}
	base, window := start, s.marks.Window(start)
	for i := range fields {
		for window == 0 {
			base += scan.WindowBytes
			window = s.marks.Window(base)
		}
		end = base + bits.TrailingZeros64(window)
		window &= window - 1
		fields[i].Start, fields[i].End, fields[i].Special = int32(start), int32(end), false
		if start = end + 1; uint(end) >= uint(len(data)) {
			break
		}
		if data[end] != delimiter {
			if i == len(fields)-1 {
				return end, afterLine(data, end)
			}
			break
		}
	}
	return 0, 0
}

// splitQuoted is splitBare for a record in which some fields have quotes round them.
func (s *splitter) splitQuoted(start int, fields []field) (end, next int) {
	data, delimiter, quoted := s.data, s.delimiter[0], false
	if s.quote == 0 || s.comments && data[start] != s.quote && data[start] <= '#' {
		return 0, 0
	}
	for i := range fields {
		if start >= len(data) || i > 0 && data[end] != delimiter {
			return 0, 0
		}
		if data[start] != s.quote {
			end = s.marks.Next(start)
			fields[i] = field{Start: int32(start), End: int32(end)}
		} else if end = s.marks.Next(start+1) + 1; end < len(data) && data[end-1] == s.quote && data[end] != s.quote {
			fields[i], quoted = field{Start: int32(start + 1), End: int32(end - 1)}, true
		} else {
			fields[i], end = s.quotedField(start)
			quoted = true
		}
		start = end + 1
	}
	if !quoted || end >= len(data) {
		return 0, 0
	}
	return end, afterLine(data, end)
}

// afterLine returns the place after the LF or CRLF at at, or 0 if neither is there.
func afterLine(data []byte, at int) int {
	if data[at] == '\r' && at+1 < len(data) {
		at++
	}
	if data[at] != '\n' {
		return 0
	}
	return at + 1
}

// splitOrdinary splits any record that is well formed and has something in it. It returns 0 for any other.
func (s *splitter) splitOrdinary(start int, fields []field) (end, next int) {
	r := s.split(start)
	if r.flaw != "" || !s.hasWidth(len(fields)) || s.isEmpty() {
		return 0, 0
	}
	copy(fields, s.fields)
	return r.end, r.next
}

// convert appends the wanted fields of a block. It reports false if one does not fit its column.
func (r *reader) convert(fields []field) bool {
	for i := range r.targets {
		t := &r.targets[i]
		if r.nullGiven {
			for at := t.place; at < len(fields); at += r.width {
				fields[at].Special = fields[at].Special || r.isNull(r.data[fields[at].Start:fields[at].End])
			}
		}
		for at := t.place; at < len(fields); at += r.width {
			if t.parts == nil {
				if at = t.cell.ReadRun(t.into, r.data, fields, at, r.width); at >= len(fields) {
					break
				}
			}
			if r.readField(t, fields[at-t.place:]) != nil {
				return false
			}
		}
	}
	return true
}
