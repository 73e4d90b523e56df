package cell

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Style says how values are written. Its zero value is for files: a time has no trailing zeros, and a TIMESTAMP_LTZ
// is in UTC and ends in Z.
type Style struct {
	// Display, if set, is the zone of the person who reads. Times then have all their digits, and intervals are spelt out.
	Display    *time.Location
	ISO        bool // A T stands between date and time.
	Scientific bool // Decimals are as short as Java makes them: 1E+2 for 100.00.
}

// Writer writes values of one type. It belongs to one goroutine.
type Writer struct {
	Style
	stamps stampWriter
}

// Append adds a value that is not NULL, with no quotes or escapes.
func (w *Writer) Append(dst []byte, v *column.Vector, row int) []byte {
	switch v.Type.Kind {
	case types.KindTinyInt, types.KindSmallInt, types.KindInt, types.KindBigInt:
		return appendInteger(dst, v.Ints[row])
	case types.KindTimestamp, types.KindTimestampLTZ:
		return w.appendTimestamp(dst, &v.Type, v.Ints[row])
	case types.KindDouble:
		if written := appendPlainDouble(dst, v.Floats[row]); written != nil {
			return written
		}
	case types.KindBoolean:
		return appendBoolean(dst, v.Bools[row])
	case types.KindBinary, types.KindBytes:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes(row))
	case types.KindTime:
		if w.Display == nil {
			return trimFraction(text.AppendTime(dst, v.Ints[row], 3))
		}
	case types.KindIntervalMillis, types.KindIntervalMonths:
		if w.Display == nil {
			return appendInteger(dst, v.Ints[row])
		}
	case types.KindDecimal:
		if w.Scientific {
			return appendScientific(dst, v.Decimals[row].Append(nil, 0), v.Type.Scale)
		}
	}
	return text.AppendValue(dst, v, row, w.Display)
}

func (w *Writer) appendTimestamp(dst []byte, t *types.Type, ticks int64) []byte {
	seconds, nanos := text.SplitTicks(ticks, t.TicksPerSecond())
	instant := t.Kind == types.KindTimestampLTZ
	if w.Display != nil {
		if instant {
			seconds = text.WallClock(seconds, w.Display)
		}
		return w.stamps.write(dst, seconds, nanos, t.Precision, ' ')
	}
	separator := byte(' ')
	if w.ISO {
		separator = 'T'
	}
	dst = trimFraction(w.stamps.write(dst, seconds, nanos, max(t.Precision, 3), separator))
	if instant {
		dst = append(dst, 'Z')
	}
	return dst
}

// trimFraction drops the trailing zeros of text that ends in a point and some digits.
func trimFraction(dst []byte) []byte {
	end := len(dst)
	for dst[end-1] == '0' {
		end--
	}
	if dst[end-1] == '.' {
		end--
	}
	return dst[:end]
}

// eightDigits spreads a number below 100,000,000 over a word, one digit a byte and the first in the lowest.
func eightDigits(n uint64) uint64 {
	fours := n/1e4 | n%1e4<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f // Each half divided by 100.
	twos := high | (fours-high*100)<<16
	high = twos * 103 >> 10 & 0x000f000f000f000f // Each quarter divided by 10.
	return high | (twos-high*10)<<8
}

func appendInteger(dst []byte, n int64) []byte {
	switch size := uint64(n); {
	case size < 1e8:
		return appendShort(dst, size)
	case size < 1e16:
		return binary.LittleEndian.AppendUint64(appendShort(dst, size/1e8), eightDigits(size%1e8)|zeros)
	}
	return strconv.AppendInt(dst, n, 10)
}

func appendShort(dst []byte, n uint64) []byte {
	digits := eightDigits(n)
	padding := bits.TrailingZeros64(digits|1<<56) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits|zeros)>>(8*padding&63))[:len(dst)+8-padding]
}

// appendBoolean has no branch, which would be mispredicted half of the time.
func appendBoolean(dst []byte, value bool) []byte {
	spelt, size := uint64('f'|'a'<<8|'l'<<16|'s'<<24|'e'<<32), 5
	if value {
		spelt, size = 't'|'r'<<8|'u'<<16|'e'<<24, 4
	}
	return binary.LittleEndian.AppendUint64(dst, spelt)[:len(dst)+size]
}

// appendPlainDouble writes a double that has no exponent and at most eight decimals, or else returns nil. That is at
// most 15 digits, so no other such number stands for the same double.
func appendPlainDouble(dst []byte, f float64) []byte {
	size := math.Abs(f)
	scaled := uint64(int64(size*1e8 + 0.5))
	if plain := size >= 1e-3 && size < 1e7; !plain || float64(int64(scaled))/1e8 != size {
		return nil
	}
	if f < 0 {
		dst = append(dst, '-')
	}
	dst = append(appendShort(dst, scaled/1e8), '.')
	decimals := eightDigits(scaled % 1e8)
	return binary.LittleEndian.AppendUint64(dst, decimals|zeros)[:len(dst)+8-bits.LeadingZeros64(decimals|1)/8]
}

// appendScientific spells a decimal as Java's BigDecimal does once its trailing zeros are stripped.
func appendScientific(dst, unscaled []byte, scale int) []byte {
	if unscaled[0] == '-' {
		dst, unscaled = append(dst, '-'), unscaled[1:]
	}
	digits := bytes.TrimRight(unscaled, "0")
	whole := len(unscaled) - scale // How many digits come before the point.
	switch {
	case len(digits) == 0:
		return append(dst, '0')
	case whole > len(digits) || whole < -5:
		dst = bytes.TrimSuffix(fmt.Appendf(dst, "%s.%s", digits[:1], digits[1:]), []byte("."))
		return fmt.Appendf(dst, "E%+d", whole-1)
	case whole <= 0:
		return fmt.Appendf(dst, "0.%s%s", "00000"[:-whole], digits)
	}
	return bytes.TrimSuffix(fmt.Appendf(dst, "%s.%s", digits[:whole], digits[whole:]), []byte("."))
}
