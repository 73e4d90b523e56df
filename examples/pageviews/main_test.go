package main

import (
	"testing"
	"time"

	"github.com/millrace-engine/millrace/stream/streamtest"
)

func TestTrafficIsReportedOnlyWhenItChanges(t *testing.T) {
	first := streamtest.Span(0, 5*time.Second)
	h := streamtest.New(t, trafficByURL)
	h.Send(0, View{"/home", "ann"}, View{"/home", "ann"}, View{"/shop", "ann"})
	h.AdvanceClock(1 * time.Second)
	h.Want(streamtest.Early(first, "/home", Traffic{2, 1}), streamtest.Early(first, "/shop", Traffic{1, 1}))

	h.AdvanceClock(2 * time.Second)
	h.Want() // A quiet second.

	h.Restart()
	h.Send(4*time.Second, View{"/home", "ann"}, View{"/home", "bob"})
	h.Advance(5 * time.Second)
	h.Want(streamtest.Final(first, "/home", Traffic{4, 2})) // The figures for /shop stand.
}
