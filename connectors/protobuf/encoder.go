package protobuf

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
)

// encoder writes messages, and remembers the first value that does not fit its field.
type encoder struct {
	root     *message
	nullText []byte
	err      error
}

// EncodeMessages leaves a NULL's field unset. In an array or a map, a NULL is written as a default.
func (e *encoder) EncodeMessages(rows *column.Batch, into *connectors.Messages) error {
	for row := 0; row < rows.Len && e.err == nil; row++ {
		into.Data = e.message(into.Data, e.root, rows.Columns, row)
		into.End()
	}
	return e.err
}

func (e *encoder) fail(path, cause string, args ...any) {
	if e.err == nil {
		e.err = fmt.Errorf("column %q: %s", path, fmt.Sprintf(cause, args...))
	}
}

func (e *encoder) message(dst []byte, m *message, from []*column.Vector, row int) []byte {
	if m.required != "" {
		e.fail(m.required, "it is a required field, and the table has no such column")
	}
	for _, f := range m.fields {
		switch v := from[f.place]; {
		case v.IsNull(row):
			if f.required {
				e.fail(f.path, "it is NULL, and its field is required")
			}
		case f.repeated:
			dst = e.items(dst, f, v, row)
		default:
			for _, rival := range m.rivals[f.number] {
				if !from[rival.place].IsNull(row) {
					e.fail(f.path, "it and %q both have values, and their fields are in one oneof", rival.path)
				}
			}
			dst = e.field(dst, f, v, row, f.presence)
		}
	}
	return dst
}

// field writes a tag and a value. Unless always is set, it writes nothing for a zero, which a reader assumes.
func (e *encoder) field(dst []byte, f *field, from *column.Vector, row int, always bool) []byte {
	before := len(dst)
	dst = protowire.AppendTag(dst, f.number, f.wire)
	start := len(dst)
	if dst = e.value(dst, f, from, row); !always && !slices.ContainsFunc(dst[start:], func(b byte) bool { return b != 0 }) {
		return dst[:before]
	}
	return dst
}

func (e *encoder) items(dst []byte, f *field, from *column.Vector, row int) []byte {
	first, end := from.Offsets[row], from.Offsets[row+1]
	if f.packed && first < end {
		dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
		start := len(dst)
		for at := first; at < end; at++ {
			dst = e.value(dst, f, from.Children[0], at)
		}
		return prefixLength(dst, start)
	}
	for at := first; at < end; at++ {
		if !f.isMap {
			dst = e.field(dst, f, from.Children[0], at, true)
			continue
		}
		dst = protowire.AppendTag(dst, f.number, protowire.BytesType)
		start := len(dst)
		for _, part := range f.message.fields {
			dst = e.field(dst, part, from.Children[part.place], at, true)
		}
		dst = prefixLength(dst, start)
	}
	return dst
}

// prefixLength puts the length of what has been written since start before it.
func prefixLength(dst []byte, start int) []byte {
	var length [binary.MaxVarintLen64]byte
	return slices.Insert(dst, start, protowire.AppendVarint(length[:0], uint64(len(dst)-start))...)
}

func (e *encoder) value(dst []byte, f *field, from *column.Vector, row int) []byte {
	null, start := from.IsNull(row), len(dst)
	var bits uint64
	switch {
	case null && f.kind == protoreflect.StringKind:
		return protowire.AppendBytes(dst, e.nullText)
	case null: // Zero is the number, and the length, of a default.
	case from.Layout == column.Structs:
		return prefixLength(e.message(dst, f.message, from.Children, row), start)
	case f.kind == protoreflect.MessageKind:
		return prefixLength(appendTimestamp(dst, from.Ints[row], from.Type.TicksPerSecond()), start)
	case f.wire == protowire.BytesType:
		return protowire.AppendBytes(dst, from.Bytes(row))
	default:
		bits = e.bits(f, from, row)
	}
	switch f.wire {
	case protowire.Fixed32Type:
		return protowire.AppendFixed32(dst, uint32(bits))
	case protowire.Fixed64Type:
		return protowire.AppendFixed64(dst, bits)
	}
	return protowire.AppendVarint(dst, bits)
}

func (e *encoder) bits(f *field, from *column.Vector, row int) (bits uint64) {
	fits := true
	switch from.Layout {
	case column.Bools:
		bits = protowire.EncodeBool(from.Bools[row])
	case column.Floats:
		if bits = math.Float64bits(from.Floats[row]); f.kind == protoreflect.FloatKind {
			bits = uint64(math.Float32bits(float32(from.Floats[row])))
		}
	case column.Strings:
		bits, fits = f.numbers[string(from.Bytes(row))]
	case column.Decimals:
		bits, fits = from.Decimals[row].Lo, from.Decimals[row].Hi == 0
	default:
		bits, fits = f.toWire(from.Ints[row])
	}
	if !fits {
		e.fail(f.path, "%s is not a value of its %s field", text.AppendValue(nil, from, row, nil), f.kind)
	}
	return bits
}

func appendTimestamp(dst []byte, ticks, perSecond int64) []byte {
	seconds, rest := ticks/perSecond, ticks%perSecond
	if rest < 0 {
		seconds, rest = seconds-1, rest+perSecond
	}
	dst = protowire.AppendVarint(protowire.AppendTag(dst, secondsField, protowire.VarintType), uint64(seconds))
	return protowire.AppendVarint(protowire.AppendTag(dst, nanosField, protowire.VarintType), uint64(rest*(nanosPerSecond/perSecond)))
}
