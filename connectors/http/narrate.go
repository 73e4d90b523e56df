package http

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// Narrate implements [connectors.Narrator].
func (*source) Narrate(splitID string, position []byte) (split, offset string, err error) {
	var at messages.HTTPPosition
	err = proto.Unmarshal(position, &at)
	return splitID, fmt.Sprintf("request %d", at.Posts), err
}
