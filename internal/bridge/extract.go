package bridge

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
)

// Part is some columns that are computed from a stream's values, such as their keys.
type Part[T any] struct {
	Fields []types.Field
	// Open returns what appends to those columns, for one lane. If it is nil, the one column is the values' own.
	Open func() func(values []T, into []*column.Vector)
}

// PartOf returns the column of a function's results.
func PartOf[T, V any](name string, t types.Type, of func(T) V, put func(*column.Vector, []V)) Part[T] {
	return Part[T]{[]types.Field{{Name: name, Type: t}}, func() func([]T, []*column.Vector) {
		var results []V
		return func(values []T, into []*column.Vector) {
			results = column.Resize(results, len(values))
			for i := range values {
				results[i] = of(values[i])
			}
			put(into[0], results)
		}
	}}
}

// Whole returns the column of the values themselves, in the form of their codec.
func Whole[T any](codec *govalue.Codec[T]) Part[T] {
	return Part[T]{Fields: []types.Field{{Name: "value", Type: codec.Type}}}
}

// Extract adds a node with the parts' columns and then the event time. The job must have had no mistake.
func (s Stream[T]) Extract(name string, parts ...Part[T]) *dataflow.Node {
	var fields []types.Field
	for _, part := range parts {
		fields = append(fields, part.Fields...)
	}
	return s.job.graph.Add(&dataflow.Node{Label: "prepare " + Where(name), Columns: append(slices.Clip(fields), TimeField),
		Inputs: []*dataflow.Node{s.node}, Operator: func(operators.Env) operators.Operator {
			e := &extractor[T]{Stream: s, where: Where(name), read: s.reader(), parts: parts, vectors: column.NewVectors(types.Of(fields)),
				fills: make([]func([]T, []*column.Vector), len(parts))}
			for i, part := range parts {
				if part.Open != nil {
					e.fills[i] = part.Open()
				}
			}
			return e
		}})
}

type extractor[T any] struct {
	Stream[T]
	where   string
	read    func(*column.Batch) []T
	parts   []Part[T]
	fills   []func([]T, []*column.Vector)
	vectors []*column.Vector
	out     column.Batch
	ready   *column.Batch
}

func (e *extractor[T]) Push(b *column.Batch) (err error) {
	defer govalue.Guard(e.where, &err)
	for _, v := range e.vectors {
		v.Reset()
	}
	values, into := e.read(b), e.vectors
	for i, fill := range e.fills {
		switch {
		case fill != nil:
			fill(values, into)
		case b.Values == nil:
			into[0].AppendAll(b.Columns[0])
		default:
			e.codec.PutAll(into[0], values)
		}
		into = into[len(e.parts[i].Fields):]
	}
	e.out = column.Batch{Len: b.Len, Origins: b.Origins, Columns: append(append(e.out.Columns[:0], e.vectors...), b.Columns[1])}
	e.ready = &e.out
	return nil
}

func (*extractor[T]) Advance(signal operators.Signal) operators.Signal { return signal }

func (e *extractor[T]) Next() (*column.Batch, error) {
	ready := e.ready
	e.ready = nil
	return ready, nil
}
