package builtin

import (
	"errors"
	"math"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var arithmetic = []function.Definition{
	function.Bound("+(a NUMBER, b NUMBER) NUMBER", "The sum.", addition.bind),
	function.Bound("-(a NUMBER, b NUMBER) NUMBER", "The difference.", subtraction.bind),
	function.Bound("*(a NUMBER, b NUMBER) NUMBER", "The product.", multiplication.bind),
	function.Bound("/(a NUMBER, b NUMBER) NUMBER", "The quotient. That of two integers drops its fraction.", division.bind),
	function.Bound("% or MOD(a NUMBER, b NUMBER) NUMBER", "The remainder, with the sign of a.", bindRemainder),
	function.Bound("-(a NUMBER) NUMBER", "The negative.", bindNegate),
}

// operator is one of + - * / % for each way that numbers are stored.
type operator struct {
	ints        func(integers) (failed int)
	floats      func(results, a, b []float64, maskA, maskB int)
	decimals    func(a decimal.Value, aScale int, b decimal.Value, bScale, scale int) (decimal.Value, bool)
	decimalType func(a, b types.Type) (whole, scale int) // The digits before and after the point.
	divides     bool
}

var (
	addition       = operator{integers.add, addFloats, decimal.Sum, sumDigits, false}
	subtraction    = operator{integers.subtract, subtractFloats, subtractDecimals, sumDigits, false}
	multiplication = operator{integers.multiply, multiplyFloats, decimal.Multiply, productDigits, false}
	division       = operator{integers.divide, divideFloats, decimal.Divide, quotientDigits, true}
	remainder      = operator{integers.remainder, remainderFloats, decimal.Remainder, remainderDigits, true}
)

var errDivisionByZero = errors.New("division by zero; NULLIF(divisor, 0) would give NULL instead")

func (o operator) bind(c *function.Call) (kernel.Kernel, error) {
	c.Result, _ = cast.Common(c.Args[0], c.Args[1])
	switch {
	case c.Result.IsInteger():
		return o.onIntegers(c.Result), nil
	case c.Result.IsFloating():
		c.Args[0], c.Args[1] = c.Result, c.Result
		return o.onFloats, nil
	}
	c.Args[0], c.Args[1] = cast.AsDecimal(c.Args[0]), cast.AsDecimal(c.Args[1])
	c.Result = fitDecimal(o.decimalType(c.Args[0], c.Args[1]))
	return o.onDecimals, nil
}

func bindRemainder(c *function.Call) (kernel.Kernel, error) {
	dividend, by := c.Args[0], c.Args[1]
	k, err := remainder.bind(c)
	if by.IsInteger() && !dividend.IsFloating() && dividend.Scale == 0 {
		c.Args[1], c.Result = by, by // The remainder is smaller than the divisor.
		if !dividend.IsInteger() {
			k = kernel.Try2(wholeRemainder)
		}
	}
	return k, err
}

func wholeRemainder(dividend decimal.Value, by int64) (int64, error) {
	rest, ok := decimal.Remainder(dividend, 0, decimal.FromInt(by), 0, 0)
	if !ok {
		return 0, errDivisionByZero
	}
	n, _ := rest.Int64()
	return n, nil
}

func (o operator) failure(out *column.Vector, row int, byZero bool) error {
	if o.divides && byZero {
		return kernel.Fail(row, errDivisionByZero)
	}
	return kernel.Fail(row, kernel.Overflow(out.Type))
}

// onIntegers computes within the range of the integer type t.
func (o operator) onIntegers(t types.Type) kernel.Kernel {
	least, greatest := t.IntegerRange()
	return func(out *column.Vector, args []*column.Vector, n int) error {
		out.Ints = column.Resize(out.Ints, n)
		a, b := args[0], args[1]
		if row := o.ints(integers{out.Ints, a.Ints, b.Ints, kernel.Mask(a), kernel.Mask(b), out.Nulls, least, greatest}); row >= 0 {
			return o.failure(out, row, b.Ints[row&kernel.Mask(b)] == 0)
		}
		return nil
	}
}

func (o operator) onFloats(out *column.Vector, args []*column.Vector, n int) error {
	out.Floats = column.Resize(out.Floats, n)
	o.floats(out.Floats, args[0].Floats, args[1].Floats, kernel.Mask(args[0]), kernel.Mask(args[1]))
	if out.Type.Kind == types.KindFloat {
		for row, f := range out.Floats {
			out.Floats[row] = float64(float32(f))
		}
	}
	return nil
}

func (o operator) onDecimals(out *column.Vector, args []*column.Vector, n int) error {
	out.Decimals = column.Resize(out.Decimals, n)
	a, b, maskA, maskB := args[0], args[1], kernel.Mask(args[0]), kernel.Mask(args[1])
	for row := range out.Decimals {
		result, ok := o.decimals(a.Decimals[row&maskA], a.Type.Scale, b.Decimals[row&maskB], b.Type.Scale, out.Type.Scale)
		if (!ok || !result.Fits(out.Type.Precision)) && !out.IsNull(row) {
			return o.failure(out, row, b.Decimals[row&maskB].Sign() == 0)
		}
		out.Decimals[row] = result
	}
	return nil
}

func subtractDecimals(a decimal.Value, aScale int, b decimal.Value, bScale, scale int) (decimal.Value, bool) {
	return decimal.Sum(a, aScale, b.Neg(), bScale, scale)
}

// leastScale is how many fractional digits a quotient has at least, and a crowded result keeps.
const leastScale = 6

// fitDecimal gives up fractional digits when a result needs too many in all.
func fitDecimal(whole, scale int) types.Type {
	scale = min(scale, max(types.MaxDecimalPrecision-whole, leastScale))
	return types.Decimal(min(whole+scale, types.MaxDecimalPrecision), scale)
}

func wholeDigits(t types.Type) int { return t.Precision - t.Scale }

func sumDigits(a, b types.Type) (whole, scale int) {
	return max(wholeDigits(a), wholeDigits(b)) + 1, max(a.Scale, b.Scale)
}

func productDigits(a, b types.Type) (whole, scale int) {
	return wholeDigits(a) + wholeDigits(b) + 1, a.Scale + b.Scale
}

func quotientDigits(a, b types.Type) (whole, scale int) {
	return wholeDigits(a) + b.Scale, max(leastScale, a.Scale+b.Precision+1)
}

func remainderDigits(a, b types.Type) (whole, scale int) {
	return min(wholeDigits(a), wholeDigits(b)), max(a.Scale, b.Scale)
}

func bindNegate(c *function.Call) (kernel.Kernel, error) {
	return byLayout(c.Result, func(n int64) (int64, bool) { return -n, n != math.MinInt64 },
		func(f float64) float64 { return -f }, decimal.Value.Neg), nil
}

// byLayout lifts a function that keeps its argument's type, given a version for each way that numbers are stored.
func byLayout(t types.Type, ints func(int64) (int64, bool), floats func(float64) float64, decimals func(decimal.Value) decimal.Value) kernel.Kernel {
	switch column.LayoutOf(t) {
	case column.Floats:
		return kernel.Func1(floats)
	case column.Decimals:
		return kernel.Func1(decimals)
	}
	check := inRange(t)
	return kernel.Try1(func(n int64) (int64, error) { return check(ints(n)) })
}

// inRange returns a function that turns a result which was lost, or is outside t, into an error.
func inRange(t types.Type) func(n int64, ok bool) (int64, error) {
	least, greatest := types.BigInt.IntegerRange()
	if t.IsInteger() {
		least, greatest = t.IntegerRange()
	}
	return func(n int64, ok bool) (int64, error) {
		if !ok || n < least || n > greatest {
			return 0, kernel.Overflow(t)
		}
		return n, nil
	}
}
