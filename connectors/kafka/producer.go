package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/internal/column"
)

// producer sends encoded records, and remembers the first that failed.
type producer struct {
	client
	topic   string // For records that name none.
	failure atomic.Pointer[error]
}

func (s *sink) newProducer(ctx context.Context, markerTopic string, more ...kgo.Opt) (*producer, error) {
	c, err := s.brokers.connect(ctx, append(more,
		kgo.RecordPartitioner(partitioner{s.writing.partitioner, markerTopic}), kgo.ProducerBatchCompression(s.writing.compression),
		kgo.ProducerBatchMaxBytes(int32(s.writing.maxRecordBytes)), kgo.MaxBufferedBytes(max(32<<20, 2*s.writing.maxRecordBytes)),
		kgo.ProducerLinger(time.Millisecond), kgo.AllowAutoTopicCreation(), kgo.StopProducerOnDataLossDetected())...)
	p := &producer{client: c}
	if len(s.topics) > 0 {
		p.topic = s.topics[0]
	}
	return p, err
}

// partitioner is the one that the table names, except for markers.
type partitioner struct{ name, markerTopic string }

func (p partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	const stickyBytes = 64 << 10
	switch {
	case topic == p.markerTopic, p.name == "fixed":
		return kgo.ManualPartitioner().ForTopic(topic) // Which is the first, since no record says otherwise.
	case p.name == "round-robin":
		return kgo.RoundRobinPartitioner().ForTopic(topic)
	}
	return kgo.UniformBytesPartitioner(stickyBytes, false, true, nil).ForTopic(topic) // It hashes keys as Kafka's own client does.
}

// send starts sending records, which must not change until they are flushed.
func (p *producer) send(ctx context.Context, records []byte) error {
	f, now, promise := fields{data: records}, time.Now(), p.settle
	var slab []kgo.Record
	for len(f.data) > 0 && p.failure.Load() == nil {
		if len(slab) == 0 {
			slab = make([]kgo.Record, min(256, len(f.data)/8+1))
		}
		record := &slab[0]
		slab, record.Topic, record.Timestamp = slab[1:], p.topic, now
		if readRecord(&f, record); f.damaged {
			return errDamaged
		}
		p.Produce(ctx, record, promise)
	}
	return p.err()
}

func (p *producer) settle(record *kgo.Record, err error) {
	if errors.Is(err, kerr.MessageTooLarge) {
		err = fmt.Errorf("%w Keep 'properties.max.request.size' within the topic's max.message.bytes, and both above the largest record", err)
	}
	if err != nil {
		failure := fmt.Errorf("cannot write to topic %s: %w", record.Topic, err)
		p.failure.CompareAndSwap(nil, &failure)
	}
}

func (p *producer) err() error {
	if failure := p.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// flush waits until the brokers have every record.
func (p *producer) flush(ctx context.Context) error {
	if err := p.Flush(ctx); err != nil {
		return fmt.Errorf("the brokers have not taken the records: %w", err)
	}
	return p.err()
}

// directWriter writes at least once: at once, and before each epoch commits.
type directWriter struct {
	*encoder
	producer *producer
	ctx      context.Context
}

func (w *directWriter) Write(rows *column.Batch) error {
	records, err := w.appendRecords(nil, rows)
	if err != nil {
		return err
	}
	// Cancelling a record's context would drop it, so this one ends only if sending is held up for too long.
	ctx, giveUp := context.WithCancel(context.WithoutCancel(w.ctx))
	defer time.AfterFunc(w.brokers.patience, giveUp).Stop()
	defer context.AfterFunc(w.ctx, giveUp)()
	return w.Options.Hide(w.producer.send(ctx, records))
}

func (w *directWriter) Stage(uint64) ([][]byte, error) {
	ctx, cancel := context.WithTimeout(w.ctx, w.brokers.patience)
	defer cancel()
	return nil, w.Options.Hide(w.producer.flush(ctx))
}

func (w *directWriter) Publish([][]byte) error { return nil }

func (w *directWriter) Close(bool) error {
	w.producer.Close()
	return nil
}
