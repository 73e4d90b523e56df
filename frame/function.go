package frame

import (
	"cmp"
	"fmt"
	"time"
	"unsafe"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/sql"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/stream/agg"
)

// Function is a Go function that SQL and frames can call. It must be safe for concurrent use, and give the same result
// for the same arguments. A struct is a ROW, a slice an ARRAY, and a nil pointer NULL. A panic in it fails the job.
type Function sql.Function

// Func makes a scalar function. It is not called for a NULL, which gives NULL.
func Func[A, R any](name string, f func(A) R) Function {
	return TryFunc(name, func(a A) (R, error) { return f(a), nil })
}

// TryFunc is like [Func], for a function whose error stops the job.
func TryFunc[A, R any](name string, f func(A) (R, error)) Function {
	return scalar(name, 1, func() ([]parameter, func(int) (R, error)) {
		a := new(argument[A])
		return []parameter{a}, func(row int) (R, error) { return f(a.at(row)) }
	})
}

// Func2 is like [Func], with two arguments.
func Func2[A, B, R any](name string, f func(A, B) R) Function {
	return scalar(name, 2, func() ([]parameter, func(int) (R, error)) {
		a, b := new(argument[A]), new(argument[B])
		return []parameter{a, b}, func(row int) (R, error) { return f(a.at(row), b.at(row)), nil }
	})
}

// Func3 is like [Func], with three arguments. For more, take a struct and pass a ROW.
func Func3[A, B, C, R any](name string, f func(A, B, C) R) Function {
	return scalar(name, 3, func() ([]parameter, func(int) (R, error)) {
		a, b, c := new(argument[A]), new(argument[B]), new(argument[C])
		return []parameter{a, b, c}, func(row int) (R, error) { return f(a.at(row), b.at(row), c.at(row)), nil }
	})
}

// TableFunc makes a function for LATERAL TABLE(name(x)) and [Frame.Explode], with a row for each of its results. The
// fields of a struct are its columns.
func TableFunc[A, R any](name string, f func(A) []R) Function { return Func(name, f) }

// parameter is one argument of a call, on one goroutine.
type parameter interface {
	// bind returns the type that a value of the given one is to be converted to.
	bind(given types.Type) (types.Type, error)
	load(*column.Vector)
}

type argument[T any] struct {
	column *govalue.Column[T]
	values []T // One for each row, or one for them all.
}

func (a *argument[T]) bind(given types.Type) (_ types.Type, err error) {
	if a.column, err = govalue.ColumnFor[T](); err != nil {
		return given, err
	}
	if !bridge.Converts(given, a.column.Type) {
		err = fmt.Errorf("it takes %s, and was given %s", a.column.Type, given)
	}
	return a.column.Type, err
}

func (a *argument[T]) load(v *column.Vector) {
	a.values = column.Resize(a.values, v.Len())
	a.column.Get(a.values, v, 0)
}

func (a *argument[T]) at(row int) T { return a.values[min(row, len(a.values)-1)] }

func scalar[R any](name string, arity int, open func() ([]parameter, func(row int) (R, error))) Function {
	signature := "F(" + [...]string{1: "a ANY", 2: "a ANY, b ANY", 3: "a ANY, b ANY, c ANY"}[arity] + ") ANY"
	bind := func(call *function.Call) (kernel.Kernel, error) {
		result, err := govalue.ColumnFor[R]()
		if err != nil {
			return nil, err
		}
		parameters, compute := open()
		for i, p := range parameters {
			if call.Args[i], err = p.bind(call.Args[i]); err != nil {
				return nil, fmt.Errorf("argument %d: %w", i+1, err)
			}
		}
		call.Result = result.Type
		return lift(name, parameters, compute, result), nil
	}
	return Function{Name: name, Overloads: []function.Definition{function.Bound(signature, "", bind)}}
}

func lift[R any](name string, parameters []parameter, compute func(row int) (R, error), result *govalue.Column[R]) kernel.Kernel {
	var results []R
	where := "function " + name
	return func(out *column.Vector, args []*column.Vector, n int) (err error) {
		defer govalue.Guard(where, &err)
		for i, p := range parameters {
			p.load(args[i])
		}
		results = column.Extend(results[:0], n)
		for row := 0; row < n && err == nil; row++ {
			if !out.IsNull(row) {
				results[row], err = compute(row)
			}
		}
		result.Put(out, results)
		return err
	}
}

// AggregateFunc makes an aggregate function, which skips NULLs. It works in every kind of window and group.
func AggregateFunc[T, S, R any](name string, a agg.Accumulator[T, S, R]) Function {
	return Function{Name: name, Aggregate: func(request aggregate.Request) (*aggregate.Call, error) {
		if len(request.Args) != 1 || a.Add == nil || a.Merge == nil || a.Result == nil {
			return nil, fmt.Errorf("%s takes one argument, and its Accumulator needs Add, Merge and Result", name)
		}
		var in argument[T]
		wanted, err := in.bind(request.Args[0].Type)
		out, outErr := govalue.ColumnFor[R]()
		if err = cmp.Or(err, outErr); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		arg, err := expr.Session{Zone: time.UTC}.Cast(request.Args[0], wanted)
		if err != nil {
			return nil, err
		}
		call, err := aggregate.Custom[T, S, R]{Label: request.String(), Arg: arg, Type: out.Type,
			Read:  func(from *column.Vector, row int, into *T) { in.column.Get(unsafe.Slice(into, 1), from, row) },
			Write: func(into *column.Vector, result *R) { out.Put(into, unsafe.Slice(result, 1)) },
			Start: a.Start, Add: a.Add, Merge: a.Merge, Result: a.Result}.Call()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return request.Refine(call), nil
	}}
}
