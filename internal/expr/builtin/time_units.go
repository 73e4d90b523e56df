package builtin

import (
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

var timeUnits = []function.Definition{
	function.Bound("FLOOR(time DATETIME, unit KEYWORD) DATETIME", "`FLOOR(time TO unit)`: the start of the unit. Weeks start on Sunday.",
		truncateTime(false)),
	function.Bound("CEIL or CEILING(time DATETIME, unit KEYWORD) DATETIME",
		"`CEIL(time TO unit)`: the first start of a unit that is not before the time.", truncateTime(true)),
	function.Bound("TIMESTAMPADD(unit KEYWORD, count INTEGER, time DATETIME) DATETIME", "The time so many units later.", bindTimestampAdd),
	function.Bound("TIMESTAMPDIFF(unit KEYWORD, from DATETIME, to DATETIME) INT", "The whole units between two times.", bindTimestampDiff),
}

// units are what times are rounded to, moved by and measured in.
var units = map[string]span{
	"MILLENNIUM": {months: 12000}, "CENTURY": {months: 1200}, "DECADE": {months: 120}, "YEAR": {months: 12},
	"QUARTER": {months: 3}, "MONTH": {months: 1}, "WEEK": {millis: 7 * calendar.MillisPerDay}, "DAY": {millis: calendar.MillisPerDay},
	"HOUR": {millis: 3600_000}, "MINUTE": {millis: 60_000}, "SECOND": {millis: 1000}, "MILLISECOND": {millis: 1},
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
				if unit.withinDay() {
					edgeSeconds += instant - seconds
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
