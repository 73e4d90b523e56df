package releasetest

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

type event struct {
	ID int
	K  string
	V  int
	Ts time.Time
}

func key(e event) string { return e.K }
func value(e event) int  { return e.V }

type result struct {
	Kind string `json:"kind"`
	Line string `json:"line"`
}

// typedJob has every kind of state that Go code can keep.
func typedJob(job *stream.Job, args map[string]string) error {
	input := file.Read[event]("in", csv.Format())
	if args["watch"] != "" {
		input = file.Watch[event]("in", csv.Format(), 20*time.Millisecond)
	}
	events := stream.From(job, "events", input, stream.EventTime(func(e event) time.Time { return e.Ts }, 5*time.Second))
	keyed := stream.KeyBy(events, key)
	minutes := keyed.Window(windowing.Tumbling(time.Minute))
	squares := agg.Custom(agg.Accumulator[event, []int, int]{
		Add:    func(all []int, e event) []int { return append(all, e.V*e.V) },
		Merge:  func(a, b []int) []int { return append(a, b...) },
		Result: slices.Max[[]int]})
	spread := agg.Combine3(agg.Distinct(value), agg.ApproxQuantile(0.5, value), agg.Mean(value), func(a int64, b, c float64) string { return fmt.Sprint(a, b, c) })
	results := panes("sum", stream.Aggregate(minutes, "sum", agg.Sum(value))).Union(
		panes("custom", stream.Aggregate(minutes, "custom", squares)),
		panes("spread", stream.Aggregate(minutes, "spread", spread)),
		panes("apply", stream.Apply(minutes, "apply", func(_ string, _ windowing.Span, all []event) int { return len(all) })),
		panes("session", stream.Aggregate(keyed.Window(windowing.Session(15*time.Second)), "session", agg.Count[event]())),
		panes("count", stream.Aggregate(keyed.Window(windowing.Count(7)), "count", agg.Sum(value))),
		lines("reduce", stream.Map(stream.Reduce(keyed, "reduce", func(a, b event) event { return event{b.ID, a.K, a.V + b.V, b.Ts} }), "its sum", value)),
		lines("join", stream.IntervalJoin(keyed, keyed, "join", 0, 20*time.Second, func(a, b event) [2]int { return [2]int{a.ID, b.ID} })),
		lines("process", process(events, keyed)))
	results.To("results", file.Write[result]("out/changes", json.Format()))
	return nil
}

func process(events stream.Stream[event], keyed stream.Keyed[string, event]) stream.Stream[string] {
	count, ids, seen := stream.ValueState[int]("count"), stream.ListState[int]("ids"), stream.MapState[int, int]("seen", stream.TTL(1e6*time.Hour))
	first := stream.Broadcast(events.Filter("the first", func(e event) bool { return e.ID == 0 }), "first", func(_ string, e event) string { return e.K })
	return stream.Process(keyed, "process", stream.Handlers[string, event, string]{
		Uses: []stream.State{count, ids, seen, first},
		OnRecord: func(c *stream.Context[string, string], e event) {
			count.Set(c, count.Get(c)+1)
			ids.Add(c, e.ID)
			seen.Set(c, e.V, seen.Get(c, e.V)+1)
			if e.ID < 20 { // Only the saved timers can fire.
				c.SetTimer("end", e.Ts.Add(24*time.Hour))
			}
		},
		OnTimer: func(c *stream.Context[string, string], _ string) {
			c.Emit(fmt.Sprint(c.Key(), count.Get(c), ids.Get(c), maps.Collect(seen.All(c)), first.Get(c)))
		}})
}

func lines[T any](kind string, s stream.Stream[T]) stream.Stream[result] {
	return stream.Map(s, kind+" as text", func(value T) result { return result{kind, fmt.Sprint(value)} })
}

func panes[T any](kind string, s stream.Stream[stream.Pane[string, T]]) stream.Stream[result] {
	return lines(kind, s)
}
