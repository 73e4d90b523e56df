package actors

import (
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
	node    *dataflow.Node
	writer  connectors.Writer
	parts   [][]byte // Staged, and not yet published.
	written bool
	crowded bool
}

// maxHeldBytes is how much output a sink keeps in memory before it asks for an early epoch.
const maxHeldBytes = 32 << 20

func (s *sink) open() (err error) {
	s.node, s.staged = s.stage.Nodes[len(s.stage.Nodes)-1], s.stageEpoch
	request := connectors.WriteRequest{JobID: s.plan.Job.Id, Generation: s.plan.Job.Generation, Sink: s.sinkNumber(s.node)}
	if !s.plan.Job.Published {
		if request.Unpublished, err = snapshot.Items(s.ctx, s.host.Chunks, s.saved(s.node.State)); err != nil {
			return err
		}
	}
	destination := s.node.Sink
	if destination == nil {
		destination = s.host.DeadLetters
	}
	failpoint.Reach("before-open")
	if s.writer, err = destination.Open(s.ctx, request); err != nil {
		return err
	}
	return s.openWith(func(node *dataflow.Node) operators.Operator {
		if node == s.node {
			return consumer(s.write)
		}
		return nil
	})
}

func (s *sink) write(b *column.Batch) error {
	if s.node.Sink != nil {
		s.counts.RowsWritten += uint64(b.Len)
	}
	if !s.written {
		s.written = true
		s.report(&messages.Report{Event: messages.Report_HAS_OUTPUT})
	}
	err := s.writer.Write(b)
	if holder, holds := s.writer.(connectors.Holder); holds && !s.crowded && holder.HeldBytes() > maxHeldBytes {
		s.crowded = true
		s.report(&messages.Report{Event: messages.Report_WANTS_EPOCH})
	}
	return err
}

func (s *sink) stageEpoch(epoch uint64) (func(*snapshot.Capture) *messages.Part, error) {
	var err error
	s.crowded = false
	failpoint.Reach("before-stage")
	s.parts, err = s.writer.Stage(epoch)
	failpoint.Reach("after-stage")
	return func(capture *snapshot.Capture) *messages.Part {
		part := &messages.Part{State: s.node.State, Output: true, SinkNumber: uint32(s.sinkNumber(s.node)), Lineage: s.node.Lineage}
		if len(s.parts) > 0 {
			part.Sections = []*messages.Section{capture.Items("parts", s.parts)}
		}
		return part
	}, err
}

func (s *sink) receive(message any) error {
	publish, isPublish := message.(*messages.Publish)
	if !isPublish {
		return s.partition.receive(message)
	}
	if len(s.parts) > 0 {
		failpoint.Reach("before-publish")
		if err := s.writer.Publish(s.parts); err != nil {
			return err
		}
		failpoint.Reach("after-publish")
	}
	s.parts = nil
	s.report(&messages.Report{Event: messages.Report_PUBLISHED, Epoch: publish.Epoch})
	return nil
}

func (s *sink) close() error {
	if s.writer == nil {
		return nil
	}
	return s.writer.Close(s.host.Chunks == nil)
}

// consumer is a step that ends a chain.
type consumer func(*column.Batch) error

func (c consumer) Push(b *column.Batch) error                { return c(b) }
func (consumer) Advance(s operators.Signal) operators.Signal { return s }
func (consumer) Next() (*column.Batch, error)                { return nil, nil }
