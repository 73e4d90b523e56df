package stream_test

import (
	"context"
	"iter"
	"sync/atomic"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/testkit"
	"github.com/millrace-engine/millrace/stream"
)

func counting(first, count int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := first; n < first+count; n++ {
			if !yield(n) {
				return
			}
		}
	}
}

// At 200 rows a second, what is in flight would take many minutes, so the test would hang if barriers waited for it.
func TestEpochsAndStopsPassASlowSink(t *testing.T) {
	for name, c := range map[string]struct {
		delivery       stream.Delivery
		inputs, fanOut int
	}{
		"written slowly":       {stream.AtOnce, 3_000_000, 1},
		"published slowly":     {stream.OnCommit, 3_000_000, 1},
		"all read at once":     {stream.AtOnce, 50_000, 1},
		"one row becomes many": {stream.AtOnce, 2, 500_000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, next := t.TempDir(), 0
			var epoch, read atomic.Uint64
			build := func(pause time.Duration) *stream.Job {
				job := stream.NewJob("slow", stream.DataDir(dir), stream.EpochInterval(50*time.Millisecond))
				(*bridge.Job)(job).Config().Progress = func(p actors.Progress) {
					read.Store(p.Total().RowsRead)
					epoch.Store(p.Epoch)
				}
				numbers := stream.From(job, "in", stream.Seq(counting(0, c.inputs)))
				stream.FlatMap(numbers, "fan", func(n int) iter.Seq[int] { return counting(n*c.fanOut, c.fanOut) }).
					To("out", stream.Each(c.delivery, func(_ context.Context, n int) error {
						if n != next && !t.Failed() {
							t.Errorf("got %d, want %d", n, next)
						}
						next = n + 1
						time.Sleep(pause)
						return nil
					}))
				return job
			}
			for range 2 { // The second starts with rows that the first left waiting.
				stop, enough := start(t, build(5*time.Millisecond)), epoch.Load()+4
				testkit.Eventually(t, "epochs to commit", func() bool { return epoch.Load() >= enough })
				asked := time.Now()
				stop()
				t.Logf("stopped in %s, having read %d rows and written %d", time.Since(asked), read.Load(), next)
				if read.Load() > 1_500_000 {
					t.Errorf("%d rows were read for a sink that took %d", read.Load(), next)
				}
			}
			if must(t, build(0).Run(t.Context())); next != c.inputs*c.fanOut {
				t.Errorf("wrote %d rows of %d", next, c.inputs*c.fanOut)
			}
		})
	}
}
