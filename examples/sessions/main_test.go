package main

import (
	"testing"
	"time"

	"github.com/millrace-engine/millrace/stream/streamtest"
)

func TestAnEventOutOfOrderJoinsTwoSessions(t *testing.T) {
	ann := Event{User: "ann"}
	h := streamtest.New(t, countSessions)
	h.Send(0, ann)
	h.Send(50*time.Minute, ann)
	h.Restart()
	h.Send(25*time.Minute, ann)
	h.Advance(79 * time.Minute)
	h.Want()
	h.Advance(80 * time.Minute)
	h.Want(streamtest.Final(streamtest.Span(0, 80*time.Minute), "ann", int64(3)))
}

func Example_report() {
	report("events.csv")
	// Unordered output:
	// ann [2026-03-01 09:00:00, 2026-03-01 10:15:00) 3
	// bob [2026-03-01 09:05:00, 2026-03-01 09:35:00) 1
	// bob [2026-03-01 11:00:00, 2026-03-01 11:40:00) 2
}
