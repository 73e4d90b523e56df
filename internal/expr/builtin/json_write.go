package builtin

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/jsonpath"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

var jsonWriters = []function.Definition{
	function.Bound("JSON_OBJECT(on_null KEYWORD, pairs ANY...) STRING",
		"`JSON_OBJECT([KEY] key VALUE value, ... [NULL | ABSENT ON NULL])`: an object, with its keys in order.",
		buildJSON('{', '}', 2)).As(function.MakesJSON),
	function.Bound("JSON_ARRAY(on_null KEYWORD, values ANY...) STRING",
		"`JSON_ARRAY(value, ... [NULL | ABSENT ON NULL])`: an array. It leaves NULLs out unless told otherwise.",
		buildJSON('[', ']', 1)).As(function.MakesJSON),
	function.Bound("JSON(text STRING) STRING", "JSON text to be nested in JSON_OBJECT or JSON_ARRAY as it is, not as a string.",
		bindJSON).As(function.MakesJSON),
	function.Bound("JSON_STRING(value ANY) STRING", "The value as JSON.", bindJSONString),
	function.New("JSON_QUOTE(text STRING) STRING", "The text as a JSON string of ASCII characters.", kernel.Build1(quoteASCII)),
}

// jsonWriter writes a draft as values come, and then reads it back to put keys in order.
type jsonWriter struct {
	draft, scalar []byte
	reader        jsonpath.Reader
}

func (w *jsonWriter) finish(dst, draft []byte) ([]byte, error) {
	v, err := w.reader.Read(kernel.String(draft))
	if err != nil {
		return nil, err
	}
	return kernel.MendText(jsonpath.Append(dst, v), len(dst)), nil
}

func bindJSON(*function.Call) (kernel.Kernel, error) {
	var w jsonWriter
	return kernel.Build1(func(dst []byte, s kernel.Cell) ([]byte, error) {
		if strings.TrimSpace(textOrEmpty(s)) == "" {
			return nil, kernel.ErrNull
		}
		return w.finish(dst, s.Vector.Bytes(s.Row))
	}), nil
}

func bindJSONString(*function.Call) (kernel.Kernel, error) {
	var w jsonWriter
	return kernel.Build1(func(dst []byte, value kernel.Cell) ([]byte, error) {
		w.draft = w.draft[:0]
		if err := w.value(value); err != nil {
			return nil, err
		}
		return w.finish(dst, w.draft)
	}), nil
}

// buildJSON takes the arguments in groups of a key and a value, or of a value alone.
func buildJSON(opening, closing byte, group int) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		onNull, err := c.Keyword(0, "NULL", "ABSENT")
		for i := 1; group == 2 && i < len(c.Args); i += group {
			if !c.Args[i].IsText() || i+1 == len(c.Args) {
				return nil, errors.New("it needs pairs of a key that is text and a value")
			}
		}
		var w jsonWriter
		return kernel.BuildAll(func(dst []byte, args []kernel.Cell) (_ []byte, err error) {
			w.draft = append(w.draft[:0], opening)
			for i := group; i < len(args) && err == nil; i += group {
				if args[i].IsNull() && onNull == "ABSENT" {
					continue
				}
				if group == 2 {
					err = w.key(args[i-1])
				}
				if c.IsJSON[i] && !args[i].IsNull() {
					w.draft = append(w.draft, args[i].Text()...)
				} else {
					err = cmp.Or(err, w.value(args[i]))
				}
				w.draft = append(w.draft, ',')
			}
			if w.draft = jsonpath.Close(w.draft, closing); err != nil {
				return nil, err
			}
			return w.finish(dst, w.draft)
		}), err
	}
}

var errNullKey = errors.New("a key of a JSON object cannot be NULL")

func (w *jsonWriter) key(key kernel.Cell) error {
	if key.IsNull() {
		return errNullKey
	}
	w.scalar = text.AppendValue(w.scalar[:0], key.Vector, key.Row, time.UTC)
	w.draft = append(jsonpath.AppendQuoted(w.draft, w.scalar), ':')
	return nil
}

func (w *jsonWriter) value(value kernel.Cell) error {
	switch t := value.Vector.Type; {
	case value.IsNull():
		w.draft = append(w.draft, "null"...)
	case t.Kind == types.KindBoolean:
		w.draft = strconv.AppendBool(w.draft, value.Bool())
	case t.Kind == types.KindRow:
		return w.row(value)
	case t.IsNested():
		return w.collection(value)
	default:
		w.scalar = appendJSONScalar(w.scalar[:0], value)
		if t.IsNumeric() && w.scalar[len(w.scalar)-1]-'0' <= 9 { // NaN and Infinity need quotes.
			w.draft = append(w.draft, w.scalar...)
		} else {
			w.draft = jsonpath.AppendQuoted(w.draft, w.scalar)
		}
	}
	return nil
}

func appendJSONScalar(dst []byte, value kernel.Cell) []byte {
	t := value.Vector.Type
	switch {
	case t.IsBinary():
		return base64.StdEncoding.AppendEncode(dst, value.Vector.Bytes(value.Row))
	case t.IsTimestamp():
		layout := time.RFC3339Nano
		if t.Kind == types.KindTimestamp {
			layout = "2006-01-02T15:04:05.999999999"
		}
		return time.Unix(text.SplitTicks(value.Int(), t.TicksPerSecond())).UTC().AppendFormat(dst, layout)
	}
	return text.AppendValue(dst, value.Vector, value.Row, time.UTC)
}

func (w *jsonWriter) row(row kernel.Cell) (err error) {
	w.draft = append(w.draft, '{')
	for i, field := range row.Vector.Type.Fields {
		w.draft = append(jsonpath.AppendQuoted(w.draft, kernel.Bytes(field.Name)), ':')
		err = cmp.Or(err, w.value(row.Part(i, row.Row)))
		w.draft = append(w.draft, ',')
	}
	w.draft = jsonpath.Close(w.draft, '}')
	return err
}

func (w *jsonWriter) collection(collection kernel.Cell) (err error) {
	values := len(collection.Vector.Children) - 1
	w.draft = append(w.draft, "[{"[values])
	for at, end := collection.Span(); at < end; at++ {
		if values > 0 {
			err = cmp.Or(err, w.key(collection.Part(0, at)))
		}
		err = cmp.Or(err, w.value(collection.Part(values, at)))
		w.draft = append(w.draft, ',')
	}
	w.draft = jsonpath.Close(w.draft, "]}"[values])
	return err
}

func quoteASCII(dst []byte, s string) ([]byte, error) {
	for _, r := range string(jsonpath.AppendQuoted(nil, kernel.Bytes(s))) {
		switch {
		case r == '/':
			dst = append(dst, `\/`...)
		case r < utf8.RuneSelf:
			dst = append(dst, byte(r))
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				dst = fmt.Appendf(dst, `\u%04x`, unit)
			}
		}
	}
	return dst, nil
}
