package json

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/cell"
	"github.com/millrace-engine/millrace/internal/text"
)

// peek returns a byte of data, or 0 beyond its end.
func (r *reader) peek(at int) byte {
	if uint(at) < uint(len(r.data)) {
		return r.data[at]
	}
	return 0
}

// space skips white space.
func (r *reader) space(at int) int {
	for ; uint(at) < uint(len(r.data)); at++ {
		if c := r.data[at]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && (c != '\n' || !r.spansLines) {
			break
		}
	}
	return at
}

func (r *reader) fail(cause string, args ...any) int {
	r.fault = connectors.Fault{Cause: fmt.Sprintf(cause, args...)}
	return failed
}

func (r *reader) unexpected(at int, wanted string) int {
	const shown = 24
	if at >= len(r.data) {
		return r.fail("the JSON is cut off where %s should follow", wanted)
	}
	return r.fail("malformed JSON: found %s where %s should be", text.Quote(r.data[at:min(at+shown, len(r.data))]), wanted)
}

// skipValue checks a value that is depth brackets deep.
func (r *reader) skipValue(at, depth int) int {
	switch c := r.peek(at); {
	case c == '"':
		next, _ := r.skipString(at)
		return next
	case c == '-' || c-'0' <= 9:
		return r.skipNumber(at)
	case c == '{' || c == '[':
		return r.skipItems(at, depth)
	}
	for _, word := range [...]string{"null", "true", "false"} {
		if end := at + len(word); end <= len(r.data) && string(r.data[at:end]) == word {
			return end
		}
	}
	return r.unexpected(at, "a value")
}

func (r *reader) skipItems(at, depth int) int {
	if depth >= maxDepth {
		return r.fail("the JSON is nested more than %d deep", maxDepth)
	}
	closer := r.data[at] + 2
	at, more := r.firstItem(at, closer)
	for more {
		if closer == '}' {
			if _, at = r.key(at); at == failed {
				return failed
			}
		}
		at, more = r.nextItem(r.skipValue(r.space(at), depth+1), closer)
	}
	return at
}

// firstItem steps over an opening bracket, and over the closing one if nothing is between them.
func (r *reader) firstItem(at int, closer byte) (next int, more bool) {
	if at = r.space(at + 1); r.peek(at) == closer {
		return at + 1, false
	}
	return at, true
}

// nextItem steps over the comma or the closing bracket after an item, unless reading the item failed.
func (r *reader) nextItem(at int, closer byte) (next int, more bool) {
	if at == failed {
		return failed, false
	}
	switch at = r.space(at); r.peek(at) {
	case ',':
		return r.space(at + 1), true
	case closer:
		return at + 1, false
	}
	return r.unexpected(at, fmt.Sprintf("',' or '%c'", closer)), false
}

// key reads a string and the colon after it.
func (r *reader) key(at int) (name []byte, next int) {
	if r.peek(at) != '"' {
		return nil, r.unexpected(at, "a key in double quotes")
	}
	if name, at = r.string(at); at == failed {
		return nil, failed
	}
	if at = r.space(at); r.peek(at) != ':' {
		return nil, r.unexpected(at, "':'")
	}
	return name, at + 1
}

// countDigits returns how many digits a value starts with.
func countDigits(value *[16]byte) int {
	count := bits.TrailingZeros64(cell.NotDigits(binary.LittleEndian.Uint64(value[:]))) >> 3
	if count == 8 {
		count += bits.TrailingZeros64(cell.NotDigits(binary.LittleEndian.Uint64(value[8:]))) >> 3
	}
	return count
}

// isWholeNumber reports whether the size digits that a value starts with are all of a number.
func isWholeNumber(value *[16]byte, size int) bool {
	return uint(size-1) < 15 && value[size&15] != '.' && value[size&15]|0x20 != 'e' && (value[0] != '0' || size == 1)
}

func (r *reader) skipNumber(at int) int {
	if at+16 <= len(r.data) {
		value := sixteen(r.data, at)
		if size := countDigits(value); isWholeNumber(value, size) {
			return at + size
		}
	}
	if r.peek(at) == '-' {
		at++
	}
	if r.peek(at) == '0' {
		at++
	} else {
		at = r.skipDigits(at)
	}
	if r.peek(at) == '.' {
		at = r.skipDigits(at + 1)
	}
	if r.peek(at)|0x20 == 'e' {
		if sign := r.peek(at + 1); sign == '+' || sign == '-' {
			at++
		}
		at = r.skipDigits(at + 1)
	}
	return at
}

func (r *reader) skipDigits(start int) int {
	at := start
	for r.peek(at)-'0' <= 9 {
		at++
	}
	if at == start {
		return r.unexpected(at, "a digit")
	}
	return at
}

// skipString checks a string. Like Flink it allows raw control characters, though not a line break.
func (r *reader) skipString(at int) (next int, escaped bool) {
	for {
		at = r.marks.Next(at + 1)
		switch c := r.peek(at); {
		case c == '"':
			return at + 1, escaped
		case at >= len(r.data) || c == '\n' || c == '\r':
			return r.unexpected(at, "the end of a string"), false
		case c == '\\':
			if at++; escapes[r.peek(at)] == 0 && codeUnit(r.data[at-1:]) < 0 {
				return r.unexpected(at, "an escape"), false
			}
			escaped = true
		}
	}
}

// escapes has what a backslash and one more character stand for.
var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codeUnit reads the \u escape that s starts with, or returns -1.
func codeUnit(s []byte) rune {
	var unit [2]byte
	if len(s) < 6 || s[0] != '\\' || s[1] != 'u' {
		return -1
	}
	if _, err := hex.Decode(unit[:], s[2:6]); err != nil {
		return -1
	}
	return rune(binary.BigEndian.Uint16(unit[:]))
}

// string reads a string, whose text is valid until the next one is read.
func (r *reader) string(at int) (value []byte, next int) {
	next, escaped := r.skipString(at)
	switch {
	case next == failed:
		return nil, failed
	case !escaped:
		return r.data[at+1 : next-1], next
	}
	r.unescaped = r.unescape(r.unescaped[:0], at+1, next-1)
	return r.unescaped, next
}

// unescape adds the text of a string that has been checked. Half a surrogate pair becomes U+FFFD.
func (r *reader) unescape(dst []byte, at, end int) []byte {
	for {
		mark := r.marks.Next(at)
		dst = cell.AppendRange(dst, r.data, at, mark)
		switch {
		case mark == end:
			return dst
		case r.data[mark] != '\\':
			dst, at = append(dst, r.data[mark]), mark+1
		case r.data[mark+1] != 'u':
			dst, at = append(dst, escapes[r.data[mark+1]]), mark+2
		default:
			char := codeUnit(r.data[mark:])
			if at = mark + 6; utf16.IsSurrogate(char) {
				if char = utf16.DecodeRune(char, codeUnit(r.data[at:])); char != utf8.RuneError {
					at += 6
				}
			}
			dst = utf8.AppendRune(dst, char)
		}
	}
}
