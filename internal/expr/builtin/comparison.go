package builtin

import (
	"bytes"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/decimal"
	"github.com/millrace-engine/millrace/internal/expr/cast"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/types"
)

var comparisons = []function.Definition{
	function.Bound("=(a ANY, b ANY) BOOLEAN",
		"Equal. Numbers compare with numbers, and text is read as a time or a boolean when the other side is one.", compare(relation{equal: true})),
	function.Bound("<> or !=(a ANY, b ANY) BOOLEAN", "Not equal.", compare(relation{less: true, greater: true})),
	function.Bound("<(a ANY, b ANY) BOOLEAN", "Less. Text is ordered by code point; against a number, it is cast to that number's type.",
		compare(relation{less: true})),
	function.Bound("<=(a ANY, b ANY) BOOLEAN", "Less or equal.", compare(relation{less: true, equal: true})),
	function.Bound(">(a ANY, b ANY) BOOLEAN", "Greater.", compare(relation{greater: true})),
	function.Bound(">=(a ANY, b ANY) BOOLEAN", "Greater or equal.", compare(relation{greater: true, equal: true})),
	function.Bound("IS DISTINCT FROM(a ANY, b ANY) BOOLEAN", "Not equal, with NULL as a value like any other.", distinct(true)).As(function.SeesNulls),
	function.Bound("IS NOT DISTINCT FROM or <=>(a ANY, b ANY) BOOLEAN", "Equal, with NULL as a value like any other.",
		distinct(false)).As(function.SeesNulls),
	function.Bound("IN(value ANY, candidate ANY, more ANY...) BOOLEAN", "Whether the value equals a candidate; NULL if a NULL leaves that open.",
		bindIn).As(function.SeesNulls),
	function.New("IS NULL or ISNULL(value ANY) BOOLEAN", "Whether the value is NULL.", isNull(true)).As(function.SeesNulls),
	function.New("IS NOT NULL or ISNOTNULL(value ANY) BOOLEAN", "Whether the value is not NULL.", isNull(false)).As(function.SeesNulls),
	function.Bound("GREATEST(value T, more T...) T", "The greatest value; NULL if any is NULL.", extreme(1)),
	function.Bound("LEAST(value T, more T...) T", "The least value; NULL if any is NULL.", extreme(-1)),
}

// relation is the outcomes of a comparison that make an operator true.
type relation struct{ less, equal, greater bool }

func (r relation) holds(order int) bool {
	return order < 0 && r.less || order == 0 && r.equal || order > 0 && r.greater
}

// makeComparable gives all arguments one type, except exact numbers that no one DECIMAL holds.
func makeComparable(c *function.Call) error {
	readTextAs(c, readsText)
	own := slices.Clone(c.Args)
	common, err := c.Unify(everyArgument)
	if common.Kind == types.KindDecimal && slices.ContainsFunc(own, func(t types.Type) bool { return t.Scale > common.Scale }) {
		for i, t := range own {
			if t.Kind != types.KindNull {
				c.Args[i] = cast.AsDecimal(t)
			}
		}
	}
	return err
}

// readTextAs gives the arguments that are text the type of another argument, if there is a suitable one.
func readTextAs(c *function.Call, suitable func(types.Type) bool) {
	if other := slices.IndexFunc(c.Args, suitable); other >= 0 {
		for i, arg := range c.Args {
			if arg.IsText() {
				c.Args[i] = c.Args[other]
			}
		}
	}
}

func readsText(t types.Type) bool {
	return t.IsTimestamp() || t.Kind == types.KindDate || t.Kind == types.KindTime || t.Kind == types.KindBoolean
}

// order compares values that [makeComparable] has prepared.
func order(a, b kernel.Cell) int {
	if x, y := a.Vector, b.Vector; x.Layout == column.Decimals && !a.IsNull() && !b.IsNull() {
		return decimal.Order(x.Decimals[a.Row], x.Type.Scale, y.Decimals[b.Row], y.Type.Scale)
	}
	return a.Compare(b)
}

func compare(r relation) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		if r.less != r.greater {
			readTextAs(c, types.Type.IsNumeric) // Flink orders text against numbers, but refuses to equate them.
		}
		return r.kernel, makeComparable(c)
	}
}

