package cast

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

// betweenNumbers also covers booleans and intervals, which convert to and from numbers.
func betweenNumbers(from, to types.Type) converter {
	switch {
	case from.Kind == types.KindBoolean && to.IsNumeric():
		return func(out, in *column.Vector, row int) error {
			if in.Bools[row] {
				return appendInteger(out, 1)
			}
			return appendInteger(out, 0)
		}
	case from.IsInteger() && (to.IsNumeric() || to.Kind == types.KindBoolean || isInterval(to)), isInterval(from) && to.IsInteger():
		return func(out, in *column.Vector, row int) error { return appendInteger(out, in.Ints[row]) }
	case from.IsFloating() && (to.IsNumeric() || to.Kind == types.KindBoolean):
		return func(out, in *column.Vector, row int) error { return appendFloat(out, in.Floats[row]) }
	case from.Kind == types.KindDecimal && (to.IsNumeric() || to.Kind == types.KindBoolean):
		return func(out, in *column.Vector, row int) error { return AppendDecimal(out, in.Decimals[row], from.Scale) }
	}
	return nil
}

func appendInteger(out *column.Vector, n int64) error {
	switch out.Layout {
	case column.Bools:
		out.Bools = append(out.Bools, n != 0)
	case column.Floats:
		return appendFloat(out, float64(n))
	case column.Decimals:
		return AppendDecimal(out, decimal.FromInt(n), 0)
	default:
		if out.Type.IsInteger() {
			if least, greatest := out.Type.IntegerRange(); n < least || n > greatest {
				return kernel.Overflow(out.Type)
			}
		}
		out.Ints = append(out.Ints, n)
	}
	return nil
}

func appendFloat(out *column.Vector, f float64) error {
	switch out.Type.Kind {
	case types.KindBoolean:
		out.Bools = append(out.Bools, f != 0)
	case types.KindFloat:
		out.Floats = append(out.Floats, float64(float32(f)))
	case types.KindDouble:
		out.Floats = append(out.Floats, f)
	case types.KindDecimal:
		value, ok := decimal.FromFloat(f, out.Type.Scale)
		out.Decimals = append(out.Decimals, value)
		return overflowUnless(ok && value.Fits(out.Type.Precision), out)
	default:
		if f >= -1<<63 && f < 1<<63 {
			return appendInteger(out, int64(f))
		}
		return kernel.Overflow(out.Type)
	}
	return nil
}

// AppendDecimal converts a decimal to the type of a vector of numbers, and appends it.
func AppendDecimal(out *column.Vector, value decimal.Value, scale int) error {
	switch out.Layout {
	case column.Bools, column.Floats:
		return appendFloat(out, value.Float(scale))
	case column.Decimals:
		value, ok := value.Rescale(scale, out.Type.Scale)
		out.Decimals = append(out.Decimals, value)
		return overflowUnless(ok && value.Fits(out.Type.Precision), out)
	}
	value, _ = value.Round(scale, 0, decimal.Down)
	if n, ok := value.Int64(); ok {
		return appendInteger(out, n)
	}
	return kernel.Overflow(out.Type)
}

func overflowUnless(ok bool, out *column.Vector) error {
	if ok {
		return nil
	}
	return kernel.Overflow(out.Type)
}
