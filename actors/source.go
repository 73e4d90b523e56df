package actors

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// source reads a table. It hands chunks to lanes, which do the work in parallel, and sends their output on in the
// order that it handed them out. Positions and watermarks move only then, so a barrier can follow any whole chunk.
type source struct {
	*taskActor
	scan   *dataflow.Scan
	reader connectors.Reader
	splits *splits
	pacer  *pacer

	free, working []*lane // working is oldest first.
	midChunk      bool    // Part of the oldest chunk's output has been sent.
	floor         int64   // The watermark that has been sent.
	resumed       int64   // The one that had been, in the restored epoch.
	barrier       *messages.Barrier
	heldBy        map[uint32]bool   // The sinks that have too many rows waiting.
	atBarrier     map[string][]byte // The positions, for a reader that commits them.
	unanchored    bool              // No epoch has saved where the splits start.
	positions     *messages.Section // As last saved; nil if they have moved since.

	listedAny, listedAll, exhausted, over bool
	quietSince                            time.Time
	stalledBy                             *split
}

// rested is a lane's word that it has stopped, with its chunk done or its outbox full.
type rested struct{ *lane }

// epochWanted is a reader's request for an epoch.
type epochWanted struct{}

const sourceTickInterval = 200 * time.Millisecond

func (s *source) open() error {
	s.scan = s.stage.Head().Scan
	s.splits, s.floor = newSplits(s.scan.Time != nil), windowing.Beginning
	s.splits.serial = isSerial(s.stage.Head())
	s.pacer, s.heldBy = newPacer(s.taskActor), map[uint32]bool{}
	suspect := windowing.Beginning
	for _, node := range s.job.Nodes {
		if watermark := s.restoredWatermark(node); watermark < windowing.End {
			suspect = max(suspect, watermark)
		}
	}
	positions, err := s.restore()
	if err != nil {
		return err
	}
	// Twice as many lanes as workers keeps every core busy while the oldest chunk is waited for.
	for range 2 * s.host.Workers {
		l := &lane{decoder: newDecoder(s.job, s.scan), letters: newDeadLetters(s.Generation, s.stage)}
		l.decoder.suspect = suspect
		if l.steps, err = s.newChain(s.stage, l.letters, nil); err != nil {
			return err
		}
		s.free = append(s.free, l)
	}
	s.reader, err = s.scan.Source.Open(s.ctx, connectors.ReadRequest{Columns: s.scan.Columns, Positions: positions,
		ChunkBytes: s.host.ChunkBytes, Once: s.plan.Once, RequestEpoch: func() { s.send(s.self, epochWanted{}) },
		Vet: vetter(s.job, s.scan), Wants: s.stage.Head().Wants(), Owns: s.owns, Log: s.host.Log})
	if starter, starts := s.reader.(connectors.Starter); starts && err == nil {
		s.unanchored = len(positions) == 0 && s.scan.Source.Endless()
		for id, position := range starter.Starts() {
			if s.owns(id) {
				s.splits.add(id, position, windowing.Beginning)
			}
		}
	}
	return err
}

func (s *source) restore() (positions map[string][]byte, err error) {
	parts := s.saved(s.stage.Head())
	if s.resumed = windowing.Beginning; len(parts) > 0 {
		s.resumed = slices.MinFunc(parts, func(a, b *messages.Part) int { return cmp.Compare(a.Watermark, b.Watermark) }).Watermark
	}
	items, err := snapshot.Items(s.ctx, s.host.Chunks, parts)
	positions = map[string][]byte{}
	for _, item := range items {
		var saved messages.SplitState
		if err := proto.Unmarshal(item, &saved); err != nil {
			return nil, err
		}
		if positions[saved.Id] = saved.Position; s.owns(saved.Id) {
			s.splits.add(saved.Id, saved.Position, saved.Watermark)
		}
	}
	return positions, err
}

