package stream_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

type Order struct {
	At    time.Time
	Shop  string
	Cents int64
}

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func readOrders(job *stream.Job) stream.Stream[Order] {
	return stream.From(job, "orders", stream.Values(
		Order{noon.Add(10 * time.Second), "mill", 250},
		Order{noon.Add(40 * time.Second), "mill", 100},
		Order{noon.Add(90 * time.Second), "mill", 700},
		Order{noon.Add(20 * time.Second), "mill", 5},
	), stream.EventTime(func(o Order) time.Time { return o.At }, 5*time.Second))
}

func printAll[T any](s stream.Stream[T]) {
	for value, err := range s.Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(value)
	}
}

func Example() {
	job := stream.NewJob("words")
	lines := stream.From(job, "lines", stream.Values("the mill", "The race"))
	words := stream.FlatMap(lines, "split", strings.FieldsSeq)
	windows := stream.KeyBy(words, strings.ToLower).Window(windowing.Global())
	for pane, err := range stream.Aggregate(windows, "count", agg.Count[string]()).Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(pane.Key, pane.Value)
	}
	// Unordered output:
	// the 2
	// mill 1
	// race 1
}

func ExampleAggregate() {
	orders := readOrders(stream.NewJob("takings"))
	cents := func(o Order) int64 { return o.Cents }

	byShop := stream.KeyBy(orders, func(o Order) string { return o.Shop })
	minutes := byShop.Window(windowing.Tumbling(time.Minute).AllowLateness(time.Hour))
	takings := stream.Aggregate(minutes, "takings", agg.Combine2(agg.Count[Order](), agg.Sum(cents),
		func(n, total int64) string { return fmt.Sprintf("%d cents from %d", total, n) }))

	printAll(stream.Map(takings, "show", func(p stream.Pane[string, string]) string { return p.Span.Start().Format("15:04 ") + p.Value }))
	// Output:
	// 12:00 355 cents from 3
	// 12:01 700 cents from 1
}

func ExampleWindowed_LateTo() {
	orders := readOrders(stream.NewJob("late"))

	late := stream.SideOutput[Order]("late")
	counts := stream.Aggregate(orders.WindowAll(windowing.Tumbling(time.Minute)).LateTo(late), "count", agg.Count[Order]())
	tooLate := late.Of(counts)

	printAll(tooLate)
	// Output: {2026-03-01 12:00:20 +0000 UTC mill 5}
}

func ExampleWindowed_Trigger() {
	orders := readOrders(stream.NewJob("large"))

	onLargeOrder := stream.Trigger[Order]{OnRecord: func(_ *windowing.Window, _ windowing.Moment, o Order) windowing.Action {
		if o.Cents > 500 {
			return windowing.Fire
		}
		return windowing.Wait
	}}
	counts := stream.Aggregate(orders.WindowAll(windowing.Tumbling(time.Hour)).Trigger(onLargeOrder), "count", agg.Count[Order]())

	printAll(stream.Map(counts, "show", func(p stream.Pane[struct{}, int64]) string { return fmt.Sprint(p.Value, p.Final) }))
	// Output:
	// 3 false
	// 4 true
}

func ExampleApply() {
	byShop := stream.KeyBy(readOrders(stream.NewJob("pairs")), func(o Order) string { return o.Shop })
	printAll(stream.Apply(byShop.Window(windowing.Count(3)), "describe", func(shop string, span windowing.Span, orders []Order) string {
		return fmt.Sprintf("%s had %d orders in %s", shop, len(orders), span.End().Sub(span.Start()).Round(time.Second))
	}))
	// Output: {[2026-03-01 12:00:10, 2026-03-01 12:01:30.001) mill mill had 3 orders in 1m20s true false}
}

type Ping struct {
	Device string
	At     time.Time
}

type Alert struct {
	Device string
	Pings  int
}

// silentDevices reports each device that has been silent for a minute.
func silentDevices(pings stream.Stream[Ping]) stream.Stream[Alert] {
	seen := stream.ValueState[int]("pings-seen")
	byDevice := stream.KeyBy(pings, func(p Ping) string { return p.Device })
	return stream.Process(byDevice, "silence", stream.Handlers[string, Ping, Alert]{
		OnRecord: func(c *stream.Context[string, Alert], _ Ping) {
			seen.Set(c, seen.Get(c)+1)
			c.ExtendTimer("quiet", c.Time().Add(time.Minute)) // Only moves later: pings can arrive out of order.
		},
		OnTimer: func(c *stream.Context[string, Alert], _ string) {
			c.Emit(Alert{Device: c.Key(), Pings: seen.Take(c)})
		},
	})
}

func ExampleProcess() {
	pings := stream.From(stream.NewJob("devices"), "pings", stream.Values(Ping{"pump", noon}, Ping{"pump", noon.Add(time.Second)}),
		stream.EventTime(func(p Ping) time.Time { return p.At }, 0))
	printAll(silentDevices(pings))
	// Output: {pump 2}
}

func ExampleMapAsync() {
	ids := stream.From(stream.NewJob("enrich"), "ids", stream.Values(1, 2, 3))
	printAll(stream.MapAsync(ids, "look up", 16, func(_ context.Context, id int) (string, error) { return fmt.Sprint("user ", id), nil }))
	// Output:
	// user 1
	// user 2
	// user 3
}

func ExampleInbox() {
	dir, err := os.MkdirTemp("", "state")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is only an example's.
	ctx, stop := context.WithCancel(context.Background())

	var inbox stream.Inbox[Order]
	job := stream.NewJob("orders", stream.DataDir(dir))
	stream.From(job, "orders", inbox.Source()).To("log", stream.Each(stream.OnCommit, func(_ context.Context, o Order) error {
		fmt.Println("committed", o.Cents)
		return nil
	}))
	done := make(chan error)
	go func() { done <- job.Run(ctx) }()
	err = inbox.Send(ctx, Order{Shop: "mill", Cents: 250}) // Once this is nil, a crash cannot lose the order.

	stop()
	fmt.Println(err, <-done)
	// Output:
	// committed 250
	// <nil> context canceled
}
