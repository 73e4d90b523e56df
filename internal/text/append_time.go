package text

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/millrace-engine/millrace/internal/expr/calendar"
)

// AppendDate adds a date, as 2024-01-31.
func AppendDate(dst []byte, days int64) []byte {
	year, month, day := time.Unix(days*secondsPerDay, 0).UTC().Date()
	if year < 0 || year > 9999 {
		return fmt.Appendf(dst, "%+05d-%02d-%02d", year, month, day)
	}
	dst = binary.LittleEndian.AppendUint16(dst, uint16(pair(uint32(year/100))))
	return appendPairs(dst, uint32(year%100), uint32(month), uint32(day), '-')
}

// AppendTime adds a time of day, as 23:59:59.123, with so many fractional digits.
func AppendTime(dst []byte, millis int64, digits int) []byte {
	return appendClock(dst, uint32(millis/1e3), uint32(millis%1e3*1e6), digits)
}

// AppendTimestamp adds a date and a time, as 2024-01-31 23:59:59.123, with so many fractional digits.
func AppendTimestamp(dst []byte, seconds, nanos int64, digits int) []byte {
	days, clock := calendar.FloorDiv(seconds, secondsPerDay)
	return appendClock(append(AppendDate(dst, days), ' '), uint32(clock), uint32(nanos), digits)
}

func appendClock(dst []byte, seconds, nanos uint32, digits int) []byte {
	dst = appendPairs(dst, seconds/3600, seconds/60%60, seconds%60, ':')
	if digits == 0 {
		return dst
	}
	end := len(dst) + 1 + digits
	dst = appendTriple(append(dst, '.'), nanos/1e6)
	if digits > 3 {
		dst = appendTriple(appendTriple(dst, nanos/1e3%1e3), nanos%1e3)
	}
	return dst[:end]
}

// pair returns the two digits of n, the first in the low byte.
func pair(n uint32) uint64 { return uint64('0' + n/10 | ('0'+n%10)<<8) }

func appendPairs(dst []byte, a, b, c uint32, separator uint64) []byte {
	return binary.LittleEndian.AppendUint64(dst, pair(a)|separator<<16|pair(b)<<24|separator<<40|pair(c)<<48)
}

func appendTriple(dst []byte, n uint32) []byte {
	return append(dst, byte('0'+n/100), byte('0'+n/10%10), byte('0'+n%10))
}

// signAndSize splits an interval, which is written with its sign even when that is a plus.
func signAndSize(n int64) (rune, uint64) {
	if n < 0 {
		return '-', -uint64(n)
	}
	return '+', uint64(n)
}

func appendDayInterval(dst []byte, millis int64) []byte {
	const perDay = secondsPerDay * 1000
	sign, size := signAndSize(millis)
	return AppendTime(fmt.Appendf(dst, "%c%d ", sign, size/perDay), int64(size%perDay), 3)
}

func appendYearInterval(dst []byte, months int64) []byte {
	sign, size := signAndSize(months)
	return fmt.Appendf(dst, "%c%d-%02d", sign, size/12, size%12)
}
