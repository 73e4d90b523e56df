package stream

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
)

// MapAsync is [TryMap] for a function that waits, such as on a remote service. Up to limit calls are under way at
// once in each process, and results keep the order of their values. An epoch waits for the calls before it, so f should
// set itself a deadline. Its context is cancelled if the job fails. After a restart, it can be given a value again.
func MapAsync[T, R any](s Stream[T], name string, limit int, f func(context.Context, T) (R, error)) Stream[R] {
	if limit < 1 {
		s.job().Check(name, fmt.Errorf("its limit is %d, and must be at least 1", limit))
	}
	turns := make(chan struct{}, max(limit, 1)) // Shared by the step's lanes and partitions.
	return Stream[R](bridge.Then(s.core(), name, func(env operators.Env, out *bridge.Emitter[R]) func([]T) func(int) {
		return func(values []T) func(int) {
			results := make([]R, len(values))
			check(inParallel(env.Context, turns, len(values), func(ctx context.Context, row int) (err error) {
				defer govalue.Guard("a call", &err)
				results[row], err = f(ctx, values[row])
				return err
			}))
			return func(row int) { out.Emit(results[row]) }
		}
	}))
}

// inParallel makes n calls, each of which holds a place in turns, and returns the first error.
func inParallel(ctx context.Context, turns chan struct{}, n int, call func(context.Context, int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, cap(turns)) {
		group.Go(func() (err error) {
			for i := int(next.Add(1)) - 1; i < n && err == nil; i = int(next.Add(1)) - 1 {
				turns <- struct{}{}
				if err = ctx.Err(); err == nil {
					err = call(ctx, i)
				}
				<-turns
			}
			return err
		})
	}
	return group.Wait()
}
