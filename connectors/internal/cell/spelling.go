package cell

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Spelling settles the values that can be read in two ways. Unless its options are set, those are errors.
type Spelling struct {
	order, orderOption string // "DMY", "MDY" or "auto".
	point, pointOption string // ".", "," or "auto".
	exact              bool
}

// DateSpelling reads the option that says whether 01/02/2024 starts with the day.
func DateSpelling(options *connectors.Options, key string) Spelling {
	return Spelling{order: options.Choice(key, "auto", "DMY", "MDY"), orderOption: key, point: "auto"}
}

// WithNumbers also reads the option that says which mark in 1,234.5 is the point.
func (s Spelling) WithNumbers(options *connectors.Options, key string) Spelling {
	s.point, s.pointOption = options.Choice(key, "auto", ".", ","), key
	return s
}

// DecimalComma reports whether numbers are written as 12,5.
func (s Spelling) DecimalComma() bool { return s.point == "," }

// pattern compiles on first use: most jobs never meet these spellings.
func pattern(source string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
}

var (
	groupedNumber = map[string]func() *regexp.Regexp{
		".": pattern(`^([-+]?[1-9]\d{0,2}(?:[,' \x{a0}\x{202f}]\d{3})+)(?:\.(\d+))?$`),
		",": pattern(`^([-+]?[1-9]\d{0,2}(?:[.' \x{a0}\x{202f}]\d{3})+)(?:,(\d+))?$`),
	}
	groupMarks   = strings.NewReplacer(",", "", ".", "", "'", "", " ", "", "\u00a0", "", "\u202f", "")
	markedNumber = pattern(`^[-+]?\d[\d.,' \x{a0}\x{202f}]*\d$`)

	yearFirst  = pattern(`^(?<year>\d{4})[-/.](?<month>\d\d?)[-/.](?<day>\d\d?)` + clockPattern)
	yearLast   = pattern(`^(?<day>\d\d?)[-/.](?<month>\d\d?)[-/.](?<year>\d{4})` + clockPattern)
	dayFirst   = pattern(`^(?<day>\d\d?)[- ](?<month>[A-Za-z]{3,9})[- ](?<year>\d{4})` + clockPattern)
	monthFirst = pattern(`^(?<month>[A-Za-z]{3,9}) (?<day>\d\d?),? (?<year>\d{4})` + clockPattern)
)

const clockPattern = `(?:,?[ T](?<hour>\d\d?)(?<rest>:.*?)(?: ?(?<half>[AaPp])[Mm])?)?$`

func (r *Reader) readAnySpelling(into *column.Vector, value []byte) error {
	if r.spelling.exact && !Holds(r.typ, value) {
		return inexact(value, r.typ)
	}
	if r.typ.IsNumeric() {
		return r.readNumber(into, bytes.TrimSpace(value))
	}
	err := r.parse(into, value)
	if err == nil || !r.typ.IsTimestamp() && r.typ.Kind != types.KindDate {
		return err
	}
	value = bytes.TrimSpace(value)
	switch standard, doubt := r.spelling.standardDate(value); {
	case doubt != nil:
		return doubt
	case standard != nil && r.parse(into, standard) == nil:
		return nil
	case markedNumber().Match(value) && bytes.Count(value, []byte(".")) < 2:
		return fmt.Errorf("%w; for a count since 1970, declare a number and compute TO_TIMESTAMP_LTZ of it", err)
	}
	return err
}

func (r *Reader) readNumber(into *column.Vector, value []byte) error {
	standard, err := r.spelling.standardNumber(value)
	if err != nil {
		return err
	}
	if err = r.parse(into, standard); err == nil {
		return nil
	}
	unsettled := r.spelling.point == "auto" && r.spelling.pointOption != ""
	// In a column of integers, 1.000 is as likely a thousand as one.
	if r.typ.IsInteger() && (!unsettled || !groupedNumber[","]().Match(value)) {
		if whole, ok := wholeNumber(standard); ok {
			return r.parse(into, whole)
		}
	}
	if unsettled && (groupedNumber[","]().Match(value) || bytes.ContainsAny(value, ",' \u00a0\u202f") && markedNumber().Match(value)) {
		return fmt.Errorf("%w; set '%s' to '.' for numbers like 1,234.5 or to ',' for 1.234,5", err, r.spelling.pointOption)
	}
	return err
}

// standardNumber drops the marks between thousands and makes the point a dot, if it is known which is which.
func (s Spelling) standardNumber(value []byte) ([]byte, error) {
	if s.point == "auto" {
		return value, nil
	}
	if parts := groupedNumber[s.point]().FindSubmatch(value); parts != nil {
		return bytes.TrimSuffix(fmt.Appendf(nil, "%s.%s", groupMarks.Replace(string(parts[1])), parts[2]), []byte(".")), nil
	}
	if s.point == "." {
		return value, nil
	}
	if bytes.IndexByte(value, '.') >= 0 {
		return nil, fmt.Errorf("%s is not a number when '%s' is ','", text.Quote(value), s.pointOption)
	}
	return bytes.Replace(value, []byte(","), []byte("."), 1), nil
}

// wholeNumber respells 12.0 or 1.2e1 as 12.
func wholeNumber(value []byte) ([]byte, bool) {
	rounded, err := decimal.Parse(value, types.MaxDecimalPrecision, 0)
	if err != nil {
		return nil, false
	}
	significant := func(number []byte) string {
		mantissa, _, _ := strings.Cut(strings.ToLower(string(number)), "e")
		return strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")
	}
	whole := rounded.Append(nil, 0)
	return whole, significant(whole) == significant(value)
}

// standardDate respells a date, and any time after it, year first. It returns nil if it knows no such spelling.
func (s Spelling) standardDate(value []byte) ([]byte, error) {
	for _, layout := range []*regexp.Regexp{yearFirst(), yearLast(), dayFirst(), monthFirst()} {
		parts := layout.FindStringSubmatch(string(value))
		if parts == nil {
			continue
		}
		part := func(name string) string { return parts[layout.SubexpIndex(name)] }
		month, day := numberOf(part("month")), numberOf(part("day"))
		if layout == yearLast() {
			if s.order == "auto" && day != month && day <= 12 && month <= 12 {
				return nil, fmt.Errorf("%s may have the day or the month first; set '%s' to 'DMY' or 'MDY'", text.Quote(value), s.orderOption)
			}
			if s.order == "MDY" || s.order == "auto" && month > 12 {
				month, day = day, month
			}
		}
		date := fmt.Appendf(nil, "%s-%d-%d", part("year"), month, day)
		if part("hour") == "" {
			return date, nil
		}
		return fmt.Appendf(date, " %d%s", hourOfDay(numberOf(part("hour")), part("half")), part("rest")), nil
	}
	return nil, nil
}

// numberOf reads digits or the English name of a month. Anything else is 0, which no date has.
func numberOf(part string) int {
	if n, err := strconv.Atoi(part); err == nil {
		return n
	}
	for month := time.January; month <= time.December; month++ {
		if strings.HasPrefix(strings.ToLower(month.String()), strings.ToLower(part)) {
			return int(month)
		}
	}
	return 0
}

func hourOfDay(hour int, half string) int {
	switch {
	case half == "" || hour > 12:
		return hour
	case strings.EqualFold(half, "p"):
		return hour%12 + 12
	}
	return hour % 12
}
