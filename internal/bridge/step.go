package bridge

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
)

// Body is the Go code of a step on one lane. It takes each batch, and returns what to do with each of its rows.
type Body func(b *column.Batch) (each func(row int))

// Step adds a fused step over a node whose last column is its event time. open is called for each lane.
func Step[R any](job *Job, input *dataflow.Node, name string, open func(operators.Env, *Emitter[R]) Body) (s Stream[R]) {
	s = Wrap[R](job, name, func(columns []types.Field) *dataflow.Node {
		return job.graph.Add(&dataflow.Node{Label: Where(name), Columns: columns, Inputs: []*dataflow.Node{input},
			Operator: func(env operators.Env) operators.Operator {
				out := &Emitter[R]{codec: s.codec, encoded: *s.encoded, batch: column.NewBatch(types.Of(columns))}
				return &step[R]{where: Where(name), body: open(env, out), out: out}
			}})
	})
	return s
}

// Then adds a fused step over a stream. Its body takes the values of each batch.
func Then[T, R any](s Stream[T], name string, open func(operators.Env, *Emitter[R]) func([]T) (each func(row int))) Stream[R] {
	return Step(s.job, s.node, name, func(env operators.Env, out *Emitter[R]) Body {
		read, body := s.reader(), open(env, out)
		return func(b *column.Batch) func(int) { return body(read(b)) }
	})
}

// Emitter collects a step's output. Each value has the time and the origin of the row that the step has in hand.
type Emitter[R any] struct {
	codec   *govalue.Codec[R]
	encoded bool
	row     int32
	rows    []int32
	values  []R
	value   R
	batch   *column.Batch
}

// Emit adds a value, which the caller is then free to change. It returns true, so that it can be an iterator's yield.
func (e *Emitter[R]) Emit(value R) bool {
	if e.rows = append(e.rows, e.row); e.codec.Mutable {
		e.value = value
		e.codec.Put(e.batch.Columns[0], &e.value)
	} else {
		e.values = append(e.values, value)
	}
	return true
}

func (e *Emitter[R]) reset() {
	clear(e.values)
	e.rows, e.values = e.rows[:0], e.values[:0]
	e.batch.Reset()
}

func (e *Emitter[R]) finish(in *column.Batch) *column.Batch {
	if len(e.rows) == 0 {
		return nil
	}
	if e.encoded || e.codec.Mutable {
		e.codec.PutAll(e.batch.Columns[0], e.values)
	} else {
		e.batch.Values = &e.values
	}
	times := e.batch.Columns[1]
	times.Ints = column.Gather(times.Ints, in.Columns[len(in.Columns)-1].Ints, e.rows)
	e.batch.SelectMarks(in, e.rows)
	return e.batch
}

type step[R any] struct {
	where string
	body  Body
	out   *Emitter[R]
	in    *column.Batch
	each  func(row int)
}

func (s *step[R]) Push(b *column.Batch) (err error) {
	defer govalue.Guard(s.where, &err)
	if b.Len > 0 {
		s.in, s.out.row, s.each = b, 0, s.body(b)
	}
	return nil
}

func (*step[R]) Advance(signal operators.Signal) operators.Signal { return signal }

func (s *step[R]) Next() (_ *column.Batch, err error) {
	defer govalue.Guard(s.where, &err)
	in, out := s.in, s.out
	if out.reset(); in == nil {
		return nil, nil
	}
	for ; int(out.row) < in.Len && len(out.rows) < column.BatchRows; out.row++ {
		s.each(int(out.row))
	}
	if int(out.row) == in.Len {
		s.in, s.each = nil, nil
	}
	return out.finish(in), nil
}
