package query

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// edition is an index as of one epoch. It never changes, so lookups go on while the next is made from it.
//
// If the key includes that of the table's state, the index is of the saved rows, a segment for each chunk, and an epoch
// costs only its new chunks. A lookup restores its key's rows, just as a partition would that had no other key.
// Otherwise the index is of the table's own rows.
type edition struct {
	*view
	table *Table
	key   []int
	bytes int64

	stateKeys [][]int // For each of the table's holdings, the places in key of its own. Nil if they are not all there.
	parts     [][]*messages.Part
	byChunk   map[chunkID]*segment // Nil if they do not fit in memory, so that each lookup reads the snapshot.

	rows      []*segment
	positions *positions
	tooLarge  bool // The rows do not fit in memory, so that each lookup reads them.
}

var errTooLarge = errors.New("it does not fit in memory")

// newEdition returns an edition that has yet to be filled.
func newEdition(v *view, t *Table, key []int) *edition {
	e := &edition{view: v, table: t, key: key}
	for _, h := range t.held {
		e.parts = append(e.parts, v.saved(h.Node))
	}
	for _, h := range t.held {
		places := h.KeyColumns()
		for i, place := range places {
			places[i] = slices.Index(key, place)
		}
		if e.stateKeys = append(e.stateKeys, places); len(places) == 0 || slices.Contains(places, -1) {
			e.stateKeys = nil
			break
		}
	}
	return e
}

// fill reads what an earlier edition, which can be nil, did not have.
func (e *edition) fill(ctx context.Context, earlier *edition, roomBytes int64) (err error) {
	if earlier != nil && earlier.graph != e.graph {
		earlier = nil
	}
	if e.stateKeys != nil {
		err = e.fillChunks(ctx, earlier, roomBytes)
	} else {
		err = e.fillRows(ctx, earlier, roomBytes)
	}
	if errors.Is(err, errTooLarge) {
		e.byChunk, e.rows, e.positions, e.bytes, e.tooLarge, err = nil, nil, nil, 0, true, nil
	}
	return err
}

// workBytes returns about how much must be read to make this edition from an earlier one.
func (e *edition) workBytes(earlier *edition) (bytes int64) {
	if e.table.held == nil && earlier.positions != nil && earlier.positions.usable {
		return 0 // An epoch's output is not known until it is read.
	} else if e.table.held == nil {
		return earlier.bytes
	}
	for ref := range snapshot.Refs(slices.Concat(e.parts...)...) {
		if earlier.byChunk[idOf(ref)] == nil {
			bytes += int64(ref.Size)
		}
	}
	return bytes
}

func (e *edition) fillChunks(ctx context.Context, earlier *edition, roomBytes int64) error {
	if saved := sizeOf(slices.Concat(e.parts...)...); saved > roomBytes || earlier != nil && earlier.tooLarge && 3*saved > roomBytes {
		return errTooLarge
	}
	e.byChunk = map[chunkID]*segment{}
	chunks := fetched{Chunks: e.chunks, view: e.view}
	for i, h := range e.table.held {
		for _, part := range e.parts[i] {
			for ref := range snapshot.Refs(part) {
				var s *segment
				if earlier != nil {
					s = earlier.byChunk[idOf(ref)]
				}
				if s == nil {
					s = new(segment)
					one := &messages.Part{FirstKeyGroup: part.FirstKeyGroup, EndKeyGroup: part.EndKeyGroup, Holders: part.Holders,
						Sections: []*messages.Section{{Chunks: []*messages.ChunkRef{ref}}}}
					if err := e.restorer(ctx, h, chunks, rangeOf(part), one)(collector{segment: s, keys: h.Keys}); err != nil {
						return err
					}
				}
				if e.byChunk[idOf(ref)], e.bytes = s, e.bytes+s.bytes; e.bytes > roomBytes {
					return errTooLarge
				}
			}
		}
	}
	return nil
}

// collector stands in for an operator, to be given the saved rows of one chunk.
type collector struct {
	state.Keyed
	segment *segment
	keys    int
}

func (c collector) Restore(section state.Section) error {
	leading := make([]int, c.keys)
	for i := range leading {
		leading[i] = i
	}
	for rows, err := range section.Batches {
		if err != nil {
			return err
		} else if rows.Len > 0 {
			c.segment.add(rows, leading)
		}
	}
	c.segment.seal()
	return nil
}

// maxSegments is how many additions a table's rows can have before they are read afresh, as one.
const maxSegments = 1024

