package actors

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// Offset is how far a split of a source table had been read, in words.
type Offset struct{ Source, Split, Offset string }

// Offsets returns where an epoch of a job left its sources, by table and split.
func Offsets(ctx context.Context, job *dataflow.Job, epoch *messages.Manifest, chunks snapshot.Chunks) (offsets []Offset, _ error) {
	for _, node := range job.Nodes {
		if node.Scan == nil {
			continue
		}
		positions, err := Positions(ctx, job, node, epoch, chunks)
		if err != nil {
			return nil, err
		}
		for _, id := range slices.Sorted(maps.Keys(positions)) {
			offset, err := offsetOf(node.Scan, id, positions[id])
			if err != nil {
				return nil, fmt.Errorf("reading %s: %w", node.State, err)
			}
			offsets = append(offsets, offset)
		}
	}
	slices.SortStableFunc(offsets, func(a, b Offset) int { return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Split, b.Split)) })
	return offsets, nil
}

// Positions returns where an epoch left each split of one of a job's scans.
func Positions(ctx context.Context, job *dataflow.Job, scan *dataflow.Node, epoch *messages.Manifest, chunks snapshot.Chunks) (map[string][]byte, error) {
	items, err := snapshot.Items(ctx, chunks, Saved(job, &messages.JobRecord{Committed: epoch}, scan))
	if err != nil {
		return nil, err
	}
	positions := map[string][]byte{}
	for _, item := range items {
		var saved messages.SplitState
		if err := proto.Unmarshal(item, &saved); err != nil {
			return nil, fmt.Errorf("reading %s: %w", scan.State, err)
		}
		positions[saved.Id] = saved.Position
	}
	return positions, nil
}

func offsetOf(scan *dataflow.Scan, splitID string, position []byte) (_ Offset, err error) {
	offset := Offset{Source: scan.Table, Split: splitID, Offset: fmt.Sprintf("position %.16x", position)}
	if narrator, narrates := scan.Source.(connectors.Narrator); narrates {
		offset.Split, offset.Offset, err = narrator.Narrate(splitID, position)
	}
	return offset, err
}
