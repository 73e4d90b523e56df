package postgres

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

var be = binary.BigEndian

// wire is a type of Postgres's, with the way to write a column's values in its binary form.
type wire struct {
	name   string
	encode func(dst []byte, v *column.Vector, row int) ([]byte, error)
}

const (
	nullLength    = math.MaxUint32
	secondsTo2000 = 946684800 // Postgres counts from then.
	daysTo2000    = secondsTo2000 / 86400
)

var typeOIDs = map[string]uint32{
	"bool": pgtype.BoolOID, "int2": pgtype.Int2OID, "int4": pgtype.Int4OID, "int8": pgtype.Int8OID, "float4": pgtype.Float4OID,
	"float8": pgtype.Float8OID, "numeric": pgtype.NumericOID, "text": pgtype.TextOID, "varchar": pgtype.VarcharOID,
	"bpchar": pgtype.BPCharOID, "bytea": pgtype.ByteaOID, "date": pgtype.DateOID, "time": pgtype.TimeOID,
	"timestamp": pgtype.TimestampOID, "timestamptz": pgtype.TimestamptzOID, "interval": pgtype.IntervalOID,
}

// appendField adds a value after its length, as COPY and arrays have it.
func (w wire) appendField(dst []byte, v *column.Vector, row int) ([]byte, error) {
	if dst = be.AppendUint32(dst, nullLength); v.IsNull(row) {
		return dst, nil
	}
	start := len(dst)
	dst, err := w.encode(dst, v, row)
	be.PutUint32(dst[start-4:], uint32(len(dst)-start))
	return dst, err
}

// wireFor returns the wire of a type. Where the column's own type will do, it is that, so that no cast is needed.
func wireFor(t types.Type, target string, zone *time.Location) wire {
	switch {
	case t.Kind == types.KindArray:
		return arrayWire(wireFor(element(t), target, zone))
	case t.IsInteger() && target == "int2":
		return integerWire(target, 2)
	case t.IsInteger() && target == "int4":
		return integerWire(target, 4)
	case t.IsInteger():
		return integerWire("int8", 8)
	case t.Kind == types.KindFloat && target == "float4":
		return wire{target, func(dst []byte, v *column.Vector, row int) ([]byte, error) {
			return be.AppendUint32(dst, math.Float32bits(float32(v.Floats[row]))), nil
		}}
	case t.IsFloating():
		return wire{"float8", func(dst []byte, v *column.Vector, row int) ([]byte, error) {
			return be.AppendUint64(dst, math.Float64bits(v.Floats[row])), nil
		}}
	case t.Kind == types.KindDecimal:
		return wire{"numeric", appendNumeric}
	case t.IsText() && (target == "varchar" || target == "bpchar"):
		return wire{target, appendText}
	case t.IsText():
		return wire{"text", appendText}
	case t.IsBinary():
		return wire{"bytea", func(dst []byte, v *column.Vector, row int) ([]byte, error) { return append(dst, v.Bytes(row)...), nil }}
	case t.IsTimestamp():
		return timestampWire(t, target == "timestamptz", zone)
	case t.Kind == types.KindDate:
		return wire{"date", func(dst []byte, v *column.Vector, row int) ([]byte, error) {
			return be.AppendUint32(dst, uint32(v.Ints[row]-daysTo2000)), nil
		}}
	case t.Kind == types.KindTime:
		return wire{"time", func(dst []byte, v *column.Vector, row int) ([]byte, error) {
			return be.AppendUint64(dst, uint64(v.Ints[row]*1000)), nil
		}}
	case t.Kind == types.KindIntervalMillis, t.Kind == types.KindIntervalMonths:
		return wire{"interval", appendInterval}
	}
	return wire{"bool", func(dst []byte, v *column.Vector, row int) ([]byte, error) { return appendBool(dst, v.Bools[row]), nil }}
}

// keeps reports whether a column holds values of a type without rounding them. One that is too large is an error later.
func (a attribute) keeps(t types.Type) bool {
	const mostTimeDigits = 6
	if t.IsText() {
		return true // The server parses it.
	} else if a.Array != (t.Kind == types.KindArray) {
		return false
	}
	t = element(t)
	whole := a.Type == "int2" || a.Type == "int4" || a.Type == "int8"
	switch {
	case t.IsText():
		return true
	case t.IsInteger(), t.Kind == types.KindDecimal:
		scale := int((a.Modifier-4)&0x7ff^0x400) - 0x400 // Eleven bits, with a sign.
		return whole && t.Scale == 0 || a.Type == "numeric" && (a.Modifier < 0 || scale >= t.Scale) ||
			a.Type == "float8" && t.IsInteger() && t.Kind != types.KindBigInt
	case t.IsTimestamp(), t.Kind == types.KindTime:
		if t.Precision > mostTimeDigits || a.Modifier >= 0 && int(a.Modifier) < t.Precision {
			return false
		}
	}
	return wireFor(t, a.Type, time.UTC).name == a.Type
}

func appendBool(dst []byte, value bool) []byte {
	if value {
		return append(dst, 1)
	}
	return append(dst, 0)
}

