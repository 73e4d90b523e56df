package aggregate

import (
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// percentiles finds some percentiles of each slot's numbers. A value is a row of a number and its weight; a partial
// is a row of a list of those, and how many bits they have lost.
type percentiles struct {
	fractions []float64
	maxPoints int  // The most distinct numbers to keep.
	nearest   bool // Give one of the numbers, not a point between two.
	slots     []distribution
}

func bindPercentile(r Request) *Call {
	weight := expr.Int(types.BigInt, 1)
	if len(r.Args) == 3 {
		if weight = r.Args[2]; !weight.Type.IsInteger() {
			return nil
		}
	}
	return percentiles{maxPoints: math.MaxInt}.bind(r.Args[0], r.Args[1], weight)
}

func bindMedian(r Request) *Call {
	return bindPercentile(Request{Args: []*expr.Expr{r.Args[0], must(expr.Number("0.5"))}})
}

func bindApproximatePercentile(r Request) *Call {
	const defaultPoints, leastPoints, mostPoints = 4096, 64, 1 << 20
	p := percentiles{maxPoints: defaultPoints, nearest: true}
	if len(r.Args) == 3 {
		points, constant := r.Args[2].ConstantValue()
		if !constant || !points.Type.IsInteger() || points.IsNull(0) || points.Ints[0] <= 0 {
			return nil
		}
		p.maxPoints = int(min(max(points.Ints[0], leastPoints), mostPoints))
	}
	return p.bind(r.Args[0], r.Args[1], expr.Int(types.BigInt, 1))
}

func (p percentiles) bind(number, fractions, weight *expr.Expr) *Call {
	result, each := types.Double, fractions.Type
	if each.Kind == types.KindArray {
		result, each = types.Array(types.Double), each.Element()
	}
	if !number.Type.IsNumeric() || !each.IsNumeric() {
		return nil
	}
	given, constant := cast(fractions, result).ConstantValue()
	if constant && given.Layout == column.Lists && !given.IsNull(0) {
		given = given.Children[0]
	}
	if !constant || given.HasNulls() || slices.ContainsFunc(given.Floats, func(f float64) bool { return !(f >= 0 && f <= 1) }) {
		return nil
	}
	p.fractions = given.Floats
	arg := row(cast(number, types.Double), cast(weight, types.BigInt))
	return &Call{Type: result, Arg: arg, partial: types.Tuple(types.Array(arg.Type), types.Int),
		create: func() accumulator { return new(p) }}
}

func (p *percentiles) grow(slots int) { p.slots = column.Extend(p.slots, slots) }

func (p *percentiles) reset() {
	clear(p.slots)
	p.slots = p.slots[:0]
}

func (p *percentiles) add(slots, rows []int32, values *column.Vector) error {
	return p.changeAll(slots, rows, values, Add)
}

func (p *percentiles) retract(slots, rows []int32, values *column.Vector) error {
	return p.changeAll(slots, rows, values, Retract)
}

func (p *percentiles) changeAll(slots, rows []int32, values *column.Vector, op Op) error {
	for i, slot := range slots {
		if err := p.change(&p.slots[slot], values, int(rows[i]), op); err != nil {
			return err
		}
	}
	return nil
}

func (p *percentiles) change(d *distribution, values *column.Vector, row int, op Op) error {
	numbers, weights := values.Children[0], values.Children[1]
	if numbers.IsNull(row) || weights.IsNull(row) || weights.Ints[row] <= 0 {
		return nil
	}
	switch d.add(numbers.Floats[row], int64(op)*weights.Ints[row]); {
	case d.total < 0:
		return overflowed(types.BigInt)
	case d.total == 0:
		*d = distribution{}
	case d.distinct > p.maxPoints:
		d.coarsen(0, p.maxPoints)
	}
	return nil
}

func (p *percentiles) combine(slots, rows []int32, partials *column.Vector) error {
	lists, dropped := partials.Children[0], partials.Children[1]
	for i, row := range rows {
		d := &p.slots[slots[i]]
		d.coarsen(int(dropped.Ints[row]), p.maxPoints)
		for at := lists.Offsets[row]; at < lists.Offsets[row+1]; at++ {
			if err := p.change(d, lists.Children[0], at, Add); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *percentiles) export(slots []int32, into *column.Vector) {
	lists, dropped := into.Children[0], into.Children[1]
	numbers, weights := lists.Children[0].Children[0], lists.Children[0].Children[1]
	for _, slot := range slots {
		for point := range p.slots[slot].all() {
			numbers.Floats, weights.Ints = append(numbers.Floats, point.value()), append(weights.Ints, point.weight)
		}
		lists.EndList()
		dropped.Ints = append(dropped.Ints, int64(p.slots[slot].dropped))
	}
}

func (p *percentiles) result(slots []int32, into *column.Vector) error {
	numbers := into
	if into.Layout == column.Lists {
		numbers = into.Children[0]
	}
	for _, slot := range slots {
		if p.slots[slot].total == 0 || len(p.fractions) == 0 {
			into.AppendNull()
			continue
		}
		for _, fraction := range p.fractions {
			numbers.Floats = append(numbers.Floats, p.percentile(&p.slots[slot], fraction))
		}
		if numbers != into {
			into.EndList()
		}
	}
	return nil
}

func (p *percentiles) percentile(d *distribution, fraction float64) float64 {
	at := func(rank float64) float64 { return d.at(min(int64(min(max(rank, 0), 1<<62)), d.total-1)) }
	if p.nearest {
		return at(math.Ceil(fraction*float64(d.total)) - 1)
	}
	place := fraction * float64(d.total-1)
	below, above := math.Floor(place), math.Ceil(place)
	low, high := at(below), at(above)
	if low == high || below == above {
		return low
	}
	return float64((above-place)*low) + float64((place-below)*high)
}
