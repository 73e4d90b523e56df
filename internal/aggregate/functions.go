package aggregate

import (
	"math"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// function is an entry of the registry. bind returns nil if the arguments' types do not suit it.
type function struct {
	minArgs, maxArgs int
	takes            string
	bind             func(Request) *Call
	doc              string
}

const takesFractions = "a number, a constant from 0 to 1 or an array of them"

var functions = map[string]function{
	"COUNT": {0, math.MaxInt, "* or values", bindCount,
		"How many rows there are, or how many have no NULL among the values."},
	"COUNT_IF": {1, 1, "BOOLEAN", bindCountIf, "How many values are TRUE."},
	"APPROX_COUNT_DISTINCT": {1, math.MaxInt, "values", bindCardinality,
		"How many distinct values there are: exact up to 1,024, then with a standard error of 0.8%, in 16 KiB a group."},
	"SUM":      {1, 1, "a number", bindSum, "The sum."},
	"SUM0":     {1, 1, "a number", bindSumOrZero, "The sum, which is 0 for no values."},
	"$SUM0":    {1, 1, "a number", bindSumOrZero, "The same as SUM0."},
	"AVG":      {1, 1, "a number", bindAverage, "The mean. That of integers is truncated."},
	"MIN":      {1, 1, "a value that can be ordered", bindExtreme(-1), "The least value."},
	"MAX":      {1, 1, "a value that can be ordered", bindExtreme(+1), "The greatest value."},
	"BOOL_AND": {1, 1, "BOOLEAN", ofBoolean(bindExtreme(-1)), "Whether every value is TRUE."},
	"EVERY":    {1, 1, "BOOLEAN", ofBoolean(bindExtreme(-1)), "The same as BOOL_AND."},
	"BOOL_OR":  {1, 1, "BOOLEAN", ofBoolean(bindExtreme(+1)), "Whether any value is TRUE."},
	"MIN_BY": {2, 2, "a value, and one to order it by", bindExtremeBy(-1),
		"The value of the row that is first in that order."},
	"MAX_BY": {2, 2, "a value, and one to order it by", bindExtremeBy(+1),
		"The value of the row that is last in that order."},
	"FIRST_VALUE": {1, 1, "a value", bindByArrival(firstArrival),
		"The first value to arrive. With RESPECT NULLS it can be NULL."},
	"ANY_VALUE": {1, 1, "a value", bindByArrival(firstArrival), "One of the values."},
	"LAST_VALUE": {1, 1, "a value", bindByArrival(lastArrival),
		"The last value to arrive. With RESPECT NULLS it can be NULL."},
	"SINGLE_VALUE": {1, 1, "a value", bindSingle, "The value of the only row. A second row is an error."},
	"VAR_POP":      {1, 1, "a number", bindSpread(spread{}), "The variance of a population."},
	"VAR_SAMP":     {1, 1, "a number", bindSpread(spread{sample: true}), "The variance of a sample."},
	"VARIANCE":     {1, 1, "a number", bindSpread(spread{sample: true}), "The same as VAR_SAMP."},
	"STDDEV_POP": {1, 1, "a number", bindSpread(spread{root: true}),
		"The standard deviation of a population."},
	"STDDEV_SAMP": {1, 1, "a number", bindSpread(spread{sample: true, root: true}),
		"The standard deviation of a sample."},
	"STDDEV": {1, 1, "a number", bindSpread(spread{sample: true, root: true}), "The same as STDDEV_SAMP."},
	"PERCENTILE": {2, 3, takesFractions + ", and optionally how often the row counts", bindPercentile,
		"The exact percentile, or an array of them, as a DOUBLE between the two nearest values."},
	"MEDIAN": {1, 1, "a number", bindMedian, "The same as PERCENTILE at 0.5."},
	"APPROX_PERCENTILE": {2, 3, takesFractions + ", and optionally a constant size", bindApproximatePercentile,
		"The value at that rank, as a DOUBLE. Past 4,096 distinct values, or the size, they lose low bits until no more are left."},
	"PERCENTILE_APPROX": {2, 3, takesFractions + ", and optionally a constant size", bindApproximatePercentile,
		"The same as APPROX_PERCENTILE."},
	"LISTAGG": {1, 2, "text, and optionally a constant separator", bindJoined,
		"The values joined, by default with commas."},
	"ARRAY_AGG": {1, 1, "a value", bindArray,
		"An array of the values, NULLs too unless it says IGNORE NULLS."},
	"COLLECT_LIST": {1, 1, "a value", bindSparkList, "An array of the values, which is empty for none."},
	"COLLECT_SET": {1, 1, "a value", func(r Request) *Call { return distinct(bindSparkList(r)) },
		"An array of the distinct values, which is empty for none."},
	"COLLECT": {1, 1, "a value", bindMultiset, "A multiset of the values."},
	"JSON_ARRAYAGG": {2, 2, "a value [ABSENT | NULL ON NULL]", bindJSON("JSON_ARRAY", "[]"),
		"A JSON array of the values."},
	"JSON_OBJECTAGG": {3, 3, "[KEY] text VALUE a value [NULL | ABSENT ON NULL]", bindJSON("JSON_OBJECT", "{}"),
		"A JSON object with its keys in order. A repeated key is an error; where rows can be retracted, its last value wins."},
}

func bindCount(r Request) *Call {
	call := &Call{Type: types.BigInt, partial: types.BigInt, reversal: reversal{totals: &totalsKind{count: true}},
		create: func() accumulator { return new(count) }}
	switch {
	case len(r.Args) == 1:
		call.Arg = r.Args[0]
	case len(r.Args) > 1:
		call.Arg = row(r.Args...)
		for _, arg := range r.Args {
			call.Filter = both(call.Filter, present(arg))
		}
	}
	return call
}

var bindCountIf = ofBoolean(func(r Request) *Call {
	call := bindCount(Request{})
	call.Filter = r.Args[0]
	return call
})

func ofBoolean(bind func(Request) *Call) func(Request) *Call {
	return func(r Request) *Call {
		if r.Args[0].Type.Kind != types.KindBoolean {
			return nil
		}
		return bind(r)
	}
}

func bindExtreme(sign int) func(Request) *Call {
	return func(r Request) *Call {
		arg := r.Args[0]
		call := &Call{Type: arg.Type, Arg: arg, partial: arg.Type, reversal: reversal{prefer: byValue(sign)}}
		switch {
		case !orderable(arg.Type):
			return nil
		case column.LayoutOf(arg.Type) == column.Ints:
			call.create = func() accumulator { return &intExtreme{least: sign < 0} }
		default:
			call.create = func() accumulator { return newPick(arg.Type, byValue(sign)) }
		}
		return call
	}
}

func bindExtremeBy(sign int) func(Request) *Call {
	return func(r Request) *Call {
		if !orderable(r.Args[1].Type) {
			return nil
		}
		call := pickField(row(r.Args...), func(a *column.Vector, i int, b *column.Vector, j int) bool {
			return byValue(sign)(a.Children[1], i, b.Children[1], j)
		})
		call.Filter = present(r.Args[1])
		return call
	}
}

func bindByArrival(by arrival) func(Request) *Call {
	return func(r Request) *Call {
		// Inside a row, a NULL that was picked differs from nothing picked yet.
		call := pickField(row(r.Args[0]), byArrival(by == lastArrival))
		if call.arrival = by; r.Nulls != RespectNulls {
			call.Filter = present(r.Args[0])
		}
		return call
	}
}

func orderable(t types.Type) bool {
	for _, field := range t.Fields {
		if !orderable(field.Type) {
			return false
		}
	}
	return !t.IsMap()
}

func row(fields ...*expr.Expr) *expr.Expr { return must(expr.Session{}.Call("ROW", fields...)) }

func present(e *expr.Expr) *expr.Expr { return must(expr.Session{}.Call("IS NOT NULL", e)) }

func cast(e *expr.Expr, to types.Type) *expr.Expr { return must(expr.Session{}.Cast(e, to)) }
