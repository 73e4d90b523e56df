package kafka

import (
	"context"
	"errors"
	"fmt"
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

// readMarker returns 0 if there is none. It reads past every transaction that had ended when it was called, and so
// waits for any other that was open before those.
func (c client) readMarker(ctx context.Context, name, key string) (epoch uint64, err error) {
	topic, err := c.markerTopic(ctx, name)
	if err != nil {
		return 0, err
	}
	id := partitionID{topic: name}
	at := slices.IndexFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Partition == id.number })
	starts, startErr := c.listOffsets(ctx, bound{mode: earliest}, false, id)
	ends, endErr := c.listOffsets(ctx, bound{mode: latest}, false, id)
	if startErr != nil || endErr != nil || at < 0 {
		return 0, errors.Join(startErr, endErr, fmt.Errorf("cannot read the markers in topic %s", name))
	}
	for offset := starts[id]; offset < ends[id]; {
		wants := []wanted{{id: id, topicID: topic.TopicID, offset: offset}}
		if err := c.fetch(ctx, topic.Partitions[at].Leader, wants, maxFetchBytes, true, longPoll); err != nil {
			return 0, fmt.Errorf("cannot read the markers in topic %s, where another job may have left a transaction open: %w", name, err)
		}
		var batches []kmsg.RecordBatch
		if batches, offset, err = wants[0].read(); err != nil {
			return 0, err
		}
		if epoch, err = c.lastMarker(batches, key, epoch); err != nil {
			return 0, connectors.Permanent{Err: fmt.Errorf("the marker for %s in topic %s cannot be read: %w", key, name, err)}
		}
	}
	return epoch, nil
}

func (c client) lastMarker(batches []kmsg.RecordBatch, key string, epoch uint64) (_ uint64, err error) {
	var records []record
	for i := 0; i < len(batches) && err == nil; i++ {
		var data []byte
		if data, err = decompress(c.decompressor, &batches[i]); err == nil {
			records, err = appendRecords(records[:0], &batches[i], data, 0)
		}
		for _, r := range records {
			if string(r.key) == key && err == nil {
				epoch, err = strconv.ParseUint(string(r.value), 10, 64)
			}
		}
	}
	return epoch, err
}
