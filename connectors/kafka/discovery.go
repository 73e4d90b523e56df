package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// startedID has a position, and is no partition. It shows that the job has run, even if no topic was there to read.
const startedID = "started"

// begin finds the partitions that are there at the start. The start-up mode is for a job's first start alone: after
// that, a partition with no position is one that was added, and all of its records are new.
func (r *reader) begin(ctx context.Context) error {
	topics, err := r.findTopics(ctx, r.client)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		if err := kerr.ErrorForCode(topic.ErrorCode); err != nil {
			return fmt.Errorf("topic %s: %w", *topic.Topic, err)
		}
	}
	start := r.reading.start
	if len(r.request.Positions) > 0 {
		start = bound{mode: earliest}
	}
	if err := r.adopt(ctx, topics, start); err != nil {
		return err
	}
	r.starts = map[string][]byte{}
	if r.request.Positions[startedID] == nil {
		r.starts[startedID] = []byte{1}
	}
	for id, p := range r.partitions {
		if r.request.Positions[id.String()] == nil {
			r.starts[id.String()] = p.position(p.next)
		}
	}
	return r.checkSaved()
}

// checkSaved finds the partitions that the job was reading, and that are no longer there.
func (r *reader) checkSaved() error {
	for splitID := range r.request.Positions {
		if id, valid := parsePartitionID(splitID); valid && r.request.Owns(splitID) && r.partitions[id] == nil {
			if err := r.lose(fmt.Sprintf("%s is gone, with any records that were not yet read", id)); err != nil {
				return err
			}
		}
	}
	return nil
}

// lose returns the error for records that can no longer be read, or only warns if the table says to go on.
func (r *reader) lose(what string) error {
	if r.reading.goesOnPastLoss {
		r.warn(errors.New(what))
		return nil
	}
	return connectors.Permanent{Err: fmt.Errorf("%s; set 'scan.on-data-loss' = 'continue' on table %s to go on with what is there", what, r.Name)}
}

// adopt starts on this task's partitions that it is not reading yet. Only its own goroutine adds to r.partitions.
func (r *reader) adopt(ctx context.Context, topics []kmsg.MetadataResponseTopic, start bound) error {
	var found []*partition
	var all, unsaved []partitionID
	for _, topic := range topics {
		for _, described := range topic.Partitions {
			id := partitionID{*topic.Topic, described.Partition}
			if r.partitions[id] != nil || !r.request.Owns(id.String()) {
				continue
			}
			all, found = append(all, id), append(found, &partition{reader: r, id: id, name: id.String(), topicID: topic.TopicID, leader: noLeader})
			if r.request.Positions[id.String()] == nil {
				unsaved = append(unsaved, id)
			}
		}
	}
	starts, err := r.find(ctx, start, unsaved)
	if err != nil {
		return err
	}
	ends, err := r.findEnds(ctx, all)
	if err != nil {
		return err
	}
	for _, p := range found {
		saved := &messages.KafkaPosition{Offset: starts[p.id], TopicId: p.topicID[:]}
		if position := r.request.Positions[p.name]; position != nil {
			if err := proto.Unmarshal(position, saved); err != nil {
				return connectors.Permanent{Err: fmt.Errorf("the saved position of %s cannot be read: %w", p.id, err)}
			}
		}
		p.next, p.end, p.hadRecords = saved.Offset, ends[p.id], saved.HadRecords
		if err := p.follow(saved.TopicId, p.topicID); err != nil {
			return err
		}
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, p := range found {
		r.partitions[p.id] = p
		p.announce()
	}
	return nil
}

func (r *reader) findEnds(ctx context.Context, ids []partitionID) (offsets, error) {
	ends, err := r.find(ctx, r.reading.end, ids)
	if err != nil || !r.request.Once {
		return ends, err
	}
	present, err := r.find(ctx, bound{mode: latest}, ids)
	for id, offset := range present {
		ends[id] = min(ends[id], offset)
	}
	return ends, err
}

// watch keeps a fetcher going for each leader, and looks for new partitions.
func (r *reader) watch(ctx context.Context) {
	const pause = 200 * time.Millisecond
	interval := r.reading.discovery
	discovers := interval > 0 && !r.ends()
	if !discovers {
		interval = math.MaxInt64
	}
	for {
		topics, err := r.findTopics(ctx, r.client)
		if err == nil && discovers {
			err = r.adopt(ctx, topics, bound{mode: earliest})
		}
		r.mutex.Lock()
		if topics != nil || err == nil {
			r.assign(ctx, topics)
		}
		if err != nil && ctx.Err() == nil {
			r.trouble(err)
			r.stale.raise()
		}
		r.mutex.Unlock()
		if !sleep(ctx, pause) || !r.stale.wait(ctx, interval-pause) {
			return
		}
	}
}

// assign gives each partition to the fetcher for its leader. The caller holds the mutex.
func (r *reader) assign(ctx context.Context, topics []kmsg.MetadataResponseTopic) {
	named := map[string]kmsg.MetadataResponseTopic{}
	for _, topic := range topics {
		named[*topic.Topic] = topic
	}
	for id, p := range r.partitions {
		topic, listed := named[id.topic]
		at := slices.IndexFunc(topic.Partitions, func(described kmsg.MetadataResponseTopicPartition) bool { return described.Partition == id.number })
		p.leader = noLeader
		var err error
		switch {
		case p.ended():
			continue
		case at >= 0:
			p.leader, p.deleted, err = topic.Partitions[at].Leader, false, p.follow(p.topicID[:], topic.TopicID)
		case listed && topic.ErrorCode != 0 && topic.ErrorCode != kerr.UnknownTopicOrPartition.Code:
			r.trouble(fmt.Errorf("topic %s: %w", id.topic, kerr.ErrorForCode(topic.ErrorCode)))
		case !p.deleted:
			p.deleted, err = true, r.lose(fmt.Sprintf("%s was deleted, with any records from offset %d on", id, p.next))
			p.announce()
		}
		switch {
		case err != nil:
			r.fail(err)
		case p.leader != noLeader:
			r.fetcher(ctx, p.leader).raise()
		case !p.deleted:
			p.fallBehind()
			r.stale.raise()
		}
	}
}
