// Hello counts words with the typed API.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

func main() {
	job := stream.NewJob("hello")
	lines := stream.From(job, "lines", stream.Values("the mill", "The race"))
	words := stream.KeyBy(stream.FlatMap(lines, "split", strings.FieldsSeq), strings.ToLower)
	counts := stream.Aggregate(words.Window(windowing.Session(time.Minute)), "count", agg.Count[string]())
	for pane, err := range counts.Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(pane.Key, pane.Value)
	}
}
