// Package types describes SQL's data types. How their values are stored is the business of package column.
package types

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds, with the meaning of their stored value where it is not plain.
const (
	KindNull Kind = iota // The type of a bare NULL.
	KindBoolean
	KindTinyInt
	KindSmallInt
	KindInt
	KindBigInt
	KindFloat // A float64 that holds a float32.
	KindDouble
	KindDecimal        // The unscaled value.
	KindChar           // UTF-8, padded to its length by casts.
	KindString         // UTF-8.
	KindBinary         // Padded to its length by casts.
	KindBytes          // Any length.
	KindDate           // Days since 1970-01-01.
	KindTime           // Milliseconds since midnight.
	KindTimestamp      // Ticks of a wall clock since 1970; see [Type.TicksPerSecond].
	KindTimestampLTZ   // Ticks since 1970 in UTC.
	KindIntervalMillis // INTERVAL DAY TO SECOND.
	KindIntervalMonths // INTERVAL YEAR TO MONTH.
	KindArray
	KindMap
	KindMultiset // A map from element to its count.
	KindRow
)

// Type is a SQL type. Every type admits NULL: NOT NULL is a constraint of a table's column.
type Type struct {
	Kind      Kind
	Precision int     // Digits of a decimal, fractional digits of a time, or length of a string (0 for any).
	Scale     int     // Fractional digits of a decimal.
	Fields    []Field // A row's fields, an array's element, or a map's key and value.
}

// Field is a named part of a row, or a column of a table.
type Field struct {
	Name string
	Type Type
}

// The types that take no parameters.
var (
	Null           = Type{Kind: KindNull}
	Boolean        = Type{Kind: KindBoolean}
	TinyInt        = Type{Kind: KindTinyInt}
	SmallInt       = Type{Kind: KindSmallInt}
	Int            = Type{Kind: KindInt}
	BigInt         = Type{Kind: KindBigInt}
	Float          = Type{Kind: KindFloat}
	Double         = Type{Kind: KindDouble}
	String         = Type{Kind: KindString}
	Bytes          = Type{Kind: KindBytes}
	Date           = Type{Kind: KindDate}
	IntervalMillis = Type{Kind: KindIntervalMillis}
	IntervalMonths = Type{Kind: KindIntervalMonths}
)

// MaxDecimalPrecision is the most digits that a DECIMAL holds.
const MaxDecimalPrecision = 38

