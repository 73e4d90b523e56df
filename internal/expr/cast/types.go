// Package cast converts values between types as Flink does, and knows which conversions happen unasked.
package cast

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/types"
)

// Common returns the narrowest type that both a and b convert to unasked.
func Common(a, b types.Type) (types.Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == types.KindNull, a.Equal(b):
		return b, true
	case a.IsNumeric() && b.IsNumeric():
		return commonNumber(a, b), true
	case a.IsText() && b.IsText():
		return commonString(types.String, a, b), true
	case a.IsBinary() && b.IsBinary():
		return commonString(types.Bytes, a, b), true
	case isDated(a) && b.IsTimestamp(), a.Kind == types.KindTime && b.Kind == types.KindTime:
		b.Precision = max(a.Precision, b.Precision)
		return b, true
	case !sameShape(a, b):
		return types.Type{}, false
	}
	a.Fields = slices.Clone(a.Fields)
	for i, field := range a.Fields {
		var ok bool
		if a.Fields[i].Type, ok = Common(field.Type, b.Fields[i].Type); !ok {
			return types.Type{}, false
		}
	}
	return a, true
}

// commonNumber needs the kind of a to be no later than that of b.
func commonNumber(a, b types.Type) types.Type {
	switch {
	case b.Kind != types.KindDecimal:
		return b
	case a.IsFloating():
		return types.Double
	}
	a = AsDecimal(a)
	whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
	scale := min(max(a.Scale, b.Scale), types.MaxDecimalPrecision-whole)
	return types.Decimal(whole+scale, scale)
}

func commonString(varying, a, b types.Type) types.Type {
	if a.Precision > 0 && b.Precision > 0 {
		varying.Precision = max(a.Precision, b.Precision)
	}
	return varying
}

// AsDecimal returns the DECIMAL that holds every value of an integer type. Other types are returned as they are.
func AsDecimal(t types.Type) types.Type {
	if !t.IsInteger() {
		return t
	}
	return types.Decimal([...]int{3, 5, 10, 19}[t.Kind-types.KindTinyInt], 0)
}

// Assignable reports whether INSERT converts a value of one type to a column of another.
func Assignable(from, to types.Type) bool {
	if sameShape(from, to) {
		return slices.EqualFunc(types.Of(from.Fields), types.Of(to.Fields), Assignable)
	}
	if from.IsNumeric() && to.IsNumeric() {
		return from.Kind <= to.Kind || from.Kind == types.KindDecimal && to.IsFloating()
	}
	return from.Kind == types.KindNull || from.Kind == to.Kind && !from.IsNested() || from.IsText() && to.IsText() ||
		from.IsBinary() && to.IsBinary() || from.IsTimestamp() && to.IsTimestamp() || from.Kind == types.KindTimestamp && isTemporal(to)
}

func sameShape(a, b types.Type) bool {
	return a.IsNested() && a.Kind == b.Kind && len(a.Fields) == len(b.Fields)
}

func isDated(t types.Type) bool { return t.Kind == types.KindDate || t.IsTimestamp() }

func isTemporal(t types.Type) bool { return isDated(t) || t.Kind == types.KindTime }

func isInterval(t types.Type) bool {
	return t.Kind == types.KindIntervalMillis || t.Kind == types.KindIntervalMonths
}
