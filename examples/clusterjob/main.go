// Clusterjob is a binary with the whole command line and one Go job compiled in. To run the job on three nodes:
//
//	go build -o clusterjob ./examples/clusterjob
//	./clusterjob local
//	./clusterjob submit visits --arg dir=data --arg watch=true
//
// The job reads CSV lines of id, user and time from data/in. It publishes the ids, hopping counts, and visits, which it
// finds with keyed state and timers.
package main

import (
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-engine/millrace"
	"github.com/millrace-engine/millrace/cli"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

func main() {
	cli.Main(millrace.Program{Jobs: map[string]func(*stream.Job, map[string]string) error{"visits": visits}})
}

// Event is something that a user did.
type Event struct {
	ID, User int64
	At       time.Time
}

// Summary is some of a user's events: how many, and the sum of their ids.
type Summary struct {
	Start int64 `millrace:"start"` // In seconds.
	User  int64 `millrace:"key"`
	N     int64 `millrace:"n"`
	IDs   int64 `millrace:"ids"`
}

func visits(job *stream.Job, args map[string]string) error {
	if args["dir"] == "" {
		return errors.New("say where its files are with --arg dir=FOLDER")
	}
	source := file.Read[Event](filepath.Join(args["dir"], "in"), csv.Format())
	if args["watch"] == "true" {
		source = file.Watch[Event](filepath.Join(args["dir"], "in"), csv.Format(), 50*time.Millisecond)
	}
	publish := func(name string, s stream.Stream[Summary]) {
		s.To(name, file.Write[Summary](filepath.Join(args["dir"], name), json.Format()))
	}
	job.Set(stream.EpochInterval(300 * time.Millisecond))
	events := stream.From(job, "events", source, stream.EventTime(func(e Event) time.Time { return e.At }, time.Second))
	byUser := stream.KeyBy(events, func(e Event) int64 { return e.User })

	publish("raw_rows", stream.Map(events, "ids", func(e Event) Summary { return Summary{IDs: e.ID} }))
	publish("windows", countHops(byUser))
	publish("sessions", findVisits(byUser))
	return nil
}

func countHops(byUser stream.Keyed[int64, Event]) stream.Stream[Summary] {
	merge := func(a, b Summary) Summary { return Summary{N: a.N + b.N, IDs: a.IDs + b.IDs} }
	hops := stream.Aggregate(byUser.Window(windowing.Hopping(6*time.Second, 2*time.Second)), "hops", agg.Custom(agg.Accumulator[Event, Summary, Summary]{
		Add:    func(s Summary, e Event) Summary { return merge(s, Summary{N: 1, IDs: e.ID}) },
		Merge:  merge,
		Result: func(s Summary) Summary { return s },
	}))
	return stream.Map(hops, "label", func(p stream.Pane[int64, Summary]) Summary {
		return Summary{p.Span.StartMillis / 1000, p.Key, p.Value.N, p.Value.IDs}
	})
}

// findVisits holds a user's events until the watermark shows that the pause after them has ended a visit.
func findVisits(byUser stream.Keyed[int64, Event]) stream.Stream[Summary] {
	const pause = 400 * time.Millisecond
	pending := stream.ValueState[[]Event]("pending")
	// firstVisit returns how many of the events, which are in order, make the first visit.
	firstVisit := func(events []Event) int {
		n := 1
		for n < len(events) && events[n].At.Sub(events[n-1].At) <= pause {
			n++
		}
		return n
	}
	hold := func(c *stream.Context[int64, Summary], events []Event) {
		pending.Set(c, events)
		c.SetTimer("pause", events[firstVisit(events)-1].At.Add(pause))
	}
	return stream.Process(byUser, "visits", stream.Handlers[int64, Event, Summary]{
		OnRecord: func(c *stream.Context[int64, Summary], e Event) {
			c.ExtendTimer("last", e.At.Add(pause)) // The end of input runs event time up to the latest timer.
			hold(c, slices.SortedFunc(slices.Values(append(pending.Get(c), e)), func(a, b Event) int { return a.At.Compare(b.At) }))
		},
		OnTimer: func(c *stream.Context[int64, Summary], timer string) {
			if timer == "last" {
				return
			}
			events := pending.Take(c)
			visit, n := Summary{Start: events[0].At.Unix(), User: c.Key()}, firstVisit(events)
			for _, e := range events[:n] {
				visit.N, visit.IDs = visit.N+1, visit.IDs+e.ID
			}
			if c.Emit(visit); n < len(events) {
				hold(c, events[n:])
			}
		},
	})
}
