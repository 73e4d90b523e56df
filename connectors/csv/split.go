package csv

import (
	"bytes"
	"math/bits"

	"github.com/millrace-engine/millrace/connectors/internal/scan"
)

// field is where a field's text lies, inside any quotes.
type field struct {
	start, end int32
	form       form
}

// form says what must be undone to get a field's value.
type form uint8

const (
	quoted  form = 1 << iota
	encoded      // It has an escape or a doubled quote.
)

// record is the outcome of splitting.
type record struct {
	end, next  int // Where its text ends, and where the next record starts.
	terminated bool
	flaw       string // What is wrong with the quotes of its field flawed.
	flawed     int
}

// splitter finds the fields of records.
type splitter struct {
	dialect
	data    []byte
	marks   scan.Marks // Of delimiters, quotes, escapes and control characters.
	fields  []field    // Of the last record. It is empty for a comment.
	scratch []byte
}

func (s *splitter) load(data []byte) (ascii bool) {
	s.data = data
	return s.marks.Find(data, s.delimiter[0], s.quote, s.escape)
}

// peek returns a byte of data, or LF beyond its end.
func (s *splitter) peek(at int) byte {
	if at < len(s.data) {
		return s.data[at]
	}
	return '\n'
}

// splitPlain splits a record of exactly len(fields) fields that ends in LF or CRLF, and whose quotes, if it has any,
// are simply round fields. It returns 0 for any other record.
func (s *splitter) splitPlain(start int, fields []field) (end, next int) {
	data, delimiter := s.data, s.delimiter[0]
	base, window := start, s.marks.Window(start)
	for i := range fields {
		for window == 0 {
			base += scan.WindowBytes
			window = s.marks.Window(base)
		}
		end = base + bits.TrailingZeros64(window)
		window &= window - 1
		if end >= len(data) {
			return 0, 0
		}
		fields[i] = field{start: int32(start), end: int32(end)}
		if data[end] == '"' && end == start && s.quote == '"' {
			if fields[i], end = s.quotedField(start); end >= len(data) {
				return 0, 0
			}
			base, window = end+1, s.marks.Window(end+1)
		}
		start = end + 1
		if (data[end] == delimiter) == (i == len(fields)-1) {
			return 0, 0
		}
	}
	if data[end] == '\r' && start < len(data) {
		start++
	}
	if data[start-1] != '\n' {
		return 0, 0
	}
	return end, start
}

// split splits any record.
func (s *splitter) split(start int) (r record) {
	s.fields = s.fields[:0]
	if s.comments && bytes.HasPrefix(bytes.TrimLeft(s.data[start:], " "), []byte("#")) {
		return s.restOfLine(start)
	}
	for at := start; ; {
		var f field
		if s.quote == 0 || s.peek(at) != s.quote {
			f, at = s.bareField(at)
		} else if f, at = s.quotedField(at); int(f.end) == len(s.data) {
			// Taking only this line for the record lets those after it be read.
			r = s.restOfLine(int(f.start))
			r.terminated, r.flaw, r.flawed = false, "its opening quote is never closed", len(s.fields)
			return r
		} else {
			var rest field
			if rest, at = s.bareField(at); r.flaw == "" && len(bytes.Trim(s.data[rest.start:rest.end], " \t")) > 0 {
				r.flaw, r.flawed = "text follows its closing quote", len(s.fields)
			}
		}
		s.fields = append(s.fields, f)
		if endsLine(s.peek(at)) {
			line := s.restOfLine(at)
			r.end, r.next, r.terminated = line.end, line.next, line.terminated
			return r
		}
		if at += len(s.delimiter); s.padded && s.peek(at) == ' ' {
			at++
		}
	}
}

func (s *splitter) restOfLine(at int) record {
	for at < len(s.data) && !endsLine(s.data[at]) {
		at = s.marks.Next(at + 1)
	}
	next := at + 1
	if s.peek(at) == '\r' && s.peek(next) == '\n' {
		next++ // A CR at the very end may yet turn out to be half of a CRLF.
	}
	return record{end: at, next: min(next, len(s.data)), terminated: next <= len(s.data)}
}

func endsLine(c byte) bool { return c == '\n' || c == '\r' }

// bareField reads up to a delimiter or the end of the line. A quote in it is text.
func (s *splitter) bareField(start int) (f field, next int) {
	at := s.marks.Next(start)
	for ; at < len(s.data); at = s.marks.Next(at + 1) {
		c := s.data[at]
		if endsLine(c) || c == s.delimiter[0] && (len(s.delimiter) == 1 || bytes.HasPrefix(s.data[at:], []byte(s.delimiter))) {
			break
		}
		if c == s.escape && c != 0 && at+1 < len(s.data) {
			f.form = encoded
			at++
		}
	}
	f.start, f.end = int32(start), int32(at)
	return f, at
}

// quotedField reads from an opening quote to just after the closing one. If there is none, it ends with the data.
func (s *splitter) quotedField(start int) (f field, next int) {
	f.start, f.form = int32(start+1), quoted
	for at := s.marks.Next(start + 1); at < len(s.data); at = s.marks.Next(at + 1) {
		c := s.data[at]
		if c == s.quote && s.peek(at+1) != c {
			f.end = int32(at)
			return f, at + 1
		}
		if (c == s.quote || c == s.escape && c != 0) && at+1 < len(s.data) {
			f.form |= encoded
			at++
		}
	}
	f.end = int32(len(s.data))
	return f, len(s.data)
}

// value returns the text of a field, which is valid until the next call.
func (s *splitter) value(f field) []byte {
	at, end := int(f.start), int(f.end)
	if f.form&encoded == 0 {
		return s.data[at:end]
	}
	s.scratch = s.scratch[:0]
	for at < end {
		mark := min(s.marks.Next(at), end-1)
		c := s.data[mark]
		s.scratch, at = append(s.scratch, s.data[at:mark]...), mark+1
		if at < end && c == s.quote && f.form&quoted != 0 {
			at++
		} else if at < end && c == s.escape && c != 0 {
			c, at = unescape(s.data[at]), at+1
		}
		s.scratch = append(s.scratch, c)
	}
	return s.scratch
}

func unescape(c byte) byte {
	switch c {
	case '0':
		return 0
	case 'n':
		return '\n'
	case 'r':
		return '\r'
	case 't':
		return '\t'
	}
	return c
}

// isEmpty reports whether the last record has nothing but delimiters and spaces.
func (s *splitter) isEmpty() bool {
	for _, f := range s.fields {
		if f.form != 0 || len(bytes.Trim(s.data[f.start:f.end], " \t")) > 0 {
			return false
		}
	}
	return true
}
