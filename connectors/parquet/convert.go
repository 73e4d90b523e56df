package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// A converter fills an empty vector of a declared type with raw's values, and may take or spoil raw's memory. A
// value that does not fit keeps its place, and is added to misfits.
type converter func(into, raw *column.Vector, misfits *[]misfit)

// misfit is a value that its declared type cannot hold.
type misfit struct {
	at    int
	cause string
}

func doesNotFit(at int, value any, t types.Type) misfit {
	return misfit{at, fmt.Sprintf("%v does not fit %s", value, t)}
}

// newConverter returns nil if stored values cannot be read as the declared type.
func newConverter(stored storedType, declared types.Type, zone *time.Location) converter {
	switch annotation := stored.annotation.(type) {
	case *format.DateType, *format.TimeType, *format.TimestampType, intervalType:
		return timeConverter(stored, declared, zone)
	case *format.DecimalType:
		return decimalConverter(stored, int(annotation.Scale), declared)
	case *format.Float16Type:
		return only(stored.isBytes() && stored.width == 2 && declared.IsFloating(), convertHalves)
	case *format.UUIDType:
		if stored.width == len(uuid.UUID{}) && declared.IsText() {
			return convertUUIDs
		}
	}
	switch {
	case stored.physical == format.Int96:
		return timeConverter(stored, declared, zone)
	case stored.physical == format.Boolean:
		return only(declared.Kind == types.KindBoolean, take)
	case stored.physical == format.Float:
		return only(declared.IsFloating(), take)
	case stored.physical == format.Double:
		return only(declared.Kind == types.KindDouble, take)
	case stored.isInteger():
		return integerConverter(stored, declared)
	case stored.isBytes() && declared.IsText():
		return convertText
	}
	return only(stored.isBytes() && declared.IsBinary(), take)
}

func only(condition bool, convert converter) converter {
	if !condition {
		return nil
	}
	return convert
}

// take converts values that need no change, by trading memory with raw.
func take(into, raw *column.Vector, _ *[]misfit) {
	switch into.Layout {
	case column.Bools:
		into.Bools, raw.Bools = raw.Bools, into.Bools
	case column.Ints:
		into.Ints, raw.Ints = raw.Ints, into.Ints
	case column.Floats:
		into.Floats, raw.Floats = raw.Floats, into.Floats
	case column.Strings:
		into.Offsets, raw.Offsets, into.Data, raw.Data = raw.Offsets, into.Offsets, raw.Data, into.Data
	}
}

func convertText(into, raw *column.Vector, misfits *[]misfit) {
	take(into, raw, misfits)
	// One pass checks every value, provided that no character straddles two.
	valid := utf8.Valid(into.Data)
	for _, start := range into.Offsets {
		valid = valid && (start == len(into.Data) || utf8.RuneStart(into.Data[start]))
	}
	for i := 0; !valid && i < into.Len(); i++ {
		if value := into.Bytes(i); !utf8.Valid(value) {
			*misfits = append(*misfits, misfit{i, text.Quote(value) + " is not valid UTF-8; declare the column as BYTES to read it"})
		}
	}
}

func convertUUIDs(into, raw *column.Vector, _ *[]misfit) {
	for i := range raw.Len() {
		into.AppendString(uuid.UUID(raw.Bytes(i)).String())
	}
}

// convertHalves widens IEEE 754 numbers of 16 bits.
func convertHalves(into, raw *column.Vector, _ *[]misfit) {
	for i := range raw.Len() {
		bits := binary.LittleEndian.Uint16(raw.Bytes(i))
		exponent, fraction := int(bits>>10&31), float64(bits&1023)
		value := math.Ldexp(1024+fraction, exponent-25)
		switch {
		case exponent == 0:
			value = math.Ldexp(fraction, -24)
		case exponent == 31 && fraction == 0:
			value = math.Inf(1)
		case exponent == 31:
			value = math.NaN()
		}
		if bits>>15 != 0 {
			value = -value
		}
		into.Floats = append(into.Floats, value)
	}
}

func (s storedType) isUnsigned() bool {
	integer, ok := s.annotation.(*format.IntType)
	return ok && !integer.IsSigned
}

