// Package streamtest tests the steps of a job with no goroutines, files or sleeps. A test sends values, moves the
// watermark or the clock, and checks what comes out; each call returns when all of its effects have happened. The
// steps run in the engine's own operators, over two partitions, and a restart goes through their real snapshots.
//
//	h := streamtest.New(t, countWords)
//	h.Send(1*time.Second, "mill race")
//	h.Restart()
//	h.Send(2*time.Second, "Mill")
//	h.Advance(5 * time.Second)
//	first := streamtest.Span(0, 5*time.Second)
//	h.Want(streamtest.Final(first, "mill", int64(2)), streamtest.Final(first, "race", int64(1)))
//
// Times are counted from 1970, where the clock starts. Start at [New], or at [NewRig] for several inputs or outputs.
package streamtest

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/windowing"
)

// Harness is a rig with one input and one output.
type Harness[In, Out any] struct {
	*Rig
	*Input[In]
	*Output[Out]
}

// New returns a harness round the steps that build adds.
func New[In, Out any](t testing.TB, build func(stream.Stream[In]) stream.Stream[Out]) *Harness[In, Out] {
	t.Helper()
	rig := NewRig(t)
	input := NewInput[In](rig, "input")
	return &Harness[In, Out]{rig, input, NewOutput(rig, build(input.Stream()))}
}

// Input is a source whose values and watermark a test gives.
type Input[T any] struct {
	rig    *Rig
	scan   *dataflow.Node
	stream stream.Stream[T]
}

// NewInput adds an input to a rig.
func NewInput[T any](rig *Rig, name string) *Input[T] {
	rig.t.Helper()
	first := len(rig.job.Graph().Nodes)
	// The rig stands in for the scan, so neither the source nor the function is used.
	s := stream.From((*stream.Job)(rig.job), name, stream.Values[T](), stream.EventTime(func(T) time.Time { return time.Time{} }, 0))
	rig.check(rig.job.Err())
	scan := rig.job.Graph().Nodes[first]
	rig.watermarks[scan] = windowing.Beginning
	return &Input[T]{rig, scan, s}
}

// Stream returns the input's values.
func (in *Input[T]) Stream() stream.Stream[T] { return in.stream }

// Send sends values with an event time. It does not move the watermark.
func (in *Input[T]) Send(at time.Duration, values ...T) {
	in.rig.t.Helper()
	b := column.NewBatch(types.Of(in.scan.Columns))
	bridge.Stream[T](in.stream).Codec().PutAll(b.Columns[0], values)
	b.Len, b.Columns[1].Ints = len(values), slices.Repeat([]int64{at.Milliseconds()}, len(values))
	in.rig.do(func(r *runner) error { return r.forward(in.scan, 0, b) })
}

// Advance moves the input's watermark to a time, which closes the windows that end by then and fires the timers.
func (in *Input[T]) Advance(to time.Duration) {
	in.rig.t.Helper()
	in.rig.watermarks[in.scan] = max(in.rig.watermarks[in.scan], to.Milliseconds())
	in.rig.do(nil)
}

// Output collects a stream's values.
type Output[T any] struct {
	rig    *Rig
	values []T
}

// NewOutput adds an output to a rig.
func NewOutput[T any](rig *Rig, s stream.Stream[T]) *Output[T] {
	out := &Output[T]{rig: rig}
	bridge.Then(bridge.Stream[T](s), "output", func(operators.Env, *bridge.Emitter[bool]) func([]T) func(int) {
		return func(values []T) func(int) { return func(row int) { out.values = append(out.values, values[row]) } }
	})
	return out
}

// Take returns what has come out since the last Take or Want. Values of one key are in order.
func (out *Output[T]) Take() []T {
	out.rig.t.Helper()
	out.rig.do(nil)
	taken := out.values
	out.values = nil
	return taken
}

// Want takes the output, and fails the test unless it is these values in some order. They are compared as keys are: by
// content, with times as instants, and nil equal to empty.
func (out *Output[T]) Want(want ...T) {
	t := out.rig.t
	t.Helper()
	got := out.Take()
	codec, err := govalue.KeyCodecFor[T]()
	out.rig.check(err)
	sorted := func(values []T) (encoded []string) {
		for i := range values {
			encoded = append(encoded, string(codec.Append(nil, &values[i])))
		}
		slices.Sort(encoded)
		return encoded
	}
	if !slices.Equal(sorted(got), sorted(want)) {
		t.Fatalf("got %d values:%s\nwant %d:%s", len(got), lines(got), len(want), lines(want))
	}
}

func lines[T any](values []T) string {
	var text strings.Builder
	for _, value := range values {
		fmt.Fprintf(&text, "\n\t%+v", value)
	}
	return text.String()
}

// Span returns the window from one time up to another.
func Span(start, end time.Duration) windowing.Span {
	return windowing.Span{StartMillis: start.Milliseconds(), EndMillis: end.Milliseconds()}
}

// Early returns the pane of a window that is still open.
func Early[K, R any](span windowing.Span, key K, value R) stream.Pane[K, R] {
	return stream.Pane[K, R]{Span: span, Key: key, Value: value}
}

// Final returns the pane that a window gives as it closes.
func Final[K, R any](span windowing.Span, key K, value R) stream.Pane[K, R] {
	return stream.Pane[K, R]{Span: span, Key: key, Value: value, Final: true}
}

// Late returns the pane for a value that came within its window's allowed lateness.
func Late[K, R any](span windowing.Span, key K, value R) stream.Pane[K, R] {
	return stream.Pane[K, R]{Span: span, Key: key, Value: value, Final: true, Late: true}
}
