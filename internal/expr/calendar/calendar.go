// Package calendar is arithmetic on dates and time zones, and Java's date patterns. A wall-clock time is held as
// the seconds since 1970 that it would be in UTC.
package calendar

import (
	"math"
	"math/bits"
	"time"

	"github.com/millrace-engine/millrace/internal/types"
)

// The length of a day.
const (
	SecondsPerDay = 24 * 60 * 60
	MillisPerDay  = SecondsPerDay * 1000
)

// FloorDiv divides by a positive number, rounding down, so that the rest is never negative.
func FloorDiv(n, divisor int64) (quotient, rest int64) {
	quotient, rest = n/divisor, n%divisor
	if rest < 0 {
		return quotient - 1, rest + divisor
	}
	return quotient, rest
}

var nanosPerDigit = [...]int64{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// Join returns the ticks of a timestamp of type t, cut to its precision, and false if t cannot hold it.
func Join(seconds, nanos int64, t types.Type) (int64, bool) {
	perSecond := t.TicksPerSecond()
	over, size := bits.Mul64(uint64(max(seconds, -seconds)), uint64(perSecond))
	nanos -= int64(uint32(nanos) % uint32(nanosPerDigit[t.Precision]))
	return seconds*perSecond + nanos*perSecond/1e9, over == 0 && size < uint64(math.MaxInt64-perSecond)
}

// Date is a day of the Gregorian calendar.
type Date struct{ Year, Month, Day int64 }

// DateOf returns the date some days after 1970-01-01.
func DateOf(days int64) Date {
	year, month, day := time.Unix(days*SecondsPerDay, 0).UTC().Date()
	return Date{int64(year), int64(month), int64(day)}
}

// Days returns the days since 1970-01-01. A month or day out of range carries over.
func (d Date) Days() int64 {
	return time.Date(int(d.Year), time.Month(d.Month), int(d.Day), 0, 0, 0, 0, time.UTC).Unix() / SecondsPerDay
}

// MonthLength returns the number of days in the date's month.
func (d Date) MonthLength() int64 {
	if d.Month != 2 {
		return 30 + (d.Month+d.Month/8)%2
	}
	if d.Year%4 == 0 && (d.Year%100 != 0 || d.Year%400 == 0) {
		return 29
	}
	return 28
}

// AddMonths moves a day by whole months, stopping at the end of a shorter month.
func AddMonths(days, months int64) int64 {
	date := DateOf(days)
	years, month := FloorDiv(date.Month-1+months, 12)
	date.Year, date.Month = date.Year+years, month+1
	date.Day = min(date.Day, date.MonthLength())
	return date.Days()
}

// Weekday returns 0 for Sunday, up to 6 for Saturday.
func Weekday(days int64) int64 {
	_, weekday := FloorDiv(days+4, 7)
	return weekday
}

// DayOfYear counts from 1.
func DayOfYear(days int64) int64 { return int64(time.Unix(days*SecondsPerDay, 0).UTC().YearDay()) }

// ISOWeek returns the ISO 8601 week of a day, and the year that the week belongs to.
func ISOWeek(days int64) (year, week int64) {
	y, w := time.Unix(days*SecondsPerDay, 0).UTC().ISOWeek()
	return int64(y), int64(w)
}
