package datagen

import (
	"encoding/binary"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	defaultStringLength = 100
	maxIntervalMonths   = 120_000
	millisPerDay        = int64(24 * time.Hour / time.Millisecond)
)

func (s spec) booleans() field {
	random := s.noise("value")
	return field{bytes: 1, generate: func(into *column.Vector, rows run) {
		values := column.Grow(&into.Bools, rows.count)
		for i := range values {
			values[i] = random.word(rows.first+int64(i))&1 == 1
		}
	}}
}

func (s spec) intsOrTimes() field {
	switch {
	case s.IsTimestamp(), s.Kind == types.KindDate, s.Kind == types.KindTime:
		return s.times()
	case s.Kind == types.KindIntervalMonths:
		return s.ints(0, maxIntervalMonths)
	case s.Kind == types.KindIntervalMillis:
		return s.ints(math.MinInt64, math.MaxInt64)
	}
	return s.ints(s.IntegerRange())
}

func (s spec) ints(least, greatest int64) field {
	low := wholeNumber(s.table.Options, s.key("min"), least, least, greatest)
	high := wholeNumber(s.table.Options, s.key("max"), greatest, low, greatest)
	random := s.noise("value")
	return field{bytes: wordBytes, generate: func(into *column.Vector, rows run) {
		values := column.Grow(&into.Ints, rows.count)
		for i := range values {
			values[i] = low + int64(random.upTo(rows.first+int64(i), uint64(high-low)))
		}
	}}
}

func (s spec) times() field {
	var pastMillis uint64
	if s.IsTimestamp() {
		pastMillis = uint64(s.table.Options.Duration(s.key("max-past"), 0).Milliseconds())
	}
	random, ticksPerMilli := s.noise("value"), int64(1)
	if s.IsTimestamp() {
		ticksPerMilli = s.TicksPerSecond() / 1000
	}
	grain := int64(math.Pow10(max(3-s.Precision, 0)))
	return field{bytes: wordBytes, generate: func(into *column.Vector, rows run) {
		now := rows.now.UnixMilli()
		if s.Kind != types.KindTimestampLTZ {
			_, offset := rows.now.In(s.table.Zone).Zone()
			now += int64(offset) * 1000
		}
		values := column.Grow(&into.Ints, rows.count)
		for i := range values {
			millis := now - int64(random.upTo(rows.first+int64(i), pastMillis))
			switch s.Kind {
			case types.KindDate:
				values[i] = millis / millisPerDay
			case types.KindTime:
				values[i] = millis % millisPerDay / grain * grain
			default:
				values[i] = millis / grain * grain * ticksPerMilli
			}
		}
	}}
}

func (s spec) floats() field {
	limit, single := math.MaxFloat64, s.Kind == types.KindFloat
	if single {
		limit = math.MaxFloat32
	}
	low, high := s.table.Options.Float(s.key("min"), 0), s.table.Options.Float(s.key("max"), limit)
	switch {
	case !(math.Abs(low) <= limit):
		s.fail("min", "is %v, which is not a finite %s", low, s.Type)
	case !(low <= high && high <= limit):
		s.fail("max", "is %v, and must be a finite %s of at least %v", high, s.Type, low)
	}
	random := s.noise("value")
	return field{bytes: wordBytes, generate: func(into *column.Vector, rows run) {
		values := column.Grow(&into.Floats, rows.count)
		for i := range values {
			part := random.fraction(rows.first + int64(i))
			values[i] = min(max(low*(1-part)+high*part, low), high) // The difference of the two can overflow.
			if single {
				values[i] = float64(float32(values[i]))
			}
		}
	}}
}

func (s spec) decimal(name, fallback string) decimal.Value {
	text := s.table.Options.String(s.key(name), fallback)
	value, err := decimal.Parse([]byte(strings.TrimSpace(text)), s.Precision, s.Scale)
	if err != nil {
		s.fail(name, "is '%s', and must be a number that fits %s", text, s.Type)
	}
	return value
}

func (s spec) decimals() field {
	low := s.decimal("min", "0")
	high := s.decimal("max", "0"+strings.Repeat("9", s.Precision-s.Scale)+"."+strings.Repeat("9", s.Scale)+"0")
	if high.Compare(low) < 0 {
		s.fail("max", "must be at least %s", low.Append(nil, s.Scale))
	}
	// The span is unsigned, and adding an offset within it wraps round to the right answer.
	spanLo, borrow := bits.Sub64(high.Lo, low.Lo, 0)
	spanHi, _ := bits.Sub64(uint64(high.Hi), uint64(low.Hi), borrow)
	random := s.noise("value")
	return field{bytes: 2 * wordBytes, generate: func(into *column.Vector, rows run) {
		values := column.Grow(&into.Decimals, rows.count)
		for i := range values {
			index := rows.first + int64(i)
			hi, lo := uint64(0), random.upTo(index, spanLo)
			for draws, try := noise(random.word(index)), int64(0); spanHi > 0; try += 2 {
				if hi, lo = draws.upTo(try, spanHi), draws.word(try+1); hi < spanHi || lo <= spanLo {
					break
				}
			}
			values[i], _ = low.Add(decimal.Value{Hi: int64(hi), Lo: lo})
		}
	}}
}

func (s spec) strings() field {
	length, varies := int64(s.Precision), false
	if s.Kind == types.KindString || s.Kind == types.KindBytes {
		longest := length
		if length == 0 {
			length, longest = defaultStringLength, connectors.MaxRecordBytes-wordBytes
		}
		length = wholeNumber(s.table.Options, s.key("length"), length, 0, longest)
		varies = s.table.Options.Bool(s.key("var-len"), false) && length > 0
	}
	random, lengths, text := s.noise("value"), s.noise("length"), s.IsText()
	return field{bytes: length + wordBytes, generate: func(into *column.Vector, rows run) {
		for i := range int64(rows.count) {
			n := int(length)
			if varies {
				n = 1 + int(lengths.upTo(rows.first+i, uint64(length-1)))
			}
			end, letters := len(into.Data)+n, noise(random.word(rows.first+i))
			for at := int64(0); len(into.Data) < end; at++ {
				word := letters.word(at)
				if text {
					word = hexDigits(word)
				}
				into.Data = binary.LittleEndian.AppendUint64(into.Data, word)
			}
			into.Data = into.Data[:end]
			into.EndString()
		}
	}}
}

// hexDigits turns the low half of each byte of a word into a hexadecimal digit.
func hexDigits(word uint64) uint64 {
	const each = 0x0101010101010101
	word &= 0x0f * each
	isLetter := (word + 6*each) >> 4 & each
	return word + '0'*each + isLetter*('a'-'0'-10)
}