func (s *source) receive(message any) error {
	switch message := message.(type) {
	case *messages.Start:
		seen := map[string]bool{}
		for id := range s.splits.byID {
			seen[id] = true
		}
		s.background.Go(func() { s.discover(seen) })
		if s.unanchored {
			s.send(s.self, epochWanted{})
		}
		for _, l := range s.free {
			l.letters.flush(s.outlet, s.counts) // From reading a lookup table.
		}
		if s.quietSince = time.Now(); s.scan.Source.Endless() && s.scan.Time != nil {
			s.tickAfter(sourceTickInterval)
		}
	case listed:
		return s.takeListing(message)
	case rested:
		message.running = false
		s.counts.BusyNanos += int64(message.took) / int64(len(s.free)+len(s.working))
	case *messages.Barrier:
		s.barrier = message
	case *messages.Pace:
		s.pacer.hear(message)
	case *messages.Hold:
		if delete(s.heldBy, message.Sink); message.Held {
			s.heldBy[message.Sink] = true
		}
	case epochWanted:
		s.report(&messages.Report{Event: messages.Report_WANTS_EPOCH})
	case *messages.Publish:
		s.unanchored = false
		return s.commit(message)
	case tick:
		s.watchSilence(time.Now())
		s.tickAfter(sourceTickInterval)
	}
	return nil
}

func (s *source) takeListing(news listed) error {
	if news.err != nil {
		return news.err
	}
	now := time.Now()
	for _, id := range news.Gone {
		s.splits.forget(id)
		s.positions = nil
	}
	for _, found := range news.Ready {
		s.splits.announce(found, news.openings[found.ID()], now)
		announced := s.splits.byID[found.ID()]
		if announced.passed = s.floor; s.resumed > announced.opening { // Otherwise it may have been this split that held it there.
			announced.passed = max(s.floor, s.resumed)
		}
	}
	s.counts.BytesFound += uint64(news.Backlog)
	if s.listedAny, s.listedAll = true, news.last; news.taken != nil {
		close(news.taken)
	}
	s.sendWatermark()
	return nil
}

func (s *source) work() error {
	for !s.over {
		if s.barrierDue() {
			if err := s.sendBarrier(); err != nil {
				return err
			}
			continue
		}
		s.dispatch()
		s.outlet.held = len(s.heldBy) > 0 && !s.midChunk && !s.barrier.GetLast()
		if len(s.working) == 0 || s.working[0].running || s.outlet.paused() {
			break
		}
		if err := s.working[0].err; err != nil {
			return err
		}
		s.outlet.together(s.sendOldest)
	}
	if s.busy() {
		s.pacer.tell(s.floor)
	} else {
		s.pacer.tell(windowing.End)
	}
	if s.listedAll && len(s.working) == 0 && !s.splits.readable() && !s.exhausted && !s.over {
		s.exhaust()
	}
	return nil
}

// busy reports whether the source has a backlog, or may have one.
func (s *source) busy() bool {
	return s.splits.readable() || len(s.splits.fetching) > 0 || len(s.working) > 0 || !s.listedAny
}

// barrierDue keeps the last barrier behind every chunk that has been read, since not every source can read it again.
func (s *source) barrierDue() bool {
	return s.barrier != nil && !s.midChunk && (!s.barrier.Last || len(s.working) == 0)
}

func (s *source) dispatch() {
	for len(s.free) > 0 && !s.unanchored && !s.barrier.GetLast() && s.pacer.allows(s.floor) {
		next := s.splits.take()
		if next == nil {
			return
		}
		l := s.free[len(s.free)-1]
		s.free, s.working = s.free[:len(s.free)-1], append(s.working, l)
		l.split, l.announcement, l.floor, l.passed = next, next.announcements, s.floor, next.passed
		l.before, l.turn = next.last, newTurn()
		next.last = l.turn
		s.run(l, l.start)
	}
}

func (s *source) run(l *lane, do func() error) {
	l.running = true
	s.background.Go(func() {
		began := time.Now()
		l.err = guarded(s.Label, do)
		l.took = time.Since(began)
		s.send(s.self, rested{l})
	})
}