func integerWire(name string, size int) wire {
	spare := 64 - 8*size
	return wire{name, func(dst []byte, v *column.Vector, row int) ([]byte, error) {
		n := v.Ints[row]
		if n<<spare>>spare != n {
			return dst, fmt.Errorf("%d is out of range for Postgres's %s", n, name)
		}
		return be.AppendUint64(dst, uint64(n<<spare))[:len(dst)+size], nil
	}}
}

// appendText refuses what no column could take, before it is committed to an epoch.
func appendText(dst []byte, v *column.Vector, row int) ([]byte, error) {
	value := v.Bytes(row)
	if bytes.IndexByte(value, 0) >= 0 || !utf8.Valid(value) {
		return dst, fmt.Errorf("%s has a zero byte or is not UTF-8, which Postgres's text cannot hold", text.Quote(value))
	}
	return append(dst, value...), nil
}

// appendNumeric writes digits in groups of four, which are aligned at the point.
func appendNumeric(dst []byte, v *column.Vector, row int) ([]byte, error) {
	const negative = 0x4000
	value, scale, sign := v.Decimals[row], v.Type.Scale, 0
	if value.Sign() < 0 {
		sign = negative
	}
	var space [48]byte
	digits := append(value.Abs().Append(append(space[:0], "000"...), 0), "000"[:-scale&3]...)
	digits = digits[len(digits)%4:]
	groups := len(digits) / 4
	for _, field := range [...]int{groups, groups - (scale+3)/4 - 1, sign, scale} {
		dst = be.AppendUint16(dst, uint16(field))
	}
	for ; len(digits) > 0; digits = digits[4:] {
		dst = be.AppendUint16(dst, uint16(digits[0]-'0')*1000+uint16(digits[1]-'0')*100+uint16(digits[2]-'0')*10+uint16(digits[3]-'0'))
	}
	return dst, nil
}

// timestampWire goes by the job's time zone where one side is an instant and the other is on a wall clock.
func timestampWire(t types.Type, toInstant bool, zone *time.Location) wire {
	name, perSecond, isInstant := "timestamp", t.TicksPerSecond(), t.Kind == types.KindTimestampLTZ
	if toInstant {
		name = "timestamptz"
	}
	return wire{name, func(dst []byte, v *column.Vector, row int) ([]byte, error) {
		seconds, nanos := text.SplitTicks(v.Ints[row], perSecond)
		if isInstant && !toInstant {
			seconds = text.WallClock(seconds, zone)
		} else if toInstant && !isInstant {
			wall := time.Unix(seconds, 0).UTC()
			seconds = time.Date(wall.Year(), wall.Month(), wall.Day(), wall.Hour(), wall.Minute(), wall.Second(), 0, zone).Unix()
		}
		const first, last = -210866803200, 9e12 // About what Postgres holds.
		if seconds < first || seconds > last {
			return dst, errors.New("the time is out of range for Postgres")
		}
		return be.AppendUint64(dst, uint64((seconds-secondsTo2000)*1e6+nanos/1e3)), nil
	}}
}

// appendInterval writes microseconds, days and months.
func appendInterval(dst []byte, v *column.Vector, row int) ([]byte, error) {
	const dayMillis = 86400e3
	millis, months := v.Ints[row], int64(0)
	if v.Type.Kind == types.KindIntervalMonths {
		millis, months = 0, millis
	}
	days := millis / dayMillis
	if int64(int32(days)) != days || int64(int32(months)) != months {
		return dst, errors.New("the interval is out of range for Postgres")
	}
	return be.AppendUint32(be.AppendUint32(be.AppendUint64(dst, uint64(millis%dayMillis*1000)), uint32(days)), uint32(months)), nil
}

// appendArrayHead starts an array with some lengths, which may have NULLs.
func (w wire) appendArrayHead(dst []byte, lengths ...int) []byte {
	dst = be.AppendUint32(be.AppendUint32(be.AppendUint32(dst, uint32(len(lengths))), 1), typeOIDs[w.name])
	for _, length := range lengths {
		dst = be.AppendUint32(be.AppendUint32(dst, uint32(length)), 1)
	}
	return dst
}

// arrayWire writes an array of arrays as one with several dimensions.
func arrayWire(elements wire) wire {
	return wire{elements.name + "[]", func(dst []byte, v *column.Vector, row int) (_ []byte, err error) {
		lengths, first, end := make([]int, 0, 6), row, row+1
		for ; v.Layout == column.Lists && first < end; v, first, end = v.Children[0], v.Offsets[first], v.Offsets[end] {
			length := v.Offsets[first+1] - v.Offsets[first]
			for i := first; i < end; i++ {
				if v.IsNull(i) || v.Offsets[i+1]-v.Offsets[i] != length || length == 0 && len(lengths) > 0 {
					return dst, errors.New("the arrays inside an array must have one length, above zero, for Postgres to hold them")
				}
			}
			lengths = append(lengths, length)
		}
		dst = elements.appendArrayHead(dst, lengths...)
		for i := first; i < end && err == nil; i++ {
			dst, err = elements.appendField(dst, v, i)
		}
		return dst, err
	}}
}