// Decimal returns DECIMAL(precision, scale).
func Decimal(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// Time returns TIME(precision).
func Time(precision int) Type { return Type{Kind: KindTime, Precision: precision} }

// Timestamp returns TIMESTAMP(precision).
func Timestamp(precision int) Type { return Type{Kind: KindTimestamp, Precision: precision} }

// TimestampLTZ returns TIMESTAMP_LTZ(precision).
func TimestampLTZ(precision int) Type { return Type{Kind: KindTimestampLTZ, Precision: precision} }

// Array returns ARRAY<element>.
func Array(element Type) Type { return Type{Kind: KindArray, Fields: []Field{{"element", element}}} }

// Map returns MAP<key, value>.
func Map(key, value Type) Type {
	return Type{Kind: KindMap, Fields: []Field{{"key", key}, {"value", value}}}
}

// Multiset returns MULTISET<element>.
func Multiset(element Type) Type {
	return Type{Kind: KindMultiset, Fields: []Field{{"key", element}, {"value", Int}}}
}

// Row returns ROW<fields>. A row has at least one field.
func Row(fields ...Field) Type { return Type{Kind: KindRow, Fields: fields} }

// Tuple returns a row whose fields are named by their places.
func Tuple(parts ...Type) Type {
	fields := make([]Field, len(parts))
	for i, part := range parts {
		fields[i] = Field{fmt.Sprintf("EXPR$%d", i), part}
	}
	return Row(fields...)
}

// Of returns the types of fields.
func Of(fields []Field) []Type {
	all := make([]Type, len(fields))
	for i, field := range fields {
		all[i] = field.Type
	}
	return all
}

// Names returns the names of fields.
func Names(fields []Field) []string {
	all := make([]string, len(fields))
	for i, field := range fields {
		all[i] = field.Name
	}
	return all
}

// Element returns the type of an array's elements or of a map's keys.
func (t Type) Element() Type { return t.Fields[0].Type }

// IsInteger reports whether t is TINYINT, SMALLINT, INT or BIGINT.
func (t Type) IsInteger() bool { return t.Kind >= KindTinyInt && t.Kind <= KindBigInt }

// IsFloating reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloating() bool { return t.Kind == KindFloat || t.Kind == KindDouble }

// IsNumeric reports whether t is an integer, a floating-point number or a decimal.
func (t Type) IsNumeric() bool { return t.Kind >= KindTinyInt && t.Kind <= KindDecimal }

// IsText reports whether t is CHAR, VARCHAR or STRING.
func (t Type) IsText() bool { return t.Kind == KindChar || t.Kind == KindString }

// IsBinary reports whether t is BINARY, VARBINARY or BYTES.
func (t Type) IsBinary() bool { return t.Kind == KindBinary || t.Kind == KindBytes }

// IsTimestamp reports whether t is TIMESTAMP or TIMESTAMP_LTZ.
func (t Type) IsTimestamp() bool { return t.Kind == KindTimestamp || t.Kind == KindTimestampLTZ }

// IsMap reports whether t is MAP or MULTISET, which are stored alike.
func (t Type) IsMap() bool { return t.Kind == KindMap || t.Kind == KindMultiset }

// IsNested reports whether t holds other types.
func (t Type) IsNested() bool { return t.Kind >= KindArray }

// IntegerRange returns the least and greatest values of an integer type.
func (t Type) IntegerRange() (least, greatest int64) {
	least = -1 << (8<<(t.Kind-KindTinyInt) - 1)
	return least, ^least
}

// TicksPerSecond is the unit of a timestamp: the coarsest of milli-, micro- and nanoseconds that holds its
// precision. Event times are therefore milliseconds, and a precision above 6 spans only the years 1678 to 2261.
func (t Type) TicksPerSecond() int64 {
	switch {
	case t.Precision <= 3:
		return 1e3
	case t.Precision <= 6:
		return 1e6
	}
	return 1e9
}

// Equal reports whether t and other are the same type, field names included.
func (t Type) Equal(other Type) bool {
	return t.Kind == other.Kind && t.Precision == other.Precision && t.Scale == other.Scale &&
		slices.EqualFunc(t.Fields, other.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

var kindNames = [...]string{
	"NULL", "BOOLEAN", "TINYINT", "SMALLINT", "INT", "BIGINT", "FLOAT", "DOUBLE", "DECIMAL", "CHAR", "STRING",
	"BINARY", "BYTES", "DATE", "TIME", "TIMESTAMP", "TIMESTAMP_LTZ", "INTERVAL DAY TO SECOND",
	"INTERVAL YEAR TO MONTH", "ARRAY", "MAP", "MULTISET", "ROW",
}

// String returns the type as SQL spells it.
func (t Type) String() string {
	name := kindNames[t.Kind]
	switch t.Kind {
	case KindDecimal:
		return fmt.Sprintf("DECIMAL(%d, %d)", t.Precision, t.Scale)
	case KindChar, KindBinary, KindTime, KindTimestamp, KindTimestampLTZ:
		return fmt.Sprintf("%s(%d)", name, t.Precision)
	case KindString:
		if t.Precision > 0 {
			return fmt.Sprintf("VARCHAR(%d)", t.Precision)
		}
	case KindBytes:
		if t.Precision > 0 {
			return fmt.Sprintf("VARBINARY(%d)", t.Precision)
		}
	case KindArray, KindMultiset:
		return fmt.Sprintf("%s<%s>", name, t.Element())
	case KindMap:
		return fmt.Sprintf("MAP<%s, %s>", t.Fields[0].Type, t.Fields[1].Type)
	case KindRow:
		fields := make([]string, len(t.Fields))
		for i, field := range t.Fields {
			fields[i] = field.Name + " " + field.Type.String()
		}
		return "ROW<" + strings.Join(fields, ", ") + ">"
	}
	return name
}
