package file

import (
	"context"
	"fmt"
	"log/slog"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// CheckKept implements [connectors.Perishable]. It looks for the files as a job that resumed from the later positions
// would, so one that has only been renamed is found.
func (s *source) CheckKept(ctx context.Context, from, to map[string][]byte) error {
	readSince, paths := map[string][]byte{}, map[string]string{}
	for id, position := range to {
		var earlier, later messages.FilePosition
		if proto.Unmarshal(from[id], &earlier) == nil && proto.Unmarshal(position, &later) == nil && later.Offset != earlier.Offset {
			readSince[id], paths[id] = position, later.Path
		}
	}
	if len(readSince) == 0 {
		return nil
	}
	reader, err := s.Open(ctx, connectors.ReadRequest{Positions: readSince, Once: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return err
	}
	defer reader.Close() //nolint:errcheck // It cannot fail.
	listing, err := reader.Poll()
	if gone := listing.Gone; len(gone) > 0 {
		return fmt.Errorf("of the files that it has read since, %d can no longer be found, such as %s", len(gone), paths[gone[0]])
	}
	return err
}
