package stream

import (
	"cmp"
	"context"
	"errors"
	"iter"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/dataflow"
)

// Sink is where values go: a connector's, such as file.Write, or one of [Each], [Into], [ExactlyOnce] and
// [Inbox.Sink].
type Sink[T any] = connectors.Output[T]

// To sends the stream's values to a sink.
func (s Stream[T]) To(name string, sink Sink[T]) {
	job := s.job()
	if job.Claim(name); sink.Connector.Sink == nil {
		job.Check(name, errors.New("its sink cannot be written"))
		return
	}
	node := s.core().Encoded
	if sink.Connector.Name != bridge.InProcess {
		node = func() *dataflow.Node { return s.core().Columns(name) }
	}
	table, rows := job.Table(name, connectors.Spec(sink)), node()
	if rows != nil {
		rows = rows.Calc(nil, rows.Refs()[:len(rows.Columns)-1])
		table.Columns = rows.Columns
	} else if sink.Connector.Name != bridge.InProcess {
		return
	}
	pin := table.Options.String("node", "")
	connected, err := sink.Connector.Sink(table)
	watch(job, connected) // Even in a job that cannot run, so that whoever waits on the sink is told.
	if job.Check(name, cmp.Or(err, table.Options.CheckKnown())) && rows != nil {
		rows.Write(dataflow.Output{Table: name, Sink: connected, Pin: pin, Redeclare: func(options map[string]string) (connectors.Sink, error) {
			changed := table
			changed.Options = table.Options.With(options)
			other, err := sink.Connector.Sink(changed)
			return other, cmp.Or(err, changed.Options.CheckKnown())
		}})
	}
}

// Results runs the job and yields the stream's values as they are made; after a restart, those since the last epoch
// come again. If the job fails or ctx is cancelled, the last pair has what [Job.Run] returned. Leaving the loop stops
// the job without another epoch, so that nothing unseen is skipped when it resumes. It adds a sink named "results",
// so a job has one such iterator.
func (s Stream[T]) Results(ctx context.Context) iter.Seq2[T, error] { return s.results(ctx, AtOnce) }

// CommittedResults is like [Stream.Results], but yields a value only when its epoch has committed.
func (s Stream[T]) CommittedResults(ctx context.Context) iter.Seq2[T, error] {
	return s.results(ctx, OnCommit)
}

var errLeftLoop = errors.New("the loop over its results has ended")

func (s Stream[T]) results(ctx context.Context, delivery Delivery) iter.Seq2[T, error] {
	batches, verdicts := make(chan []T), make(chan error)
	s.To("results", sinkOf(callback[T]{delivery: delivery, local: "a loop over results", take: func(_ context.Context, _ Transaction, values []T) error {
		batches <- values
		return <-verdicts
	}}))
	return func(yield func(T, error) bool) {
		done := make(chan error, 1)
		go func() { done <- s.Job().Run(ctx) }()
		inHand := false
		defer func() { // Even if the loop's body panics.
			for inHand {
				verdicts <- errLeftLoop
				select {
				case <-batches:
				case <-done: //nolint:errcheck // It is the failure that was just asked for.
					inHand = false
				}
			}
		}()
		for {
			select {
			case values := <-batches:
				inHand = true
				for _, value := range values {
					if !yield(value, nil) {
						return
					}
				}
				inHand = false
				verdicts <- nil
			case err := <-done:
				if err != nil {
					yield(*new(T), err)
				}
				return
			}
		}
	}
}
