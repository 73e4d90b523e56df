package stream

import (
	"context"
	"iter"
	"slices"
)

// Values returns a source of the given values.
func Values[T any](values ...T) Source[T] {
	source := replayed(counted[T](slices.Values(values)))
	source.endless = false
	return source.source()
}

// Seq returns a source of what an iterator yields. A job that resumes runs the iterator again and skips as many values
// as it had read, so it must yield the same ones each time. The job cannot stop while the iterator blocks: for live
// values use [Channel] or [Replay].
func Seq[T any](values iter.Seq[T]) Source[T] { return Replay(counted[T](values)) }

// counted is an iterator whose position is how many values it has yielded.
type counted[T any] iter.Seq[T]

func (c counted[T]) Read(_ context.Context, from int64, emit func(T, int64) error) error {
	var n int64
	for value := range c {
		if n++; n > from {
			if err := emit(value, n); err != nil {
				return err
			}
		}
	}
	return nil
}

// Channel returns a source of what is sent on a channel, which ends when that is closed. A channel cannot be replayed:
// a value that was received but is not in a committed epoch when the job stops is lost. An [Inbox] tells its senders.
func Channel[T any](ch <-chan T) Source[T] {
	return feed[T, bool]{kind: "a Go channel", endless: true, local: true, produce: func(ctx context.Context, _ bool, into *feedReader[T, bool]) error {
		emit := into.emitter(ctx)
		for {
			select {
			case value, open := <-ch:
				if !open || emit(value, true) != nil {
					return ctx.Err()
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}}.source()
}

// Replayable is a source of your own that can start again from a position, such as an offset in a log. The job saves
// the position with its state, so each value counts exactly once. P is any type that can be stored.
//
// If it also has the method Committed(position P) error, that is called after each epoch, from another goroutine, with
// the position that the job will never go back before.
type Replayable[T, P any] interface {
	// Read calls emit with each value from a position on, and with the position that follows that value. The first
	// position is P's zero value. Read returns nil when the source ends, and must return once emit fails or ctx is
	// done. Calls to emit must not overlap; they block while the job is behind.
	Read(ctx context.Context, from P, emit func(value T, next P) error) error
}

// Replay returns the source of a [Replayable]. For one with several partitions, add each and take their Union.
func Replay[T, P any](source Replayable[T, P]) Source[T] { return replayed(source).source() }

func replayed[T, P any](source Replayable[T, P]) feed[T, P] {
	f := feed[T, P]{kind: "Go code", endless: true, replayable: true, produce: func(ctx context.Context, from P, into *feedReader[T, P]) error {
		return source.Read(ctx, from, into.emitter(ctx))
	}}
	if listener, listens := source.(interface{ Committed(P) error }); listens {
		f.committed = func(_ *feedReader[T, P], position P) error { return listener.Committed(position) }
	}
	return f
}
