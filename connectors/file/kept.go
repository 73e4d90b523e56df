package file

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// CheckKept implements [connectors.Perishable].
func (s *source) CheckKept(ctx context.Context, from, to map[string][]byte) error {
	earlier, later := filePositions(from), filePositions(to)
	_, known := deletionsIn(earlier)
	if oldest, latest := deletionsIn(later); latest > minTraces && oldest > known+1 {
		return fmt.Errorf("%d of its files have been deleted since, which is too many to remember whether it would need them", latest-known)
	}
	readSince, followed := map[string][]byte{}, map[string]bool{}
	for id, at := range later {
		was := earlier[id]
		if was.GetDeletion() != 0 && was.Deletion != at.Deletion {
			was = nil // Another file has its ID now.
		}
		if at.Offset != was.GetOffset() {
			at.Deletion = 0 // It may have been put back.
			readSince[id], _ = proto.Marshal(at)
			followed[id] = was.GetRead() != nil
		}
	}
	if len(readSince) == 0 {
		return nil
	}
	lost, err := s.lost(ctx, readSince, followed)
	if len(lost) > 0 {
		return fmt.Errorf("of the files that it has read since, %d can no longer be found, such as %s", len(lost), lost[0])
	}
	return err
}

// lost looks for files as a job that resumed from their positions would, so one that has only been renamed is found.
// Only those that the job would still follow may be outside the table's path.
func (s *source) lost(ctx context.Context, positions map[string][]byte, followed map[string]bool) (paths []string, _ error) {
	opened, err := s.Open(ctx, connectors.ReadRequest{Positions: positions, Once: true, Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	defer closeReadOnly(opened)
	r := opened.(*reader)
	wanted := slices.Clone(r.splits)
	if _, err := r.Poll(); err != nil {
		return nil, err
	}
	table, err := r.volume.scan()
	if err != nil {
		return nil, err
	}
	for _, file := range wanted {
		if _, listed := table.files[file.at.Path]; file.gone || !listed && !followed[file.id] {
			paths = append(paths, file.at.Path)
		}
	}
	return paths, nil
}

func filePositions(encoded map[string][]byte) map[string]*messages.FilePosition {
	positions := map[string]*messages.FilePosition{}
	for id, position := range encoded {
		positions[id] = new(messages.FilePosition)
		_ = proto.Unmarshal(position, positions[id]) // Its chunk has a checksum.
	}
	return positions
}

// deletionsIn returns the first and last numbers of the files that are gone.
func deletionsIn(positions map[string]*messages.FilePosition) (oldest, latest uint64) {
	oldest = math.MaxUint64
	for _, at := range positions {
		if at.Deletion > 0 {
			oldest, latest = min(oldest, at.Deletion), max(latest, at.Deletion)
		}
	}
	return oldest, latest
}
