package file

import (
	"fmt"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// Narrate implements [connectors.Narrator].
func (s *source) Narrate(_ string, position []byte) (split, offset string, err error) {
	var at messages.FilePosition
	if err = proto.Unmarshal(position, &at); at.Deletion > 0 {
		return at.Path, "read, and gone", err
	} else if s.format.File != nil {
		return at.Path, fmt.Sprintf("row %d", at.Offset), err
	}
	return at.Path, fmt.Sprintf("line %d, byte %d", at.Line, at.Offset), err
}
