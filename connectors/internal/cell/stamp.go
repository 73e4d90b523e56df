package cell

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// stampReader reads timestamps laid out as 2024-01-31 23:59:59.123. Events come day by day, so it keeps the last date.
type stampReader struct {
	date     [2]uint64 // Its bytes, and the T or space after them.
	midnight int64     // In seconds.

	minute minute

	perSecond int64
	tick      [9]int64 // What the last of so many fractional digits is worth; 0 if it is too fine.
	needsZ    bool     // A time with no offset would have to be placed in a zone.
}

// minute is that of the last timestamp with milliseconds, for [stampReader.run].
type minute struct {
	text  [2]uint64
	ticks int64
	size  int32 // Of that timestamp.
}

const (
	secondsEnd = len("2024-01-31 23:59:59")
	millisEnd  = 23
)

func newStampReader(t types.Type, zone *time.Location) stampReader {
	epoch := time.Unix(0, 0).In(zone)
	from, until := epoch.ZoneBounds()
	utc := text.WallClock(0, zone) == 0 && from.IsZero() && until.IsZero()
	s := stampReader{perSecond: t.TicksPerSecond(), needsZ: t.Kind == types.KindTimestampLTZ && !utc}
	s.date[1], s.minute.size = math.MaxUint64, -1 // No text matches these.
	for digits := 1; digits <= min(t.Precision, 8); digits++ {
		s.tick[digits] = s.perSecond / powersOfTen[digits]
	}
	return s
}

func (s *stampReader) read(value []byte) (ticks int64, ok bool) {
	const (
		colons     = 0x0000ff0000ff0000
		clockShape = zeros&^colons | ':'*ones&colons
	)
	size := len(value)
	if size > secondsEnd && value[size-1] == 'Z' {
		value = value[:size-1]
	} else if s.needsZ || size < secondsEnd {
		return 0, false
	}
	if (word(value, 0) != s.date[0] || word(value, 8)&0xffffff != s.date[1]) && !s.readDate(value) {
		return 0, false
	}
	digits := word(value, 11) ^ clockShape
	pairs := digits*10 + digits>>8
	hour, minute, second := pairs&0xff, pairs>>24&0xff, pairs>>48&0xff
	if NotDigits(digits^zeros)|digits&colons != 0 || hour > 23 || minute > 59 || second > 59 {
		return 0, false
	}
	ticks = (s.midnight + int64(hour*3600+minute*60+second)) * s.perSecond
	fraction := len(value) - secondsEnd - 1
	if fraction < 0 {
		return ticks, true
	}
	if value[secondsEnd] != '.' || fraction >= len(s.tick) || s.tick[fraction] == 0 {
		return 0, false
	}
	n, ok := leadingDigits(word(value, len(value)-8)>>(uint(-8*fraction)&63), fraction)
	if len(value) == millisEnd {
		s.minute.text, s.minute.size = [2]uint64{word(value, 0), word(value, 8)}, int32(size)
		s.minute.ticks = ticks - int64(second)*s.perSecond
	}
	return ticks + int64(n)*s.tick[fraction], ok
}

func (s *stampReader) readDate(value []byte) bool {
	seconds, _, _, ok := text.ParseTimestamp(value[:10])
	limit := math.MaxInt64/s.perSecond - 2*secondsPerDay
	if !ok || value[0]-'0' > 9 || value[9]-'0' > 9 || value[10] != ' ' && value[10] != 'T' || max(seconds, -seconds) > limit {
		return false
	}
	s.date, s.midnight = [2]uint64{word(value, 0), word(value, 8) & 0xffffff}, seconds
	return true
}

const secondsPerDay = 24 * 60 * 60

// stampWriter writes timestamps. It keeps the text of the last minute.
type stampWriter struct {
	minute int64
	prefix []byte // As 2024-01-31 23:59, and then the colon.
}

// write adds a timestamp with so many fractional digits.
func (s *stampWriter) write(dst []byte, seconds, nanos int64, digits int, separator byte) []byte {
	second := uint64(seconds - s.minute)
	if second >= 60 || s.prefix == nil {
		second = uint64(seconds%60+60) % 60
		s.minute = seconds - int64(second)
		s.prefix = text.AppendTimestamp(slices.Grow(s.prefix[:0], ShortText), s.minute, 0, 0)
		s.prefix[len(s.prefix)-len(" 23:59:00")] = separator
		s.prefix = s.prefix[:len(s.prefix)-2]
	}
	dst = append(AppendRange(dst, s.prefix[:cap(s.prefix)], 0, len(s.prefix)), byte('0'+second/10), byte('0'+second%10), '.', byte('0'+nanos/1e8))
	if digits == 0 {
		return dst[:len(dst)-2]
	}
	return binary.LittleEndian.AppendUint64(dst, eightDigits(uint64(nanos)%1e8)|zeros)[:len(dst)+digits-1]
}
