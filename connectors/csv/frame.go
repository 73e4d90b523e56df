package csv

import (
	"bytes"
	"strings"
)

// Frame returns how much of data is whole records. Only a quote or an escape can hide a line end, so it splits only
// the lines that have one, and only from a place near the end whose state is certain.
func (d *decoder) Frame(data []byte) int {
	if find(data, d.quote) == len(data) && find(data, d.escape) == len(data) {
		return wholeLines(data)
	}
	r := d.reader()
	defer d.release(r)
	if d.escape == 0 && !d.comments { // With these, what a quote means depends on the whole line before it.
		for tail := 512; tail < len(data); tail *= 8 {
			from := d.outsideQuotes(data, len(data)-tail)
			if length := r.frame(data[from:]); length > 0 {
				return from + length
			}
		}
	}
	return r.frame(data)
}

// wholeLines measures the lines of data that have ended. A CR at the very end may be half of a CRLF.
func wholeLines(data []byte) int {
	return bytes.LastIndexAny(bytes.TrimSuffix(data, []byte("\r")), "\r\n") + 1
}

// find returns the place of the first c, or the length of data if there is none or c is unset.
func find(data []byte, c byte) int {
	if c != 0 {
		if at := bytes.IndexByte(data, c); at >= 0 {
			return at
		}
	}
	return len(data)
}

// outsideQuotes returns a place after from that cannot be inside quotes, or the length of data. That is so after an
// odd run of quotes that does not start a field: either it closes a quoted field, or it is text in a bare one.
func (d dialect) outsideQuotes(data []byte, from int) int {
	for from < len(data) {
		first := from + find(data[from:], d.quote)
		for from = first; from < len(data) && data[from] == d.quote; {
			from++
		}
		before := data[first-1]
		mayOpen := before == d.quote || endsLine(before) || before == ' ' || strings.HasSuffix(d.delimiter, string([]byte{before}))
		if (from-first)%2 == 1 && !mayOpen {
			return from
		}
	}
	return len(data)
}

// frame measures the whole records of data, which starts outside quotes.
func (s *splitter) frame(data []byte) (length int) {
	s.load(data)
	quote, escape := -1, -1
	for {
		if quote < length {
			quote = length + find(data[length:], s.quote)
		}
		if escape < length {
			escape = length + find(data[length:], s.escape)
		}
		length += wholeLines(data[length:min(quote, escape)])
		r := s.split(length)
		if !r.terminated {
			return length
		}
		length = r.next
	}
}
