package aggregate

import (
	"math"
	"math/bits"
	"strconv"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// meanType is the type of AVG and of the measures of spread: the argument's, with at least six places for a decimal.
func meanType(t types.Type) types.Type {
	if t.Kind == types.KindDecimal {
		return types.Decimal(types.MaxDecimalPrecision, max(6, t.Scale))
	}
	return t
}

func bindAverage(r Request) *Call {
	t := r.Args[0].Type
	if !t.IsNumeric() {
		return nil
	}
	total, newSum := types.Decimal(types.MaxDecimalPrecision, t.Scale), func() accumulator { return new(decimalSum) }
	if t.IsFloating() {
		total, newSum = types.Double, func() accumulator { return new(floatSum) }
	}
	return &Call{Type: meanType(t), Arg: r.Args[0], partial: types.Tuple(total, types.BigInt), reversal: reversal{totals: &totalsKind{mean: true}},
		create: func() accumulator { return &average{sum: newSum(), totals: column.New(total)} }}
}

type average struct {
	sum    accumulator
	count  count
	totals *column.Vector
}

func (a *average) grow(slots int) { a.sum.grow(slots); a.count.grow(slots) }
func (a *average) reset()         { a.sum.reset(); a.count.reset() }

func (a *average) add(slots, rows []int32, values *column.Vector) error {
	if err := a.sum.add(slots, rows, values); err != nil {
		return err
	}
	return a.count.add(slots, rows, values)
}

func (a *average) combine(slots, rows []int32, partials *column.Vector) error {
	// A NULL total has 0 beneath it, and it is the count that says whether there is a result.
	if err := a.sum.combine(slots, rows, partials.Children[0]); err != nil {
		return err
	}
	return a.count.combine(slots, rows, partials.Children[1])
}

func (a *average) export(slots []int32, into *column.Vector) {
	a.sum.export(slots, into.Children[0])
	a.count.export(slots, into.Children[1])
}

func (a *average) result(slots []int32, into *column.Vector) error {
	a.totals.Reset()
	a.sum.export(slots, a.totals)
	for i, slot := range slots {
		switch n := a.count.counts[slot]; {
		case n == 0:
			into.AppendNull()
		case into.Layout == column.Floats:
			appendFloat(into, a.totals.Floats[i]/float64(n))
		default:
			if err := appendMean(into, a.totals.Decimals[i], a.totals.Type.Scale, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendMean appends the mean of n integers or decimals, whose total has the given scale.
func appendMean(into *column.Vector, total decimal.Value, scale int, n int64) error {
	if into.Layout == column.Ints {
		if total.Abs().Hi >= n { // Only the retraction of a row that never came can cause this.
			return overflowed(into.Type)
		}
		into.Ints = append(into.Ints, truncatedMean(total, n))
		return nil
	}
	mean, ok := decimal.Divide(total, scale, decimal.FromInt(n), 0, into.Type.Scale)
	if into.Decimals = append(into.Decimals, mean); !ok || !mean.Fits(into.Type.Precision) {
		return overflowed(into.Type)
	}
	return nil
}

// truncatedMean divides the total of n 64-bit integers by n, which gives one too.
func truncatedMean(total decimal.Value, n int64) int64 {
	if total.Hi < 0 {
		return -truncatedMean(total.Neg(), n)
	}
	mean, _ := bits.Div64(uint64(total.Hi), total.Lo, uint64(n))
	return int64(mean)
}

// spread computes a variance or its root from moments that are kept about the mean, where sums of squares would
// lose their digits to cancellation.
type spread struct {
	sample, root bool
	moments      []moments
}

type moments struct{ count, mean, squares float64 }

func (m *moments) merge(other moments) {
	if m.count == 0 {
		*m = other              // Exactly, so that a restore retracts what was emitted.
		m.squares += 0 * m.mean // NaN if the mean is not finite.
	} else if other.count > 0 {
		count, distance := m.count+other.count, other.mean-m.mean
		m.squares += other.squares + distance*distance*m.count*other.count/count
		m.mean, m.count = m.mean+distance*other.count/count, count
	}
}

func bindSpread(kind spread) func(Request) *Call {
	return func(r Request) *Call {
		if !r.Args[0].Type.IsNumeric() {
			return nil
		}
		return &Call{Type: meanType(r.Args[0].Type), Arg: cast(r.Args[0], types.Double),
			partial: types.Tuple(types.Double, types.Double, types.Double), reversal: reversal{totals: &totalsKind{spread: &kind}},
			create: func() accumulator { return new(kind) }}
	}
}

func (s *spread) grow(slots int) { s.moments = column.Extend(s.moments, slots) }
func (s *spread) reset()         { s.moments = s.moments[:0] }

func (s *spread) add(slots, rows []int32, values *column.Vector) error {
	for i, slot := range slots {
		s.moments[slot].merge(moments{count: 1, mean: values.Floats[rows[i]]})
	}
	return nil
}

func (s *spread) combine(slots, rows []int32, partials *column.Vector) error {
	counts, means, squares := partials.Children[0].Floats, partials.Children[1].Floats, partials.Children[2].Floats
	for i, row := range rows {
		s.moments[slots[i]].merge(moments{counts[row], means[row], squares[row]})
	}
	return nil
}

func (s *spread) export(slots []int32, into *column.Vector) {
	for _, slot := range slots {
		m := s.moments[slot]
		for i, value := range [...]float64{m.count, m.mean, m.squares} {
			into.Children[i].Floats = append(into.Children[i].Floats, value)
		}
	}
}

func (s *spread) result(slots []int32, into *column.Vector) error {
	for _, slot := range slots {
		if err := s.appendResult(into, s.moments[slot]); err != nil {
			return err
		}
	}
	return nil
}

func (s *spread) appendResult(into *column.Vector, m moments) error {
	if s.sample {
		m.count--
	}
	if m.count <= 0 {
		into.AppendNull()
		return nil
	}
	if into.Layout == column.Ints {
		// Flink works in integers here, which rounds the squares up and then the quotient down.
		const noise = 1e-12
		m.squares = math.Ceil(m.squares * (1 - noise))
	}
	value := m.squares / m.count
	if s.root {
		value = math.Sqrt(value)
	}
	if !appendNumber(into, value) {
		return overflowed(into.Type)
	}
	return nil
}

// appendNumber appends a value that is not negative to a vector of any numeric type, if it fits.
func appendNumber(into *column.Vector, value float64) bool {
	switch into.Layout {
	case column.Floats:
		appendFloat(into, value)
		return true
	case column.Ints:
		_, greatest := into.Type.IntegerRange()
		into.Ints = append(into.Ints, int64(value))
		return value < float64(greatest)+1
	}
	var digits [32]byte
	exact, err := decimal.Parse(strconv.AppendFloat(digits[:0], value, 'e', -1, 64), into.Type.Precision, into.Type.Scale)
	into.Decimals = append(into.Decimals, exact)
	return err == nil
}