func (r relation) kernel(out *column.Vector, args []*column.Vector, n int) error {
	a, b := args[0], args[1]
	if r.greater && !r.less {
		a, b, r = b, a, relation{less: true, equal: r.equal}
	}
	results, maskA, maskB := column.Resize(out.Bools, n), kernel.Mask(a), kernel.Mask(b)
	switch {
	case a.Layout == column.Ints:
		compareNumbers(results, r, a.Ints, b.Ints, maskA, maskB)
	case a.Layout == column.Floats:
		compareNumbers(results, r, a.Floats, b.Floats, maskA, maskB)
	case a.Layout == column.Strings && r.less == r.greater:
		for row := range results {
			results[row] = bytes.Equal(a.Bytes(row&maskA), b.Bytes(row&maskB)) == r.equal
		}
	case a.Layout == column.Strings:
		for row := range results {
			results[row] = r.holds(bytes.Compare(a.Bytes(row&maskA), b.Bytes(row&maskB)))
		}
	case a.Layout == column.Decimals && a.Type.Scale == b.Type.Scale:
		for row := range results {
			results[row] = r.holds(a.Decimals[row&maskA].Compare(b.Decimals[row&maskB]))
		}
	default:
		for row := range results {
			results[row] = r.holds(order(kernel.At(a, row), kernel.At(b, row)))
		}
	}
	out.Bools = results
	return nil
}

// compareNumbers takes any relation but > and >=. As in Java, NaN is neither less than, equal to nor greater than anything.
func compareNumbers[T int64 | float64](results []bool, r relation, a, b []T, maskA, maskB int) {
	switch {
	case r.less == r.greater:
		for row := range results {
			results[row] = (a[row&maskA] == b[row&maskB]) == r.equal
		}
	case r.equal:
		for row := range results {
			results[row] = a[row&maskA] <= b[row&maskB]
		}
	default:
		for row := range results {
			results[row] = a[row&maskA] < b[row&maskB]
		}
	}
}

func distinct(wanted bool) binder {
	return func(c *function.Call) (kernel.Kernel, error) {
		return kernel.Func2(func(a, b kernel.Cell) bool { return (order(a, b) != 0) == wanted }), makeComparable(c)
	}
}

func isNull(wanted bool) kernel.Kernel {
	return func(out *column.Vector, args []*column.Vector, n int) error {
		out.Bools = column.Resize(out.Bools, n)
		nulls, mask := args[0].Nulls, kernel.Mask(args[0])
		for row := range out.Bools {
			out.Bools[row] = nulls.Has(row&mask) == wanted
		}
		return nil
	}
}

func extreme(sign int) binder {
	return func(*function.Call) (kernel.Kernel, error) {
		return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
			slices.MaxFunc(args, func(a, b kernel.Cell) int { return sign * a.Compare(b) }).AppendTo(out)
			return nil
		}), nil
	}
}

func bindIn(c *function.Call) (kernel.Kernel, error) {
	if err := makeComparable(c); err != nil {
		return nil, err
	}
	if !slices.Contains(c.Constants[1:], nil) {
		switch column.LayoutOf(c.Args[0]) {
		case column.Ints:
			return inConstants(func(v *column.Vector, row int) int64 { return v.Ints[row] }), nil
		case column.Strings:
			return inConstants(kernel.Text), nil
		}
	}
	return kernel.RowsAll(func(out *column.Vector, args []kernel.Cell) error {
		value, candidates := args[0], args[1:]
		found := slices.ContainsFunc(candidates, func(candidate kernel.Cell) bool { return order(value, candidate) == 0 })
		if value.IsNull() || !found && slices.ContainsFunc(candidates, kernel.Cell.IsNull) {
			return kernel.ErrNull
		}
		out.Bools = append(out.Bools, found)
		return nil
	}), nil
}

// inConstants reads the candidates when it first runs, since only then have they been cast.
func inConstants[T int64 | string](get func(*column.Vector, int) T) kernel.Kernel {
	const few = 8 // Up to here a scan beats a search.
	var sorted []T
	var hasNull bool
	return func(out *column.Vector, args []*column.Vector, n int) error {
		if sorted == nil && !hasNull {
			for _, candidate := range args[1:] {
				if hasNull = hasNull || candidate.IsNull(0); !candidate.IsNull(0) {
					sorted = append(sorted, get(candidate, 0))
				}
			}
			slices.Sort(sorted)
		}
		out.Bools = column.Resize(out.Bools, n)
		in, mask := args[0], kernel.Mask(args[0])
		for row := range out.Bools {
			if len(sorted) <= few {
				out.Bools[row] = slices.Contains(sorted, get(in, row&mask))
			} else {
				_, out.Bools[row] = slices.BinarySearch(sorted, get(in, row&mask))
			}
			if in.IsNull(row&mask) || hasNull && !out.Bools[row] {
				out.Nulls.Add(row)
			}
		}
		return nil
	}
}
