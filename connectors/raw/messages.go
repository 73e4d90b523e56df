package raw

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// widths has the size of each kind of number. A message, unlike a line, can be one.
var widths = map[types.Kind]int{
	types.KindBoolean: 1, types.KindTinyInt: 1, types.KindSmallInt: 2, types.KindInt: 4, types.KindBigInt: 8,
	types.KindFloat: 4, types.KindDouble: 8,
}

// value is a message that is one value. A null message is NULL.
type value struct {
	field  types.Field
	width  int // 0 for text and bytes.
	little bool
}

func configureValue(table connectors.Table) (value, error) {
	v := value{little: table.Options.Choice("raw.endianness", "big-endian", "little-endian") == "little-endian"}
	checkCharset(table.Options)
	if c := table.Columns; len(c) != 1 || !c[0].Type.IsText() && !c[0].Type.IsBinary() && widths[c[0].Type.Kind] == 0 {
		return v, fmt.Errorf("the raw format needs exactly one column, of STRING, BYTES, BOOLEAN, an integer type, FLOAT or DOUBLE, and has %s",
			types.Row(c...))
	}
	v.field, v.width = table.Columns[0], widths[table.Columns[0].Type.Kind]
	return v, table.Options.Err()
}

// DecodeMessages makes a row of each message.
func (v value) DecodeMessages(messages *connectors.Messages, into *column.Batch, spans *connectors.Spans) error {
	checkEach := v.field.Type.IsText() && !utf8.Valid(messages.Data)
	for i, span := range messages.Spans {
		message, fault := messages.At(i), connectors.Fault{Column: v.field.Name}
		switch {
		case checkEach && !utf8.Valid(message):
			fault.Cause = text.Quote(message) + " is not valid UTF-8; declare the column as BYTES"
		case message != nil && v.width > 0 && len(message) != v.width:
			fault.Cause = fmt.Sprintf("a raw %s is %d bytes, and this has %d", v.field.Type, v.width, len(message))
		default:
			for _, vector := range into.Columns {
				v.read(message, vector)
			}
			spans.Rows = append(spans.Rows, span)
			continue
		}
		scan.Reject(into, spans, span, fault)
	}
	into.Len = len(spans.Rows)
	return nil
}

func (v value) read(message []byte, into *column.Vector) {
	if message == nil {
		into.AppendNull()
		return
	} else if v.width == 0 {
		into.AppendBytes(message)
		return
	}
	var word [8]byte
	if copy(word[:], message); v.little {
		slices.Reverse(word[:v.width])
	}
	bits := int64(binary.BigEndian.Uint64(word[:])) >> (64 - 8*v.width)
	switch v.field.Type.Kind {
	case types.KindBoolean:
		into.Bools = append(into.Bools, bits != 0)
	case types.KindFloat:
		into.Floats = append(into.Floats, float64(math.Float32frombits(uint32(bits))))
	case types.KindDouble:
		into.Floats = append(into.Floats, math.Float64frombits(uint64(bits)))
	default:
		into.Ints = append(into.Ints, bits)
	}
}

// EncodeMessages makes a message of each value.
func (v value) EncodeMessages(rows *column.Batch, into *connectors.Messages) error {
	from := rows.Columns[0]
	for row := range rows.Len {
		switch {
		case from.IsNull(row):
			into.Nulls.Add(len(into.Spans))
		case v.width == 0:
			into.Data = append(into.Data, from.Bytes(row)...)
		default:
			start := len(into.Data)
			if into.Data = binary.LittleEndian.AppendUint64(into.Data, bitsOf(from, row))[:start+v.width]; !v.little {
				slices.Reverse(into.Data[start:])
			}
		}
		into.End()
	}
	return nil
}

func bitsOf(from *column.Vector, row int) uint64 {
	switch from.Type.Kind {
	case types.KindBoolean:
		if from.Bools[row] {
			return 1
		}
		return 0
	case types.KindFloat:
		return uint64(math.Float32bits(float32(from.Floats[row])))
	case types.KindDouble:
		return math.Float64bits(from.Floats[row])
	}
	return uint64(from.Ints[row])
}
