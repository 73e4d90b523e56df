package snapshot

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/messages"
)

// What a job's history keeps, as far as its budget goes.
const (
	recentEpochs     = 10
	lastOfRevisions  = 5 // The last epoch before each of this many updates.
	lastOfRestarts   = 3
	spareChunkBytes  = 256 << 20 // On disk, it takes this and as much again as the committed epoch.
	maxManifestBytes = 512 << 10 // All of it is in the catalog.
)

// The latest epochs that were taken for savepoints are kept for as long as it may take to write those.
const savepointEpochs, savepointPatience = 3, time.Hour

// tiers thin it out with age: each keeps the first epoch in each of its latest periods that had one.
var tiers = []struct {
	period time.Duration
	count  int
}{{10 * time.Second, 6}, {time.Minute, 10}, {10 * time.Minute, 6}, {time.Hour, 24}}

// Retain returns a job's history once next has taken the place of its committed epoch. The latest `assured` epochs,
// next among them, are kept whatever their size, and so is the last one before the latest update.
func Retain(record *messages.JobRecord, next *messages.Manifest, assured int) []*messages.Retained {
	history := withCommitted(record)
	ranks, kept := rank(history, next, assured), map[int]bool{}
	room := budget{counted: map[ChunkID]bool{}}
	committedBytes := room.spend(next)
	room.chunkBytes, room.manifestBytes = spareChunkBytes+committedBytes, maxManifestBytes
	for _, wanted := range []priority{essential, useful} {
		for i, retained := range slices.Backward(history) {
			if ranks[i] == wanted && (wanted == essential || room.covers(retained.Manifest)) {
				kept[i] = true
				room.spend(retained.Manifest)
			}
		}
	}
	var after []*messages.Retained
	for i, retained := range history {
		if kept[i] {
			after = append(after, retained)
		}
	}
	return after
}

// withCommitted adds the committed epoch to a history, so that an idle job's epochs push out none that matter.
func withCommitted(record *messages.JobRecord) []*messages.Retained {
	history, committed := slices.Clone(record.History), record.Committed
	if committed == nil {
		return history
	}
	if last := len(history) - 1; last >= 0 && history[last].LastEpoch+1 == committed.Epoch && changesNothing(history[last].Manifest, committed) {
		history[last] = &messages.Retained{Manifest: history[last].Manifest, LastEpoch: committed.Epoch}
		return history
	}
	return append(history, &messages.Retained{Manifest: committed, LastEpoch: committed.Epoch})
}

func changesNothing(before, after *messages.Manifest) bool {
	sameChunk := func(a, b *messages.ChunkRef) bool { return a.Checksum == b.Checksum }
	return before.Generation == after.Generation && !after.Requested && slices.EqualFunc(before.Parts, after.Parts, func(a, b *messages.Part) bool {
		return !HasOutput(b) && (b.Output || slices.EqualFunc(slices.Collect(Refs(a)), slices.Collect(Refs(b)), sameChunk))
	})
}

type priority uint8

const (
	dispensable priority = iota
	useful
	essential
)

func rank(history []*messages.Retained, next *messages.Manifest, assured int) []priority {
	ranks := make([]priority, len(history))
	// Each call marks the latest epochs that are at some kind of boundary.
	mark := func(as priority, count int, holds func(before, it, after *messages.Manifest) bool) {
		for i, after := len(history)-1, next; i >= 0 && count > 0; i, after = i-1, history[i].Manifest {
			var before *messages.Manifest
			if i > 0 {
				before = history[i-1].Manifest
			}
			if holds(before, history[i].Manifest, after) {
				ranks[i], count = max(ranks[i], as), count-1
			}
		}
	}
	always := func(_, _, _ *messages.Manifest) bool { return true }
	updated := func(_, it, after *messages.Manifest) bool { return it.Revision != after.Revision }
	mark(essential, assured-1, always)
	mark(essential, 1, updated)
	mark(essential, savepointEpochs, func(_, it, _ *messages.Manifest) bool {
		return it.Requested && next.TakenAtMillis-it.TakenAtMillis < savepointPatience.Milliseconds()
	})
	mark(useful, cmp.Or(assured, recentEpochs)-1, always)
	mark(useful, lastOfRevisions, updated)
	mark(useful, lastOfRestarts, func(_, it, after *messages.Manifest) bool { return it.Generation != after.Generation })
	for _, tier := range tiers {
		period := tier.period.Milliseconds()
		mark(useful, tier.count, func(before, it, _ *messages.Manifest) bool {
			return before == nil || before.TakenAtMillis/period != it.TakenAtMillis/period
		})
	}
	return ranks
}

// budget is the room that a history has left. Epochs share chunks, and each is paid for once.
type budget struct {
	chunkBytes, manifestBytes int64
	counted                   map[ChunkID]bool
}

// ChunkID tells a chunk from its job's others.
type ChunkID struct {
	generation, epoch uint64
	task, number      uint32
}

// IDOf returns the ID of the chunk that a reference names.
func IDOf(ref *messages.ChunkRef) ChunkID {
	return ChunkID{ref.Generation, ref.Epoch, ref.Task, ref.Number}
}

func (b *budget) cost(manifest *messages.Manifest) (bytes int64) {
	for ref := range Refs(manifest.Parts...) {
		if !b.counted[IDOf(ref)] {
			bytes += int64(ref.Size)
		}
	}
	return bytes
}

func (b *budget) covers(manifest *messages.Manifest) bool {
	return int64(proto.Size(manifest)) <= b.manifestBytes && b.cost(manifest) <= b.chunkBytes
}

func (b *budget) spend(manifest *messages.Manifest) (chunkBytes int64) {
	chunkBytes = b.cost(manifest)
	b.chunkBytes, b.manifestBytes = b.chunkBytes-chunkBytes, b.manifestBytes-int64(proto.Size(manifest))
	for ref := range Refs(manifest.Parts...) {
		b.counted[IDOf(ref)] = true
	}
	return chunkBytes
}

// Epochs returns all that a job can go back to, oldest first. The last is its committed epoch.
func Epochs(record *messages.JobRecord) []*messages.Retained {
	if record.GetCommitted() == nil {
		return nil
	}
	return append(slices.Clip(record.History), &messages.Retained{Manifest: record.Committed, LastEpoch: record.Committed.Epoch})
}

// Refs yields the chunks that some parts name.
func Refs(parts ...*messages.Part) iter.Seq[*messages.ChunkRef] {
	return func(yield func(*messages.ChunkRef) bool) {
		for _, part := range parts {
			for _, section := range part.Sections {
				for _, ref := range section.Chunks {
					if !yield(ref) {
						return
					}
				}
			}
		}
	}
}
