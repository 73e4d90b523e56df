package actors

import (
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/windowing"
)

// stopwatch divides a task's time into that spent on messages, and that between them with no credit or no work.
type stopwatch struct {
	last    time.Time
	blocked bool
}

func (w *stopwatch) start(counts *messages.Counts) {
	if rest := w.lap(counts); w.blocked {
		counts.BlockedNanos += rest
	}
}

func (w *stopwatch) stop(counts *messages.Counts, blocked bool) {
	counts.BusyNanos += w.lap(counts)
	w.blocked = blocked
}

func (w *stopwatch) lap(counts *messages.Counts) (nanos int64) {
	now := time.Now()
	if !w.last.IsZero() {
		nanos = int64(now.Sub(w.last))
	}
	w.last, counts.AgeNanos = now, counts.AgeNanos+nanos
	return nanos
}

// collect moves the counts of a chain of steps into the task's.
func (t *taskActor) collect(steps []*step) {
	steps = steps[len(steps)-len(t.stage.Nodes):]
	if t.counts.StepRows == nil {
		t.counts.StepRows = make([]uint64, len(steps))
	}
	t.counts.RowsIn += steps[0].rowsIn
	for i, s := range steps {
		t.counts.StepRows[i] += s.rowsOut
		s.rowsIn, s.rowsOut = 0, 0
	}
}

func (s *source) measure() {
	s.counts.Splits, s.counts.Exhausted, s.counts.SlowestSplit = uint32(len(s.splits.byID)), s.exhausted, nil
	if lagging, knows := s.reader.(connectors.Lagging); knows {
		s.counts.BacklogRecords = new(uint64(lagging.Backlog()))
	}
	if s.splits.frontier.Held() && !s.outlet.idle {
		slowest := s.splits.byNumber[s.splits.frontier.Slowest()]
		s.counts.SlowestSplit = &messages.SlowestSplit{Id: slowest.id, SilentMillis: time.Since(slowest.quietSince).Milliseconds(),
			Backlog: slowest.outlook != connectors.Waiting, Ahead: s.splits.furthest > slowest.watermark}
	}
}

func (p *partition) measure() {
	p.collect(p.steps)
	p.counts.NextWindowEnd = nil
	for _, s := range p.steps {
		if windowed, is := s.operator.(operators.Windowed); is && windowed.NextEnd() != windowing.End {
			p.counts.NextWindowEnd = new(windowed.NextEnd())
			break
		}
	}
}

func (s *sink) measure() {
	s.partition.measure()
	s.counts.WaitingRows = uint64(s.waiting.len())
	s.excerpt.restart(s.Generation)
}
