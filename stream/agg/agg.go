// Package agg has the aggregate functions that stream.Aggregate computes over windows. Each is incremental: a window
// keeps a running result and not its values. Those that take a function first pick a number or a key out of each value:
//
//	agg.Count[View]()
//	agg.Distinct(func(v View) int64 { return v.User })
//
// [Combine2] computes several at once, and [Custom] and [Reduce] run your own code. The rest use the accumulators of
// SQL, so an integer sum that overflows fails the job.
package agg

import (
	"cmp"
	"fmt"
	"unsafe"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/stream/internal/fold"
)

// Func is an aggregate function from values of T to an R. Only this package makes them.
type Func[T, R any] func(*fold.Plan[T]) fold.Result[R]

// Number is what can be added up.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// Count counts the values.
func Count[T any]() Func[T, int64] {
	return func(p *fold.Plan[T]) fold.Result[int64] { return scalar[int64](p, aggregate.Request{Name: "COUNT"}) }
}

// Sum adds up a number of each value.
func Sum[T any, N Number](of func(T) N) Func[T, N] { return ofScalar("SUM", of) }

// Min finds the least of a number or a string of each value.
func Min[T any, O cmp.Ordered](of func(T) O) Func[T, O] { return ofScalar("MIN", of) }

// Max finds the greatest of a number or a string of each value.
func Max[T any, O cmp.Ordered](of func(T) O) Func[T, O] { return ofScalar("MAX", of) }

// Mean averages a number of each value.
func Mean[T any, N Number](of func(T) N) Func[T, float64] { return ofScalar("AVG", asFloat(of)) }

// Distinct counts the different keys of the values exactly, and keeps each in state.
func Distinct[T, K any](key func(T) K) Func[T, int64] { return ofKey("COUNT", true, key) }

func asFloat[T any, N Number](of func(T) N) func(T) float64 {
	return func(value T) float64 { return float64(of(value)) }
}

func ofScalar[T, V any](name string, of func(T) V, constants ...*expr.Expr) Func[T, V] {
	return func(p *fold.Plan[T]) fold.Result[V] {
		return scalar[V](p, aggregate.Request{Name: name, Args: append([]*expr.Expr{scalarInput(p, of)}, constants...)})
	}
}

func ofKey[T, K any](name string, distinct bool, key func(T) K) Func[T, int64] {
	return func(p *fold.Plan[T]) fold.Result[int64] {
		codec, err := govalue.KeyCodecFor[K]()
		if !p.Check(err) {
			return nil
		}
		arg := p.Input(bridge.PartOf("key", codec.Type, key, codec.PutAll))
		return scalar[int64](p, aggregate.Request{Name: name, Args: []*expr.Expr{arg}, Distinct: distinct})
	}
}

// scalarInput adds a number or a string of each value, as SQL has it.
func scalarInput[T, V any](p *fold.Plan[T], of func(T) V) *expr.Expr {
	mapping, err := govalue.ColumnFor[V]()
	if !p.Check(err) {
		return nil
	}
	return p.Input(bridge.PartOf("value", mapping.Type, of, mapping.Put))
}

// scalar adds a call whose result is a number or a string.
func scalar[R, T any](p *fold.Plan[T], request aggregate.Request) fold.Result[R] {
	mapping, err := govalue.ColumnFor[R]()
	p.Check(err)
	return builtin(p, request, func(from *column.Vector, row int, into *R) { mapping.Get(unsafe.Slice(into, 1), from, row) })
}

func builtin[T, R any](p *fold.Plan[T], request aggregate.Request, read func(*column.Vector, int, *R)) fold.Result[R] {
	if p.Err != nil {
		return nil
	}
	call, err := aggregate.Bind(request)
	p.Check(err)
	return fold.Call(p, call, read)
}

// whole adds the values themselves, and returns their codec.
func whole[T any](p *fold.Plan[T]) (*expr.Expr, *govalue.Codec[T]) {
	codec, err := govalue.CodecFor[T]()
	if !p.Check(err) {
		return nil, nil
	}
	return p.Input(bridge.Whole(codec)), codec
}

// MinBy picks the value with the least of a number or a string.
func MinBy[T any, O cmp.Ordered](by func(T) O) Func[T, T] { return pickBy("MIN_BY", by) }

// MaxBy picks the value with the greatest of a number or a string.
func MaxBy[T any, O cmp.Ordered](by func(T) O) Func[T, T] { return pickBy("MAX_BY", by) }

func pickBy[T, O any](name string, by func(T) O) Func[T, T] {
	return func(p *fold.Plan[T]) fold.Result[T] {
		value, codec := whole(p)
		return builtin(p, aggregate.Request{Name: name, Args: []*expr.Expr{value, scalarInput(p, by)}}, codec.Get)
	}
}

// All keeps every value, in no set order, for a function that needs the whole window.
func All[T any]() Func[T, []T] {
	return func(p *fold.Plan[T]) fold.Result[[]T] {
		value, codec := whole(p)
		return builtin(p, aggregate.Request{Name: "ARRAY_AGG", Args: []*expr.Expr{value}}, func(lists *column.Vector, row int, into *[]T) {
			*into = readList(codec, lists, row, lists.Children[0])
		})
	}
}

// TopK picks the k values with the greatest of a number or a string, the greatest first.
func TopK[T any, O cmp.Ordered](k int, by func(T) O) Func[T, []T] {
	return func(p *fold.Plan[T]) fold.Result[[]T] {
		if k < 1 {
			p.Check(fmt.Errorf("TopK's k is %d, and must be at least 1", k))
		}
		value, codec := whole(p)
		order := scalarInput(p, by)
		if p.Err != nil {
			return nil
		}
		pair, _ := expr.Session{}.Call("ROW", order, value) // Any two values make a row.
		call := aggregate.Top(pair, aggregate.Ranking{Order: []aggregate.SortKey{{Descending: true}}, Limit: int64(k)})
		return fold.Call(p, call, func(lists *column.Vector, row int, into *[]T) {
			*into = readList(codec, lists, row, lists.Children[0].Children[1])
		})
	}
}

func readList[T any](codec *govalue.Codec[T], lists *column.Vector, row int, elements *column.Vector) []T {
	values := make([]T, lists.Offsets[row+1]-lists.Offsets[row])
	for i := range values {
		codec.Get(elements, lists.Offsets[row]+i, &values[i])
	}
	return values
}

// ApproxDistinct estimates how many different keys the values have, in a few kilobytes however many there are. It is
// SQL's APPROX_COUNT_DISTINCT.
func ApproxDistinct[T, K any](key func(T) K) Func[T, int64] {
	return ofKey("APPROX_COUNT_DISTINCT", false, key)
}

// Quantile finds the number that the fraction q of the values lie below, between the two nearest if need be. It keeps
// every number in state.
func Quantile[T any, N Number](q float64, of func(T) N) Func[T, float64] {
	return ofScalar("PERCENTILE", asFloat(of), double(q))
}

// ApproxQuantile estimates a [Quantile] in bounded memory. It is SQL's APPROX_PERCENTILE.
func ApproxQuantile[T any, N Number](q float64, of func(T) N) Func[T, float64] {
	return ofScalar("APPROX_PERCENTILE", asFloat(of), double(q))
}

func double(f float64) *expr.Expr {
	v := column.New(types.Double)
	v.Floats = []float64{f}
	return expr.Constant(v)
}
