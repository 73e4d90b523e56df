package builtin

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

var searches = []function.Definition{
	function.New("POSITION or LOCATE(needle STRING, text STRING, from INTEGER = 1) INT",
		"`POSITION(needle IN text [FROM from])`: where the needle first starts, or 0.", kernel.Func3(position)),
	function.New("INSTR(text STRING, needle STRING, from INTEGER = 1, occurrence INTEGER = 1) INT",
		"Where an occurrence of the needle starts, or 0. A negative start searches backwards from the end.", kernel.Rows4(findOccurrence)),
	function.New("STARTSWITH(text BYTES, prefix BYTES) BOOLEAN", "Whether the text starts with the prefix.", kernel.Func2(strings.HasPrefix)),
	function.New("ENDSWITH(text BYTES, suffix BYTES) BOOLEAN", "Whether the text ends with the suffix.", kernel.Func2(strings.HasSuffix)),
	function.New("REPLACE(text STRING, old STRING, new STRING = '') STRING", "With every occurrence of old replaced.", kernel.Build3(replace)),
	function.New("TRANSLATE or TRANSLATE3(text STRING, from STRING, to STRING) STRING",
		"With each character of from replaced by the one at its place in to, or dropped if there is none.",
		kernel.Build3(translate)).As(function.SeesNulls),
}

func position(needle, s string, from int64) int64 {
	if needle == "" {
		return 1
	}
	start := advance(s, max(from, 1)-1)
	if at := kernel.Index(s[start:], needle); at >= 0 {
		return length(s[:start+at]) + 1
	}
	return 0
}

var errOccurrence = errors.New("the occurrence must be 1 or more")

func findOccurrence(out *column.Vector, s, needle string, from, occurrence int64) error {
	if occurrence < 1 {
		return errOccurrence
	}
	at, first, end := -1, advance(s, from-1), len(s)
	if from < 0 {
		first, end = 0, advance(s, length(s)+from+1)
	}
	// Occurrences may overlap, so each search gives up only one byte of the last.
	for ; from != 0 && occurrence > 0 && first <= end; occurrence-- {
		if from < 0 {
			at = strings.LastIndex(s[:end], needle)
			end = at + len(needle) - 1
		} else if at = kernel.Index(s[first:], needle); at >= 0 {
			at += first
			first = at + 1
		}
		if at < 0 {
			break
		}
	}
	if occurrence > 0 {
		out.Ints = append(out.Ints, 0)
	} else {
		out.Ints = append(out.Ints, length(s[:at])+1)
	}
	return nil
}

func replace(dst []byte, s, old, with string) ([]byte, error) {
	count := strings.Count(s, old)
	if err := kernel.CheckSize(int64(count), len(with)-len(old)); err != nil {
		return nil, err
	}
	for i := range count {
		at := strings.Index(s, old)
		if old == "" && i > 0 {
			at = advance(s, 1)
		}
		dst, s = append(append(dst, s[:at]...), with...), s[at+len(old):]
	}
	return append(dst, s...), nil
}

func translate(dst []byte, s, from, to kernel.Cell) ([]byte, error) {
	sources, targets := textOrEmpty(from), textOrEmpty(to)
	for _, r := range s.Text() {
		if at := strings.IndexRune(sources, r); at < 0 {
			dst = utf8.AppendRune(dst, r)
		} else {
			rest := targets[advance(targets, length(sources[:at])):]
			dst = append(dst, rest[:advance(rest, 1)]...)
		}
	}
	return orNull(dst, !s.IsNull())
}

func textOrEmpty(s kernel.Cell) string {
	if s.IsNull() {
		return ""
	}
	return s.Text()
}
