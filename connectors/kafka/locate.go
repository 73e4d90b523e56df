package kafka

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// Locate implements [connectors.Locator]. The offset is that of the next record, as a consumer group's is.
func (*source) Locate(splitID string, position []byte) (split, offset string, err error) {
	var at messages.KafkaPosition
	err = proto.Unmarshal(position, &at)
	return splitID, fmt.Sprintf("offset %d", at.Offset), err
}
