package agg_test

import (
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/stream/streamtest"
	"github.com/millrace-engine/millrace/windowing"
)

type call struct {
	Path string
	Took time.Duration
}

func path(c call) string        { return c.Path }
func took(c call) time.Duration { return c.Took }

var calls = []call{{"/b", 40}, {"/a", 10}, {"/b", 20}, {"/c", 90}, {"/a", 30}}

// check aggregates the calls across a restart, by both of the window operators.
func check[R any](t *testing.T, f agg.Func[call, R], want R) {
	t.Helper()
	minute := windowing.Tumbling(time.Minute)
	for _, windows := range []windowing.Windows{minute, minute.AllowLateness(time.Second)} {
		h := streamtest.New(t, func(s stream.Stream[call]) stream.Stream[stream.Pane[struct{}, R]] {
			return stream.Aggregate(s.WindowAll(windows), "f", f)
		})
		h.Send(0, calls[:2]...)
		h.Restart()
		h.Send(0, calls[2:]...)
		h.End()
		h.Want(streamtest.Final(streamtest.Span(0, time.Minute), struct{}{}, want))
	}
}

func TestFunctions(t *testing.T) {
	check(t, agg.Count[call](), 5)
	check(t, agg.Sum(took), 190)
	check(t, agg.Min(took), 10)
	check(t, agg.Max(path), "/c")
	check(t, agg.Mean(took), 38)
	check(t, agg.Distinct(path), 3)
	check(t, agg.Distinct(func(c call) call { return c }), 5)
	check(t, agg.ApproxDistinct(path), 3)
	check(t, agg.Quantile(0.875, took), 65)
	check(t, agg.ApproxQuantile(0.5, took), 30)
	check(t, agg.MinBy(took), calls[1])
	check(t, agg.MaxBy(path), calls[3])
	check(t, agg.TopK(2, took), []call{calls[3], calls[0]})
	check(t, agg.Reduce(func(a, b call) call { return call{min(a.Path, b.Path), a.Took + b.Took} }), call{"/a", 190})
	check(t, agg.Combine2(agg.All[call](), agg.Count[call](), func(all []call, n int64) bool {
		return n == 5 && len(all) == 5 && !slices.ContainsFunc(calls, func(c call) bool { return !slices.Contains(all, c) })
	}), true)
}
