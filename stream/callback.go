package stream

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
)

// Delivery says when a sink in Go is given its values.
type Delivery bool

const (
	// AtOnce delivers a value as soon as it is made. After a failure, the job makes again all that followed its last
	// epoch, and may make it differently.
	AtOnce Delivery = false
	// OnCommit delivers a value when its epoch has committed, so it is never taken back. A failure in the middle of
	// delivering an epoch has all of that epoch delivered again.
	OnCommit Delivery = true
)

// Each calls f with each value, one at a time. An error fails the job.
func Each[T any](delivery Delivery, f func(context.Context, T) error) Sink[T] {
	return sinkOf(eachValue(delivery, f))
}

func eachValue[T any](delivery Delivery, f func(context.Context, T) error) callback[T] {
	return callback[T]{delivery: delivery, take: func(ctx context.Context, _ Transaction, values []T) error {
		for _, value := range values {
			if err := f(ctx, value); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Into sends each value on a channel, and closes it when the job's run ends, however it does. Receive until then: a
// full channel holds the job back, even from stopping until its [StopTimeout]. On a cluster it is never closed.
func Into[T any](delivery Delivery, ch chan<- T) Sink[T] {
	closed := make(chan struct{})
	sink := eachValue(delivery, func(ctx context.Context, value T) error {
		select {
		case ch <- value:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	sink.local = "a Go channel"
	end := sync.OnceFunc(func() { close(closed); close(ch) })
	sink.onRun = func(bool) (func(error), error) {
		select {
		case <-closed:
			return func(error) {}, errors.New("the job has closed its channel; build it again with a new one")
		default:
			return func(error) { end() }, nil
		}
	}
	return sinkOf(sink)
}

// Committer is a destination that can store a [Transaction] together with the values that came with it.
type Committer[T any] interface {
	// Commit writes all that the job made in an epoch that has committed. Calls come one at a time, with rising
	// epochs; after a failure the last one can come again, with the same values. So in one atomic write, store tx
	// and the values, unless the epoch that is stored for tx.Writer is already tx.Epoch or later.
	Commit(ctx context.Context, tx Transaction, values []T) error
}

// Transaction names the output of one sink in one epoch.
type Transaction struct {
	Writer string // The job and the sink. It is random, and the same for as long as the job keeps its state.
	Epoch  uint64
}

// ExactlyOnce returns a sink that has each value written once, whatever fails. Until its epoch commits, a value is
// kept in the job's snapshot, so the destination needs no long transaction.
func ExactlyOnce[T any](destination Committer[T]) Sink[T] {
	return sinkOf(callback[T]{delivery: OnCommit, take: destination.Commit})
}

// callback is a sink that hands values to a function, which can keep them.
type callback[T any] struct {
	delivery Delivery
	take     func(context.Context, Transaction, []T) error
	onRun    bridge.Watcher
	local    string // What it writes to, if other code in its process reads that.

	name  string
	codec *govalue.Codec[T]
}

func sinkOf[T any](sink callback[T]) Sink[T] {
	return Sink[T]{Connector: connectors.Connector{Name: bridge.InProcess, Sink: func(table connectors.Table) (connectors.Sink, error) {
		named := sink
		named.name = table.Name
		named.codec, _ = govalue.CodecFor[T]() // The step before it has reported a type that cannot be stored.
		return named, nil
	}}}
}

func (c callback[T]) String() string            { return "the Go code of " + bridge.Where(c.name) }
func (callback[T]) Mode() connectors.OutputMode { return connectors.Append }
func (c callback[T]) Transactional() bool       { return c.delivery == OnCommit }

// CheckCluster implements [connectors.Homebound].
func (c callback[T]) CheckCluster(pinned bool) error {
	if c.local != "" && !pinned {
		return needsNode(c.local)
	}
	return nil
}

func (c callback[T]) watch(durable bool) (func(error), error) { return watchWith(c.onRun, durable) }

func (c callback[T]) Open(ctx context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	w := &callbackWriter[T]{callback: c, ctx: ctx, tx: Transaction{Writer: request.JobID + "/" + c.name}, held: column.New(c.codec.Type)}
	return w, w.Publish(request.Unpublished)
}
