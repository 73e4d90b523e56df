package jsonpath

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fastjson"
)

// Reader parses documents, reusing its memory. It belongs to one goroutine.
type Reader struct{ parser fastjson.Parser }

// ErrTooDeep is the error for a document that may be sound, but is nested past the limit.
var ErrTooDeep = fmt.Errorf("the JSON is nested more than %d deep", fastjson.MaxDepth)

var errMalformed = errors.New("the text is not JSON")

// Read parses a document, which is valid until the next call.
func (r *Reader) Read(text string) (*fastjson.Value, error) {
	document, err := r.parser.Parse(text)
	if err != nil {
		// The parser has no error values. What follows a quote in its message is the document's own text.
		if cause, _, _ := strings.Cut(err.Error(), `"`); strings.Contains(cause, "too big depth") {
			return nil, ErrTooDeep
		}
	}
	if err != nil || fastjson.Validate(text) != nil { // Parse alone takes malformed numbers and escapes.
		return nil, errMalformed
	}
	return document, nil
}

// AppendText writes a string without its quotes, and any other value as JSON.
func AppendText(dst []byte, v *fastjson.Value) []byte {
	if v.Type() == fastjson.TypeString {
		return append(dst, v.GetStringBytes()...)
	}
	return Append(dst, v)
}

// Append writes a value with no spaces, and with keys in order. A repeated key takes its last value.
func Append(dst []byte, v *fastjson.Value) []byte {
	switch v.Type() {
	case fastjson.TypeObject:
		return appendObject(dst, v.GetObject())
	case fastjson.TypeArray:
		dst = append(dst, '[')
		for _, element := range v.GetArray() {
			dst = append(Append(dst, element), ',')
		}
		return Close(dst, ']')
	case fastjson.TypeString:
		return AppendQuoted(dst, v.GetStringBytes())
	case fastjson.TypeNumber:
		return respell(v.MarshalTo(dst), len(dst))
	}
	return v.MarshalTo(dst)
}

// Close ends an array or an object, each of whose members was followed by a comma.
func Close(dst []byte, bracket byte) []byte {
	return append(bytes.TrimSuffix(dst, []byte(",")), bracket)
}

func appendObject(dst []byte, object *fastjson.Object) []byte {
	type member struct {
		key   []byte
		value *fastjson.Value
	}
	members := make([]member, 0, 16)
	object.Visit(func(key []byte, value *fastjson.Value) { members = append(members, member{key, value}) })
	slices.SortStableFunc(members, func(a, b member) int { return bytes.Compare(a.key, b.key) })
	dst = append(dst, '{')
	for i, m := range members {
		if i+1 == len(members) || !bytes.Equal(m.key, members[i+1].key) {
			dst = append(Append(append(AppendQuoted(dst, m.key), ':'), m.value), ',')
		}
	}
	return Close(dst, '}')
}

// AppendQuoted writes a string, escaping only what JSON demands.
func AppendQuoted(dst, s []byte) []byte {
	dst = append(dst, '"')
	for _, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if short := strings.IndexByte("\"\\\b\f\n\r\t", c); short >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[short])
		} else {
			dst = fmt.Appendf(dst, `\u%04X`, c)
		}
	}
	return append(dst, '"')
}

// respell rewrites the number from start on as Java's BigDecimal prints it. Only very small numbers and those with
// an exponent change.
func respell(dst []byte, start int) []byte {
	if !bytes.ContainsAny(dst[start:], "eE") && !bytes.Contains(dst[start:], []byte("0.000000")) {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	mantissa, power, _ := strings.Cut(strings.ToLower(string(dst[start:])), "e")
	exponent, err := strconv.ParseInt(cmp.Or(power, "0"), 10, 32)
	if err != nil {
		return dst
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := cmp.Or(strings.TrimLeft(whole+fraction, "0"), "0")
	scale := len(fraction) - int(exponent)
	point, suffix := len(digits)-scale, ""
	if scale < 0 || point < -5 {
		point, suffix = 1, fmt.Sprintf("E%+d", point-1)
	} else if point < 1 {
		point, digits = 1, strings.Repeat("0", 1-point)+digits
	}
	return append(dst[:start], strings.TrimSuffix(digits[:point]+"."+digits[point:], ".")+suffix...)
}
