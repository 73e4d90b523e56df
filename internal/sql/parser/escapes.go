package parser

import (
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

var backslashEscape = regexp.MustCompile(`\\(?:[bfnrt\\]|[0-7]{1,3}|x[[:xdigit:]]{1,2}|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)

// unescape reads the text of E'...'. As in Flink, a backslash that starts no escape stands for itself.
func unescape(text string) string {
	var codes []uint16
	done := 0
	for _, at := range backslashEscape.FindAllStringIndex(text, -1) {
		codes = append(codes, utf16.Encode([]rune(text[done:at[0]]))...)
		if code := escapedCode(text[at[0]+1 : at[1]]); utf16.IsSurrogate(code) {
			codes = append(codes, uint16(code))
		} else {
			codes = utf16.AppendRune(codes, code)
		}
		done = at[1]
	}
	return string(utf16.Decode(codes)) + text[done:]
}

func escapedCode(escape string) rune {
	if letter := strings.IndexByte(`bfnrt\`, escape[0]); letter >= 0 {
		return rune("\b\f\n\r\t\\"[letter])
	}
	base := 8
	if !isDigit(rune(escape[0])) {
		base, escape = 16, escape[1:]
	}
	code, _ := strconv.ParseInt(escape, base, 32) // One that is too large is no character either way.
	return rune(code)
}
