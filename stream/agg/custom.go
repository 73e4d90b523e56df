package agg

import (
	"errors"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/stream/internal/fold"
)

// Accumulator is an aggregate function of your own, whose running state is an S. Parts of a window are accumulated
// apart and then merged, so the result should not depend on how values are grouped or ordered. Add and Merge may
// change the state that they are given; Result must not.
type Accumulator[T, S, R any] struct {
	Start  func() S // Nil starts from the zero value.
	Add    func(state S, value T) S
	Merge  func(a, b S) S
	Result func(S) R
}

// Custom runs an accumulator.
func Custom[T, S, R any](a Accumulator[T, S, R]) Func[T, R] {
	return func(p *fold.Plan[T]) fold.Result[R] {
		if a.Add == nil || a.Merge == nil || a.Result == nil {
			p.Check(errors.New("an Accumulator needs Add, Merge and Result"))
		}
		arg, values := whole(p)
		results, err := govalue.CodecFor[R]()
		if !p.Check(err) {
			return nil
		}
		call, err := aggregate.Custom[T, S, R]{Label: "the accumulator of " + p.Where, Arg: arg, Type: results.Type, Read: values.Get, Write: results.Put,
			Start: a.Start, Add: a.Add, Merge: a.Merge, Result: a.Result}.Call()
		p.Check(err)
		return fold.Call(p, call, results.Get)
	}
}

// reduced is the state of [Reduce].
type reduced[T any] struct {
	Value T
	Some  bool
}

// Reduce combines the values two at a time with f, which should not mind how they are grouped or ordered.
func Reduce[T any](f func(a, b T) T) Func[T, T] {
	add := func(state reduced[T], value T) reduced[T] {
		if state.Some {
			value = f(state.Value, value)
		}
		return reduced[T]{value, true}
	}
	return Custom(Accumulator[T, reduced[T], T]{
		Add:    add,
		Merge:  func(a, b reduced[T]) reduced[T] { return add(a, b.Value) },
		Result: func(state reduced[T]) T { return state.Value },
	})
}

// Combine2 computes two functions over the same values, and makes one result of theirs. Nest it for more.
func Combine2[T, A, B, R any](a Func[T, A], b Func[T, B], combine func(A, B) R) Func[T, R] {
	return func(p *fold.Plan[T]) fold.Result[R] {
		openA, openB := a(p), b(p)
		return func() func([]*column.Vector, int) R {
			readA, readB := openA(), openB()
			return func(results []*column.Vector, row int) R { return combine(readA(results, row), readB(results, row)) }
		}
	}
}

// Combine3 is [Combine2] for three functions.
func Combine3[T, A, B, C, R any](a Func[T, A], b Func[T, B], c Func[T, C], combine func(A, B, C) R) Func[T, R] {
	type pair struct {
		a A
		b B
	}
	both := Combine2(a, b, func(a A, b B) pair { return pair{a, b} })
	return Combine2(both, c, func(p pair, c C) R { return combine(p.a, p.b, c) })
}
