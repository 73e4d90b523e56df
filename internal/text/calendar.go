package text

import (
	"time"

	"github.com/millrace-engine/millrace/internal/expr/calendar"
)

const secondsPerDay = calendar.SecondsPerDay

// daysOf counts the days from 1970 to a date in the year 0 or later, and is quicker than [calendar.Date.Days].
func daysOf(year, month, day int64) int64 {
	// Years are counted from March, which puts the leap day last, and from 400 years early, which keeps them positive.
	const daysTo1970 = 719468 + 146097
	year += 400
	if month <= 2 {
		year, month = year-1, month+12
	}
	return year*365 + year/4 - year/100 + year/400 + (153*(month-3)+2)/5 + day - 1 - daysTo1970
}

// SplitTicks turns a stored timestamp into seconds since 1970 and the nanoseconds after them.
func SplitTicks(ticks, perSecond int64) (seconds, nanos int64) {
	switch perSecond { // A constant divisor is far cheaper.
	case 1e3:
		seconds, nanos = calendar.FloorDiv(ticks, 1e3)
		return seconds, nanos * 1e6
	case 1e6:
		seconds, nanos = calendar.FloorDiv(ticks, 1e6)
		return seconds, nanos * 1e3
	}
	return calendar.FloorDiv(ticks, 1e9)
}

// WallClock returns what the clocks of a zone show at an instant. Both are in seconds since 1970.
func WallClock(instant int64, zone *time.Location) int64 {
	_, offset := time.Unix(instant, 0).In(zone).Zone()
	return instant + int64(offset)
}
