package text

import (
	"bytes"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// AppendValue adds a row of a flat vector as Flink's CAST(x AS STRING) spells it: TRUE, 1.0E7, [a, NULL]. A
// TIMESTAMP_LTZ is shown in zone.
func AppendValue(dst []byte, v *column.Vector, row int, zone *time.Location) []byte {
	if v.IsNull(row) {
		return append(dst, "NULL"...)
	}
	switch v.Layout {
	case column.Bools:
		if v.Bools[row] {
			return append(dst, "TRUE"...)
		}
		return append(dst, "FALSE"...)
	case column.Ints:
		return appendInt(dst, &v.Type, v.Ints[row], zone)
	case column.Floats:
		return appendFloat(dst, v.Floats[row], floatSize(v.Type))
	case column.Decimals:
		return v.Decimals[row].Append(dst, v.Type.Scale)
	case column.Strings:
		if v.Type.IsBinary() && !utf8.Valid(v.Bytes(row)) {
			return append(dst, string(bytes.Runes(v.Bytes(row)))...) // Each stray byte becomes U+FFFD.
		}
		return append(dst, v.Bytes(row)...)
	case column.Lists:
		return appendList(dst, v, row, zone)
	}
	return append(appendChildren(append(dst, '('), v, row, ", ", zone), ')')
}

func appendInt(dst []byte, t *types.Type, n int64, zone *time.Location) []byte {
	switch t.Kind {
	case types.KindDate:
		return AppendDate(dst, n)
	case types.KindTime:
		return AppendTime(dst, n, t.Precision)
	case types.KindTimestamp, types.KindTimestampLTZ:
		seconds, nanos := SplitTicks(n, t.TicksPerSecond())
		if t.Kind == types.KindTimestampLTZ {
			seconds = WallClock(seconds, zone)
		}
		return AppendTimestamp(dst, seconds, nanos, t.Precision)
	case types.KindIntervalMillis:
		return appendDayInterval(dst, n)
	case types.KindIntervalMonths:
		return appendYearInterval(dst, n)
	}
	return strconv.AppendInt(dst, n, 10)
}

// appendFloat follows Java: plain notation from 0.001 up to 10,000,000, and always a digit after the point.
func appendFloat(dst []byte, f float64, size int) []byte {
	switch magnitude := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case f == 0 || magnitude >= 1e-3 && magnitude < 1e7:
		dst = strconv.AppendFloat(dst, f, 'f', -1, size)
		if f == math.Trunc(f) {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var buffer [32]byte
	digits, exponent, _ := bytes.Cut(strconv.AppendFloat(buffer[:0], f, 'e', -1, size), []byte("e"))
	dst = append(dst, digits...)
	if bytes.IndexByte(digits, '.') < 0 {
		dst = append(dst, ".0"...)
	}
	power, _ := strconv.Atoi(string(exponent))
	return strconv.AppendInt(append(dst, 'E'), int64(power), 10)
}

func appendList(dst []byte, v *column.Vector, row int, zone *time.Location) []byte {
	brackets := "{}"
	if v.Type.Kind == types.KindArray {
		brackets = "[]"
	}
	dst = append(dst, brackets[0])
	for at := v.Offsets[row]; at < v.Offsets[row+1]; at++ {
		if at > v.Offsets[row] {
			dst = append(dst, ", "...)
		}
		dst = appendChildren(dst, v, at, "=", zone)
	}
	return append(dst, brackets[1])
}

func appendChildren(dst []byte, v *column.Vector, row int, separator string, zone *time.Location) []byte {
	for i, child := range v.Children {
		if i > 0 {
			dst = append(dst, separator...)
		}
		dst = AppendValue(dst, child, row, zone)
	}
	return dst
}
