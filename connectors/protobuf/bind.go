package protobuf

import (
	"fmt"
	"math"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

// message is a type of message, bound to some columns.
type message struct {
	fields   []*field // Those that have columns, by number.
	byNumber map[protowire.Number]*field
	low      [32]*field                    // The same, for the numbers that most fields have.
	rivals   map[protowire.Number][]*field // For each member of a oneof, the bound members that it replaces.
	required string                        // A required field that has no column.
}

// field is a field of a message, bound to a column.
type field struct {
	number   protowire.Number
	kind     protoreflect.Kind
	wire     protowire.Type // Of one value.
	path     string
	place    int  // Among its message's columns.
	repeated bool // An array or a map.
	isMap    bool
	packed   bool
	required bool
	presence bool // Being unset differs from being the default.
	standard value
	message  *message // Of a ROW, or of a map's entry.
	names    map[uint64]string
	numbers  map[string]uint64

	least, greatest int64 // Of an integer column.

	// What a reader has found in the message in hand.
	set  bool
	last value
}

// value is a number as it is on the wire, or bytes.
type value struct {
	bits  uint64
	bytes []byte
}

func bindMessage(descriptor protoreflect.MessageDescriptor, columns []types.Field, prefix string) (*message, error) {
	m := &message{byNumber: map[protowire.Number]*field{}, rivals: map[protowire.Number][]*field{}}
	var names []string
	for i := range descriptor.Fields().Len() {
		described := descriptor.Fields().Get(i)
		name := string(described.Name())
		if names = append(names, name); described.Cardinality() == protoreflect.Required && !slices.Contains(types.Names(columns), name) {
			m.required = prefix + name
		}
	}
	for place, c := range columns {
		described := descriptor.Fields().ByName(protoreflect.Name(c.Name))
		if described == nil {
			return nil, fmt.Errorf("column %q is not a field of %s%s", prefix+c.Name, descriptor.FullName(), suggest.Hint(c.Name, names))
		}
		f, err := bindField(described, c.Type, prefix+c.Name)
		if err != nil {
			return nil, err
		}
		f.place = place
		m.add(f, described.ContainingOneof())
	}
	slices.SortFunc(m.fields, func(a, b *field) int { return int(a.number - b.number) })
	return m, nil
}

func (m *message) add(f *field, oneof protoreflect.OneofDescriptor) {
	if m.fields, m.byNumber[f.number] = append(m.fields, f), f; int(f.number) < len(m.low) {
		m.low[f.number] = f
	}
	for i := 0; oneof != nil && i < oneof.Fields().Len(); i++ {
		if number := oneof.Fields().Get(i).Number(); number != f.number {
			m.rivals[number] = append(m.rivals[number], f)
		}
	}
}

func bindField(described protoreflect.FieldDescriptor, t types.Type, path string) (f *field, err error) {
	f = &field{number: described.Number(), kind: described.Kind(), wire: wireTypes[described.Kind()], path: path, isMap: described.IsMap(),
		repeated: described.Cardinality() == protoreflect.Repeated, required: described.Cardinality() == protoreflect.Required,
		packed: described.IsPacked(), presence: described.HasPresence()}
	item := t
	if described.IsList() && t.Kind == types.KindArray {
		item = t.Element()
	}
	switch {
	case f.isMap && t.Kind == types.KindMap:
		f.message, err = bindMessage(described.Message(), []types.Field{{Name: "key", Type: t.Fields[0].Type}, {Name: "value", Type: t.Fields[1].Type}}, path+".")
		return f, err
	case f.isMap, f.repeated && t.Kind != types.KindArray:
	case f.kind == protoreflect.MessageKind && item.Kind == types.KindRow:
		f.message, err = bindMessage(described.Message(), item.Fields, path+".")
		return f, err
	case f.bindScalar(described, item):
		return f, nil
	}
	spelt := f.kind.String()
	if f.isMap {
		spelt = "map"
	} else if f.repeated {
		spelt = "repeated " + spelt
	}
	return nil, fmt.Errorf("column %q is %s, which does not fit its field's type, %s", path, t, spelt)
}

// wireTypes lacks the kinds that are varints.
var wireTypes = map[protoreflect.Kind]protowire.Type{
	protoreflect.Fixed32Kind: protowire.Fixed32Type, protoreflect.Sfixed32Kind: protowire.Fixed32Type, protoreflect.FloatKind: protowire.Fixed32Type,
	protoreflect.Fixed64Kind: protowire.Fixed64Type, protoreflect.Sfixed64Kind: protowire.Fixed64Type, protoreflect.DoubleKind: protowire.Fixed64Type,
	protoreflect.StringKind: protowire.BytesType, protoreflect.BytesKind: protowire.BytesType, protoreflect.MessageKind: protowire.BytesType,
}

func (f *field) bindScalar(described protoreflect.FieldDescriptor, t types.Type) (fits bool) {
	if t.IsInteger() {
		f.least, f.greatest = t.IntegerRange()
	}
	if !f.repeated && described.Message() == nil {
		f.standard = f.valueOf(described.Default())
	}
	switch f.kind {
	case protoreflect.BoolKind:
		return t.Kind == types.KindBoolean
	case protoreflect.FloatKind:
		return t.Kind == types.KindFloat
	case protoreflect.DoubleKind:
		return t.Kind == types.KindDouble
	case protoreflect.StringKind:
		return t.IsText()
	case protoreflect.BytesKind:
		return t.IsBinary()
	case protoreflect.MessageKind:
		return t.IsTimestamp() && described.Message().FullName() == "google.protobuf.Timestamp"
	case protoreflect.GroupKind:
		return false
	case protoreflect.EnumKind:
		f.names, f.numbers = map[uint64]string{}, map[string]uint64{}
		for values, i := described.Enum().Values(), described.Enum().Values().Len()-1; i >= 0; i-- { // Of aliases, the first is read.
			name, number := string(values.Get(i).Name()), uint64(values.Get(i).Number())
			f.names[number], f.numbers[name] = name, number
		}
		return t.IsText() || t.IsInteger()
	}
	return t.IsInteger() || f.isUnsigned64() && t.Kind == types.KindDecimal && t.Scale == 0 && t.Precision >= len("18446744073709551615")
}

func (f *field) isUnsigned64() bool {
	return f.kind == protoreflect.Uint64Kind || f.kind == protoreflect.Fixed64Kind
}

// valueOf returns a field's default as it would be on the wire.
func (f *field) valueOf(standard protoreflect.Value) value {
	switch v := standard.Interface().(type) {
	case bool:
		return value{bits: protowire.EncodeBool(v)}
	case float32:
		return value{bits: uint64(math.Float32bits(v))}
	case float64:
		return value{bits: math.Float64bits(v)}
	case string:
		return value{bytes: []byte(v)}
	case []byte:
		return value{bytes: v}
	case protoreflect.EnumNumber:
		return value{bits: uint64(v)}
	case uint32, uint64:
		return value{bits: standard.Uint()}
	}
	bits, _ := f.toWire(standard.Int())
	return value{bits: bits}
}

// fromWire reads an integer, and reports false if it is beyond a BIGINT.
func (f *field) fromWire(bits uint64) (int64, bool) {
	switch f.kind {
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind, protoreflect.EnumKind:
		return int64(int32(bits)), true
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return int64(uint32(bits)), true
	case protoreflect.Sint32Kind:
		return protowire.DecodeZigZag(bits & math.MaxUint32), true
	case protoreflect.Sint64Kind:
		return protowire.DecodeZigZag(bits), true
	}
	return int64(bits), !f.isUnsigned64() || bits <= math.MaxInt64
}

// toWire writes an integer, and reports false if the field cannot hold it.
func (f *field) toWire(n int64) (bits uint64, fits bool) {
	if bits = uint64(n); f.kind == protoreflect.Sint32Kind || f.kind == protoreflect.Sint64Kind {
		bits = protowire.EncodeZigZag(n)
	}
	back, fits := f.fromWire(bits)
	return bits, fits && back == n
}