func (e *edition) fillRows(ctx context.Context, earlier *edition, roomBytes int64) error {
	e.positions = &positions{bySplit: map[string][]byte{}}
	switch {
	case earlier == nil || earlier.Record.Committed.GetGeneration() != e.Record.Committed.GetGeneration(): // It may have been rolled back.
	case earlier.tooLarge:
		return errTooLarge
	case e.unchangedSince(earlier):
		e.rows, e.positions, e.bytes = earlier.rows, earlier.positions, earlier.bytes
		return nil
	case earlier.positions.usable && len(earlier.rows) < maxSegments:
		e.rows, e.positions.bySplit, e.bytes = slices.Clip(earlier.rows), maps.Clone(earlier.positions.bySplit), earlier.bytes
	}
	added := new(segment)
	err := e.scan(ctx, e.positions, func(rows *column.Batch) error {
		if added.add(rows, e.key); e.bytes+added.bytes > roomBytes {
			return errTooLarge
		}
		return nil
	})
	if err == nil && len(e.rows) > 0 && !e.positions.usable { // Some of the earlier rows have been deleted.
		e.rows, e.bytes = nil, 0
		return e.fillRows(ctx, nil, roomBytes)
	}
	if added.seal(); len(added.hashes) > 0 {
		e.rows, e.bytes = append(e.rows, added), e.bytes+added.bytes
	}
	return err
}

func (e *edition) unchangedSince(earlier *edition) bool {
	if e.table.held == nil {
		return e.epoch() == earlier.epoch()+1 && e.table.sinks[0].Sink.Transactional() && len(earlier.noted()) == 0 &&
			!slices.ContainsFunc(e.table.sinks, func(sink *dataflow.Node) bool { return slices.ContainsFunc(e.saved(sink), snapshot.HasOutput) })
	}
	refs := func(of *edition) []*messages.ChunkRef {
		return slices.Collect(snapshot.Refs(slices.Concat(of.parts...)...))
	}
	return slices.EqualFunc(refs(e), refs(earlier), func(a, b *messages.ChunkRef) bool { return idOf(a) == idOf(b) })
}

// scan gives the table's rows; or, if it is read back, those after some positions, which can be nil.
func (e *edition) scan(ctx context.Context, from *positions, take take) error {
	source, err := e.source(e.table)
	if err == nil && e.table.held == nil {
		source, err = e.published(e.table, from)
	}
	if err != nil {
		return err
	}
	settings := e.graph.Settings
	settings.Batch, settings.EpochInterval = true, 0
	scan := dataflow.Scan{Table: e.table.Name, Source: source, Stored: e.table.Columns, PrimaryKey: e.table.upsertKey()}
	for place := range scan.Stored {
		scan.Columns = append(scan.Columns, place)
	}
	job := dataflow.NewJob(settings)
	job.Scan(scan).Write(dataflow.Output{Table: e.table.Name, Sink: taker{connectors.Append, take}})
	return e.execute(ctx, job).Err
}

// candidates gives at least the rows that have a key.
func (e *edition) candidates(ctx context.Context, key []*column.Vector, take take) error {
	if e.stateKeys == nil && e.tooLarge {
		return e.scan(ctx, nil, take)
	}
	for i, places := range e.stateKeys {
		if err := e.restateKey(ctx, i, column.Hash(nil, column.Pick(key, places), 1)[0], take); err != nil {
			return err
		}
	}
	hash := column.Hash(nil, key, 1)[0]
	for _, s := range e.rows {
		for rows := range s.find(hash) {
			if err := take(rows); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *edition) restateKey(ctx context.Context, holding int, hash uint64, take take) error {
	h, group := e.table.held[holding], state.KeyGroups(e.Record.KeyGroups).Of(hash)
	return restate(ctx, h, func(operator state.Keyed) (err error) {
		for _, part := range e.parts[holding] {
			switch {
			case err != nil || !rangeOf(part).Contains(group):
			case e.tooLarge:
				err = e.restorer(ctx, h, fetched{Chunks: e.chunks, view: e.view}, state.Range{First: group, End: group + 1}, part)(operator)
			default:
				err = e.restoreKey(operator, part, hash)
			}
		}
		return err
	}, take)
}

func (e *edition) restoreKey(operator state.Keyed, part *messages.Part, hash uint64) error {
	for _, section := range part.Sections {
		newestFirst := func(yield func(*column.Batch, error) bool) {
			for _, ref := range slices.Backward(section.Chunks) {
				for rows := range e.byChunk[idOf(ref)].find(hash) {
					if !yield(rows, nil) {
						return
					}
				}
			}
		}
		if err := operator.Restore(state.Section{Name: section.Name, Watermark: part.Watermark, Batches: newestFirst}); err != nil {
			return err
		}
	}
	return nil
}
