package cast

import (
	"bytes"
	"errors"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

func toText(from, to types.Type, zone *time.Location) converter {
	return func(out, in *column.Vector, row int) error {
		start := len(out.Data)
		if from.IsText() {
			out.Data = append(out.Data, in.Bytes(row)...)
		} else {
			out.Data = kernel.MendText(text.AppendValue(out.Data, in, row, zone), start)
		}
		if to.Precision == 0 {
			out.EndString()
			return nil
		}
		end, missing := start, to.Precision
		for ; end < len(out.Data) && missing > 0; missing-- {
			_, size := utf8.DecodeRune(out.Data[end:])
			end += size
		}
		out.Data = out.Data[:end]
		return endPadded(out, to.Kind == types.KindChar, ' ', missing)
	}
}

func toBinary(to types.Type) converter {
	return func(out, in *column.Vector, row int) error {
		value := in.Bytes(row)
		if to.Precision > 0 {
			value = value[:min(len(value), to.Precision)]
		}
		out.Data = append(out.Data, value...)
		return endPadded(out, to.Kind == types.KindBinary, 0, to.Precision-len(value))
	}
}

func endPadded(out *column.Vector, fixedLength bool, pad byte, missing int) error {
	if fixedLength {
		if err := kernel.CheckSize(int64(missing), 1); err != nil {
			return err
		}
		for range missing {
			out.Data = append(out.Data, pad)
		}
	}
	out.EndString()
	return nil
}

func fromText(to types.Type, zone *time.Location) converter {
	parse, err := FromText(to, zone)
	if err != nil {
		return nil
	}
	return func(out, in *column.Vector, row int) error { return parse(out, in.Bytes(row)) }
}

// FromText returns the parser that a cast from text uses.
func FromText(to types.Type, zone *time.Location) (text.Parser, error) {
	switch {
	case to.IsInteger():
		return parseInteger, nil
	case to.Kind == types.KindDate:
		return parseDate, nil
	case to.Kind == types.KindBoolean, to.IsNumeric(), to.IsText(), isTemporal(to):
		return text.NewParser(to, zone), nil
	}
	return nil, refusal(types.String, to)
}

var (
	errInteger = errors.New("the text is not a whole number")
	errDate    = errors.New("the text is not a date such as 2024-01-31")
)

// parseInteger drops a fraction.
func parseInteger(out *column.Vector, number []byte) error {
	whole, fraction, _ := bytes.Cut(bytes.TrimSpace(number), []byte("."))
	if len(bytes.Trim(fraction, "0123456789")) > 0 {
		return errInteger
	}
	if len(fraction) > 0 && (len(whole) == 0 || string(whole) == "-" || string(whole) == "+") {
		return appendInteger(out, 0)
	}
	n, err := strconv.ParseInt(string(whole), 10, 64)
	switch {
	case err == nil:
		return appendInteger(out, n)
	case errors.Is(err, strconv.ErrRange):
		return kernel.Overflow(out.Type)
	}
	return errInteger
}

func parseDate(out *column.Vector, date []byte) error {
	days, ok := ParseDate(date)
	if !ok {
		return errDate
	}
	out.Ints = append(out.Ints, days)
	return nil
}

// ParseDate reads a year, then perhaps a month and a day, and ignores a time after them.
func ParseDate(date []byte) (days int64, ok bool) {
	date = bytes.TrimSpace(date)
	if end := bytes.IndexAny(date, " T"); end >= 0 {
		date = date[:end]
	}
	parts, count := [3]int64{1, 1, 1}, 0
	for part := range bytes.SplitSeq(date, []byte("-")) {
		n, err := strconv.ParseUint(string(part), 10, 16)
		if err != nil || count == len(parts) {
			return 0, false
		}
		parts[count] = int64(n)
		count++
	}
	d := calendar.Date{Year: parts[0], Month: parts[1], Day: parts[2]}
	return d.Days(), d.Year <= 9999 && d.Month >= 1 && d.Month <= 12 && d.Day >= 1 && d.Day <= d.MonthLength()
}
