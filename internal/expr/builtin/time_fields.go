package builtin

import (
	"errors"
	"math"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var timeFields = []function.Definition{
	function.Bound("EXTRACT or DATE_PART(field KEYWORD, time DATETIME) BIGINT",
		"`EXTRACT(field FROM time)`: MILLENNIUM, CENTURY, DECADE, YEAR, ISOYEAR, QUARTER, MONTH, WEEK, DAY, DOY, DOW, ISODOW, HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND, NANOSECOND or EPOCH.",
		bindExtract),
	function.Bound("EXTRACT(field KEYWORD, span INTERVAL) BIGINT", "A field of an interval.", bindExtractInterval),
	shorthand("YEAR", "YEAR", "The year."),
	shorthand("QUARTER", "QUARTER", "From 1 to 4."),
	shorthand("MONTH", "MONTH", "From 1 to 12."),
	shorthand("WEEK or WEEKOFYEAR", "WEEK", "The ISO 8601 week, from 1 to 53."),
	shorthand("DAYOFYEAR", "DOY", "From 1 to 366."),
	shorthand("DAYOFMONTH or DAY", "DAY", "From 1 to 31."),
	shorthand("DAYOFWEEK", "DOW", "From 1 for Sunday to 7."),
	shorthand("HOUR", "HOUR", "From 0 to 23."),
	shorthand("MINUTE", "MINUTE", "From 0 to 59."),
	shorthand("SECOND", "SECOND", "From 0 to 59."),
	function.Bound("LAST_DAY(time DATETIME) DATE", "The last day of the month.", bindLastDay),
}

// field is a part of a time. It has one of the two functions.
type field struct {
	ofDate  func(days int64) int64
	ofClock func(second, nanos int64) int64
}

var fields = map[string]field{
	"MILLENNIUM":  {ofDate: func(days int64) int64 { return (calendar.DateOf(days).Year + 999) / 1000 }},
	"CENTURY":     {ofDate: func(days int64) int64 { return (calendar.DateOf(days).Year + 99) / 100 }},
	"DECADE":      {ofDate: func(days int64) int64 { return calendar.DateOf(days).Year / 10 }},
	"YEAR":        {ofDate: func(days int64) int64 { return calendar.DateOf(days).Year }},
	"ISOYEAR":     {ofDate: func(days int64) int64 { year, _ := calendar.ISOWeek(days); return year }},
	"QUARTER":     {ofDate: func(days int64) int64 { return (calendar.DateOf(days).Month + 2) / 3 }},
	"MONTH":       {ofDate: func(days int64) int64 { return calendar.DateOf(days).Month }},
	"WEEK":        {ofDate: func(days int64) int64 { _, week := calendar.ISOWeek(days); return week }},
	"DAY":         {ofDate: func(days int64) int64 { return calendar.DateOf(days).Day }},
	"DOY":         {ofDate: calendar.DayOfYear},
	"DOW":         {ofDate: func(days int64) int64 { return calendar.Weekday(days) + 1 }},
	"ISODOW":      {ofDate: func(days int64) int64 { return calendar.Weekday(days-1) + 1 }},
	"HOUR":        {ofClock: func(second, _ int64) int64 { return second / 3600 }},
	"MINUTE":      {ofClock: func(second, _ int64) int64 { return second / 60 % 60 }},
	"SECOND":      {ofClock: func(second, _ int64) int64 { return second % 60 }},
	"MILLISECOND": {ofClock: func(_, nanos int64) int64 { return nanos / 1e6 }},
	"MICROSECOND": {ofClock: func(_, nanos int64) int64 { return nanos / 1e3 }},
	"NANOSECOND":  {ofClock: func(_, nanos int64) int64 { return nanos }},
	"EPOCH":       {},
}

func shorthand(names, name, doc string) function.Definition {
	return function.Bound(names+"(time DATETIME) BIGINT", doc, func(c *function.Call) (kernel.Kernel, error) {
		return fields[name].extractor(c, 0)
	})
}

func bindExtract(c *function.Call) (kernel.Kernel, error) {
	f, err := choose(c, 0, fields)
	if err != nil {
		return nil, err
	}
	return f.extractor(c, 1)
}

var errNoDate = errors.New("a TIME has no date")

func (f field) extractor(c *function.Call, arg int) (kernel.Kernel, error) {
	if f.ofDate == nil && f.ofClock == nil {
		read := cast.WallClock(c.Args[arg], time.UTC)
		return kernel.Func2(func(_ string, at int64) int64 { seconds, _ := read(at); return seconds }), nil
	}
	if f.ofDate != nil && c.Args[arg].Kind == types.KindTime {
		return nil, errNoDate
	}
	read := cast.WallClock(c.Args[arg], c.Zone)
	return func(out *column.Vector, args []*column.Vector, n int) error {
		results, times, mask := column.Resize(out.Ints, n), args[arg].Ints, kernel.Mask(args[arg])
		lastDay, value := int64(math.MinInt64), int64(0)
		for row := range results {
			seconds, nanos := read(times[row&mask])
			if day, second := calendar.FloorDiv(seconds, calendar.SecondsPerDay); f.ofClock != nil {
				value = f.ofClock(second, nanos)
			} else if day != lastDay {
				lastDay, value = day, f.ofDate(day)
			}
			results[row] = value
		}
		out.Ints = results
		return nil
	}, nil
}

func bindExtractInterval(c *function.Call) (kernel.Kernel, error) {
	type part struct{ size, cycle int64 }
	parts := map[string]part{
		"DAY": {calendar.MillisPerDay, math.MaxInt64}, "HOUR": {3600_000, 24}, "MINUTE": {60_000, 60},
		"SECOND": {1000, 60}, "MILLISECOND": {1, 1000}, "EPOCH": {1000, math.MaxInt64},
	}
	if c.Args[1].Kind == types.KindIntervalMonths {
		parts = map[string]part{"YEAR": {12, math.MaxInt64}, "MONTH": {1, 12}}
	}
	p, err := choose(c, 0, parts)
	return kernel.Func2(func(_ string, interval int64) int64 { return interval / p.size % p.cycle }), err
}

func bindLastDay(c *function.Call) (kernel.Kernel, error) {
	return field{ofDate: func(days int64) int64 {
		date := calendar.DateOf(days)
		return days - date.Day + date.MonthLength()
	}}.extractor(c, 0)
}