// sendOldest sends on what the oldest lane has made.
func (s *source) sendOldest() {
	l, now := s.working[0], time.Now()
	if l.rowCount > 0 {
		s.quietSince = now
		s.outlet.setIdle(false)
	}
	for _, out := range l.outbox {
		s.outlet.rows(out.output, out.batch)
	}
	l.outbox, l.outboxBytes = l.outbox[:0], 0
	l.letters.flush(s.outlet, s.counts)
	s.collect(l.steps)
	if s.midChunk = !l.done; s.midChunk {
		s.run(l, l.resume)
		return
	}
	s.count(l)
	if s.splits.complete(l, now); l.fetch.Position != nil {
		s.positions = nil
	}
	s.working, s.free = append(s.working[:0], s.working[1:]...), append(s.free, l)
	s.pacer.stride = min(l.split.stride, windowing.MaxLengthMillis)
	s.sendWatermark()
}

func (s *source) count(l *lane) {
	if s.counts.FutureRows == 0 && l.decoder.future > 0 {
		s.host.Log.Warn(fmt.Sprintf("%s has a row whose time is far ahead of the clock; it is processed, but does not move the watermark"+
			" (see 'table.exec.source.future-tolerance')", l.split.id))
	}
	s.counts.RowsRead += uint64(l.rowCount)
	s.counts.BytesRead += uint64(l.fetch.Bytes)
	s.counts.FutureRows, l.decoder.future = s.counts.FutureRows+l.decoder.future, 0
}

func (s *source) sendWatermark() {
	watermark := s.splits.frontier.Advance()
	s.floor, s.counts.Watermark = max(s.floor, watermark), watermark
	s.broadcast(watermark)
}

func (s *source) broadcast(watermark int64) {
	for _, e := range s.stage.out {
		if e.node != nil {
			s.outlet.watermark(e, watermark)
		}
	}
}

// exhaust ends the input, which fires every window, unless the job is to leave them open.
func (s *source) exhaust() {
	if s.exhausted = true; !s.plan.Once {
		s.broadcast(windowing.End)
	}
	s.outlet.exhausted()
	s.report(&messages.Report{Event: messages.Report_EXHAUSTED})
}

func (s *source) watchSilence(now time.Time) {
	const stallNotice = 30 * time.Second
	if s.over || !s.listedAny {
		return
	}
	idleTimeout := cmp.Or(s.scan.IdleTimeout, s.job.IdleTimeout)
	s.splits.expire(now, idleTimeout)
	if s.sendWatermark(); s.busy() {
		return
	}
	leftToOthers := s.Partitions > 1 && !s.splits.frontier.Held()
	s.outlet.setIdle(leftToOthers || tooQuiet(s.floor, now.Sub(s.quietSince), idleTimeout))
	if stalling := s.splits.stalling(now, stallNotice); stalling != nil && stalling != s.stalledBy {
		s.stalledBy = stalling
		s.host.Log.Info(fmt.Sprintf("event-time windows are waiting for %s, which has been silent for %s; "+
			"SET 'table.exec.source.idle-timeout' lets other splits go on without it", stalling.id, stallNotice))
	}
}

func (s *source) sendBarrier() error {
	barrier := s.barrier
	s.barrier, s.over = nil, barrier.Last
	s.outlet.barrier(barrier)
	if _, commits := s.reader.(connectors.Committer); commits {
		s.atBarrier = s.splits.positions()
	}
	return s.capture(barrier.Epoch, func(capture *snapshot.Capture) ([]*messages.Part, error) {
		part := &messages.Part{State: s.stage.Head().State, Watermark: max(s.floor, s.resumed)}
		if s.positions == nil {
			items, err := s.splits.marshal()
			if err != nil {
				return nil, err
			}
			s.positions = capture.Items("splits", items)
		}
		if len(s.positions.Chunks) > 0 {
			part.Sections = []*messages.Section{s.positions}
		}
		return []*messages.Part{part}, nil
	})
}

func (s *source) commit(publish *messages.Publish) error {
	if committer, commits := s.reader.(connectors.Committer); commits && !publish.Unsafe {
		if err := committer.Commit(s.atBarrier); err != nil {
			return err
		}
	}
	s.report(&messages.Report{Event: messages.Report_PUBLISHED, Epoch: publish.Epoch})
	return nil
}

func (s *source) close() error {
	if s.reader == nil {
		return nil
	}
	return s.reader.Close()
}
