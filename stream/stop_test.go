package stream_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/blackhole"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/stream"
)

func wantMention(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func TestABlockedJobStopsAtItsTimeout(t *testing.T) {
	for name, block := range map[string]func(stream.Stream[int], func(context.Context, int) error){
		"sink": func(s stream.Stream[int], f func(context.Context, int) error) {
			s.To("out", stream.Each(stream.AtOnce, f))
		},
		"commit": func(s stream.Stream[int], f func(context.Context, int) error) {
			s.To("out", stream.Each(stream.OnCommit, f))
		},
		"call": func(s stream.Stream[int], f func(context.Context, int) error) {
			stream.MapAsync(s, "call", 1, func(ctx context.Context, n int) (int, error) { return n, f(ctx, n) }).To("out", blackhole.Discard[int]())
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			job := stream.NewJob("blocked", stream.DataDir(t.TempDir()), stream.StopTimeout(time.Millisecond))
			block(stream.From(job, "in", stream.Values(1)), func(ctx context.Context, _ int) error {
				cancel()
				<-ctx.Done()
				return ctx.Err()
			})
			wantMention(t, job.Run(ctx), "told to stop")
		})
	}
}

func TestAnInboxHasOneReader(t *testing.T) {
	var inbox stream.Inbox[int]
	reader := func() *stream.Job {
		job := stream.NewJob("reader", stream.DataDir(t.TempDir()))
		stream.From(job, "in", inbox.Source()).To("out", blackhole.Discard[int]())
		return job
	}
	defer start(t, reader())()
	must(t, inbox.Send(t.Context(), 1))
	wantMention(t, reader().Run(t.Context()), "only one source")
	must(t, inbox.Send(t.Context(), 2))
}

func TestAClusterNeedsTheNodeOfASinkThatIsInOneProcess(t *testing.T) {
	onCluster := func(sink stream.Sink[int]) error {
		job := stream.NewJob("local")
		stream.From(job, "in", stream.Values(1)).To("out", sink)
		must(t, job.Err())
		return (*bridge.Job)(job).Graph().Check(t.Context(), true)
	}
	for _, sink := range []stream.Sink[int]{stream.Into(stream.AtOnce, make(chan int)), new(stream.Inbox[int]).Sink()} {
		wantMention(t, onCluster(sink), "is in one process")
		must(t, onCluster(sink.With("node", "a")))
	}
}
