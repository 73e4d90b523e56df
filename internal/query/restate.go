package query

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
	"github.com/millrace-engine/millrace/windowing"
)

// take is given flat rows, which last only until it returns.
type take = func(*column.Batch) error

// restate makes a holding's operator, has some of its state restored, and gives the table's rows that follow from that.
func restate(ctx context.Context, h dataflow.Holding, restore func(state.Keyed) error, take take) error {
	// The clock stands long ago, so that nothing expires which the epoch had.
	env := operators.Env{Watermark: windowing.Beginning, Context: ctx, Now: func() int64 { return 0 },
		Late: func(*column.Batch, int) error { return nil }}
	chain := []operators.Operator{h.Operator(env)}
	if err := restore(chain[0].(state.Keyed)); err != nil {
		return err
	}
	for _, step := range h.Steps {
		chain = append(chain, step.Operator(env))
	}
	chain[0].(operators.Restater).Restate()
	for i, step := range chain {
		if i > 0 {
			step.Advance(operators.Signal{Watermark: windowing.Beginning, Flush: true})
		}
		if err := drain(chain[i:], take); err != nil {
			return err
		}
	}
	return nil
}

// drain passes what the first of some operators has to give through the others.
func drain(chain []operators.Operator, take take) error {
	for {
		rows, err := chain[0].Next()
		switch {
		case rows == nil || err != nil:
			return err
		case rows.Len == 0:
		case len(chain) == 1:
			err = take(rows)
		default:
			if err = chain[1].Push(rows); err == nil {
				err = drain(chain[1:], take)
			}
		}
		if err != nil {
			return err
		}
	}
}

// scanState gives all of a holding's rows. It restores as few key groups at a time as memory calls for.
func (v *view) scanState(ctx context.Context, h dataflow.Holding, chunks snapshot.Chunks, take take) error {
	passBytes := max(v.memoryBytes/8, 1) // State takes some four times as much in an operator as in a snapshot.
	for _, part := range v.saved(h.Node) {
		whole := rangeOf(part)
		passes := min(int(sizeOf(part)/passBytes)+1, whole.End-whole.First)
		if h.Keys == 0 {
			passes = 1
		}
		for pass, width := 0, whole.End-whole.First; pass < passes; pass++ {
			some := state.Range{First: whole.First + width*pass/passes, End: whole.First + width*(pass+1)/passes}
			if err := restate(ctx, h, v.restorer(ctx, h, chunks, some, part), take); err != nil {
				return err
			}
		}
	}
	return nil
}

// restorer returns what gives an operator some key groups of a part.
func (v *view) restorer(ctx context.Context, h dataflow.Holding, chunks snapshot.Chunks, groups state.Range, part *messages.Part) func(state.Keyed) error {
	share := snapshot.Share{State: h.State, Keys: h.Keys, Groups: state.KeyGroups(v.Record.KeyGroups), Range: groups}
	return func(operator state.Keyed) error { return share.Restore(ctx, chunks, []*messages.Part{part}, operator) }
}

func rangeOf(part *messages.Part) state.Range {
	return state.Range{First: int(part.FirstKeyGroup), End: int(part.EndKeyGroup)}
}

func sizeOf(parts ...*messages.Part) (bytes int64) {
	for ref := range snapshot.Refs(parts...) {
		bytes += int64(ref.Size)
	}
	return bytes
}

// chunkID is a [messages.ChunkRef] that can be a map's key.
type chunkID struct {
	generation, epoch, checksum uint64
	task, number                uint32
}

func idOf(ref *messages.ChunkRef) chunkID {
	return chunkID{ref.Generation, ref.Epoch, ref.Checksum, ref.Task, ref.Number}
}

// fetched is the epoch's chunks, some of which have been read ahead.
type fetched struct {
	snapshot.Chunks
	view  *view
	ahead map[chunkID][]byte
}

// fetch reads as many of some parts' chunks as memory allows, so that the job can delete them under a slow reader.
// That memory is taken until ctx ends.
func (v *view) fetch(ctx context.Context, parts ...*messages.Part) (chunks fetched, err error) {
	chunks = fetched{v.chunks, v, map[chunkID][]byte{}}
	var taken int64
	defer func() { context.AfterFunc(ctx, func() { v.readAhead.Release(taken) }) }()
	for _, part := range slices.Backward(parts) { // The last to be needed are most at risk.
		for ref := range snapshot.Refs(part) {
			if !v.readAhead.TryAcquire(int64(ref.Size)) {
				return chunks, nil
			}
			taken += int64(ref.Size)
			if chunks.ahead[idOf(ref)], err = chunks.Get(ctx, ref, part.Holders); err != nil {
				return chunks, err
			}
		}
	}
	return chunks, nil
}

func (f fetched) Get(ctx context.Context, ref *messages.ChunkRef, holders []string) ([]byte, error) {
	if data := f.ahead[idOf(ref)]; data != nil {
		return data, nil
	}
	data, err := f.Chunks.Get(ctx, ref, holders)
	if err != nil && ctx.Err() == nil && f.view.soonMovesOn(ctx) {
		return nil, fmt.Errorf("epoch %d: %w", f.view.epoch(), errMovedOn)
	}
	return data, err
}

// soonMovesOn allows for another node having heard of the next epoch, and deleted a chunk, before this one has.
func (v *view) soonMovesOn(ctx context.Context) bool {
	return await(ctx, time.Second, func() bool {
		job := v.runtime.Glance(v.Spec.Name)
		return job == nil || !v.hasReached(job)
	})
}

// pollInterval is how often the catalog is looked at by whatever waits on it.
const pollInterval = 20 * time.Millisecond

// await reports whether a condition came to hold in time.
func await(ctx context.Context, patience time.Duration, holds func() bool) bool {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for ticks := time.Tick(pollInterval); !holds(); {
		select {
		case <-ticks:
		case <-ctx.Done():
			return false
		}
	}
	return true
}
