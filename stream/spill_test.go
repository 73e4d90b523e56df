package stream_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/spill"
	"github.com/millrace-engine/millrace/stream"
)

// No more input comes after the values, so it is the step itself that must catch up with them and with its timers.
func TestStateOnDiskKeepsBroadcastsAndBothKindsOfTimer(t *testing.T) {
	const keys = 200
	runtime.GC() // Which measures the heap.
	job := stream.NewJob("on disk", stream.Parallelism(2), stream.EpochInterval(time.Hour))
	(*bridge.Job)(job).Config().Tuning.Spill = spill.NewPool(4 << 10)
	values := make(chan int, 2*keys+1)
	for n := range cap(values) {
		values <- n
	}
	source := stream.From(job, "values", stream.Channel(values), stream.EventTime(func(n int) time.Time {
		return time.UnixMilli(int64(n / (2 * keys) * 2000)) // The last one passes every timer.
	}, 0))
	highest := stream.Broadcast(source, "highest", func(state, n int) int { return max(state, n) })
	sum := stream.ValueState[int]("sum")
	results := stream.Process(stream.KeyBy(source, func(n int) int { return n % keys }), "sum", stream.Handlers[int, int, string]{
		Uses: []stream.State{highest},
		OnRecord: func(c *stream.Context[int, string], n int) {
			sum.Set(c, sum.Get(c)+n)
			c.SetTimer("event", time.UnixMilli(1000))
		},
		OnTimer: func(c *stream.Context[int, string], name string) {
			if name == "event" {
				c.SetClockTimer("clock", c.Now().Add(30*time.Millisecond))
			} else {
				c.Emit(fmt.Sprint(c.Key(), sum.Take(c), highest.Get(c)))
			}
		},
	})

	want := []string{fmt.Sprint(0, 3*keys, 2*keys)}
	for key := 1; key < keys; key++ {
		want = append(want, fmt.Sprint(key, 2*key+keys, 2*keys))
	}
	var got []string
	for result, err := range results.Results(t.Context()) {
		if err != nil {
			t.Fatal(err)
		}
		if got = append(got, result); len(got) == keys {
			break
		}
	}
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
