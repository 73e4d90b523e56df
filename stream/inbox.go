package stream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
)

// ErrStopped is what [Inbox.Send] returns if the job stops first. The values may or may not have been committed.
var ErrStopped = errors.New("the inbox's job has stopped")

// Inbox is a source that an application sends values to, and that says when they are safe. One job reads it at a time,
// and that job must save its state. Its zero value is ready to use.
type Inbox[T any] struct {
	once     sync.Once
	arrivals chan *parcel
	claimed  atomic.Bool

	mutex   sync.Mutex
	stopped chan struct{} // Closed from the end of a run until the next is built or started.
	cause   error
	waiting []*parcel // Taken by the job, in order, and not yet committed.
}

// parcel is the values of one send.
type parcel struct {
	values *column.Vector
	tx     Transaction // Zero unless another job sent it.
	number uint64
	done   chan error
}

// inboxPosition is how many parcels have been taken, and the last epoch of each job that feeds the inbox.
type inboxPosition struct {
	Parcels uint64
	Fed     map[string]uint64
}

func (in *Inbox[T]) lock() {
	in.once.Do(func() { in.arrivals, in.stopped = make(chan *parcel), make(chan struct{}) })
	in.mutex.Lock()
}

// Send hands values to the job, and returns nil once they are durable: their effects on state and on exactly-once
// sinks are in an epoch that has committed. All of them are in the same epoch. It waits for a job that has not started
// yet. Sends from many goroutines share epochs, so send concurrently or in batches for throughput.
func (in *Inbox[T]) Send(ctx context.Context, values ...T) error {
	return in.Commit(ctx, Transaction{}, values)
}

// Commit implements [Committer]. It is [Inbox.Send], but ignores a transaction that it has had before.
func (in *Inbox[T]) Commit(ctx context.Context, tx Transaction, values []T) error {
	p := &parcel{tx: tx, done: make(chan error, 1)}
	if err := encodeAll(values, &p.values); err != nil {
		return err
	}
	in.lock()
	stopped := in.stopped
	in.mutex.Unlock()
	select {
	case in.arrivals <- p:
	case <-stopped:
		return in.stopError()
	case <-ctx.Done():
		return ctx.Err()
	}
	select {
	case err := <-p.done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func encodeAll[T any](values []T, into **column.Vector) (err error) {
	defer govalue.Guard("sending to an inbox", &err)
	codec, err := govalue.CodecFor[T]()
	check(err)
	*into = column.New(codec.Type)
	codec.PutAll(*into, values)
	return nil
}

func (in *Inbox[T]) stopError() error {
	in.lock()
	defer in.mutex.Unlock()
	if in.cause != nil {
		return fmt.Errorf("%w: %w", ErrStopped, in.cause)
	}
	return ErrStopped
}

// Sink returns a sink by which another job feeds the inbox's, exactly once.
func (in *Inbox[T]) Sink() Sink[T] {
	return sinkOf(callback[T]{delivery: OnCommit, local: "an inbox", take: in.Commit})
}

// Source returns the source of the inbox's values.
func (in *Inbox[T]) Source() Source[T] {
	in.reopen()
	return feed[T, inboxPosition]{kind: "an inbox", endless: true, replayable: true, urgent: true, local: true,
		produce: in.produce, committed: in.committed, onRun: in.claim}.source()
}

// claim gives the inbox to one source of one run. With two, the epoch of one would answer for the parcels of the other.
func (in *Inbox[T]) claim(durable bool) (ended func(error), err error) {
	if in.claimed.Swap(true) {
		return func(error) {}, errors.New("an inbox can be read by only one source of one job at a time")
	}
	if in.reopen(); !durable {
		err = errors.New("a job with an inbox needs a data directory, or nothing that is sent to it is durable")
	}
	return func(cause error) {
		in.stop(cause)
		in.claimed.Store(false)
	}, err
}

func (in *Inbox[T]) reopen() {
	in.lock()
	defer in.mutex.Unlock()
	select {
	case <-in.stopped:
		in.stopped, in.cause = make(chan struct{}), nil
	default:
	}
}

func (in *Inbox[T]) stop(cause error) {
	in.lock()
	defer in.mutex.Unlock()
	select {
	case <-in.stopped:
	default:
		in.cause = cause
		close(in.stopped)
	}
}

func (in *Inbox[T]) produce(ctx context.Context, at inboxPosition, into *feedReader[T, inboxPosition]) error {
	defer in.settle(^uint64(0), ErrStopped)
	if at.Fed == nil {
		at.Fed = map[string]uint64{}
	}
	for into.awaitRoom(ctx) == nil {
		select {
		case p := <-in.arrivals:
			if p.tx.Writer != "" && p.tx.Epoch <= at.Fed[p.tx.Writer] {
				p.values.Reset() // It still waits, since the first copy may not have committed yet.
			} else if p.tx.Writer != "" {
				at.Fed[p.tx.Writer] = p.tx.Epoch
			}
			at.Parcels++
			in.lock()
			p.number, in.waiting = at.Parcels, append(in.waiting, p)
			in.mutex.Unlock()
			into.add(&at, func(buffer *column.Vector) { buffer.AppendAll(p.values) })
		case <-ctx.Done():
		}
	}
	return ctx.Err()
}

func (in *Inbox[T]) committed(reader *feedReader[T, inboxPosition], at inboxPosition) error { //nolint:unparam // A feed's type for it.
	if left := in.settle(at.Parcels, nil); left > 0 {
		reader.request.RequestEpoch() // The epoch that they asked for can have overtaken them.
	}
	return nil
}

// settle answers the parcels up to a number, and returns how many are left.
func (in *Inbox[T]) settle(upTo uint64, err error) (left int) {
	in.lock()
	defer in.mutex.Unlock()
	for len(in.waiting) > 0 && in.waiting[0].number <= upTo {
		in.waiting[0].done <- err
		in.waiting[0], in.waiting = nil, in.waiting[1:]
	}
	return len(in.waiting)
}
