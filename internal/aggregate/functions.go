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
}

var functions = map[string]function{
	"COUNT":        {0, math.MaxInt, "* or values", bindCount},
	"COUNT_IF":     {1, 1, "BOOLEAN", bindCountIf},
	"SUM":          {1, 1, "a number", bindSum},
	"AVG":          {1, 1, "a number", bindAverage},
	"MIN":          {1, 1, "a value that can be ordered", bindExtreme(-1)},
	"MAX":          {1, 1, "a value that can be ordered", bindExtreme(+1)},
	"BOOL_AND":     {1, 1, "BOOLEAN", ofBoolean(bindExtreme(-1))},
	"EVERY":        {1, 1, "BOOLEAN", ofBoolean(bindExtreme(-1))},
	"BOOL_OR":      {1, 1, "BOOLEAN", ofBoolean(bindExtreme(+1))},
	"MIN_BY":       {2, 2, "a value, and one to order it by", bindExtremeBy(-1)},
	"MAX_BY":       {2, 2, "a value, and one to order it by", bindExtremeBy(+1)},
	"FIRST_VALUE":  {1, 1, "a value", bindByArrival(false)},
	"ANY_VALUE":    {1, 1, "a value", bindByArrival(false)},
	"LAST_VALUE":   {1, 1, "a value", bindByArrival(true)},
	"VAR_POP":      {1, 1, "a number", bindSpread(spread{})},
	"VAR_SAMP":     {1, 1, "a number", bindSpread(spread{sample: true})},
	"VARIANCE":     {1, 1, "a number", bindSpread(spread{sample: true})},
	"STDDEV_POP":   {1, 1, "a number", bindSpread(spread{root: true})},
	"STDDEV_SAMP":  {1, 1, "a number", bindSpread(spread{sample: true, root: true})},
	"STDDEV":       {1, 1, "a number", bindSpread(spread{sample: true, root: true})},
	"LISTAGG":      {1, 2, "text, and optionally a constant separator", bindJoined},
	"ARRAY_AGG":    {1, 1, "a value", bindArray},
	"COLLECT_LIST": {1, 1, "a value", bindSparkList},
	"COLLECT_SET":  {1, 1, "a value", func(r Request) *Call { return distinct(bindSparkList(r)) }},
	"COLLECT":      {1, 1, "a value", bindMultiset},
}

func bindCount(r Request) *Call {
	call := &Call{Type: types.BigInt, partial: types.BigInt, create: func() accumulator { return new(count) }}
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
		call := &Call{Type: arg.Type, Arg: arg, partial: arg.Type}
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

func bindByArrival(last bool) func(Request) *Call {
	return func(r Request) *Call {
		// Inside a row, a NULL that was picked differs from nothing picked yet.
		call := pickField(row(r.Args[0]), func(*column.Vector, int, *column.Vector, int) bool { return last })
		if r.Nulls != RespectNulls {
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
	return t.Kind != types.KindMap && t.Kind != types.KindMultiset
}

func row(fields ...*expr.Expr) *expr.Expr { return must(expr.Session{}.Call("ROW", fields...)) }

func present(e *expr.Expr) *expr.Expr { return must(expr.Session{}.Call("IS NOT NULL", e)) }

func cast(e *expr.Expr, to types.Type) *expr.Expr { return must(expr.Session{}.Cast(e, to)) }
