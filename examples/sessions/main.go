// Sessions counts the events in each user's sessions. A session ends after 30 minutes with no event.
//
//	go run ./examples/sessions examples/sessions/events.csv
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/stream"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/windowing"
)

// Event is something that a user did.
type Event struct {
	At   time.Time `millrace:"at"`
	User string    `millrace:"user"`
}

func countSessions(events stream.Stream[Event]) stream.Stream[stream.Pane[string, int64]] {
	byUser := stream.KeyBy(events, func(e Event) string { return e.User })
	return stream.Aggregate(byUser.Window(windowing.Session(30*time.Minute)), "sessions", agg.Count[Event]())
}

func report(path string) {
	job := stream.NewJob("sessions")
	events := stream.From(job, "events", file.Read[Event](path, csv.Format()),
		stream.EventTime(func(e Event) time.Time { return e.At }, time.Minute))
	for session, err := range countSessions(events).Results(context.Background()) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(session.Key, session.Span, session.Value)
	}
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: sessions FILE")
	}
	report(os.Args[1])
}
