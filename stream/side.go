package stream

import (
	"cmp"
	"errors"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
)

// Side is a further output of a step, with a type of its own. What is sent to one that nothing reads is dropped.
type Side[T any] struct {
	name  string
	codec *govalue.Codec[T]
	err   error
}

// SideOutput returns a side output. Its name tells it from the step's others.
func SideOutput[T any](name string) Side[T] {
	codec, err := govalue.CodecFor[T]()
	if name == mainOutput {
		err = errors.New("a side output needs a name")
	}
	return Side[T]{name, codec, err}
}

// Emit sends a value from a handler of [Process].
func (s Side[T]) Emit(c Scope, value T) {
	check(s.err)
	c.operator().Emit(s.name, func(dst []byte) []byte { return s.codec.Append(dst, &value) })
}

// Of returns what was sent to the side output by the step whose main output is given.
func (s Side[T]) Of(main Output) Stream[T] {
	job, sides := main.outputs()
	err := s.err
	if sides == nil && job.Err() == nil {
		err = cmp.Or(err, errors.New("the stream has no side outputs; give Of the one that Process, or Aggregate after LateTo, returned"))
	}
	job.Check(s.name, err)
	return Stream[T](selectOutput(job, sides, s.name, s.name, s.codec))
}

// Output is a [Stream] of any type.
type Output interface {
	outputs() (*bridge.Job, *dataflow.Node)
}

func (s Stream[T]) outputs() (*bridge.Job, *dataflow.Node) { return s.job(), s.core().Sides() }

const mainOutput = ""

// selectOutput reads one output of a node whose columns are an output's name, an encoded value and its time.
func selectOutput[T any](job *bridge.Job, node *dataflow.Node, step, output string, codec *govalue.Codec[T]) bridge.Stream[T] {
	return bridge.Step(job, node, step, func(_ operators.Env, out *bridge.Emitter[T]) bridge.Body {
		var value T
		return func(b *column.Batch) func(int) {
			return func(row int) {
				if string(b.Columns[0].Bytes(row)) == output {
					codec.Decode(b.Columns[1].Bytes(row), &value)
					out.Emit(value)
				}
			}
		}
	})
}
