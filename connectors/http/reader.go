package http

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

const (
	splitID = "posts"
	// rememberedKeys is how many idempotency keys each epoch saves.
	rememberedKeys = 10_000
	keyBytes       = 16
)

// key tells a request that is sent again. The zero key tells none.
type key [keyBytes]byte

// post is an accepted request.
type post struct {
	chunk     connectors.Chunk
	key       key
	committed chan struct{}
}

// reader is also its own one split, whose position counts posts.
type reader struct {
	*source
	request connectors.ReadRequest
	server  *http.Server // Nil if it does not listen.
	room    *semaphore.Weighted
	news    chan struct{}
	failed  chan error
	closed  chan struct{}

	mutex           sync.Mutex
	unread, pending []*post                 // The pending are read and not committed.
	read            *messages.HTTPPosition  // After the last of those.
	known           map[key]<-chan struct{} // Closed when the post with that key has committed.
	epochTimer      *time.Timer
	epochAt         time.Time // When an epoch was last asked for, or soon will be.
}

func newReader(s *source, request connectors.ReadRequest) (*reader, error) {
	r := &reader{source: s, request: request, room: semaphore.NewWeighted(s.maxWaitingBytes), known: map[key]<-chan struct{}{},
		news: make(chan struct{}, 1), failed: make(chan error, 1), closed: make(chan struct{}), read: new(messages.HTTPPosition)}
	if err := proto.Unmarshal(request.Positions[splitID], r.read); err != nil {
		return nil, fmt.Errorf("the saved position of %s cannot be read: %w", s, err)
	}
	committed := make(chan struct{})
	close(committed)
	for saved := range slices.Chunk(r.read.Keys, keyBytes) {
		r.known[key(saved)] = committed
	}
	r.epochTimer = time.AfterFunc(time.Hour, request.RequestEpoch)
	r.epochTimer.Stop()
	return r, nil
}

// enqueue returns what is closed when a request's rows have committed, be it as those of an earlier one with its key.
func (r *reader) enqueue(chunk connectors.Chunk, k key) <-chan struct{} {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if earlier, repeated := r.known[k]; repeated {
		chunk.Release()
		return earlier
	}
	p := &post{chunk, k, make(chan struct{})}
	if r.unread = append(r.unread, p); k != (key{}) {
		r.known[k] = p.committed
	}
	select {
	case r.news <- struct{}{}:
	default:
	}
	return p.committed
}

func (r *reader) Poll() (connectors.Listing, error) {
	return connectors.Listing{Ready: []connectors.Split{r}}, nil
}

func (r *reader) Wait(ctx context.Context) error {
	if r.server == nil {
		return io.EOF
	}
	select {
	case <-r.news:
		return nil
	case err := <-r.failed:
		return fmt.Errorf("listening for %s: %w", r.source, err)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) ID() string                      { return splitID }
func (r *reader) Peek() (connectors.Chunk, error) { return nil, nil }

func (r *reader) Read() (connectors.Fetch, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.unread) == 0 {
		return connectors.Fetch{Then: connectors.Waiting}, nil
	}
	p := r.unread[0]
	fetch := connectors.Fetch{Chunk: p.chunk}
	p.chunk, r.unread, r.pending = nil, r.unread[1:], append(r.pending, p)
	if r.read.Posts++; p.key != (key{}) {
		r.read.Keys = append(r.read.Keys, p.key[:]...)
	}
	if len(r.read.Keys) > rememberedKeys*keyBytes {
		delete(r.known, key(r.read.Keys))
		r.read.Keys = r.read.Keys[keyBytes:]
	}
	r.wantEpoch()
	var err error
	fetch.Position, err = proto.Marshal(r.read)
	return fetch, err
}

// wantEpoch spaces requests out, so that posts which come close together share an epoch.
func (r *reader) wantEpoch() {
	const settle = 2 * time.Millisecond // For the rows to get ahead of the barrier. If they do not, Commit asks again.
	if time.Now().After(r.epochAt) {
		delay := max(settle, r.epochGap-time.Since(r.epochAt))
		r.epochAt = time.Now().Add(delay)
		r.epochTimer.Reset(delay)
	}
}

// Commit implements [connectors.Committer].
func (r *reader) Commit(positions map[string][]byte) error {
	var at messages.HTTPPosition
	if err := proto.Unmarshal(positions[splitID], &at); err != nil {
		return err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for uint64(len(r.pending)) > r.read.Posts-at.Posts {
		close(r.pending[0].committed)
		r.pending = r.pending[1:]
	}
	if len(r.pending) > 0 {
		r.wantEpoch()
	}
	return nil
}
