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
	needed := offsets{}
	for splitID, position := range from {
		var earlier, later messages.KafkaPosition
		id, valid := parsePartitionID(splitID)
		if valid && proto.Unmarshal(position, &earlier) == nil && proto.Unmarshal(to[splitID], &later) == nil && later.Offset > earlier.Offset {
			needed[id] = earlier.Offset
		}
	}
	if len(needed) == 0 || s.reading.goesOnPastLoss {
		return nil
	}
	c, err := s.brokers.connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	starts, err := c.listOffsets(ctx, bound{mode: earliest}, false, slices.Collect(maps.Keys(needed))...)
	for id, start := range starts {
		if start > needed[id] {
			return fmt.Errorf("%s: offsets %d to %d have been deleted", id, needed[id], start-1)
		}
	}
	return err
}
