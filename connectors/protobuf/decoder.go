package protobuf

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/scan"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/text"
)

type decoder struct{ readers sync.Pool }

// reader decodes one chunk at a time. Its methods report false when they have set fault.
type reader struct {
	*format
	root  *message
	fault connectors.Fault
}

// DecodeMessages gives no row for a null message. An empty one is a row with no field set.
func (d *decoder) DecodeMessages(messages *connectors.Messages, into *column.Batch, spans *connectors.Spans) error {
	r := d.readers.Get().(*reader)
	defer d.readers.Put(r)
	for i, span := range messages.Spans {
		switch data := messages.At(i); {
		case data == nil:
		case r.message(r.root, data, into.Columns, false):
			spans.Rows = append(spans.Rows, span)
		default:
			scan.Reject(into, spans, span, r.fault)
		}
	}
	into.Len = len(spans.Rows)
	return nil
}

func (r *reader) fail(path, cause string, args ...any) bool {
	r.fault = connectors.Fault{Column: path, Cause: fmt.Sprintf(cause, args...), Tolerated: r.tolerant}
	return false
}

func (r *reader) damaged(data []byte) bool {
	if len(data) > 0 && data[0] == 0 {
		return r.fail("", "it is not a bare Protobuf message, and may start with the ID of a schema in a registry")
	}
	return r.fail("", "it is cut off, or is not a Protobuf message")
}

