package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-engine/millrace/connectors"
)

// A marker is the last epoch that a sink has published. It is a record in the first partition of a compacted topic,
// with the sink's transactional id for its key.

// markerTopic describes the topic of markers, and creates it if it is not there.
func (c client) markerTopic(ctx context.Context, name string) (kmsg.MetadataResponseTopic, error) {
	topics, err := c.describe(ctx, false, name)
	if err != nil || len(topics) != 1 {
		return kmsg.MetadataResponseTopic{}, errors.Join(err, fmt.Errorf("cannot describe topic %s", name))
	}
	if err = kerr.ErrorForCode(topics[0].ErrorCode); errors.Is(err, kerr.UnknownTopicOrPartition) {
		// Small segments are compacted soon, so that there is little to read.
		configs := map[string]*string{"cleanup.policy": new("compact"), "segment.bytes": new(strconv.Itoa(4 << 20))}
		if _, refusal := c.admin.CreateTopic(ctx, 1, -1, configs, name); refusal != nil && !errors.Is(refusal, kerr.TopicAlreadyExists) {
			err = refusal
		}
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		return topics[0], fmt.Errorf("the login may not create or describe topic %s: %w. %s", name, err, markerAdvice)
	} else if err != nil {
		return topics[0], fmt.Errorf("topic %s: %w", name, err)
	}
	return topics[0], nil
}

const markerAdvice = "Exactly-once output keeps its markers there. Allow CREATE, READ and WRITE on it, or name a compacted topic " +
	"that the login may read and write in 'sink.marker-topic', or set 'sink.delivery-guarantee' = 'at-least-once'"

// readMarker returns 0 if there is none.
func (c client) readMarker(ctx context.Context, name, key string) (epoch uint64, _ error) {
	var unreadable error
	err := c.readMarkers(ctx, name, func(r record) {
		if string(r.key) == key && unreadable == nil {
			epoch, unreadable = strconv.ParseUint(string(r.value), 10, 64)
		}
	})
	if unreadable != nil {
		return 0, connectors.Permanent{Err: fmt.Errorf("the marker for %s in topic %s cannot be read: %w", key, name, unreadable)}
	}
	return epoch, err
}

func (c client) readMarkers(ctx context.Context, name string, visit func(record)) error {
	topic, err := c.markerTopic(ctx, name)
	if err != nil {
		return err
	}
	for r, err := range c.committed(ctx, topic, 0) {
		if err != nil {
			return fmt.Errorf("cannot read the markers in topic %s: %w", name, err)
		}
		visit(r)
	}
	return nil
}

// committed yields the records of a partition. It reads past every transaction that had begun when it was called, and
// so waits for those that are open.
func (c client) committed(ctx context.Context, topic kmsg.MetadataResponseTopic, number int32) iter.Seq2[record, error] {
	return func(yield func(record, error) bool) {
		id := partitionID{*topic.Topic, number}
		at := slices.IndexFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == number })
		starts, startErr := c.listOffsets(ctx, bound{mode: earliest}, false, id)
		ends, endErr := c.listOffsets(ctx, bound{mode: latest}, false, id)
		err := cmp.Or(startErr, endErr)
		if at < 0 {
			err = fmt.Errorf("%s is not there yet", id)
		}
		for want := (wanted{id: id, topicID: topic.TopicID, offset: starts[id]}); err == nil && want.offset < ends[id]; {
			var records []record
			records, want.offset, err = c.nextRecords(ctx, topic.Partitions[at].Leader, want)
			for _, r := range records {
				if !yield(r, nil) {
					return
				}
			}
		}
		if err != nil {
			yield(record{}, err)
		}
	}
}

func (c client) nextRecords(ctx context.Context, leader int32, want wanted) (records []record, next int64, _ error) {
	wants := []wanted{want}
	if err := c.fetch(ctx, leader, wants, maxFetchBytes, true, longPoll); err != nil {
		return nil, 0, fmt.Errorf("another job may have left a transaction open: %w", err)
	}
	batches, next, err := wants[0].read()
	if err != nil {
		return nil, 0, err
	}
	for i := range batches {
		data, err := decompress(c.decompressor, &batches[i])
		if err == nil {
			records, err = appendRecords(records, &batches[i], data, want.offset)
		}
		if err != nil {
			return nil, 0, connectors.Permanent{Err: err}
		}
	}
	return records, next, nil
}
