package csv

import (
	"bytes"

	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
)

// field is where a field's text lies, inside any quotes. It is special if it has an escape or a doubled quote.
type field = cell.Place

const (
	maxFields     = 1 << 16
	tooManyFields = "it has more than the limit of 65,536 fields; check the table's format and 'csv.field-delimiter'"
)

// record is the outcome of splitting.
type record struct {
	end, next  int // Where its text ends, and where the next record starts.
	terminated bool
	flaw       string // What is wrong with its field flawed: mostly its quotes.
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
		} else if f, at = s.quotedField(at); int(f.End) == len(s.data) {
			// Taking only this line for the record lets those after it be read.
			r = s.restOfLine(int(f.Start))
			r.terminated, r.flaw, r.flawed = false, "its opening quote is never closed", len(s.fields)
			return r
		} else if len(s.delimiter) > 1 || s.peek(at) != s.delimiter[0] {
			var rest field
			if rest, at = s.bareField(at); r.flaw == "" && !s.isBlank(rest) {
				r.flaw, r.flawed = "text follows its closing quote", len(s.fields)
			}
		}
		if len(s.fields) < maxFields {
			s.fields = append(s.fields, f)
		} else if r.flaw == "" {
			r.flaw, r.flawed = tooManyFields, maxFields
		}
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
			f.Special = true
			at++
		}
	}
	f.Start, f.End = int32(start), int32(at)
	return f, at
}

// quotedField reads from an opening quote to just after the closing one. If there is none, it ends with the data.
func (s *splitter) quotedField(start int) (f field, next int) {
	f.Start = int32(start + 1)
	for at := s.marks.Next(start + 1); at < len(s.data); at = s.marks.Next(at + 1) {
		c := s.data[at]
		if c == s.quote && s.peek(at+1) != c {
			f.End = int32(at)
			return f, at + 1
		}
		if (c == s.quote || c == s.escape && c != 0) && at+1 < len(s.data) {
			f.Special = true
			at++
		}
	}
	f.End = int32(len(s.data))
	return f, len(s.data)
}

func (s *splitter) isQuoted(f field) bool {
	return f.Start > 0 && s.data[f.Start-1] == s.quote && s.quote != 0
}

// value returns the text of a field, which is valid until the next call.
func (s *splitter) value(f field) []byte {
	at, end := int(f.Start), int(f.End)
	if !f.Special {
		return s.data[at:end]
	}
	s.scratch = s.scratch[:0]
	for at < end {
		mark := min(s.marks.Next(at), end-1)
		c := s.data[mark]
		s.scratch, at = cell.AppendRange(s.scratch, s.data, at, mark), mark+1
		if at < end && c == s.quote && s.isQuoted(f) {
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

func (s *splitter) isBlank(f field) bool {
	for _, c := range s.data[f.Start:f.End] {
		if c != ' ' && c != '\t' {
			return false
		}
	}
	return true
}

// isEmpty reports whether the last record has nothing but delimiters and spaces.
func (s *splitter) isEmpty() bool {
	for _, f := range s.fields {
		if s.isQuoted(f) || !s.isBlank(f) {
			return false
		}
	}
	return true
}
