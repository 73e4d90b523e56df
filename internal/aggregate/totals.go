package aggregate

import (
	"math"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/types"
)

// totalsKind says how a result follows from the count, the sum and the sum of squares, all of which can be undone.
type totalsKind struct {
	count, mean bool
	zeroIfNone  bool
	spread      *spread
}

// newTotals returns the runner of a call that has a totalsKind. If whole, it sees each row before its retraction,
// so a count of zero means that there are no rows.
func newTotals(call *Call, whole bool) flatRunner {
	switch {
	case call.totals.count:
		return new(count)
	case call.Arg.Type.IsFloating():
		return &floatTotals{totalsKind: *call.totals, whole: whole}
	}
	return &exactTotals{totalsKind: *call.totals, scale: call.Arg.Type.Scale}
}

func (*count) stateType() types.Type { return types.BigInt }

func (c *count) play(steps []Step, _, into *column.Vector) error {
	warmSlots(c.counts, steps)
	for _, step := range steps {
		if c.counts[step.Slot] += int64(step.Op); step.Op == Emit {
			into.Ints = append(into.Ints, c.counts[step.Slot])
		}
	}
	return nil
}

// exactTotals sums integers or decimals.
type exactTotals struct {
	totalsKind
	counts []int64
	sums   []decimal.Value
	scale  int
}

func (t *exactTotals) grow(slots int) {
	t.counts, t.sums = column.Extend(t.counts, slots), column.Extend(t.sums, slots)
}

func (t *exactTotals) play(steps []Step, values, into *column.Vector) error {
	warmSlots(t.counts, steps)
	warmSlots(t.sums, steps)
	for _, step := range steps {
		if step.Op == Emit {
			if err := t.emit(t.sums[step.Slot], t.counts[step.Slot], into); err != nil {
				return err
			}
			continue
		}
		value := exactValue(values, step.Row)
		if step.Op == Retract {
			value = value.Neg()
		}
		var fits bool
		t.counts[step.Slot] += int64(step.Op)
		if t.sums[step.Slot], fits = t.sums[step.Slot].Add(value); !fits {
			return overflowed(into.Type)
		}
	}
	return nil
}

func (t *exactTotals) emit(sum decimal.Value, n int64, into *column.Vector) error {
	if n <= 0 {
		sum = decimal.Value{}
	}
	switch {
	case n <= 0 && !t.zeroIfNone:
		into.AppendNull()
	case t.mean:
		return appendMean(into, sum, t.scale, n)
	case into.Layout == column.Decimals:
		if into.Decimals = append(into.Decimals, sum); !sum.Fits(into.Type.Precision) {
			return overflowed(into.Type)
		}
	default:
		value, fits := sum.Int64()
		least, greatest := into.Type.IntegerRange()
		if into.Ints = append(into.Ints, value); !fits || value < least || value > greatest {
			return overflowed(into.Type)
		}
	}
	return nil
}

func (*exactTotals) stateType() types.Type {
	return types.Tuple(types.BigInt, types.Decimal(types.MaxDecimalPrecision, 0))
}

func (t *exactTotals) export(slots []int32, into *column.Vector) {
	counts, sums := into.Children[0], into.Children[1]
	counts.Ints, sums.Decimals = column.Gather(counts.Ints, t.counts, slots), column.Gather(sums.Decimals, t.sums, slots)
}

func (t *exactTotals) combine(slots, rows []int32, partials *column.Vector) error {
	for i, slot := range slots {
		var fits bool
		t.counts[slot] += partials.Children[0].Ints[rows[i]]
		if t.sums[slot], fits = t.sums[slot].Add(partials.Children[1].Decimals[rows[i]]); !fits {
			return overflowed(partials.Children[1].Type)
		}
	}
	return nil
}

// wide is a number held as the sum of two floats, which gives it about 32 digits. A large value that comes and goes
// then leaves the small ones as they were.
type wide struct{ high, low float64 }

func (w wide) plus(other wide) wide {
	sum := w.high + other.high
	if math.IsInf(sum, 0) {
		return wide{high: sum}
	}
	share := sum - w.high
	low := (w.high - (sum - share)) + (other.high - share) + w.low + other.low
	high := sum + low
	return wide{high, low - (high - sum)}
}