func integerConverter(stored storedType, declared types.Type) converter {
	unsigned := stored.isUnsigned()
	var convert converter
	switch {
	case declared.IsInteger():
		convert = func(into, raw *column.Vector, misfits *[]misfit) { narrowIntegers(into, raw, unsigned, misfits) }
	case declared.IsFloating():
		convert = func(into, raw *column.Vector, misfits *[]misfit) { floatIntegers(into, raw, unsigned, misfits) }
	case declared.Kind == types.KindDecimal:
		convert = decimalConverter(stored, 0, declared)
	}
	if convert == nil || !unsigned || stored.physical == format.Int64 {
		return convert
	}
	return func(into, raw *column.Vector, misfits *[]misfit) {
		for i := range raw.Ints {
			raw.Ints[i] &= math.MaxUint32
		}
		convert(into, raw, misfits)
	}
}

func formatInteger(value int64, unsigned bool) string {
	if unsigned {
		return strconv.FormatUint(uint64(value), 10)
	}
	return strconv.FormatInt(value, 10)
}

func narrowIntegers(into, raw *column.Vector, unsigned bool, misfits *[]misfit) {
	take(into, raw, misfits)
	least, greatest := into.Type.IntegerRange()
	if unsigned {
		least = 0
	}
	if least == math.MinInt64 {
		return
	}
	for i, value := range into.Ints {
		if value < least || value > greatest {
			*misfits = append(*misfits, doesNotFit(i, formatInteger(value, unsigned), into.Type))
		}
	}
}

func floatIntegers(into, raw *column.Vector, unsigned bool, misfits *[]misfit) {
	for i, value := range raw.Ints {
		number := float64(value)
		if into.Type.Kind == types.KindFloat {
			number = float64(float32(value))
		}
		if number >= 1<<63 || int64(number) != value || unsigned && value < 0 {
			*misfits = append(*misfits, doesNotFit(i, formatInteger(value, unsigned), into.Type))
		}
		into.Floats = append(into.Floats, number)
	}
}

// decimalConverter reads integers or big-endian bytes as numbers with the given scale.
func decimalConverter(stored storedType, scale int, declared types.Type) converter {
	unsigned := stored.isUnsigned()
	possible := (stored.isInteger() || stored.isBytes()) && scale >= 0 && scale <= types.MaxDecimalPrecision &&
		(declared.Kind == types.KindDecimal || declared.IsInteger())
	return only(possible, func(into, raw *column.Vector, misfits *[]misfit) {
		for i := range raw.Len() {
			value, ok := decimalAt(raw, i, unsigned)
			if !appendDecimal(into, value, scale) && ok {
				*misfits = append(*misfits, doesNotFit(i, string(value.Append(nil, scale)), declared))
			} else if !ok {
				*misfits = append(*misfits, doesNotFit(i, "a number of more than 38 digits", declared))
			}
		}
	})
}

// decimalAt returns a raw value, and false if it passes 128 bits.
func decimalAt(raw *column.Vector, i int, unsigned bool) (value decimal.Value, ok bool) {
	if raw.Layout == column.Ints {
		if unsigned {
			return decimal.Value{Lo: uint64(raw.Ints[i])}, true
		}
		return decimal.FromInt(raw.Ints[i]), true
	}
	digits := raw.Bytes(i)
	if len(digits) > 0 {
		value = decimal.FromInt(int64(int8(digits[0])) >> 7)
	}
	for _, b := range digits {
		if value.Hi<<8>>8 != value.Hi {
			return decimal.Value{}, false
		}
		value = decimal.Value{Hi: value.Hi<<8 | int64(value.Lo>>56), Lo: value.Lo<<8 | uint64(b)}
	}
	return value, true
}

// appendDecimal adds a row to a vector of decimals or integers, and reports whether it is exactly the value.
func appendDecimal(into *column.Vector, value decimal.Value, scale int) bool {
	scaled, exact := value, true
	if scale != into.Type.Scale {
		scaled, exact = value.Rescale(scale, into.Type.Scale)
		exact = exact && decimal.Order(scaled, into.Type.Scale, value, scale) == 0
	}
	if into.Layout == column.Decimals {
		into.Decimals = append(into.Decimals, scaled)
		return exact && scaled.Fits(into.Type.Precision)
	}
	integer, fits := scaled.Int64()
	into.Ints = append(into.Ints, integer)
	least, greatest := into.Type.IntegerRange()
	return exact && fits && integer >= least && integer <= greatest
}
