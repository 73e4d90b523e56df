package aggregate

import (
	"fmt"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// count counts rows.
type count struct{ counts []int64 }

func (c *count) grow(slots int) { c.counts = column.Extend(c.counts, slots) }
func (c *count) reset()         { c.counts = c.counts[:0] }

func (c *count) add(slots, _ []int32, _ *column.Vector) error {
	for _, slot := range slots {
		c.counts[slot]++
	}
	return nil
}

func (c *count) combine(slots, rows []int32, partials *column.Vector) error {
	for i, slot := range slots {
		c.counts[slot] += partials.Ints[rows[i]]
	}
	return nil
}

func (c *count) export(slots []int32, into *column.Vector) {
	into.Ints = column.Gather(into.Ints, c.counts, slots)
}

func (c *count) result(slots []int32, into *column.Vector) error {
	c.export(slots, into)
	return nil
}

// cells is one value for each slot, NULL until the slot has seen a row.
type cells[T any] struct {
	values []T
	seen   []bool
}

func (c *cells[T]) grow(slots int) {
	c.values, c.seen = column.Extend(c.values, slots), column.Extend(c.seen, slots)
}

func (c *cells[T]) reset() { c.values, c.seen = c.values[:0], c.seen[:0] }

// appendTo appends the slots' values to values, which is one of into's slices.
func (c *cells[T]) appendTo(values []T, into *column.Vector, slots []int32) []T {
	for i, slot := range slots {
		if !c.seen[slot] {
			into.Nulls.Add(len(values) + i)
		}
	}
	return column.Gather(values, c.values, slots)
}

func bindSum(r Request) *Call {
	t := r.Args[0].Type
	call := &Call{Type: t, Arg: r.Args[0], reversal: reversal{totals: &totalsKind{}}}
	switch {
	case t.IsInteger():
		call.partial, call.create = types.BigInt, func() accumulator { return &intSum{of: t} }
	case t.IsFloating():
		call.partial, call.create = types.Double, func() accumulator { return new(floatSum) }
	case t.Kind == types.KindDecimal:
		call.Type = types.Decimal(types.MaxDecimalPrecision, t.Scale)
		call.partial, call.create = call.Type, func() accumulator { return new(decimalSum) }
	default:
		return nil
	}
	return call
}

// sumOrZero is SUM0.
type sumOrZero struct{ accumulator }

func bindSumOrZero(r Request) *Call {
	call := bindSum(r)
	if call != nil {
		sum := call.create
		call.totals.zeroIfNone, call.create = true, func() accumulator { return sumOrZero{sum()} }
	}
	return call
}

func (s sumOrZero) result(slots []int32, into *column.Vector) error {
	first := into.Len()
	err := s.accumulator.result(slots, into)
	into.Nulls.Truncate(first) // A NULL sum has 0 beneath it.
	return err
}

// intSum adds in 64 bits whatever its type, so that only a result that does not fit is an error.
type intSum struct {
	cells[int64]
	of types.Type
}

func (s *intSum) add(slots, rows []int32, values *column.Vector) error {
	var overflow int64
	for i, slot := range slots {
		before, value := s.values[slot], values.Ints[rows[i]]
		after := before + value
		overflow |= (before ^ after) & (value ^ after)
		s.values[slot], s.seen[slot] = after, true
	}
	if overflow < 0 {
		return overflowed(types.BigInt)
	}
	return nil
}

func (s *intSum) combine(slots, rows []int32, partials *column.Vector) error {
	return s.add(slots, rows, partials)
}

func (s *intSum) export(slots []int32, into *column.Vector) {
	into.Ints = s.appendTo(into.Ints, into, slots)
}

func (s *intSum) result(slots []int32, into *column.Vector) error {
	s.export(slots, into)
	least, greatest := s.of.IntegerRange()
	for _, sum := range into.Ints[len(into.Ints)-len(slots):] {
		if sum < least || sum > greatest {
			return overflowed(s.of)
		}
	}
	return nil
}

func overflowed(t types.Type) error {
	wider := "BIGINT"
	switch t.Kind {
	case types.KindBigInt:
		wider = "DECIMAL(38, 0)"
	case types.KindDecimal:
		wider = "DOUBLE"
	}
	return fmt.Errorf("overflow: the result does not fit %s; cast the argument to %s", t, wider)
}

type floatSum struct{ cells[float64] }

func (s *floatSum) add(slots, rows []int32, values *column.Vector) error {
	for i, slot := range slots {
		s.values[slot] += values.Floats[rows[i]]
		s.seen[slot] = true
	}
	return nil
}

func (s *floatSum) combine(slots, rows []int32, partials *column.Vector) error {
	return s.add(slots, rows, partials)
}

func (s *floatSum) export(slots []int32, into *column.Vector) {
	into.Floats = s.appendTo(into.Floats, into, slots)
}

func (s *floatSum) result(slots []int32, into *column.Vector) error {
	for _, slot := range slots {
		if s.seen[slot] {
			appendFloat(into, s.values[slot])
		} else {
			into.AppendNull()
		}
	}
	return nil
}

func appendFloat(into *column.Vector, value float64) {
	if into.Type.Kind == types.KindFloat {
		value = float64(float32(value))
	}
	into.Floats = append(into.Floats, value)
}

// decimalSum adds decimals, or integers whose sum may pass 64 bits.
type decimalSum struct{ cells[decimal.Value] }

func exactValue(values *column.Vector, row int32) decimal.Value {
	if values.Layout == column.Ints {
		return decimal.FromInt(values.Ints[row])
	}
	return values.Decimals[row]
}

func (s *decimalSum) add(slots, rows []int32, values *column.Vector) error {
	for i, slot := range slots {
		if s.values[slot], s.seen[slot] = s.values[slot].Add(exactValue(values, rows[i])); !s.seen[slot] {
			return overflowed(values.Type)
		}
	}
	return nil
}

func (s *decimalSum) combine(slots, rows []int32, partials *column.Vector) error {
	return s.add(slots, rows, partials)
}

func (s *decimalSum) export(slots []int32, into *column.Vector) {
	into.Decimals = s.appendTo(into.Decimals, into, slots)
}

func (s *decimalSum) result(slots []int32, into *column.Vector) error {
	for _, slot := range slots {
		if !s.values[slot].Fits(into.Type.Precision) {
			return overflowed(into.Type)
		}
	}
	s.export(slots, into)
	return nil
}