func product(a, b float64) wide {
	high := float64(a * b) // The conversion keeps the compiler from fusing it with what follows.
	return wide{high, math.FMA(a, b, -high)}
}

func (w wide) times(other wide) wide {
	return product(w.high, other.high).plus(wide{high: w.high*other.low + w.low*other.high})
}

// floatTotal counts what is not finite apart, since that could not be subtracted again.
type floatTotal struct {
	count, highs, lows float64 // A NaN counts as both a high and a low infinity, whose sum it is.
	sum, squares       wide
}

func (f *floatTotal) fields() [7]*float64 {
	return [...]*float64{&f.count, &f.highs, &f.lows, &f.sum.high, &f.sum.low, &f.squares.high, &f.squares.low}
}

func (f *floatTotal) value() float64 {
	switch {
	case f.highs > 0 && f.lows > 0:
		return math.NaN()
	case f.highs > 0:
		return math.Inf(1)
	case f.lows > 0:
		return math.Inf(-1)
	}
	return f.sum.high
}

func (f *floatTotal) moments() moments {
	const noise = 1e-28
	scaled := f.squares.times(wide{high: f.count}).plus(f.sum.times(wide{-f.sum.high, -f.sum.low}))
	m := moments{count: f.count, squares: scaled.high / f.count}
	switch {
	case f.highs > 0 || f.lows > 0:
		m.squares = math.NaN()
	case f.count == 1 || m.squares < noise*f.squares.high:
		m.squares = 0
	}
	return m
}

type floatTotals struct {
	totalsKind
	whole bool
	slots []floatTotal
}

func (t *floatTotals) grow(slots int) { t.slots = column.Extend(t.slots, slots) }

func (t *floatTotals) play(steps []Step, values, into *column.Vector) error {
	warmSlots(t.slots, steps)
	for _, step := range steps {
		if step.Op != Emit {
			t.add(&t.slots[step.Slot], values.Floats[step.Row], float64(step.Op))
			continue
		}
		switch total := &t.slots[step.Slot]; {
		case total.count <= 0 && t.zeroIfNone:
			appendFloat(into, 0)
		case total.count <= 0:
			into.AppendNull()
		case t.spread != nil:
			if err := t.spread.appendResult(into, total.moments()); err != nil {
				return err
			}
		case t.mean:
			appendFloat(into, total.value()/total.count)
		default:
			appendFloat(into, total.value())
		}
	}
	return nil
}

func (t *floatTotals) add(total *floatTotal, value, weight float64) {
	switch total.count += weight; {
	case total.count == 0 && t.whole:
		*total = floatTotal{}
	case math.IsNaN(value):
		total.highs, total.lows = total.highs+weight, total.lows+weight
	case math.IsInf(value, 1):
		total.highs += weight
	case math.IsInf(value, -1):
		total.lows += weight
	default:
		if total.sum = total.sum.plus(wide{high: weight * value}); t.spread != nil {
			total.squares = total.squares.plus(product(weight*value, value))
		}
	}
}

func (*floatTotals) stateType() types.Type { return types.Array(types.Double) }

func (t *floatTotals) export(slots []int32, into *column.Vector) {
	for _, slot := range slots {
		for _, field := range t.slots[slot].fields() {
			into.Children[0].Floats = append(into.Children[0].Floats, *field)
		}
		into.EndList()
	}
}

func (t *floatTotals) combine(slots, rows []int32, partials *column.Vector) error {
	for i, slot := range slots {
		var other floatTotal
		for j, field := range other.fields() {
			*field = partials.Children[0].Floats[partials.Offsets[rows[i]]+j]
		}
		total := &t.slots[slot]
		if *total != (floatTotal{}) { // A restore must be exact, or it would retract a sum that it never emitted.
			other = floatTotal{total.count + other.count, total.highs + other.highs, total.lows + other.lows,
				total.sum.plus(other.sum), total.squares.plus(other.squares)}
		}
		*total = other
	}
	return nil
}
