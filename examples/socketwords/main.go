// Socketwords counts the words that a server sends, in windows of 5 seconds, with the count so far each second.
//
//	nc -lk 9999
//	go run ./examples/socketwords
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors/socket"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

func countWords(lines stream.Stream[string]) stream.Stream[stream.Pane[string, int64]] {
	words := stream.FlatMap(lines, "split", strings.FieldsSeq)
	windows := stream.KeyBy(words, strings.ToLower).Window(windowing.Tumbling(5 * time.Second).EarlyEvery(time.Second))
	return stream.Aggregate(windows, "count", agg.Count[string]())
}

func run(address string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	job := stream.NewJob("wordcount")
	lines := stream.From(job, "lines", socket.Lines(address)) // Stamped on arrival.
	for pane, err := range countWords(lines).Results(ctx) {
		if err != nil {
			return err
		}
		fmt.Println(pane.Span, pane.Key, pane.Value, pane.Final)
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
