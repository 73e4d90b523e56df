package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
)

const feedSplit = "values"

// feedReader is a feed's reader and its split. Values wait in its buffer, encoded, until a chunk takes them all.
type feedReader[T, P any] struct {
	*feed[T, P]
	request    connectors.ReadRequest
	cancel     context.CancelFunc
	producer   sync.WaitGroup
	news, room chan struct{}
	told       bool // A listing has followed the end.

	mutex    sync.Mutex
	buffer   *column.Vector
	position []byte // After the buffer.
	taken    int64
	ended    bool
	err      error
}

func signal(ch chan struct{}) {
	select {
	case ch <- struct{}{}:
	default:
	}
}

func (r *feedReader[T, P]) run(ctx context.Context, from P) (err error) {
	defer govalue.Guard(bridge.Where(r.name), &err)
	if r.request.Owns(feedSplit) {
		check(r.produce(ctx, from, r))
	}
	return nil
}

// awaitRoom waits until the buffer is less than a chunk.
func (r *feedReader[T, P]) awaitRoom(ctx context.Context) error {
	for {
		r.mutex.Lock()
		full := r.buffer.Size() >= r.request.ChunkBytes && r.buffer.Len() > 0
		r.mutex.Unlock()
		if !full {
			return ctx.Err()
		}
		select {
		case <-r.room:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// add buffers values, which then belong to one epoch, and the position that follows them.
func (r *feedReader[T, P]) add(next *P, put func(buffer *column.Vector)) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	before := r.buffer.Len()
	put(r.buffer)
	if r.position = r.positions.Append(r.position[:0], next); before == 0 {
		signal(r.news)
	}
}

// emitter returns what waits for room and then buffers one value. It returns only the context's error.
func (r *feedReader[T, P]) emitter(ctx context.Context) func(T, P) error {
	var value T
	var next P
	put := func(buffer *column.Vector) { r.values.Put(buffer, &value) }
	return func(v T, p P) error {
		if err := r.awaitRoom(ctx); err != nil {
			return err
		}
		value, next = v, p
		r.add(&next, put)
		return nil
	}
}

func (r *feedReader[T, P]) Poll() (connectors.Listing, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.told = r.ended
	return connectors.Listing{Ready: []connectors.Split{r}}, r.err
}

func (r *feedReader[T, P]) Wait(ctx context.Context) error {
	if r.told {
		return io.EOF
	}
	select {
	case <-r.news:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *feedReader[T, P]) Commit(positions map[string][]byte) (err error) {
	defer govalue.Guard(bridge.Where(r.name), &err)
	var position P
	if saved := positions[feedSplit]; saved != nil {
		r.positions.Decode(saved, &position)
	}
	if r.committed != nil {
		check(r.committed(r, position))
	}
	return nil
}

func (r *feedReader[T, P]) Close() error {
	r.cancel()
	r.producer.Wait()
	return nil
}

func (*feedReader[T, P]) ID() string                      { return feedSplit }
func (*feedReader[T, P]) Peek() (connectors.Chunk, error) { return nil, nil }

func (r *feedReader[T, P]) Read() (connectors.Fetch, error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	fetch := connectors.Fetch{Position: r.position, Then: connectors.Waiting}
	if r.ended {
		fetch.Then = connectors.Drained
	}
	if r.urgent && r.position != nil {
		r.request.RequestEpoch()
	}
	if r.position = nil; r.buffer.Len() > 0 {
		fetch.Chunk = feedChunk[T]{r.name, r.taken, r.buffer, r.values}
		r.taken, r.buffer = r.taken+int64(r.buffer.Len()), column.New(r.values.Type)
		signal(r.room)
	}
	return fetch, r.err
}

type feedChunk[T any] struct {
	source string
	before int64 // How many values this run has read before it.
	values *column.Vector
	codec  *govalue.Codec[T]
}

func (c feedChunk[T]) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	into.Columns[0].AppendAll(c.values)
	into.Len = c.values.Len()
	return nil, nil
}

func (c feedChunk[T]) Origin(row int) connectors.Origin {
	return connectors.Origin{Split: c.source, Line: c.before + int64(row) + 1, Record: describe(c.codec, c.values, row)}
}

// describe writes an encoded value for a dead letter: as JSON, if it can be.
func describe[T any](codec *govalue.Codec[T], values *column.Vector, row int) []byte {
	var value T
	codec.Get(values, row, &value)
	if text, err := json.Marshal(value); err == nil {
		return text
	}
	return fmt.Appendf(nil, "%+v", value)
}

func (feedChunk[T]) Release() {}
