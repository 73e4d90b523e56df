package stream

import (
	"errors"
	"iter"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
)

// Stream is values of T, each with an event time. Any number of steps can read one, and each gets its own copies.
type Stream[T any] bridge.Stream[T]

func (s Stream[T]) core() bridge.Stream[T] { return bridge.Stream[T](s) }
func (s Stream[T]) job() *bridge.Job       { return s.core().Job() }

// Job returns the job that the stream is in.
func (s Stream[T]) Job() *Job { return (*Job)(s.job()) }

func broken[T any](job *bridge.Job) Stream[T] { return Stream[T](bridge.Broken[T](job)) }

// forEach adds a step that keeps no state. open returns what one lane does with each value.
func forEach[T, R any](s Stream[T], name string, open func(*bridge.Emitter[R]) func(T)) Stream[R] {
	return Stream[R](bridge.Then(s.core(), name, func(_ operators.Env, out *bridge.Emitter[R]) func([]T) func(int) {
		do := open(out)
		return func(values []T) func(int) { return func(row int) { do(values[row]) } }
	}))
}

// Map gives f's result for each value.
func Map[T, R any](s Stream[T], name string, f func(T) R) Stream[R] {
	return forEach(s, name, func(out *bridge.Emitter[R]) func(T) { return func(value T) { out.Emit(f(value)) } })
}

// TryMap is [Map] for a function that can fail. Its error fails the job.
func TryMap[T, R any](s Stream[T], name string, f func(T) (R, error)) Stream[R] {
	return Map(s, name, func(value T) R {
		result, err := f(value)
		check(err)
		return result
	})
}

// check fails the step that is running, unless err is nil.
func check(err error) {
	if err != nil {
		govalue.Fail(err)
	}
}

// FlatMap gives all that f yields for each value. A nil iterator yields nothing.
func FlatMap[T, R any](s Stream[T], name string, f func(T) iter.Seq[R]) Stream[R] {
	return forEach(s, name, func(out *bridge.Emitter[R]) func(T) {
		emit := out.Emit
		return func(value T) {
			if results := f(value); results != nil {
				results(emit)
			}
		}
	})
}

// Filter keeps the values for which keep is true.
func (s Stream[T]) Filter(name string, keep func(T) bool) Stream[T] {
	return forEach(s, name, func(out *bridge.Emitter[T]) func(T) {
		return func(value T) {
			if keep(value) {
				out.Emit(value)
			}
		}
	})
}

// Union gives the values of s and of the others, in no set order. Its watermark is the least of theirs.
func (s Stream[T]) Union(others ...Stream[T]) Stream[T] {
	inputs := []*dataflow.Node{s.core().Encoded()}
	for _, other := range others {
		checkSameJob("union", s.job(), other.job())
		inputs = append(inputs, other.core().Encoded())
	}
	return Stream[T](bridge.Wrap[T](s.job(), "union", func([]types.Field) *dataflow.Node { return s.job().Graph().Union(inputs...) }))
}

func checkSameJob(step string, job, other *bridge.Job) {
	if job != other {
		job.Check(step, errors.New("its inputs are in different jobs; to pass values from one job to another, use an Inbox"))
	}
}
