package text

import (
	"bytes"
	"fmt"
	"math"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/types"
)

// nanosPerDigit is what the last of so many fractional digits is worth.
var nanosPerDigit = [...]int64{1e9, 1e8, 1e7, 1e6, 1e5, 1e4, 1e3, 100, 10, 1}

// ParseTimestamp reads a date such as 2024-01-31, then perhaps a T or a space and a time, then perhaps an offset or
// Z. seconds counts from 1970: in UTC if hasOffset, and otherwise on the wall clock.
func ParseTimestamp(text []byte) (seconds, nanos int64, hasOffset, ok bool) {
	c := cursor{rest: bytes.TrimSpace(text)}
	seconds = c.date() * secondsPerDay
	if c.accept('T') || c.accept(' ') || c.accept('t') {
		var clock int64
		clock, nanos = c.clock()
		seconds += clock
		if hasOffset = len(c.rest) > 0; hasOffset {
			seconds -= c.offset()
		}
	}
	return seconds, nanos, hasOffset, c.done()
}

func timestampParser(t types.Type, zone *time.Location) Parser {
	perSecond, step := t.TicksPerSecond(), nanosPerDigit[t.Precision]
	limit := math.MaxInt64/perSecond - 1
	return func(into *column.Vector, text []byte) error {
		seconds, nanos, hasOffset, ok := ParseTimestamp(text)
		if !ok {
			return fmt.Errorf("%s is not a valid timestamp, such as 2024-01-31 23:59:59.123", Quote(text))
		}
		if t.Kind == types.KindTimestampLTZ && !hasOffset {
			seconds = calendar.NewZone(zone).Instant(seconds)
		}
		if seconds > limit || seconds < -limit {
			return outOfRange(text, t)
		}
		into.Ints = append(into.Ints, seconds*perSecond+(nanos-nanos%step)/(1e9/perSecond))
		return nil
	}
}

// parseDate also takes a whole timestamp, for the date that is written in it.
func parseDate(into *column.Vector, text []byte) error {
	c := cursor{rest: bytes.TrimSpace(text)}
	days := c.date()
	if !c.done() {
		if _, _, _, ok := ParseTimestamp(text); !ok {
			return fmt.Errorf("%s is not a valid date, such as 2024-01-31", Quote(text))
		}
	}
	into.Ints = append(into.Ints, days)
	return nil
}

func timeParser(t types.Type) Parser {
	step := nanosPerDigit[t.Precision]
	return func(into *column.Vector, text []byte) error {
		c := cursor{rest: bytes.TrimSpace(text)}
		seconds, nanos := c.clock()
		if !c.done() {
			return fmt.Errorf("%s is not a valid time, such as 23:59:59", Quote(text))
		}
		into.Ints = append(into.Ints, seconds*1e3+(nanos-nanos%step)/1e6)
		return nil
	}
}

// cursor reads the parts of a date or a time in turn, and remembers whether any was wrong.
type cursor struct {
	rest []byte
	bad  bool
}

func (c *cursor) done() bool { return !c.bad && len(c.rest) == 0 }

func (c *cursor) require(condition bool) { c.bad = c.bad || !condition }

func (c *cursor) accept(b byte) bool {
	if len(c.rest) == 0 || c.rest[0] != b {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

// number reads from fewest to most digits, whose value is at most greatest.
func (c *cursor) number(fewest, most int, greatest int64) (n int64) {
	digits := 0
	for ; digits < min(most, len(c.rest)) && c.rest[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(c.rest[digits]-'0')
	}
	c.rest = c.rest[digits:]
	c.require(digits >= fewest && n <= greatest)
	return n
}

func (c *cursor) date() (days int64) {
	year := c.number(4, 4, 9999)
	c.require(c.accept('-'))
	month := c.number(1, 2, 12)
	c.require(c.accept('-'))
	day := c.number(1, 2, 31)
	c.require(month >= 1 && day >= 1 && day <= calendar.Date{Year: year, Month: month}.MonthLength())
	return daysOf(year, month, day)
}

func (c *cursor) clock() (seconds, nanos int64) {
	seconds = c.number(1, 2, 23) * 3600
	c.require(c.accept(':'))
	seconds += c.number(1, 2, 59) * 60
	if !c.accept(':') {
		return seconds, 0
	}
	seconds += c.number(1, 2, 59)
	if c.accept('.') || c.accept(',') {
		before := len(c.rest)
		nanos = c.number(1, 9, 1e9)
		nanos *= nanosPerDigit[before-len(c.rest)]
	}
	return seconds, nanos
}

// offset reads Z, UTC, GMT, +01, +0100 or +01:00, and returns the seconds east of Greenwich.
func (c *cursor) offset() (seconds int64) {
	c.accept(' ')
	if name := string(c.rest); name == "Z" || name == "z" || name == "UTC" || name == "GMT" {
		c.rest = nil
		return 0
	}
	west := c.accept('-')
	c.require(west || c.accept('+'))
	seconds = c.number(2, 2, 18) * 3600
	if c.accept(':') || len(c.rest) > 0 {
		seconds += c.number(2, 2, 59) * 60
	}
	if west {
		return -seconds
	}
	return seconds
}
