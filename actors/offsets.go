package actors

import (
	"cmp"
	"context"
	"fmt"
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
	l := layoutAt(job, &messages.JobRecord{Committed: epoch})
	for _, node := range job.Nodes {
		if node.Scan == nil {
			continue
		}
		items, err := snapshot.Items(ctx, chunks, l.saved(node))
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			offset, err := offsetOf(node.Scan, item)
			if err != nil {
				return nil, fmt.Errorf("reading %s: %w", node.State, err)
			}
			offsets = append(offsets, offset)
		}
	}
	slices.SortStableFunc(offsets, func(a, b Offset) int { return cmp.Or(cmp.Compare(a.Source, b.Source), cmp.Compare(a.Split, b.Split)) })
	return offsets, nil
}

func offsetOf(scan *dataflow.Scan, item []byte) (_ Offset, err error) {
	var saved messages.SplitState
	if err := proto.Unmarshal(item, &saved); err != nil {
		return Offset{}, err
	}
	offset := Offset{Source: scan.Table, Split: saved.Id, Offset: fmt.Sprintf("position %.16x", saved.Position)}
	if narrator, narrates := scan.Source.(connectors.Narrator); narrates {
		offset.Split, offset.Offset, err = narrator.Narrate(saved.Id, saved.Position)
	}
	return offset, err
}
