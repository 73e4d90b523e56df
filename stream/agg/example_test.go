package agg_test

import (
	"context"
	"fmt"
	"log"

	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

type Request struct {
	Path   string
	Millis int64
}

func printByPath[R any](f agg.Func[Request, R]) {
	requests := stream.From(stream.NewJob("paths"), "requests", stream.Values(Request{"/", 30}, Request{"/cart", 120}, Request{"/", 10}))
	windows := stream.KeyBy(requests, func(r Request) string { return r.Path }).Window(windowing.Global())
	for pane, err := range stream.Aggregate(windows, "summary", f).Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(pane.Key, pane.Value)
	}
}

func ExampleCombine2() {
	type summary struct{ Requests, SlowestMillis int64 }
	slowest := agg.Max(func(r Request) int64 { return r.Millis })
	printByPath(agg.Combine2(agg.Count[Request](), slowest, func(count, most int64) summary { return summary{count, most} }))
	// Unordered output:
	// / {2 30}
	// /cart {1 120}
}

func ExampleCustom() {
	type tally struct{ Fast, All int }
	printByPath(agg.Custom(agg.Accumulator[Request, tally, string]{
		Add: func(t tally, r Request) tally {
			if t.All++; r.Millis < 25 {
				t.Fast++
			}
			return t
		},
		Merge:  func(a, b tally) tally { return tally{a.Fast + b.Fast, a.All + b.All} },
		Result: func(t tally) string { return fmt.Sprintf("%d of %d were fast", t.Fast, t.All) },
	}))
	// Unordered output:
	// / 1 of 2 were fast
	// /cart 0 of 1 were fast
}
