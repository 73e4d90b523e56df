package kafka

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// CheckKept implements [connectors.Perishable].
func (s *source) CheckKept(ctx context.Context, from, to map[string][]byte) error {
	needed := map[partitionID]*messages.KafkaPosition{}
	for splitID, position := range to {
		later := new(messages.KafkaPosition)
		id, valid := parsePartitionID(splitID)
		if !valid || proto.Unmarshal(position, later) != nil {
			continue
		}
		earlier := &messages.KafkaPosition{TopicId: later.TopicId} // A partition that was added since is needed whole.
		if saved := from[splitID]; saved != nil {
			_ = proto.Unmarshal(saved, earlier) // Its chunk has a checksum.
		}
		if later.Offset > earlier.Offset {
			needed[id] = earlier
		}
	}
	if len(needed) == 0 || s.reading.goesOnPastLoss {
		return nil
	}
	return s.check(ctx, func(ctx context.Context, c client) error { return s.checkStarts(ctx, c, needed) })
}

func (s *source) checkStarts(ctx context.Context, c client, needed map[partitionID]*messages.KafkaPosition) error {
	topics, err := s.findTopics(ctx, c)
	if err != nil {
		return err
	}
	starts, err := c.listOffsets(ctx, bound{mode: earliest}, false, slices.Collect(maps.Keys(needed))...)
	topicIDs := map[string][16]byte{}
	for _, topic := range topics {
		topicIDs[*topic.Topic] = topic.TopicID
	}
	for id, start := range starts {
		if at := needed[id]; !isSameTopic(at.TopicId, topicIDs[id.topic]) {
			return fmt.Errorf("topic %s was deleted and created again", id.topic)
		} else if start > at.Offset {
			return fmt.Errorf("%s: offsets %d to %d have been deleted", id, at.Offset, start-1)
		}
	}
	return err
}
