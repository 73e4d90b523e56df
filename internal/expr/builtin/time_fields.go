package builtin

import (
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

var timeFields = []function.Definition{
	function.Bound("EXTRACT or DATE_PART(field KEYWORD, time DATETIME) BIGINT", "`EXTRACT(field FROM time)`: MILLENNIUM, CENTURY, DECADE, YEAR, ISOYEAR, QUARTER, MONTH, WEEK, DAY, DOY, DOW, ISODOW, HOUR, MINUTE, SECOND, MILLISECOND, MICROSECOND, NANOSECOND or EPOCH.", bindExtract),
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
	function.Bound("FLOOR(time DATETIME, unit KEYWORD) DATETIME", "`FLOOR(time TO unit)`: the start of the unit. Weeks start on Sunday.", truncateTime(false)),
	function.Bound("CEIL or CEILING(time DATETIME, unit KEYWORD) DATETIME", "`CEIL(time TO unit)`: the first start of a unit that is not before the time.", truncateTime(true)),
	function.Bound("TIMESTAMPADD(unit KEYWORD, count INTEGER, time DATETIME) DATETIME", "The time so many units later.", bindTimestampAdd),
	function.Bound("TIMESTAMPDIFF(unit KEYWORD, from DATETIME, to DATETIME) INT", "The whole units between two times.", bindTimestampDiff),
	function.Bound("LAST_DAY(time DATETIME) DATE", "The last day of the month.", bindLastDay),
}

// units are what times are rounded to, moved by and measured in.
var units = map[string]span{
	"MILLENNIUM": {months: 12000}, "CENTURY": {months: 1200}, "DECADE": {months: 120}, "YEAR": {months: 12},
	"QUARTER": {months: 3}, "MONTH": {months: 1}, "WEEK": {millis: 7 * calendar.MillisPerDay}, "DAY": {millis: calendar.MillisPerDay},
	"HOUR": {millis: 3600_000}, "MINUTE": {millis: 60_000}, "SECOND": {millis: 1000}, "MILLISECOND": {millis: 1},
}

// choose looks up a keyword argument in a table.
func choose[T any](c *function.Call, arg int, table map[string]T) (T, error) {
	word, err := c.Keyword(arg, slices.Sorted(maps.Keys(table))...)
	return table[word], err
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

// floor returns the start of the unit that holds a wall-clock time, and the start of the next, all in milliseconds.
func (s span) floor(wall int64) (start, next int64) {
	if s.months == 0 {
		const firstSunday = 3 * calendar.MillisPerDay
		_, past := calendar.FloorDiv(wall-firstSunday, s.millis)
		return wall - past, wall - past + s.millis
	}
	day, _ := calendar.FloorDiv(wall, calendar.MillisPerDay)
	date := calendar.DateOf(day)
	months := date.Year*12 + date.Month - 1
	if s.months >= units["CENTURY"].months {
		months -= 12 // Centuries start with a year 1.
	}
	_, past := calendar.FloorDiv(months, s.months)
	first := calendar.Date{Year: date.Year, Month: date.Month - past, Day: 1}.Days()
	return first * calendar.MillisPerDay, calendar.AddMonths(first, s.months) * calendar.MillisPerDay
}

func truncateTime(up bool) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		unit, err := choose(c, 1, units)
		t, zone := c.Result, calendar.NewZone(c.Zone)
		if t.Kind == types.KindTime && !unit.withinDay() {
			return nil, errNoDate
		}
		read, perSecond := cast.WallClock(t, c.Zone), t.TicksPerSecond()
		return kernel.Rows1(func(out *column.Vector, at int64) error {
			seconds, nanos := read(at)
			wall := seconds*1000 + nanos/1e6
			edge, next := unit.floor(wall)
			if up && (edge != wall || nanos%1e6 != 0) {
				edge = next
			}
			edgeSeconds, millis := calendar.FloorDiv(edge, 1000)
			if t.Kind == types.KindTimestampLTZ {
				// Within a day the time keeps its own offset, which tells the two passes of a repeated hour apart.
				instant, _ := text.SplitTicks(at, perSecond)
				if same := instant + edgeSeconds - seconds; unit.withinDay() {
					edgeSeconds = same
				} else {
					edgeSeconds = zone.Instant(edgeSeconds)
				}
			}
			return cast.AppendTime(out, edgeSeconds, millis*1e6)
		}), err
	}
}

func (s span) withinDay() bool { return s.months == 0 && s.millis < calendar.MillisPerDay }

func bindTimestampAdd(c *function.Call) (kernel.Kernel, error) {
	unit, err := choose(c, 0, units)
	if c.Result.Kind == types.KindDate && unit.withinDay() {
		c.Result = types.Timestamp(6)
	}
	if unit.millis == 1 {
		c.Result.Precision = max(c.Result.Precision, 3)
	}
	c.Args[2] = c.Result
	add := unit.adder(c.Result)
	return kernel.Try3(func(_ string, count, at int64) (int64, error) { return add(at, count) }), err
}

func bindTimestampDiff(c *function.Call) (kernel.Kernel, error) {
	unit, err := choose(c, 0, units)
	if err != nil {
		return nil, err
	}
	t, err := c.Unify(func(i int) bool { return i > 0 })
	if unit.millis == 1 {
		c.Result = types.BigInt
	}
	read, check := cast.WallClock(t, time.UTC), inRange(c.Result)
	millis := func(at int64) int64 { seconds, nanos := read(at); return seconds*1000 + nanos/1e6 }
	return kernel.Try3(func(_ string, from, to int64) (int64, error) {
		from, to = millis(from), millis(to)
		if unit.months != 0 {
			return check(monthsBetween(from, to)/unit.months, true)
		}
		difference, ok := checkedSubtract(to, from)
		return check(difference/unit.millis, ok)
	}), err
}

// monthsBetween returns how many months can be added to the earlier time without passing the later.
func monthsBetween(from, to int64) int64 {
	if to < from {
		return -monthsBetween(to, from)
	}
	fromDay, ofDay := calendar.FloorDiv(from, calendar.MillisPerDay)
	toDay, _ := calendar.FloorDiv(to, calendar.MillisPerDay)
	a, b := calendar.DateOf(fromDay), calendar.DateOf(toDay)
	months := (b.Year-a.Year)*12 + b.Month - a.Month
	if calendar.AddMonths(fromDay, months)*calendar.MillisPerDay+ofDay > to {
		months--
	}
	return months
}

func bindLastDay(c *function.Call) (kernel.Kernel, error) {
	return field{ofDate: func(days int64) int64 {
		date := calendar.DateOf(days)
		return days - date.Day + date.MonthLength()
	}}.extractor(c, 0)
}
