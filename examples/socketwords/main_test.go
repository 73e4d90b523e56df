package main

import (
	"testing"
	"time"

	"github.com/millrace-engine/millrace/stream/streamtest"
)

var first = streamtest.Span(0, 5*time.Second)

func TestCountSurvivesRestart(t *testing.T) {
	h := streamtest.New(t, countWords)
	h.Send(1*time.Second, "mill race") // Event time, counted from 1970.
	h.Restart()                        // Checkpoint, discard memory, restore.
	h.Send(2*time.Second, "Mill")
	h.Advance(5 * time.Second) // Moves the watermark, not the clock, so no early panes fire.
	h.Want(streamtest.Final(first, "mill", int64(2)), streamtest.Final(first, "race", int64(1)))
}

func TestCountSoFarComesEachSecond(t *testing.T) {
	h := streamtest.New(t, countWords)
	h.Send(0, "mill mill")
	h.Want()
	h.AdvanceClock(time.Second)
	h.Want(streamtest.Early(first, "mill", int64(2)))
}
