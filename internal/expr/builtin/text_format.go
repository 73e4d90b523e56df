package builtin

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

var formats = []function.Definition{
	function.Bound("PRINTF or FORMAT_STRING(format STRING, values ANY...) STRING",
		"The values in a Java format, with the conversions s, b, d, x, o, f, e, n and %. NULL if the values do not suit it.",
		bindPrintf).As(function.SeesNulls),
}

// directive is some literal text, or else one conversion.
type directive struct {
	literal          string
	conversion       byte
	arg              int // From 1.
	flags            string
	width, precision int // The precision is -1 if none is given.
}

var directiveSyntax = regexp.MustCompile(`^%(?:([1-9]\d{0,3})\$)?([-+ 0,]*)(\d{0,4})(?:\.(\d{1,3}))?([sSbBdxXofeEn%])`)

func parseFormat(format string) ([]directive, error) {
	var all []directive
	for next := 1; ; {
		at := strings.IndexByte(format, '%')
		if at < 0 {
			return append(all, directive{literal: format}), nil
		}
		parts := directiveSyntax.FindStringSubmatch(format[at:])
		if parts == nil {
			return nil, fmt.Errorf("the conversion at %.12q is not supported", format[at:])
		}
		number := func(part int, fallback string) int { n, _ := strconv.Atoi(cmp.Or(parts[part], fallback)); return n }
		d := directive{conversion: parts[5][0], arg: number(1, "0"), flags: parts[2], width: number(3, "0"), precision: number(4, "-1")}
		if fixed, ok := map[byte]string{'%': "%", 'n': "\n"}[d.conversion]; ok {
			d = directive{literal: fixed}
		} else if d.arg == 0 {
			d.arg, next = next, next+1
		}
		all, format = append(all, directive{literal: format[:at]}, d), format[at+len(parts[0]):]
	}
}

func bindPrintf(c *function.Call) (kernel.Kernel, error) {
	parsed, err := cached(c, 0, parseFormat)
	return kernel.BuildAll(func(dst []byte, args []kernel.Cell) ([]byte, error) {
		if args[0].IsNull() {
			return nil, kernel.ErrNull
		}
		directives, err := parsed(args[0].Text())
		for start, i := len(dst), 0; err == nil && i < len(directives); i++ {
			d := directives[i]
			if dst = append(dst, d.literal...); d.arg >= len(args) {
				return nil, kernel.ErrNull
			}
			if d.arg > 0 {
				value, ok := d.convert(args[d.arg], c.Zone)
				dst, err = orNull(append(dst, d.pad(value)...), ok)
			}
			err = cmp.Or(err, kernel.CheckSize(int64(len(dst)-start), 1))
		}
		return dst, err
	}), err
}

func (d directive) convert(value kernel.Cell, zone *time.Location) (s string, ok bool) {
	v, t, conversion := value.Vector, value.Vector.Type, d.conversion|0x20
	switch {
	case conversion == 'b', t.Kind == types.KindBoolean && !value.IsNull() && conversion == 's':
		s = strconv.FormatBool(!value.IsNull() && (t.Kind != types.KindBoolean || v.Bools[value.Row]))
	case value.IsNull():
		s = "null"
	case conversion == 's':
		if s = string(text.AppendValue(nil, v, value.Row, zone)); d.precision >= 0 {
			s = s[:advance(s, int64(d.precision))]
		}
	case t.IsInteger() && conversion == 'd':
		s = d.signed(strconv.FormatInt(v.Ints[value.Row], 10))
	case t.IsInteger() && (conversion == 'x' || conversion == 'o'):
		_, greatest := t.IntegerRange()
		s = fmt.Sprintf("%"+string(conversion), uint64(v.Ints[value.Row])&(uint64(greatest)<<1|1))
	case t.IsNumeric() && !t.IsInteger() && (conversion == 'f' || conversion == 'e'):
		s = d.signed(d.fraction(value))
	default:
		return "", false
	}
	if conversion != d.conversion {
		s = strings.ToUpper(s)
	}
	return s, true
}

func (d directive) fraction(value kernel.Cell) string {
	v, places := value.Vector, d.precision
	if places < 0 {
		places = 6
	}
	if v.Layout == column.Decimals && d.conversion == 'f' && places <= types.MaxDecimalPrecision {
		if exact, ok := v.Decimals[value.Row].Rescale(v.Type.Scale, places); ok {
			return string(exact.Append(nil, places))
		}
	}
	written := string(text.AppendValue(nil, v, value.Row, nil))
	f, _ := strconv.ParseFloat(written, 64)
	if math.IsInf(f, 0) {
		return written
	}
	if d.conversion == 'f' {
		f = roundFloat(f, types.Double, places, decimal.HalfUp)
	}
	return strconv.FormatFloat(f, d.conversion, places, 64)
}

// signed applies the flags for signs and for groups of thousands.
func (d directive) signed(number string) string {
	digits, negative := strings.CutPrefix(number, "-")
	if strings.Contains(d.flags, ",") {
		for at := len(digits) - len(strings.TrimLeft(digits, "0123456789")) - 3; at > 0; at -= 3 {
			digits = digits[:at] + "," + digits[at:]
		}
	}
	if negative {
		return "-" + digits
	}
	if at := strings.IndexAny(d.flags, "+ "); at >= 0 {
		return d.flags[at:at+1] + digits
	}
	return digits
}

func (d directive) pad(s string) string {
	missing := max(d.width-int(length(s)), 0)
	switch {
	case strings.Contains(d.flags, "-"):
		return s + strings.Repeat(" ", missing)
	case strings.Contains(d.flags, "0"):
		digits := strings.TrimLeft(s, "+- ")
		return s[:len(s)-len(digits)] + strings.Repeat("0", missing) + digits
	}
	return strings.Repeat(" ", missing) + s
}
