package builtin

import (
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/calendar"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var timeArithmetic = []function.Definition{
	function.Bound("+(time DATETIME, by INTERVAL) DATETIME",
		"A later time. Adding months stops at the end of a shorter month. A DATE moves by whole days.", shift(1)),
	function.Bound("+(by INTERVAL, time DATETIME) DATETIME", "The same.", swapped(shift(1))),
	function.Bound("-(time DATETIME, by INTERVAL) DATETIME", "An earlier time.", shift(-1)),
	function.Bound("+(a INTERVAL, b INTERVAL) INTERVAL", "The sum of two intervals of one kind.", addition.bindIntervals),
	function.Bound("-(a INTERVAL, b INTERVAL) INTERVAL", "Their difference.", subtraction.bindIntervals),
	function.Bound("-(a INTERVAL) INTERVAL", "The negative.", bindNegate),
	function.Bound("*(a INTERVAL, by NUMBER) INTERVAL", "A multiple of an interval.", multiplication.bindScaling),
	function.Bound("*(by NUMBER, a INTERVAL) INTERVAL", "The same.", swapped(multiplication.bindScaling)),
	function.Bound("/(a INTERVAL, by NUMBER) INTERVAL", "A part of an interval.", division.bindScaling),
}

// swapped binds a function of two arguments with them the other way round.
func swapped(bind binder) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		slices.Reverse(c.Args)
		slices.Reverse(c.Constants)
		k, err := bind(c)
		slices.Reverse(c.Args)
		slices.Reverse(c.Constants)
		reversed := make([]*column.Vector, 2)
		return func(out *column.Vector, args []*column.Vector, n int) error {
			reversed[0], reversed[1] = args[1], args[0]
			return k(out, reversed, n)
		}, err
	}
}

func (o operator) bindIntervals(c *function.Call) (kernel.Kernel, error) {
	_, err := c.Unify(everyArgument)
	return o.onIntegers(types.BigInt), err
}

func (o operator) bindScaling(c *function.Call) (kernel.Kernel, error) {
	if c.Args[1].IsInteger() {
		return o.onIntegers(types.BigInt), nil
	}
	c.Args[1] = types.Double
	check := inRange(c.Result)
	return kernel.Try2(func(interval int64, by float64) (int64, error) {
		scaled := float64(interval) * by
		if o.divides {
			scaled = float64(interval) / by
		}
		return check(int64(scaled), math.Abs(scaled) < 1<<63)
	}), nil
}

// shift adds an interval to a time, or takes it away.
func shift(sign int64) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		unit := span{millis: sign}
		if c.Args[1].Kind == types.KindIntervalMonths {
			unit = span{months: sign}
		}
		c.Result = c.Args[0]
		if c.Result.IsTimestamp() && c.Result.TicksPerSecond() == 1e3 && unit.months == 0 {
			if sign < 0 {
				return subtraction.onIntegers(types.BigInt), nil
			}
			return addition.onIntegers(types.BigInt), nil
		}
		return kernel.Try2(unit.adder(c.Result)), nil
	}
}

// span is a length of time, in one of the two measures that do not convert to each other.
type span struct{ months, millis int64 }

// adder returns a function that adds a multiple of the span to a time of type t. As in Flink, the months of a
// TIMESTAMP_LTZ are counted in UTC.
func (s span) adder(t types.Type) func(at, count int64) (int64, error) {
	const farthestDays = 1 << 31 // Far enough for any use, and near enough that nothing overflows.
	check, perDay := inRange(t), int64(1)
	if t.IsTimestamp() {
		perDay = t.TicksPerSecond() * calendar.SecondsPerDay
	}
	return func(at, count int64) (int64, error) {
		amount, ok := checkedMultiply(count, s.months+s.millis)
		fits := true
		switch {
		case t.Kind == types.KindTime:
			_, at = calendar.FloorDiv(at+count%calendar.MillisPerDay*s.millis, calendar.MillisPerDay)
			return at, nil
		case s.months != 0:
			day, _ := calendar.FloorDiv(at, perDay)
			ok = ok && amount > -farthestDays && amount < farthestDays
			amount, fits = checkedMultiply(calendar.AddMonths(day, amount)-day, perDay)
		case t.Kind == types.KindDate:
			amount /= calendar.MillisPerDay
		default:
			amount, fits = checkedMultiply(amount, perDay/calendar.MillisPerDay)
		}
		at, added := checkedAdd(at, amount)
		return check(at, ok && fits && added && (perDay > 1 || at > -farthestDays && at < farthestDays))
	}
}
