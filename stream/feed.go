package stream

import (
	"context"
	"fmt"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
)

// feed is a source of one split, whose values Go code produces. Its position is a P.
type feed[T, P any] struct {
	kind                string
	endless, replayable bool
	urgent              bool // Someone waits for each value to be committed.
	local               bool // It is sent values by other code in its process.
	// produce runs on a goroutine of its own until the source ends.
	produce func(ctx context.Context, from P, into *feedReader[T, P]) error
	// committed, if set, is told the position as of each epoch.
	committed func(*feedReader[T, P], P) error
	onRun     bridge.Watcher

	name      string
	values    *govalue.Codec[T]
	positions *govalue.Codec[P]
}

func (f feed[T, P]) source() Source[T] {
	return Source[T]{Connector: connectors.Connector{Name: bridge.InProcess, Source: func(table connectors.Table) (_ connectors.Source, err error) {
		named := f
		named.name = table.Name
		if named.values, err = govalue.CodecFor[T](); err == nil {
			named.positions, err = govalue.CodecFor[P]()
		}
		return &named, err
	}}}
}

func (f *feed[T, P]) String() string   { return f.kind }
func (f *feed[T, P]) Endless() bool    { return f.endless }
func (f *feed[T, P]) Replayable() bool { return f.replayable }

// Forgets implements [connectors.Forgetful]. One that is told of commits is promised that the job will not go back.
func (f *feed[T, P]) Forgets() bool { return f.committed != nil }

// CheckCluster implements [connectors.Homebound].
func (f *feed[T, P]) CheckCluster(pinned bool) error {
	if f.local && !pinned {
		return needsNode("it")
	}
	return nil
}

func needsNode(what string) error {
	return fmt.Errorf(`%s is in one process; name its node with With("node", NAME)`, what)
}

func (f *feed[T, P]) watch(durable bool) (func(error), error) { return watchWith(f.onRun, durable) }

func watchWith(watcher bridge.Watcher, durable bool) (func(error), error) {
	if watcher == nil {
		return func(error) {}, nil
	}
	return watcher(durable)
}

func (f *feed[T, P]) Open(ctx context.Context, request connectors.ReadRequest) (_ connectors.Reader, err error) {
	defer govalue.Guard(bridge.Where(f.name), &err)
	if f.local && request.Once {
		check(fmt.Errorf("%s has nothing until it is sent, so it cannot be read just once", f.kind))
	}
	r := &feedReader[T, P]{feed: f, request: request, buffer: column.New(f.values.Type), news: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	var from P
	if saved := request.Positions[feedSplit]; saved != nil {
		f.positions.Decode(saved, &from)
	}
	ctx, r.cancel = context.WithCancel(ctx)
	r.producer.Go(func() {
		err := r.run(ctx, from)
		r.mutex.Lock()
		r.ended, r.err = true, err
		r.mutex.Unlock()
		signal(r.news)
	})
	return r, nil
}
