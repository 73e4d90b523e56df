package kafka

import (
	"context"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/failpoint"
	"github.com/millrace-engine/millrace/messages"
)

// partBytes is about how large a part grows before the next is begun.
const partBytes = 1 << 20

// stagingWriter writes exactly once. It sends nothing until an epoch has committed.
type stagingWriter struct {
	encoder *encoder
	publisher
	id        string // Of its transactions, and the key of its marker.
	held      [][]byte
	heldBytes int
}

func (w *stagingWriter) Write(rows *column.Batch) (err error) {
	if rows.Len == 0 {
		return nil
	}
	if len(w.held) == 0 || len(w.held[len(w.held)-1]) > partBytes {
		w.held = append(w.held, nil)
	}
	last := &w.held[len(w.held)-1]
	w.heldBytes -= len(*last)
	*last, err = w.encoder.appendRecords(*last, rows)
	w.heldBytes += len(*last)
	return err
}

// HeldBytes implements [connectors.Holder].
func (w *stagingWriter) HeldBytes() int { return w.heldBytes }

func (w *stagingWriter) Stage(epoch uint64) (parts [][]byte, err error) {
	parts, w.held, w.heldBytes = w.held, nil, 0
	for i := 0; i < len(parts) && err == nil; i++ {
		parts[i], err = proto.Marshal(&messages.KafkaPart{Epoch: epoch, TransactionalId: w.id, MarkerTopic: w.writing.markerTopic, Records: parts[i]})
	}
	return parts, err
}

func (w *stagingWriter) Close(bool) error {
	w.hangUp()
	return nil
}

// publisher writes each committed epoch once, whoever else is trying to.
//
// A session starts by initialising the transactional id, which ends any transaction under that id and stops its
// producer from committing another. Only then does it read the marker, which therefore stays true for as long as the
// session can commit. A node that wakes from a pause has either lost its session, or starts one and finds that the
// marker has moved on. That costs its heir a session, and nothing more.
type publisher struct {
	*sink
	ctx     context.Context
	session *session // Nil when there is none, and after any error.
}

type session struct {
	*producer
	id, markerTopic string
	published       uint64 // The epoch in the marker.
}

// Publish takes the parts of one epoch.
func (p *publisher) Publish(encoded [][]byte) error {
	if len(encoded) == 0 {
		return nil
	}
	parts := make([]*messages.KafkaPart, len(encoded))
	for i := range parts {
		parts[i] = new(messages.KafkaPart)
		if err := proto.Unmarshal(encoded[i], parts[i]); err != nil {
			return fmt.Errorf("the staged records for %s cannot be read: %w", p.sink, err)
		}
	}
	err := persist(p.ctx, p.brokers.patience, func(ctx context.Context) error {
		err := p.attempt(ctx, parts)
		if err != nil {
			p.hangUp() // The transaction may have committed. The next session finds out.
		}
		return err
	})
	if err != nil {
		return p.Options.Hide(fmt.Errorf("cannot publish epoch %d to %s, which stays in the job's state: %w", parts[0].Epoch, p.sink, err))
	}
	return nil
}

func (p *publisher) attempt(ctx context.Context, parts []*messages.KafkaPart) error {
	first := parts[0]
	if p.session == nil || p.session.id != first.TransactionalId || p.session.markerTopic != first.MarkerTopic {
		if err := p.begin(ctx, first.TransactionalId, first.MarkerTopic); err != nil {
			return err
		}
	}
	if p.session.published >= first.Epoch {
		return nil
	}
	return p.session.transact(ctx, parts)
}

func (p *publisher) begin(ctx context.Context, id, markerTopic string) error {
	p.hangUp()
	producer, err := p.newProducer(ctx, markerTopic, kgo.TransactionalID(id), kgo.TransactionTimeout(p.writing.transactionTimeout))
	if err != nil {
		return err
	}
	p.session = &session{producer: producer, id: id, markerTopic: markerTopic}
	if _, _, err := producer.ProducerID(ctx); err != nil {
		return fmt.Errorf("transactional id %s: %w", id, err)
	}
	p.session.published, err = producer.readMarker(ctx, markerTopic, id)
	failpoint.Reach("after-marker")
	return err
}

func (s *session) transact(ctx context.Context, parts []*messages.KafkaPart) error {
	if err := s.BeginTransaction(); err != nil {
		return err
	}
	for _, part := range parts {
		if err := s.send(ctx, part.Records); err != nil {
			return err
		}
	}
	// The marker goes last, since an open transaction in its topic holds up every job that starts a session.
	if err := s.flush(ctx); err != nil {
		return err
	}
	epoch := parts[0].Epoch
	s.Produce(ctx, &kgo.Record{Topic: s.markerTopic, Key: []byte(s.id), Value: strconv.AppendUint(nil, epoch, 10)}, s.settle)
	if err := s.flush(ctx); err != nil {
		return err
	}
	failpoint.Reach("in-transaction")
	if err := s.EndTransaction(ctx, kgo.TryCommit); err != nil {
		return err
	}
	s.published = epoch
	return nil
}

func (p *publisher) hangUp() {
	if p.session != nil {
		p.session.Close()
		p.session = nil
	}
}
