package kafka

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// Narrate implements [connectors.Narrator]. The offset is that of the next record, as a consumer group's is.
func (*source) Narrate(splitID string, position []byte) (split, offset string, err error) {
	var at messages.KafkaPosition
	err = proto.Unmarshal(position, &at)
	return splitID, fmt.Sprintf("offset %d", at.Offset), err
}
