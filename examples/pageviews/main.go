// Pageviews reports the views and unique visitors of each URL in windows of 5 seconds. Figures are updated each second,
// and printed only when they change.
//
//	nc -lk 9999    # Then type lines such as {"url": "/home", "user": "ann"}
//	go run ./examples/pageviews
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/socket"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

// View is one load of a page.
type View struct {
	URL  string `json:"url"`
	User string `json:"user"`
}

// Traffic is what a page has had in a window.
type Traffic struct{ Views, Visitors int64 }

func trafficByURL(views stream.Stream[View]) stream.Stream[stream.Pane[string, Traffic]] {
	byURL := stream.KeyBy(views, func(v View) string { return v.URL })
	windows := byURL.Window(windowing.Tumbling(5 * time.Second).EarlyEvery(time.Second).OnlyChanges())
	return stream.Aggregate(windows, "traffic", agg.Combine2(
		agg.Count[View](),
		agg.Distinct(func(v View) string { return v.User }),
		func(views, visitors int64) Traffic { return Traffic{views, visitors} },
	))
}

func run(address string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	views := stream.From(stream.NewJob("pageviews"), "views", socket.Read[View](address, json.Format()))
	for pane, err := range trafficByURL(views).Results(ctx) {
		if err != nil {
			return err
		}
		fmt.Printf("%s %s: %d views by %d visitors\n", pane.Span, pane.Key, pane.Value.Views, pane.Value.Visitors)
	}
	return nil
}

func main() {
	address := flag.String("address", "127.0.0.1:9999", "the server to read")
	flag.Parse()
	if err := run(*address); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}
