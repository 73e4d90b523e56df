// Package text turns single values into text and back, for formats, casts and printing. It knows nothing of records
// or files. Start at [NewParser] and [AppendValue].
package text

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// A Parser reads one value of a scalar type and appends it, or appends nothing and says why not. It is safe for
// concurrent use.
type Parser func(into *column.Vector, text []byte) error

// NewParser returns the parser of a type. Text and bytes are taken as they are, whatever their declared length; any
// other value may have spaces round it. zone places a TIMESTAMP_LTZ written with no offset. A TIMESTAMP written with
// one is that instant in UTC, so that it reads the same on every machine.
func NewParser(t types.Type, zone *time.Location) Parser {
	switch {
	case t.IsText():
		return parseString
	case t.IsBinary():
		return parseBytes
	case t.IsInteger():
		return integerParser(t)
	case t.IsFloating():
		return floatParser(t)
	case t.IsTimestamp():
		return timestampParser(t, zone)
	case t.Kind == types.KindBoolean:
		return parseBoolean
	case t.Kind == types.KindDecimal:
		return decimalParser(t)
	case t.Kind == types.KindDate:
		return parseDate
	case t.Kind == types.KindTime:
		return timeParser(t)
	}
	return func(_ *column.Vector, text []byte) error {
		return fmt.Errorf("%s cannot be read as %s", Quote(text), t)
	}
}

// Quote shows a value in a message, cut short if it is long.
func Quote(text []byte) string {
	const longest = 60
	if utf8.RuneCount(text) > longest {
		return fmt.Sprintf("%.*q...", longest, text)
	}
	return strconv.Quote(string(text))
}

func outOfRange(text []byte, t types.Type) error {
	return fmt.Errorf("%s is out of range for %s", Quote(text), t)
}

func parseString(into *column.Vector, text []byte) error {
	if !utf8.Valid(text) {
		return fmt.Errorf("%s is not valid UTF-8", Quote(text))
	}
	return parseBytes(into, text)
}

func parseBytes(into *column.Vector, text []byte) error {
	into.AppendBytes(text)
	return nil
}

func parseBoolean(into *column.Vector, text []byte) error {
	word := bytes.TrimSpace(text)
	for i, spelling := range [...]string{"true", "false", "t", "f", "yes", "no", "y", "n", "1", "0"} {
		if len(word) == len(spelling) && bytes.EqualFold(word, []byte(spelling)) {
			into.Bools = append(into.Bools, i%2 == 0)
			return nil
		}
	}
	return fmt.Errorf("%s is not true or false", Quote(text))
}

func integerParser(t types.Type) Parser {
	least, greatest := t.IntegerRange()
	return func(into *column.Vector, text []byte) error {
		n, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, 64)
		switch {
		case errors.Is(err, strconv.ErrSyntax):
			return fmt.Errorf("%s is not a whole number", Quote(text))
		case err != nil || n < least || n > greatest:
			return outOfRange(text, t)
		}
		into.Ints = append(into.Ints, n)
		return nil
	}
}

func floatParser(t types.Type) Parser {
	size := floatSize(t)
	return func(into *column.Vector, text []byte) error {
		number := bytes.TrimSpace(text)
		f, err := strconv.ParseFloat(string(number), size)
		switch {
		case errors.Is(err, strconv.ErrSyntax) || hasGoSyntax(number):
			return fmt.Errorf("%s is not a number", Quote(text))
		case err != nil:
			return outOfRange(text, t)
		}
		into.Floats = append(into.Floats, f)
		return nil
	}
}

// hasGoSyntax finds the hexadecimal and the underscores that strconv accepts and SQL does not.
func hasGoSyntax(number []byte) bool {
	for _, c := range number {
		if c == '_' || c|0x20 == 'x' {
			return true
		}
	}
	return false
}

func floatSize(t types.Type) int {
	if t.Kind == types.KindFloat {
		return 32
	}
	return 64
}

func decimalParser(t types.Type) Parser {
	return func(into *column.Vector, text []byte) error {
		value, err := decimal.Parse(bytes.TrimSpace(text), t.Precision, t.Scale)
		if err != nil {
			return err
		}
		into.Decimals = append(into.Decimals, value)
		return nil
	}
}