// consume reads one value, and returns a negative size if it is damaged.
func consume(number protowire.Number, wire protowire.Type, data []byte) (v value, size int) {
	switch wire {
	case protowire.VarintType:
		v.bits, size = protowire.ConsumeVarint(data)
	case protowire.BytesType:
		v.bytes, size = protowire.ConsumeBytes(data)
	case protowire.Fixed64Type:
		v.bits, size = protowire.ConsumeFixed64(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, size = protowire.ConsumeFixed32(data)
		v.bits = uint64(bits)
	default:
		size = protowire.ConsumeFieldValue(number, wire, data)
	}
	return v, size
}

// next reads a field, and reports false if it is damaged.
func next(data []byte) (number protowire.Number, wire protowire.Type, v value, rest []byte, ok bool) {
	number, wire, tagSize := protowire.ConsumeTag(data)
	if tagSize < 0 {
		return 0, 0, v, nil, false
	}
	v, size := consume(number, wire, data[tagSize:])
	return number, wire, v, data[tagSize+max(size, 0):], size >= 0
}

// message adds a row to some columns. A field can come more than once, so only items are added as they are met.
func (r *reader) message(m *message, whole []byte, into []*column.Vector, isEntry bool) bool {
	for _, f := range m.fields {
		f.set = false
	}
	for data := whole; len(data) > 0; {
		number, wire, v, rest, ok := next(data)
		if data = rest; !ok {
			return r.damaged(whole)
		}
		if len(m.rivals) > 0 {
			for _, rival := range m.rivals[number] {
				rival.set = false
			}
		}
		if f := m.find(number); f != nil && !r.note(f, wire, v, into[f.place]) {
			return false
		}
	}
	for _, f := range m.fields {
		if !r.finish(f, into[f.place], isEntry) {
			return false
		}
	}
	return true
}

func (m *message) find(number protowire.Number) *field {
	if int(number) < len(m.low) {
		return m.low[number]
	}
	return m.byNumber[number]
}

func (r *reader) note(f *field, wire protowire.Type, v value, into *column.Vector) bool {
	switch {
	case f.repeated && wire == protowire.BytesType && f.wire != wire:
		for data := v.bytes; len(data) > 0; {
			item, size := consume(f.number, f.wire, data)
			if size < 0 {
				return r.damaged(nil)
			} else if data, f.set = data[size:], true; !r.append(f, item, into.Children[0]) {
				return false
			}
		}
		return true
	case wire != f.wire:
		return r.fail(f.path, "field %d is not encoded as a %s; the message may be of another type", f.number, f.kind)
	case f.isMap:
		f.set = true
		return r.message(f.message, v.bytes, into.Children, true)
	case f.repeated:
		f.set = true
		return r.append(f, v, into.Children[0])
	case f.set && f.kind == protoreflect.MessageKind: // Its parts merge.
		f.last.bytes = append(f.last.bytes, v.bytes...)
	default:
		f.set, f.last = true, value{v.bits, slices.Clip(v.bytes)}
	}
	return true
}

func (r *reader) finish(f *field, into *column.Vector, isEntry bool) bool {
	defaults := r.readDefaults || isEntry
	switch {
	case f.repeated && (f.set || defaults):
		into.EndList()
	case f.set:
		return r.append(f, f.last, into)
	case f.required:
		return r.fail(f.path, "it is a required field, and is not set")
	case defaults || !f.presence && !f.repeated:
		return r.append(f, f.standard, into)
	default:
		into.AppendNull()
	}
	return true
}

func (r *reader) append(f *field, v value, into *column.Vector) bool {
	switch into.Layout {
	case column.Structs:
		return r.message(f.message, v.bytes, into.Children, false)
	case column.Bools:
		into.Bools = append(into.Bools, v.bits != 0)
	case column.Decimals:
		into.Decimals = append(into.Decimals, decimal.Value{Lo: v.bits})
	case column.Floats:
		if f.kind == protoreflect.FloatKind {
			into.Floats = append(into.Floats, float64(math.Float32frombits(uint32(v.bits))))
		} else {
			into.Floats = append(into.Floats, math.Float64frombits(v.bits))
		}
	case column.Strings:
		return r.appendText(f, v, into)
	default:
		if f.kind == protoreflect.MessageKind {
			return r.appendTimestamp(f, v.bytes, into)
		}
		n, fits := f.fromWire(v.bits)
		if into.Ints = append(into.Ints, n); !fits {
			return r.fail(f.path, "%d is out of range for %s; declare the column as DECIMAL(20, 0)", v.bits, into.Type)
		} else if n < f.least || n > f.greatest {
			return r.fail(f.path, "%d is out of range for %s", n, into.Type)
		}
	}
	return true
}

func (r *reader) appendText(f *field, v value, into *column.Vector) bool {
	if f.kind == protoreflect.EnumKind {
		name, known := f.names[uint64(int32(v.bits))]
		into.AppendString(name)
		return known || r.fail(f.path, "its enum has no value %d; bring the schema up to date, or declare the column as INT", int32(v.bits))
	}
	into.AppendBytes(v.bytes)
	return f.kind == protoreflect.BytesKind || utf8.Valid(v.bytes) || r.fail(f.path, "%s is not valid UTF-8", text.Quote(v.bytes))
}

// The fields of a google.protobuf.Timestamp, and the range of its seconds.
const (
	secondsField, nanosField = 1, 2
	firstSecond, lastSecond  = -62135596800, 253402300799
	nanosPerSecond           = int64(time.Second)
)

func (r *reader) appendTimestamp(f *field, data []byte, into *column.Vector) bool {
	var seconds, nanos int64
	for len(data) > 0 {
		number, _, v, rest, ok := next(data)
		switch data = rest; {
		case !ok:
			return r.damaged(nil)
		case number == secondsField:
			seconds = int64(v.bits)
		case number == nanosField:
			nanos = int64(v.bits)
		}
	}
	ticks := into.Type.TicksPerSecond()
	if seconds < max(firstSecond, math.MinInt64/ticks) || seconds > min(lastSecond, math.MaxInt64/ticks-1) || nanos < 0 || nanos >= nanosPerSecond {
		return r.fail(f.path, "%d seconds and %d nanoseconds is out of range for %s", seconds, nanos, into.Type)
	}
	into.Ints = append(into.Ints, seconds*ticks+nanos/(nanosPerSecond/ticks))
	return true
}
