package json

import "bytes"

// Frame returns how much of data is whole records.
func (d *decoder) Frame(data []byte) int {
	if !d.freeForm {
		return bytes.LastIndexByte(data, '\n') + 1
	}
	r := d.reader()
	defer d.release(r)
	r.load(data)
	for at := 0; ; {
		if at = r.between(at); at == len(data) {
			return at
		}
		end, terminated := r.recordEnd(at)
		if !terminated {
			return at
		}
		at = end
	}
}

// between skips what may stand between free-form records: white space, and the punctuation of an array of them.
func (r *reader) between(at int) int {
	for ; at < len(r.data); at++ {
		switch r.data[at] {
		case ' ', '\t', '\r', '\n', ',', '[', ']':
		default:
			return at
		}
	}
	return at
}

// opensRecords tells the bracket of an array of records from that of a line such as "[INFO] started".
func (r *reader) opensRecords(at int) bool {
	first := r.peek(r.space(at + 1))
	return r.peek(at) == '[' && (first == '{' || first == ']')
}

// recordEnd finds the end of a free-form record by its brackets, even if it is malformed. A record that was cut off
// ends before the first brace that cannot be part of it; text that is no object ends with its line at the latest.
func (r *reader) recordEnd(start int) (end int, terminated bool) {
	data, open := r.data, r.brackets[:0]
	defer func() { r.brackets = open }()
	last := byte(':') // The last byte that is not white space, which starts as one that a brace may follow.
	end = start
	for at := start; at < len(data); at++ {
		c := data[at]
		switch {
		case c <= ' ' && at > start:
			if data[start] != '{' && (c == '\n' || c == '\r') {
				return end, true
			}
			continue
		case c == '"':
			at = r.stringLimit(at+1) - 1
		case data[start] != '{':
			if c == '{' && last == ',' {
				return end, true
			}
		case c == '{' && last != ':' && last != '[' && (last != ',' || open[len(open)-1] != '['):
			return end, true
		case c == '{' || c == '[':
			open = append(open, c)
		case c == ']' && open[len(open)-1] == '[':
			open = open[:len(open)-1]
		case c == '}':
			if open = open[:bytes.LastIndexByte(open, '{')]; len(open) == 0 {
				return at + 1, true
			}
		}
		last, end = c, at+1
	}
	return end, false
}

// stringLimit returns the place after a string's closing quote, or else the end of its line.
func (r *reader) stringLimit(at int) int {
	for ; at < len(r.data); at++ {
		at = r.marks.Next(at)
		switch r.peek(at) {
		case '"':
			return at + 1
		case '\n', '\r':
			return at
		case '\\':
			if r.peek(at+1) >= ' ' {
				at++
			}
		}
	}
	return len(r.data)
}
