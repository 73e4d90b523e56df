package builtin

import (
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

var textFunctions = []function.Definition{
	function.Bound("||(a STRING, b STRING) STRING", "a and then b.", bindConcat),
	function.Bound("||(a BYTES, b BYTES) BYTES", "The same, for bytes.", bindConcat),
	function.Bound("CONCAT(text STRING, more STRING...) STRING", "The texts joined; NULL if any is NULL.", bindConcat),
	function.Bound("CONCAT_WS(separator STRING, texts STRING...) STRING", "The texts that are not NULL, with a separator between them.",
		bindConcatSeparated).As(function.SeesNulls),
	function.New("CHAR_LENGTH or CHARACTER_LENGTH or LENGTH(text STRING) INT",
		"The number of characters. Lengths and positions count code points, from 1.", kernel.Func1(length)),
	function.New("OCTET_LENGTH(data BYTES) INT", "The number of bytes.", kernel.Func1(func(s string) int64 { return int64(len(s)) })),
	function.New("SUBSTRING or SUBSTR(text STRING, from INTEGER, length INTEGER = 2147483647) STRING",
		"Part of the text. A start of 0 means 1, and a negative one counts from the end. NULL for a negative length.", kernel.Try3(substring)),
	function.New("LEFT(text STRING, length INTEGER) STRING", "The first characters.",
		kernel.Func2(func(s string, n int64) string { return s[:advance(s, n)] })),
	function.New("RIGHT(text STRING, length INTEGER) STRING", "The last characters.",
		kernel.Func2(func(s string, n int64) string { return s[advance(s, length(s)-max(n, 0)):] })),
	function.New("OVERLAY(text STRING, with STRING, from INTEGER) STRING",
		"`OVERLAY(text PLACING with FROM from)`: the text with a part written over.",
		kernel.Build3(func(dst []byte, s, with string, from int64) ([]byte, error) {
			return overlay(dst, s, with, from, length(with))
		})),
	function.New("OVERLAY(text STRING, with STRING, from INTEGER, length INTEGER) STRING", "The same, replacing so many characters.",
		kernel.Build4(overlay)),
	function.Bound("TRIM(side KEYWORD, characters STRING, text STRING) STRING",
		"`TRIM([BOTH | LEADING | TRAILING] characters FROM text)`: without those characters at its ends.", bindTrim),
	function.New("BTRIM or TRIM(text STRING, characters STRING = ' ') STRING", "Without those characters at either end.", kernel.Func2(strings.Trim)),
	function.New("LTRIM(text STRING, characters STRING = ' ') STRING", "Without those characters at the start.", kernel.Func2(strings.TrimLeft)),
	function.New("RTRIM(text STRING, characters STRING = ' ') STRING", "Without those characters at the end.", kernel.Func2(strings.TrimRight)),
	function.New("LPAD(text STRING, length INTEGER, padding STRING = ' ') STRING",
		"Padded at the start, or cut, to a length. NULL for a negative length or empty padding.", kernel.Build3(pad(true))),
	function.New("RPAD(text STRING, length INTEGER, padding STRING = ' ') STRING", "The same, padded at the end.", kernel.Build3(pad(false))),
	function.New("REPEAT(text STRING, count INTEGER) STRING", "The text so many times.", kernel.Build2(repeat)),
	function.New("REVERSE(text STRING) STRING", "The characters in reverse order.", kernel.Build1(reverse)),
	function.New("ASCII(text STRING) INT", "The code point of the first character, or 0.", kernel.Func1(firstCodePoint)),
	function.New("CHR(code INTEGER) STRING", "The character for a code modulo 256; empty for a negative one.", kernel.Build1(character)),
	function.Bound("ELT(index INTEGER, value T, more T...) T", "The value at an index, from 1; NULL if there is none.", bindElt).As(function.SeesNulls),
	function.New("IS_DIGIT(text STRING) BOOLEAN", "Whether it is one or more digits.", consistsOf(unicode.IsDigit)).As(function.SeesNulls),
	function.New("IS_ALPHA(text STRING) BOOLEAN", "Whether it is one or more letters.", consistsOf(unicode.IsLetter)).As(function.SeesNulls),
	function.New("IS_DECIMAL(text STRING) BOOLEAN", "Whether it is a number.", kernel.Func1(isNumber)).As(function.SeesNulls),
}

func length(s string) int64 { return int64(utf8.RuneCountInString(s)) }

// advance returns the size in bytes of the first n characters, or of all if there are fewer.
func advance(s string, n int64) int {
	if n >= int64(len(s)) {
		return len(s)
	}
	for at := range s {
		if n--; n < 0 {
			return at
		}
	}
	return len(s)
}

func bindConcat(*function.Call) (kernel.Kernel, error) {
	return kernel.BuildAll(func(dst []byte, parts []kernel.Cell) ([]byte, error) {
		for _, part := range parts {
			dst = append(dst, part.Text()...)
		}
		return dst, nil
	}), nil
}

func bindConcatSeparated(*function.Call) (kernel.Kernel, error) {
	return kernel.BuildAll(func(dst []byte, args []kernel.Cell) ([]byte, error) {
		separator := ""
		for _, part := range args[1:] {
			if !part.IsNull() {
				dst, separator = append(append(dst, separator...), part.Text()...), args[0].Text()
			}
		}
		return orNull(dst, !args[0].IsNull())
	}), nil
}

func substring(s string, from, count int64) (string, error) {
	skipped := from - 1
	if from < 0 {
		if skipped = length(s) + from; skipped < 0 {
			s = ""
		}
	}
	s = s[advance(s, skipped):]
	return orNull(s[:advance(s, count)], count >= 0)
}

func overlay(dst []byte, s, with string, from, count int64) ([]byte, error) {
	if from <= 0 || from > length(s) {
		return append(dst, s...), nil
	}
	cut := advance(s, from-1)
	return append(append(append(dst, s[:cut]...), with...), s[cut+advance(s[cut:], count):]...), nil
}

func bindTrim(c *function.Call) (kernel.Kernel, error) {
	trim, err := choose(c, 0, map[string]func(s, cutset string) string{"BOTH": strings.Trim, "LEADING": strings.TrimLeft, "TRAILING": strings.TrimRight})
	return kernel.Func3(func(_, characters, s string) string { return trim(s, characters) }), err
}

func pad(atStart bool) func([]byte, string, int64, string) ([]byte, error) {
	return func(dst []byte, s string, wanted int64, padding string) ([]byte, error) {
		if wanted < 0 || padding == "" {
			return nil, kernel.ErrNull
		}
		before, after := s[:advance(s, wanted)], ""
		if atStart {
			before, after = after, before
		}
		missing, each := max(wanted-length(s), 0), length(padding)
		dst, err := repeat(append(dst, before...), padding, missing/each)
		return append(append(dst, padding[:advance(padding, missing%each)]...), after...), err
	}
}

func repeat(dst []byte, s string, count int64) ([]byte, error) {
	if err := kernel.CheckSize(count, len(s)); err != nil || s == "" {
		return dst, err
	}
	for range count {
		dst = append(dst, s...)
	}
	return dst, nil
}

func reverse(dst []byte, s string) ([]byte, error) {
	for s != "" {
		_, size := utf8.DecodeLastRuneInString(s)
		dst, s = append(dst, s[len(s)-size:]...), s[:len(s)-size]
	}
	return dst, nil
}

func firstCodePoint(s string) int64 {
	for _, r := range s {
		return int64(r)
	}
	return 0
}

func character(dst []byte, code int64) ([]byte, error) {
	if code < 0 {
		return dst, nil
	}
	return utf8.AppendRune(dst, rune(code%256)), nil
}

func bindElt(*function.Call) (kernel.Kernel, error) {
	return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
		index := args[0].Int()
		if args[0].IsNull() || index < 1 || index >= int64(len(args)) {
			return kernel.ErrNull
		}
		args[index].AppendTo(out)
		return nil
	}), nil
}

func consistsOf(is func(rune) bool) kernel.Kernel {
	return kernel.Func1(func(s kernel.Cell) bool { return !s.IsNull() && s.Text() != "" && strings.TrimFunc(s.Text(), is) == "" })
}

var numberSyntax = regexp.MustCompile(`^\s*[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?\s*$`)

func isNumber(s kernel.Cell) bool { return !s.IsNull() && numberSyntax.MatchString(s.Text()) }
