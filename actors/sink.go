package actors

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// sink is a partition whose last step writes. It stages its rows at each barrier, and publishes them when the
// coordinator says that the epoch has committed.
type sink struct {
	partition
	feeding
	node       *dataflow.Node
	writer     connectors.Writer
	parts      [][]byte // Staged, and not yet published.
	written    bool
	excerpt    excerpt
	stagedRows uint64
}

func (s *sink) open() (err error) {
	s.node, s.staged = s.stage.Nodes[len(s.stage.Nodes)-1], s.stageEpoch
	request, err := s.writeRequest(s.ctx, s.host.Chunks, s.node)
	if err != nil {
		return err
	}
	destination := s.node.Sink
	if destination == nil {
		destination = s.host.DeadLetters
	}
	failpoint.Reach("before-open")
	if s.writer, err = destination.Open(s.ctx, request); err != nil {
		return err
	}
	if err := s.restoreWaiting(); err != nil {
		return err
	}
	s.chooseSpeed()
	return s.openWith(func(node *dataflow.Node) operators.Operator {
		if node == s.node {
			return consumer(s.accept)
		}
		return nil
	})
}

// writeRequest returns what a sink resumes from: the committed epoch's output, and what its writer carried past that.
func (l *Layout) writeRequest(ctx context.Context, chunks snapshot.Chunks, sink *dataflow.Node) (request connectors.WriteRequest, err error) {
	restore := func(output bool) ([][]byte, error) {
		return snapshot.Items(ctx, chunks, slices.DeleteFunc(l.saved(sink), func(part *messages.Part) bool { return part.Output != output }))
	}
	request = connectors.WriteRequest{JobID: l.plan.Job.Id, Generation: l.plan.Job.Generation, Sink: l.sinkNumber(sink), Transient: chunks == nil}
	if request.Carried, err = restore(false); err == nil && !l.plan.Job.Published {
		request.Unpublished, err = restore(true)
	}
	return request, err
}

func (s *sink) restoreWaiting() error {
	// A new sink that is given the current result has no use for changes that led up to it.
	if heir := s.inheritance().Heirs[s.node]; s.waitingState(s.node) == "" || heir.Fate == dataflow.Rebuilt && heir.Saved == nil {
		return nil
	}
	items, err := snapshot.Items(s.ctx, s.host.Chunks, s.partsOf(s.waitingState(s.node)))
	if err != nil {
		return err
	}
	err = s.waiting.restore(items)
	s.hold(s.waiting.bytes >= fewBytes)
	return err
}

func (s *sink) write(b *column.Batch) error {
	if s.node.Sink != nil {
		s.counts.RowsWritten += uint64(b.Len)
		s.counts.UnpublishedRows += uint64(b.Len)
	}
	if _, prints := s.node.Sink.(connectors.Printer); prints {
		s.excerpt.note(s.Generation, b)
	}
	if !s.written {
		s.written = true
		s.report(&messages.Report{Event: messages.Report_HAS_OUTPUT})
	}
	began := time.Now()
	err := s.writer.Write(b)
	took := time.Since(began)
	s.counts.WriteNanos, s.sinceMail, s.epochRows = s.counts.WriteNanos+int64(took), s.sinceMail+took, s.epochRows+b.Len
	if s.writeSpeed != nil {
		s.writeSpeed.wrote(b.Len, took)
	}
	if holder, holds := s.writer.(connectors.Holder); holds {
		s.crowded = holder.HeldBytes() > maxHeldBytes
	}
	return err
}

func (s *sink) stageEpoch(barrier *messages.Barrier) (func(*snapshot.Capture) []*messages.Part, error) {
	if err := s.catchUp(barrier); err != nil {
		return nil, err
	}
	s.hold(s.waiting.bytes >= fewBytes)
	s.stagedEpoch, s.epochRows, s.crowded, s.asked = barrier.Epoch, 0, false, false
	failpoint.Reach("before-stage")
	began := time.Now()
	carried, err := s.stageWriter(barrier)
	s.counts.WriteNanos += int64(time.Since(began))
	s.stagedRows, s.counts.Carrying = s.counts.UnpublishedRows, len(carried) > 0
	failpoint.Reach("after-stage")
	return func(capture *snapshot.Capture) []*messages.Part {
		number := uint32(s.sinkNumber(s.node))
		parts := []*messages.Part{{State: s.node.State, Output: true, SinkNumber: number}}
		if marker, marks := s.writer.(connectors.Bookmarker); marks {
			parts[0].Bookmark = marker.Bookmark()
		}
		if len(s.parts) > 0 {
			parts[0].Sections = []*messages.Section{capture.Items("parts", s.parts)}
		}
		if len(carried) > 0 { // Unlike output, this is still needed once the epoch is published.
			section := carriedSection
			if s.over {
				section = notesSection
			}
			parts = append(parts, &messages.Part{State: s.node.State, SinkNumber: number, Sections: []*messages.Section{capture.Items(section, carried)}})
		}
		if s.waiting.len() > 0 {
			parts = append(parts, &messages.Part{State: s.waitingState(s.node), Sections: s.waiting.save(capture)})
		}
		return parts
	}, err
}

func (s *sink) stageWriter(barrier *messages.Barrier) (carried [][]byte, err error) {
	carrier, carries := s.writer.(connectors.Carrier)
	if carries {
		carrier.Reach(s.watermark, barrier.Last || barrier.Requested)
	}
	if s.parts, err = s.writer.Stage(barrier.Epoch); err != nil || !carries {
		return nil, err
	}
	return carrier.Carried()
}

func (s *sink) receive(message any) error {
	switch message := message.(type) {
	case *messages.Publish:
		s.resting = s.resting && message.Stopping
		return s.publish(message.Epoch)
	case *messages.Barrier:
		s.coming = message
	case caughtUp:
		s.yielded = false
	case restOver:
		s.resting = s.resting && uint64(message) != s.stagedEpoch
	}
	return s.partition.receive(message)
}

func (s *sink) publish(epoch uint64) error {
	began := time.Now()
	if len(s.parts) > 0 {
		failpoint.Reach("before-publish")
		if err := s.writer.Publish(s.parts); err != nil {
			return err
		}
		failpoint.Reach("after-publish")
	}
	took := time.Since(began)
	if s.counts.PublishNanos += int64(took); s.publishSpeed != nil && s.stagedRows > 0 {
		s.publishSpeed.published(int(s.stagedRows), took)
	}
	s.parts, s.counts.UnpublishedRows = nil, s.counts.UnpublishedRows-s.stagedRows
	s.report(&messages.Report{Event: messages.Report_PUBLISHED, Epoch: epoch})
	return nil
}

func (s *sink) close() error {
	if err := s.partition.close(); err != nil || s.writer == nil {
		return err
	}
	return s.writer.Close(s.host.Chunks == nil)
}

// consumer is a step that ends a chain.
type consumer func(*column.Batch) error

func (c consumer) Push(b *column.Batch) error                { return c(b) }
func (consumer) Advance(s operators.Signal) operators.Signal { return s }
func (consumer) Next() (*column.Batch, error)                { return nil, nil }
