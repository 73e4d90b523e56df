package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-engine/millrace/connectors"
)

// The reader sends its own fetches, where the client library's consumer would hide what the watermark needs: whether
// a partition with nothing to give is at its end, behind, or out of reach.

const (
	longPoll      = 500 * time.Millisecond
	retryPause    = 100 * time.Millisecond
	maxFetchBytes = 32 << 20
)

// wanted is a partition's share of a fetch.
type wanted struct {
	id      partitionID
	topicID [16]byte
	offset  int64
	answer  *kmsg.FetchResponseTopicPartition
}

// fetch asks one broker, and gives each of wants its answer. The broker waits at most patience for a record.
func (c client) fetch(ctx context.Context, broker int32, wants []wanted, bytesEach int, committedOnly bool, patience time.Duration) error {
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes, request.MaxBytes = int32(patience.Milliseconds()), 1, maxFetchBytes
	if committedOnly {
		request.IsolationLevel = 1
	}
	places, names := map[partitionID]int{}, map[[16]byte]string{}
	for i, want := range wants {
		if places[want.id], names[want.topicID] = i, want.id.topic; i == 0 || want.id.topic != wants[i-1].id.topic {
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: want.id.topic, TopicID: want.topicID})
		}
		asked, topic := kmsg.NewFetchRequestTopicPartition(), &request.Topics[len(request.Topics)-1]
		asked.Partition, asked.FetchOffset, asked.PartitionMaxBytes = want.id.number, want.offset, int32(bytesEach)
		topic.Partitions = append(topic.Partitions, asked)
	}
	response, err := request.RequestWith(ctx, c.Broker(int(broker)))
	if err != nil {
		return err
	}
	for _, topic := range response.Topics {
		if topic.Topic == "" {
			topic.Topic = names[topic.TopicID]
		}
		for i := range topic.Partitions {
			if place, asked := places[partitionID{topic.Topic, topic.Partitions[i].Partition}]; asked {
				wants[place].answer = &topic.Partitions[i]
			}
		}
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// read returns the batches of the answer, and the offset after them.
func (w wanted) read() (batches []kmsg.RecordBatch, next int64, err error) {
	if w.answer == nil {
		err = errors.New("the broker did not answer for it")
	} else if err = kerr.ErrorForCode(w.answer.ErrorCode); err == nil {
		if batches, next, err = readBatches(w.answer, w.offset); err != nil {
			err = connectors.Permanent{Err: err}
		}
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%s: %w", w.id, err)
	}
	return batches, next, nil
}

// fetcher starts the goroutine for a broker, unless there is one. The caller holds the mutex.
func (r *reader) fetcher(ctx context.Context, broker int32) signal {
	room := r.fetchers[broker]
	if room == nil {
		room = newSignal()
		r.fetchers[broker] = room
		r.background.Go(func() {
			for ctx.Err() == nil {
				r.fetchFrom(ctx, broker, room)
			}
		})
	}
	return room
}

func (r *reader) fetchFrom(ctx context.Context, broker int32, room signal) {
	wants, bytesEach, patience := r.planFetch(broker)
	if len(wants) == 0 {
		room.wait(ctx, time.Hour)
		return
	}
	overdue := time.AfterFunc(2*longPoll, func() { r.miss(broker, nil) })
	err := r.client.fetch(ctx, broker, wants, bytesEach, r.reading.committedOnly, patience)
	overdue.Stop()
	moved := false
	if err == nil {
		moved, err = r.takeAnswers(ctx, wants)
	} else if ctx.Err() == nil {
		r.miss(broker, err)
	}
	switch {
	case err != nil:
		r.stale.raise()
		if !moved {
			sleep(ctx, retryPause)
		}
	case !moved && patience == 0:
		room.wait(ctx, retryPause)
	}
}

// planFetch lists a broker's partitions that have room, in an order that differs each time, since a full response
// leaves out the last. The broker must not wait for records while a partition that is left out may soon want more.
func (r *reader) planFetch(broker int32) (wants []wanted, bytesEach int, patience time.Duration) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	patience = longPoll
	for _, p := range r.partitions {
		if p.leader != broker || p.ended() || r.err != nil {
			continue
		}
		if !p.hasRoom() || !p.asked {
			patience = 0
		}
		if p.hasRoom() {
			wants, bytesEach = append(wants, wanted{id: p.id, topicID: p.topicID, offset: p.next}), r.share()
		}
	}
	return wants, bytesEach, patience
}

// miss notes that a broker has failed, or with no error that it is slow to answer.
func (r *reader) miss(broker int32, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for _, p := range r.partitions {
		if p.leader == broker {
			p.fallBehind()
		}
	}
	if err != nil {
		r.trouble(err)
	}
}

// takeAnswers reports whether any partition moved on, and the last one's error.
func (r *reader) takeAnswers(ctx context.Context, wants []wanted) (moved bool, failure error) {
	for _, want := range wants {
		batches, next, err := want.read()
		var first, end offsets
		if errors.Is(err, kerr.OffsetOutOfRange) {
			if first, err = r.client.listOffsets(ctx, bound{mode: earliest}, false, want.id); err == nil {
				end, err = r.client.listOffsets(ctx, bound{mode: latest}, false, want.id)
			}
		}
		r.mutex.Lock()
		switch p := r.partitions[want.id]; {
		case p.next != want.offset || p.topicID != want.topicID: // It has moved since, under another leader.
		case err != nil:
			p.fallBehind()
			r.trouble(err)
			failure = err
		case end != nil:
			p.skipGap(first[want.id], end[want.id])
			failure = kerr.OffsetOutOfRange
		case r.reading.committedOnly:
			p.take(batches, next, want.answer.LastStableOffset)
		default:
			p.take(batches, next, want.answer.HighWatermark)
		}
		r.mutex.Unlock()
		moved = moved || next > want.offset
	}
	return moved, failure
}
