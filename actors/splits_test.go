package actors

import (
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/windowing"
)

type namedSplit struct {
	connectors.Split
	id string
}

func (s namedSplit) ID() string { return s.id }

// readOnce completes the next split's chunk, which moves its watermark.
func readOnce(s *splits, watermark int64, then connectors.Outlook, now time.Time) {
	next := s.take()
	s.complete(&lane{split: next, announcement: next.announcements, rowCount: 1, turn: passedTurn(watermark), fetch: connectors.Fetch{Then: then}}, now)
}

func TestOnlyASplitWithNoBacklogGoesIdle(t *testing.T) {
	for outlook, want := range map[connectors.Outlook]int64{connectors.Waiting: 500, connectors.Fetching: 100} {
		s, now := newSplits(true), time.Now()
		s.announce(namedSplit{id: "behind"}, windowing.Beginning, now)
		readOnce(s, 100, outlook, now)
		s.announce(namedSplit{id: "ahead"}, windowing.Beginning, now)
		readOnce(s, 500, connectors.More, now)
		s.expire(now.Add(time.Hour), time.Second)
		if got := s.frontier.Advance(); got != want {
			t.Errorf("with outlook %d, the watermark is %d, want %d", outlook, got, want)
		}
		// Its last chunk moved it by 1, as far as is known, so 400 is too far ahead of a backlog.
		if waits := s.take() == nil; waits != (outlook == connectors.Fetching) {
			t.Errorf("with outlook %d, whether the other split waits is %t", outlook, waits)
		}
	}
}
