package actors

import (
	"math"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
)

// A barrier queues behind rows, and a slow writer would take minutes over those that are on their way to it. Smaller
// channels are no cure, since one chunk or one window can hold as many. So a sink gives its writer a ration at a time,
// and when an epoch begins that the writer is too slow for, it hurries: it takes in everything up to the barrier, and
// saves what is unwritten with the epoch. Its sources are then held until few rows wait, so the pile does not grow.
// A writer that keeps up is given each batch as it comes, and none of this happens.

const (
	// fewBytes is how much can wait for a writer without counting as a backlog, and fewRows for one of unknown speed.
	fewBytes, fewRows = 1 << 20, 4096
	// maxHeldBytes is how much output a writer keeps in memory before it must wait for an early epoch.
	maxHeldBytes = 32 << 20
)

// feeding is what a sink needs to go at its writer's speed. At most one of the speeds is set.
type feeding struct {
	waiting      waitingRows
	writeSpeed   *writeSpeed
	publishSpeed *publishSpeed

	coming      *messages.Barrier // The latest that the coordinator has started.
	stagedEpoch uint64
	epochRows   int  // Written since the last barrier.
	crowded     bool // The writer holds too much.
	asked       bool // For an early epoch.
	holding     bool // Its sources.
	drained     bool // It has said that it is exhausted.

	sinceMail time.Duration // Spent writing, since it last caught up with its mailbox.
	yielded   bool          // It does no work until it has.
	resting   bool          // It does no work while an epoch commits.
}

// caughtUp comes to a sink after the messages that arrived while it was writing.
type caughtUp struct{}

// restOver tells a sink that an epoch is taking too long to wait for.
type restOver uint64

// chooseSpeed leaves alone a writer that stages on a disk, and one whose output must all be published at once.
func (s *sink) chooseSpeed() {
	_, holds := s.writer.(connectors.Holder)
	switch {
	case s.waitingState(s.node) == "":
	case !s.node.Sink.Transactional():
		s.writeSpeed = newWriteSpeed()
	case holds && (s.host.Chunks != nil || s.job.Endless()):
		s.publishSpeed = newPublishSpeed()
	}
}

// room returns how many rows the writer should be given now.
func (s *sink) room() int {
	switch {
	case s.writeSpeed != nil:
		return s.writeSpeed.rows
	case s.publishSpeed != nil && s.crowded:
		return 0
	case s.publishSpeed != nil && !s.publishSpeed.fast:
		return max(0, s.publishSpeed.rows-s.epochRows)
	}
	return math.MaxInt
}

// accept is the sink's last step.
func (s *sink) accept(b *column.Batch) error {
	if s.waiting.len() == 0 && b.Len <= s.room() && !s.hurrying() {
		return s.write(b)
	}
	if b.Len > 0 {
		copied := borrowBatch()
		copied.Copy(b)
		s.waiting.add(copied)
	}
	return nil
}

func (s *sink) work() (err error) {
	for busy := true; busy && err == nil && !s.yielded && !s.resting && !s.over; {
		switch {
		case s.mayWrite():
			err = s.writeWaiting()
		case s.mayTake():
			busy, err = s.step()
		default:
			busy = false
		}
		// The news that an epoch has begun must not queue behind deliveries either.
		if s.writeSpeed != nil && s.sinceMail > writeAim/4 {
			s.sinceMail, s.yielded = 0, true
			s.send(s.self, caughtUp{})
		}
	}
	s.tellOthers()
	return err
}

func (s *sink) mayWrite() bool {
	if s.waiting.len() == 0 || s.hurrying() {
		return false
	}
	return s.room() > 0 || s.barrierComing() && s.waiting.bytes >= fewBytes || s.exhausted && !s.overwhelmed(0)
}

func (s *sink) mayTake() bool {
	if s.publishSpeed != nil {
		return s.waiting.bytes < fewBytes || s.hurrying()
	}
	return s.waiting.len() == 0 && (!s.crowded || s.barrierComing()) || s.hurrying()
}

func (s *sink) writeWaiting() error {
	rows := s.room()
	if rows == 0 { // They cannot wait for a later epoch.
		rows = math.MaxInt
	}
	return s.waiting.take(rows, s.write)
}

func (s *sink) barrierComing() bool { return s.coming.GetEpoch() > s.stagedEpoch }

// hurrying reports whether rows are being put aside to let a barrier through. Past a limit, the barrier has to wait.
func (s *sink) hurrying() bool {
	limit := int64(256 << 20)
	if s.host.MemoryBytes > 0 {
		limit = min(max(s.host.MemoryBytes/4, 16*fewBytes), limit)
	}
	return s.barrierComing() && s.overwhelmed(s.inlet.rows) && int64(s.waiting.bytes) < limit && s.mayLeaveRows(s.coming)
}

// overwhelmed reports whether the rows that wait, with some more, are too many for one epoch.
func (s *sink) overwhelmed(more int) bool {
	switch speed := s.publishSpeed; {
	case s.writeSpeed != nil:
		return s.writeSpeed.tooSlowFor(s.waiting.len() + more)
	case speed == nil || speed.fast || s.epochRows < speed.rows:
		return false
	default: // Only a backlog is worth small epochs to find out its speed.
		return s.waiting.bytes >= fewBytes || s.waiting.len() >= fewRows || speed.slow && s.waiting.len() > speed.rows
	}
}

// mayLeaveRows reports whether rows that are unwritten at a barrier will be written later, or can be read again.
func (s *sink) mayLeaveRows(barrier *messages.Barrier) bool {
	if !barrier.Last || barrier.Finished {
		return !barrier.Finished
	}
	return s.host.Chunks != nil || !slices.ContainsFunc(s.node.Scans(), func(scan *dataflow.Scan) bool { return !scan.Source.Replayable() })
}

// catchUp writes, before a barrier, the rows that need not or cannot be left for later.
func (s *sink) catchUp(barrier *messages.Barrier) error {
	for s.waiting.len() > 0 && (!s.overwhelmed(0) || !s.mayLeaveRows(barrier)) {
		if err := s.writeWaiting(); err != nil {
			return err
		}
	}
	// A write can block for seconds, and each step of the commit would otherwise wait for one.
	if s.waiting.len() > 0 && s.writeSpeed != nil {
		const commitTime = 250 * time.Millisecond
		s.resting, s.ticker = true, time.AfterFunc(commitTime, func() { s.send(s.self, restOver(barrier.Epoch)) })
	}
	return nil
}

// tellOthers asks for an epoch if the writer needs one, holds or releases the sources, and says when all is written.
func (s *sink) tellOthers() {
	if !s.asked && !s.barrierComing() && (s.crowded || s.publishSpeed != nil && s.overwhelmed(0)) {
		s.asked = true
		s.report(&messages.Report{Event: messages.Report_WANTS_EPOCH})
	}
	s.hold(s.waiting.bytes >= fewBytes && (s.holding || s.hurrying()))
	if s.exhausted && s.waiting.len() == 0 && !s.drained {
		s.drained = true
		s.report(&messages.Report{Event: messages.Report_EXHAUSTED})
	}
}

func (s *sink) hold(held bool) {
	if held == s.holding {
		return
	}
	s.holding = held
	scans := s.node.Scans()
	for _, task := range s.Tasks {
		if slices.Contains(scans, task.stage.Head().Scan) {
			s.send(s.host.Locate(task.Identity), &messages.Hold{Sink: uint32(s.number), Held: held})
		}
	}
}
