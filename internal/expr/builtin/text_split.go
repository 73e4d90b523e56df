package builtin

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"unicode"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/expr/regex"
)

var splits = []function.Definition{
	function.New("SPLIT(text STRING, separator STRING) ARRAY<STRING>",
		"The parts between separators, empty ones too. The separator is plain text; an empty one gives each character.", kernel.Rows2(split)),
	function.New("SPLIT_INDEX(text STRING, separator STRING, index INTEGER) STRING", "One of those parts, counted from 0; NULL if there is none.",
		kernel.Try3(splitIndex)),
	function.New("SPLIT_INDEX(text STRING, separator INTEGER, index INTEGER) STRING", "The same, with the separator's code.",
		kernel.Try3(func(s string, code, index int64) (string, error) { return splitIndex(s, string(rune(code)), index) })),
	function.Bound("STR_TO_MAP(text STRING, between STRING = ',', within STRING = '=') MAP<STRING, STRING>",
		"The pairs in text such as a=1,b=2. Both separators are regular expressions.", bindTextToMap),
}

func split(out *column.Vector, s, separator string) error {
	parts := out.Children[0]
	if len(separator) == 1 && s != "" {
		splitAtByte(parts, kernel.Bytes(s), separator[0])
	} else if s != "" {
		for part := range strings.SplitSeq(s, separator) {
			parts.AppendString(part)
		}
	}
	out.EndList()
	return nil
}

// splitAtByte copies and searches a word at a time, since parts are mostly too short to repay a call for each.
func splitAtByte(parts *column.Vector, s []byte, separator byte) {
	end, ends := len(parts.Data), parts.Offsets
	data, separators := column.Resize(parts.Data, end+len(s)), uint64(separator)*lowBits
	for len(s) >= 8 {
		word := binary.LittleEndian.Uint64(s)
		binary.LittleEndian.PutUint64(data[end:], word)
		word ^= separators
		if found := (word - lowBits) &^ word & highBits; found != 0 {
			size := bits.TrailingZeros64(found) / 8
			end, s = end+size, s[size+1:]
			ends = append(ends, end)
		} else {
			end, s = end+8, s[8:]
		}
	}
	for _, c := range s {
		if c == separator {
			ends = append(ends, end)
		} else {
			data[end] = c
			end++
		}
	}
	parts.Data, parts.Offsets = data[:end], ends
	parts.EndString()
}

func splitIndex(s, separator string, index int64) (string, error) {
	found := s != "" && index >= 0
	for ; found && index > 0; index-- {
		_, s, found = cutAt(s, separator)
	}
	part, _, _ := cutAt(s, separator)
	return orNull(part, found)
}

// cutAt takes an empty separator to mean any one white space.
func cutAt(s, separator string) (before, after string, found bool) {
	if separator == "" {
		if at := strings.IndexFunc(s, unicode.IsSpace); at >= 0 {
			return s[:at], s[at+advance(s[at:], 1):], true
		}
		return s, "", false
	}
	return strings.Cut(s, separator)
}

func bindTextToMap(c *function.Call) (kernel.Kernel, error) {
	outers, badOuter := cached(c, 1, regex.Compile)
	inners, badInner := cached(c, 2, regex.Compile)
	var pairs, sides []string
	return kernel.Rows3(func(out *column.Vector, s, between, within string) error {
		outer, badOuter := outers(between)
		inner, badInner := inners(within)
		if err := cmp.Or(badOuter, badInner); err != nil {
			return err
		}
		for pairs = splitAtMatches(pairs[:0], outer, s, math.MaxInt); len(pairs) > 0 && pairs[len(pairs)-1] == ""; {
			pairs = pairs[:len(pairs)-1]
		}
		for _, pair := range pairs {
			if sides = splitAtMatches(sides[:0], inner, pair, 2); inner.Err() != nil {
				return inner.Err()
			}
			if out.Children[0].AppendString(sides[0]); len(sides) == 2 {
				out.Children[1].AppendString(sides[1])
			} else {
				out.Children[1].AppendNull()
			}
		}
		out.EndList()
		kernel.MergeKeys(out)
		return outer.Err()
	}), cmp.Or(badOuter, badInner)
}

func splitAtMatches(parts []string, m *regex.Matcher, s string, most int) []string {
	from := 0
	for m.Reset(s); len(parts) < most-1 && m.Next(); {
		if start, end := m.Span(); end > 0 {
			parts, from = append(parts, s[from:start]), end
		}
	}
	return append(parts, s[from:])
}
