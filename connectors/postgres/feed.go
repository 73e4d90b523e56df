package postgres

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/millrace-engine/millrace/connectors"
)

const (
	splitID = "table"
	// maxQueued is how many chunks are read ahead. After that, the server waits.
	maxQueued = 4
)

// feed is a reader and its only split. A goroutine fills it, since a split must never wait for the network.
type feed struct {
	owned   bool
	queue   chan connectors.Fetch
	news    chan struct{}
	stop    context.CancelFunc
	filling sync.WaitGroup

	caughtUp  atomic.Bool
	outcome   atomic.Pointer[error] // Set once nothing more will be queued.
	listedEnd bool
}

func newFeed(request connectors.ReadRequest) *feed {
	return &feed{owned: request.Owns(splitID), queue: make(chan connectors.Fetch, maxQueued), news: make(chan struct{}, 1)}
}

func (f *feed) start(ctx context.Context, table fmt.Stringer, fill func(context.Context) error) {
	if ctx, f.stop = context.WithCancel(ctx); !f.owned {
		f.end(nil)
		return
	}
	f.filling.Go(func() {
		err := fill(ctx)
		if err != nil {
			err = fmt.Errorf("%s: %w", table, err)
		}
		f.end(err)
	})
}

// newFetch returns some rows, which may be none, and the position after them.
func newFetch(rows *chunk, position any) connectors.Fetch {
	var fetch connectors.Fetch
	if fetch.Position, _ = json.Marshal(position); len(rows.changes) > 0 { // Positions are plain structs.
		fetch.Chunk = rows
	}
	return fetch
}

// restore reads the position that a job resumes from, if it has one.
func restore(positions map[string][]byte, into any) error {
	if saved := positions[splitID]; len(saved) > 0 {
		return json.Unmarshal(saved, into)
	}
	return nil
}

func (f *feed) send(ctx context.Context, fetch connectors.Fetch) error {
	select {
	case f.queue <- fetch:
		f.announce()
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *feed) end(err error) {
	f.outcome.CompareAndSwap(nil, &err)
	f.announce()
}

// setCaughtUp says whether an empty queue means that the server has nothing more.
func (f *feed) setCaughtUp(is bool) {
	if f.caughtUp.Swap(is) != is {
		f.announce()
	}
}

func (f *feed) announce() {
	select {
	case f.news <- struct{}{}:
	default:
	}
}

func (f *feed) Poll() (listing connectors.Listing, err error) {
	if outcome := f.outcome.Load(); outcome != nil {
		f.listedEnd, err = true, *outcome
	}
	if f.owned {
		listing.Ready = []connectors.Split{f}
	}
	return listing, err
}

func (f *feed) Wait(ctx context.Context) error {
	if f.listedEnd {
		return io.EOF
	}
	select {
	case <-f.news:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (f *feed) Close() error {
	f.stop()
	f.filling.Wait()
	return nil
}

func (f *feed) ID() string { return splitID }

func (f *feed) Peek() (connectors.Chunk, error) { return nil, nil }

func (f *feed) Read() (connectors.Fetch, error) {
	outcome := f.outcome.Load() // First, so that nothing is queued between an empty queue and the end.
	select {
	case fetch := <-f.queue:
		return fetch, nil
	default:
	}
	switch {
	case outcome != nil && *outcome == nil:
		return connectors.Fetch{Then: connectors.Drained}, nil
	case f.caughtUp.Load():
		return connectors.Fetch{Then: connectors.Waiting}, nil
	}
	return connectors.Fetch{Then: connectors.Fetching}, nil
}
