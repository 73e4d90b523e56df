package builtin

import (
	"math"
	"strconv"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var roundings = []function.Definition{
	function.Bound("FLOOR(x NUMBER) NUMBER", "The greatest whole number not above x.", toWhole(math.Floor, decimal.Floor)),
	function.Bound("CEIL or CEILING(x NUMBER) NUMBER", "The least whole number not below x.", toWhole(math.Ceil, decimal.Ceiling)),
	function.Bound("ROUND(x NUMBER, places INTEGER = 0) NUMBER", "x to so many decimal places, which may be negative. A half goes away from zero.",
		toPlaces(decimal.HalfUp)),
	function.Bound("TRUNCATE(x NUMBER, places INTEGER = 0) NUMBER", "x without the digits past so many decimal places.", toPlaces(decimal.Down)),
}

func toWhole(floats func(float64) float64, mode decimal.Rounding) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		scale := c.Result.Scale
		c.Result.Scale = 0
		return byLayout(c.Result, func(n int64) (int64, bool) { return n, true }, floats, func(d decimal.Value) decimal.Value {
			whole, _ := d.Round(scale, 0, mode)
			return whole
		}), nil
	}
}

func toPlaces(mode decimal.Rounding) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		t := c.Result
		if places, ok := c.Int(1); ok && t.Kind == types.KindDecimal && places < int64(t.Scale) {
			c.Result = fitDecimal(wholeDigits(t)+1, int(max(places, 0)))
		}
		return kernel.Rows2(func(out *column.Vector, x kernel.Cell, wanted int64) error {
			const farthest = 400 // Past every digit of a DOUBLE.
			places := int(min(max(wanted, -farthest), farthest))
			var ok bool
			var value decimal.Value
			switch out.Layout {
			case column.Floats:
				rounded, sure := roundClearCase(x.Vector.Floats[x.Row], places)
				if !sure || mode != decimal.HalfUp || t.Kind != types.KindDouble {
					rounded = roundFloat(x.Vector.Floats[x.Row], t, places, mode)
				}
				out.Floats = append(out.Floats, rounded)
				return nil
			case column.Ints:
				value, ok = roundDecimal(decimal.FromInt(x.Vector.Ints[x.Row]), 0, places, 0, mode)
			default:
				value, ok = roundDecimal(x.Vector.Decimals[x.Row], t.Scale, places, out.Type.Scale, mode)
			}
			if !ok {
				return kernel.Overflow(out.Type)
			}
			return cast.AppendDecimal(out, value, out.Type.Scale)
		}), nil
	}
}

// roundDecimal rounds a value to so many places, and returns it at the scale to.
func roundDecimal(value decimal.Value, from, places, to int, mode decimal.Rounding) (decimal.Value, bool) {
	places = min(places, from)
	value, _ = value.Round(from, places, mode) // Dropping digits cannot overflow.
	return value.Rescale(places, to)
}

// roundClearCase rounds a DOUBLE that is too far from a half for the error of scaling it to matter.
func roundClearCase(f float64, places int) (rounded float64, sure bool) {
	const mostPlaces, largest, margin = 15, 1e12, 0.499
	if places < 0 || places > mostPlaces {
		return 0, false
	}
	scaled := float64(f * math.Pow10(places))
	whole := math.RoundToEven(scaled)
	return whole / math.Pow10(places), whole != 0 && math.Abs(whole) < largest && math.Abs(scaled-whole) < margin
}

// roundFloat rounds the decimal that a number prints as, so that 2.675 goes up although it is stored as a little less.
func roundFloat(f float64, t types.Type, places int, mode decimal.Rounding) float64 {
	bits := 64
	if t.Kind == types.KindFloat {
		bits = 32
	}
	var buffer [40]byte
	digits, scale, finite := decimal.Shortest(f, bits)
	if !finite || places >= scale {
		return f
	}
	digits, _ = digits.Round(scale, places, mode)
	if places >= 0 && places <= types.MaxDecimalPrecision && bits == 64 {
		return digits.Float(places)
	}
	rounded, _ := strconv.ParseFloat(string(strconv.AppendInt(append(digits.Append(buffer[:0], 0), 'e'), int64(-places), 10)), bits)
	return rounded
}
