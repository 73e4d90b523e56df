package cell

import (
	"bytes"
	"fmt"
	"math"
	"strconv"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// WithExactness also reads the option that refuses a value unless its type [Holds] it.
func (s Spelling) WithExactness(options *connectors.Options, key string) Spelling {
	s.exact = options.Bool(key, false)
	return s
}

// Exact reports whether the table's columns were inferred, so that nothing may be bent to fit them.
func (s Spelling) Exact() bool { return s.exact }

// DeclareAdvice ends the message for input that does not fit inferred columns.
const DeclareAdvice = "the columns were inferred from the first records, so declare them with CREATE TABLE"

func inexact(value []byte, t types.Type) error {
	return fmt.Errorf("%s does not fit %s; %s", text.Quote(value), t, DeclareAdvice)
}

// Holds reports whether a value is plainly one of type t, and loses nothing by being read as one: no leading zero,
// digit, fraction of a second or offset.
func Holds(t types.Type, value []byte) bool {
	value = bytes.TrimSpace(value)
	switch t.Kind {
	case types.KindBoolean:
		return bytes.EqualFold(value, []byte("true")) || bytes.EqualFold(value, []byte("false"))
	case types.KindBigInt, types.KindDecimal, types.KindDouble:
		return holdsNumber(t, value)
	case types.KindDate, types.KindTimestamp, types.KindTimestampLTZ:
		return holdsTime(t, value)
	}
	return t.IsText()
}

func holdsTime(t types.Type, value []byte) bool {
	const dateBytes = len("2024-01-31")
	if len(value) < dateBytes || value[4] != '-' || value[7] != '-' || t.Kind == types.KindDate && len(value) > dateBytes {
		return false
	}
	seconds, nanos, hasOffset, ok := text.ParseTimestamp(value)
	limit := math.MaxInt64 / t.TicksPerSecond()
	return ok && hasOffset == (t.Kind == types.KindTimestampLTZ) && nanos%(1e9/t.TicksPerSecond()) == 0 && -limit < seconds && seconds < limit
}

func holdsNumber(t types.Type, value []byte) bool {
	const sureIntegerDigits, sureDoubleDigits = 18, 15
	whole, fraction, exponent, ok := splitNumber(value)
	switch {
	case !ok:
		return false
	case t.Kind == types.KindDouble && len(exponent) == 0 && len(whole)+len(fraction) <= sureDoubleDigits:
		return true
	case t.Kind == types.KindDouble:
		return len(fraction)+len(exponent) > 0 && keepsDigits(value, whole, fraction)
	case len(exponent) > 0 || len(fraction) > t.Scale:
		return false
	case t.Kind == types.KindDecimal:
		return len(whole) <= t.Precision-t.Scale
	case len(whole) <= sureIntegerDigits:
		return true
	}
	_, err := strconv.ParseInt(string(value), 10, 64)
	return err == nil
}

// splitNumber takes apart a number as JSON spells one. Others, such as 007 and +4420, are likelier to be codes.
func splitNumber(value []byte) (whole, fraction, exponent []byte, ok bool) {
	whole, rest := cutDigits(bytes.TrimPrefix(value, []byte("-")))
	if len(whole) == 0 || len(whole) > 1 && whole[0] == '0' {
		return nil, nil, nil, false
	}
	if len(rest) > 1 && rest[0] == '.' {
		fraction, rest = cutDigits(rest[1:])
	}
	return whole, fraction, rest, len(rest) == 0 || rest[0] == 'e' || rest[0] == 'E'
}

func cutDigits(value []byte) (digits, rest []byte) {
	n := 0
	for n < len(value) && value[n]-'0' <= 9 {
		n++
	}
	return value[:n], value[n:]
}

// keepsDigits reports whether the nearest DOUBLE to a number prints with the same digits.
func keepsDigits(value, whole, fraction []byte) bool {
	nearest, err := strconv.ParseFloat(string(value), 64)
	var written, printed [40]byte
	digits := bytes.Trim(append(append(written[:0], whole...), fraction...), "0")
	if err != nil || len(digits) == 0 {
		return err == nil
	}
	for _, precision := range []int{-1, len(digits) - 1} {
		mantissa, _, _ := bytes.Cut(strconv.AppendFloat(printed[:0], math.Abs(nearest), 'e', precision, 64), []byte("e"))
		if mantissa[0] == digits[0] && bytes.Equal(mantissa[min(2, len(mantissa)):], digits[1:]) {
			return true
		}
	}
	return false
}
