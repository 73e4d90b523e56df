package bridge

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/types"
)

// Stream is a node whose two columns are Go values and their event times. Values that are not mutable go to fused
// steps as a slice, in [column.Batch.Values]; otherwise they are encoded, and each reader decodes its own copy.
//
// After a mistake a stream has no node, and steps that are added to it have none either.
type Stream[T any] struct {
	job     *Job
	node    *dataflow.Node
	codec   *govalue.Codec[T]
	encoded *bool          // Set once something other than a fused Go step reads the node.
	sides   *dataflow.Node // That of the step which made it, if that has side outputs.
}

// TimeField is the last column of a stream: milliseconds since 1970 in UTC. Its type has no zone so that windows over
// it follow none.
var TimeField = types.Field{Name: "time", Type: types.Timestamp(3)}

// Broken returns the stream of a step that could not be built.
func Broken[T any](job *Job) Stream[T] { return Stream[T]{job: job} }

// Wrap returns the stream of a node that build makes with the given columns, and whose values are encoded.
func Wrap[T any](job *Job, step string, build func(columns []types.Field) *dataflow.Node) Stream[T] {
	codec, err := govalue.CodecFor[T]()
	if !job.Check(step, err) || job.Err() != nil {
		return Broken[T](job)
	}
	return Stream[T]{job: job, codec: codec, encoded: new(bool), node: build([]types.Field{{Name: "value", Type: codec.Type}, TimeField})}
}

// Job returns the job that the stream is in.
func (s Stream[T]) Job() *Job { return s.job }

// Codec returns that of the stream's values.
func (s Stream[T]) Codec() *govalue.Codec[T] { return s.codec }

// Encoded returns the stream's node, for a reader that needs its values in their column.
func (s Stream[T]) Encoded() *dataflow.Node {
	if s.node != nil {
		*s.encoded = true
	}
	return s.node
}

// Sides returns the node that has the side outputs of the step which made the stream, or nil.
func (s Stream[T]) Sides() *dataflow.Node { return s.sides }

// WithSides returns the stream with such a node.
func (s Stream[T]) WithSides(node *dataflow.Node) Stream[T] {
	s.sides = node
	return s
}

// reader returns what gets the values of the stream's batches for one fused step. They last until the next batch.
func (s Stream[T]) reader() func(*column.Batch) []T {
	var decoded []T
	return func(b *column.Batch) []T {
		if values, passed := b.Values.(*[]T); passed {
			return *values
		}
		decoded = s.codec.GetAll(decoded, b.Columns[0])
		return decoded
	}
}
