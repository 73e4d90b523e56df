// Framecountries counts clicks per country with the DataFrame API, into one Parquet file. With -watch it follows the
// folder as a stream, and nothing but the line that reads is different.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"os"
	"os/signal"
	"time"

	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/parquet"
	"github.com/millrace-engine/millrace/frame"
	"github.com/millrace-engine/millrace/stream"
)

// Click is a line of the input.
type Click struct {
	Country string `millrace:"country"`
	URL     string `millrace:"url"`
}

func countCountries(ctx context.Context, source stream.Source[Click], out string) error {
	job := stream.NewJob("countries")
	clicks := frame.Read(frame.NewSession(job), "clicks", source)
	totals := clicks.GroupBy(frame.Col("country")).Agg(frame.Count().As("clicks"))
	frame.Write(totals, "totals", file.Write[frame.Row](out, parquet.Format()), frame.Complete(), frame.Every(time.Second))
	return job.Run(ctx)
}

func main() {
	watch := flag.Bool("watch", false, "follow the folder until interrupted")
	flag.Parse()
	source := file.Read[Click]("examples/countries/clicks", json.Format())
	if *watch {
		source = file.Watch[Click]("examples/countries/clicks", json.Format(), time.Second)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := countCountries(ctx, source, "out/countries")
	if stop(); err != nil && !errors.Is(err, context.Canceled) {
		log.Fatal(err)
	}
}
