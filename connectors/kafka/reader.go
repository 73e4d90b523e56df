package kafka

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/connectors"
)

// reader reads one task's share of the partitions. One goroutine keeps up with the topics and their leaders, one for
// each leader fetches, and one commits offsets.
type reader struct {
	*source
	request connectors.ReadRequest
	client  client
	decoder *decoder
	starts  map[string][]byte

	stop       context.CancelFunc
	background sync.WaitGroup
	news       signal // For Wait.
	stale      signal // A partition's leader, or its topic, may have changed.
	committer  *committer

	mutex      sync.Mutex // Guards what follows, and the partitions themselves.
	partitions map[partitionID]*partition
	fetchers   map[int32]signal // By broker. The signal is that a partition has room for more.
	announced  []connectors.Split
	err        error
	lastNotice time.Time
}

// signal wakes one goroutine, now or when it next waits.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// wait reports false if ctx ends before there is a signal or some time has passed.
func (s signal) wait(ctx context.Context, atMost time.Duration) bool {
	select {
	case <-s:
	case <-time.After(atMost):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

func sleep(ctx context.Context, duration time.Duration) bool { return signal(nil).wait(ctx, duration) }

func (s *source) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	r := &reader{source: s, request: request, decoder: newDecoder(s, request.Columns), news: newSignal(), stale: newSignal(),
		partitions: map[partitionID]*partition{}, fetchers: map[int32]signal{}}
	var err error
	if r.client, err = s.brokers.connect(ctx); err != nil {
		return nil, s.Options.Hide(err)
	}
	r.decoder.decompressor = r.client.decompressor
	if err := persist(ctx, s.brokers.patience, r.begin); err != nil {
		r.client.Close()
		return nil, s.Options.Hide(err)
	}
	ctx, r.stop = context.WithCancel(ctx)
	r.committer = newCommitter(r)
	r.background.Go(func() { r.watch(ctx) })
	r.background.Go(func() { r.committer.run(ctx) })
	return r, nil
}

// ends reports whether each partition is read only up to some offset.
func (r *reader) ends() bool { return r.request.Once || !r.Endless() }

// Starts implements [connectors.Starter].
func (r *reader) Starts() map[string][]byte { return r.starts }

func (r *reader) Poll() (connectors.Listing, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	listing := connectors.Listing{Ready: r.announced}
	for _, split := range r.announced {
		split.(*partition).announced = false
	}
	r.announced = nil
	return listing, r.Options.Hide(r.err)
}

func (r *reader) Wait(ctx context.Context) error {
	if r.allListed() {
		return io.EOF
	}
	select {
	case <-r.news:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) allListed() bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.ends() || len(r.announced) > 0 || r.err != nil {
		return false
	}
	for _, p := range r.partitions {
		if !p.ended() {
			return false
		}
	}
	return true
}

// fail stops the job at the next listing. The caller holds the mutex.
func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.news.raise()
}

// trouble stops the job if the brokers refuse it, and otherwise says now and then that it is waiting for them.
// The caller holds the mutex.
func (r *reader) trouble(err error) {
	const noticeInterval = 30 * time.Second
	if isRefusal(err) {
		r.fail(err)
	} else if time.Since(r.lastNotice) > noticeInterval {
		r.lastNotice = time.Now()
		r.warn(fmt.Errorf("waiting for %s: %w", r.source, err))
	}
}

func (r *reader) warn(err error) { r.request.Log.Warn(r.Options.Hide(err).Error()) }

func (r *reader) Close() error {
	r.stop()
	r.background.Wait()
	r.client.Close()
	return nil
}
