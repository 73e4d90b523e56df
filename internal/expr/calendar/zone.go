package calendar

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"
	_ "time/tzdata" // Zone names then mean the same on every machine that lacks a database.
)

// Zone converts between instants and wall-clock times. It remembers the span of the last offset that it found, so
// it belongs to one goroutine.
type Zone struct {
	location           *time.Location
	first, end, offset int64
	name               string
}

// NewZone returns a Zone for a location.
func NewZone(location *time.Location) *Zone { return &Zone{location: location} }

// abbreviations are those of Java's that are in common use and missing from the zone database.
var abbreviations = map[string]string{
	"PST": "America/Los_Angeles", "CST": "America/Chicago", "IST": "Asia/Kolkata", "CTT": "Asia/Shanghai", "JST": "Asia/Tokyo",
}

// LoadZone finds a zone by a name such as Europe/Paris, UTC, GMT+8 or -05:30.
func LoadZone(name string) (*Zone, error) {
	offset, rest, ok := cutOffset(strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC"))
	if ok && rest == "" {
		return NewZone(time.FixedZone(name, int(offset))), nil
	}
	location, err := time.LoadLocation(cmp.Or(abbreviations[name], name))
	if err != nil || name == "" || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %.60q; use a name such as 'Europe/Paris' or an offset such as 'GMT+08:00'", name)
	}
	return NewZone(location), nil
}

// cutOffset reads Z, +h, +hh, +hhmm or +hh:mm from the start of s.
func cutOffset(s string) (seconds int64, rest string, ok bool) {
	if rest, ok = strings.CutPrefix(s, "Z"); ok || s == "" || s[0] != '+' && s[0] != '-' {
		return 0, rest, ok
	}
	hours, rest, ok := cutNumber(s[1:], 1, 2)
	minutes, after, hasMinutes := cutNumber(strings.TrimPrefix(rest, ":"), 2, 2)
	if seconds = hours * 3600; hasMinutes {
		seconds, rest, ok = seconds+minutes*60, after, ok && minutes < 60
	}
	if s[0] == '-' {
		seconds = -seconds
	}
	return seconds, rest, ok && hours <= 18
}

func cutNumber(s string, fewest, most int) (n int64, rest string, ok bool) {
	digits := 0
	for ; digits < min(most, len(s)) && s[digits]-'0' <= 9; digits++ {
		n = n*10 + int64(s[digits]-'0')
	}
	return n, s[digits:], digits >= fewest
}

// Wall returns what the zone's clocks show at an instant.
func (z *Zone) Wall(instant int64) int64 {
	if instant < z.first || instant >= z.end {
		z.find(instant)
	}
	return instant + z.offset
}

func (z *Zone) find(instant int64) {
	at := time.Unix(instant, 0).In(z.location)
	name, offset := at.Zone()
	z.first, z.end, z.offset, z.name = math.MinInt64, math.MaxInt64, int64(offset), name
	first, end := at.ZoneBounds()
	if !first.IsZero() {
		z.first = first.Unix()
	}
	if !end.IsZero() {
		z.end = end.Unix()
	}
}

// Instant returns when the zone's clocks show a time. As in java.time, a time that is repeated means its first
// occurrence, and one that is skipped moves later by the length of the gap.
func (z *Zone) Instant(wall int64) int64 {
	if instant := z.byOffsetAt(wall, wall-SecondsPerDay); z.Wall(instant) == wall {
		return instant
	}
	return z.LastInstant(wall)
}

// LastInstant is like [Zone.Instant], but a time that is repeated means its second occurrence.
func (z *Zone) LastInstant(wall int64) int64 {
	if instant := z.byOffsetAt(wall, wall+SecondsPerDay); z.Wall(instant) == wall {
		return instant
	}
	return z.byOffsetAt(wall, wall-SecondsPerDay)
}

func (z *Zone) byOffsetAt(wall, instant int64) int64 { return wall - (z.Wall(instant) - instant) }
