package print

import (
	"bytes"
	"strconv"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

func appendRow(dst []byte, change column.Change, columns []*column.Vector, row int) []byte {
	return appendItems(append(dst, change.String()...), "[]", len(columns), func(dst []byte, i int) []byte {
		return appendValue(dst, columns[i], row)
	})
}

func appendItems(dst []byte, brackets string, count int, appendItem func(dst []byte, i int) []byte) []byte {
	dst = append(dst, brackets[0])
	for i := range count {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = appendItem(dst, i)
	}
	return append(dst, brackets[1])
}

// appendValue spells a value as Java does, which is not quite as a cast to STRING does.
func appendValue(dst []byte, v *column.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, "null"...)
	}
	switch v.Type.Kind {
	case types.KindBoolean:
		return strconv.AppendBool(dst, v.Bools[row])
	case types.KindBinary, types.KindBytes:
		data := v.Bytes(row)
		return appendItems(dst, "[]", len(data), func(dst []byte, i int) []byte {
			return strconv.AppendInt(dst, int64(int8(data[i])), 10)
		})
	case types.KindTime:
		return bytes.TrimSuffix(bytes.TrimSuffix(text.AppendTime(dst, v.Ints[row], 3), []byte(".000")), []byte(":00"))
	case types.KindTimestamp:
		return bytes.TrimSuffix(appendTimestamp(dst, v, row), []byte(":00"))
	case types.KindTimestampLTZ:
		return append(appendTimestamp(dst, v, row), 'Z')
	case types.KindArray, types.KindMap, types.KindMultiset:
		return appendCollection(dst, v, row)
	case types.KindRow:
		return appendRow(dst, column.Insert, v.Children, row)
	}
	return text.AppendValue(dst, v, row, time.UTC)
}

// appendTimestamp writes ISO 8601, with the fewest groups of three fractional digits that lose nothing.
func appendTimestamp(dst []byte, v *column.Vector, row int) []byte {
	seconds, nanos := text.SplitTicks(v.Ints[row], v.Type.TicksPerSecond())
	digits := 9
	for rest := nanos; digits > 0 && rest%1000 == 0; rest /= 1000 {
		digits -= 3
	}
	dst = text.AppendTimestamp(dst, seconds, nanos, digits)
	dst[bytes.LastIndexByte(dst, ' ')] = 'T'
	return dst
}

func appendCollection(dst []byte, v *column.Vector, row int) []byte {
	first, count := v.Offsets[row], v.Offsets[row+1]-v.Offsets[row]
	if v.Type.Kind == types.KindArray {
		return appendItems(dst, "[]", count, func(dst []byte, i int) []byte { return appendValue(dst, v.Children[0], first+i) })
	}
	return appendItems(dst, "{}", count, func(dst []byte, i int) []byte {
		return appendValue(append(appendValue(dst, v.Children[0], first+i), '='), v.Children[1], first+i)
	})
}
