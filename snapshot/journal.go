package snapshot

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/messages"
)

// Share is one partition's share of a keyed operator's state.
type Share struct {
	State  string // The name of the state.
	Keys   int    // How many leading columns of a saved row are its key.
	Groups state.KeyGroups
	Range  state.Range
}

// Journal saves a partition's share epoch after epoch, each section as a base and then its changes. It assumes that
// every epoch commits: one that does not ends the generation, and the next starts with a new journal and new bases.
type Journal struct {
	Share
	chains map[string]*chain
}

type chain struct {
	chunks []*messages.ChunkRef
	base   int // How many of the chunks are the base.
}

// outgrown says that the changes cost more to keep and to restore than a new base would.
func (c *chain) outgrown() bool {
	const maxChanges = 256 // Chunks, each of which is in every manifest.
	return size(c.chunks[c.base:]) > size(c.chunks[:c.base]) || len(c.chunks) > 2*c.base+maxChanges
}

func size(chunks []*messages.ChunkRef) (bytes uint64) {
	for _, ref := range chunks {
		bytes += ref.Size
	}
	return bytes
}

// Save adds the operator's changes to a capture, and returns the part that describes all of its state.
func (j *Journal) Save(operator state.Keyed, capture *Capture) *messages.Part {
	saver := &saver{capture: capture, earlier: j.chains, part: &messages.Part{State: j.State, Watermark: operator.Watermark(),
		FirstKeyGroup: uint32(j.Range.First), EndKeyGroup: uint32(j.Range.End)}, chains: map[string]*chain{}}
	operator.Save(saver)
	saver.endSection()
	j.chains = saver.chains
	return saver.part
}

// saver is a journal's [state.Saver] for one epoch.
type saver struct {
	state.Pace
	capture         *Capture
	earlier, chains map[string]*chain
	part            *messages.Part
	section         *messages.Section
	base            int // Of the section in hand; -1 while that is a new base.
	encoded         []byte
}

func (s *saver) Section(name string, fresh bool) (all bool) {
	s.endSection()
	s.section, s.base = &messages.Section{Name: name}, -1
	if earlier := s.earlier[name]; earlier != nil && !fresh && !earlier.outgrown() {
		s.section.Chunks, s.base = slices.Clone(earlier.chunks), earlier.base
	}
	return s.base < 0
}

func (s *saver) Write(rows *column.Batch) {
	if s.Note(rows); rows.Len > 0 {
		s.encoded = rows.Marshal(s.encoded[:0])
		s.capture.add(s.section, s.encoded)
	}
}

func (s *saver) endSection() {
	if s.section == nil {
		return
	}
	if s.capture.seal(s.section); s.base < 0 {
		s.base = len(s.section.Chunks)
	}
	s.chains[s.section.Name] = &chain{chunks: s.section.Chunks, base: s.base}
	if len(s.section.Chunks) > 0 {
		s.part.Sections = append(s.part.Sections, s.section)
	}
}

// Bytes returns about how much of some parts is in the share.
func (s Share) Bytes(parts []*messages.Part) (bytes int64) {
	for _, part := range parts {
		first, end := int(part.FirstKeyGroup), int(part.EndKeyGroup)
		if shared := min(end, s.Range.End) - max(first, s.Range.First); shared > 0 {
			for _, section := range part.Sections {
				bytes += int64(size(section.Chunks)) * int64(shared) / int64(end-first)
			}
		}
	}
	return bytes
}

// Restore gives an operator its share of some parts, which any number of partitions saved.
func (s Share) Restore(ctx context.Context, chunks Chunks, parts []*messages.Part, operator state.Keyed) (err error) {
	defer func() { // Operators trust the shape of their rows, which a savepoint with the right checksums can still get wrong.
		if cause := recover(); cause != nil {
			err = fmt.Errorf("restoring %s: %w: %v", s.State, column.ErrDamaged, cause)
		}
	}()
	for i, part := range parts {
		for _, section := range part.Sections {
			saved, replicated := state.Range{First: int(part.FirstKeyGroup), End: int(part.EndKeyGroup)}, strings.HasPrefix(section.Name, state.Replicated)
			if replicated {
				saved = s.Range
			}
			if !saved.Overlaps(s.Range) || replicated && i > 0 {
				continue
			}
			batches := s.batches(newestFirst(ctx, chunks, part, section), saved)
			if err := operator.Restore(state.Section{Name: section.Name, Watermark: part.Watermark, Batches: batches}); err != nil {
				return fmt.Errorf("restoring %s: %w", s.State, err)
			}
		}
	}
	return nil
}

// maxEmptyRows bounds a saved batch of no columns, whose rows take no bytes.
const maxEmptyRows = 1 << 16

// batches decodes items that were saved for a range of key groups, and keeps the rows of this share.
func (s Share) batches(items iter.Seq2[[]byte, error], saved state.Range) iter.Seq2[*column.Batch, error] {
	return func(yield func(*column.Batch, error) bool) {
		var decoded, selected column.Batch
		var hashes []uint64
		var rows []int32
		for item, err := range items {
			if err == nil {
				err = decoded.Unmarshal(item)
			}
			if err == nil && decoded.Len > len(item)+maxEmptyRows {
				err = column.ErrDamaged
			}
			b := &decoded
			if err == nil && (saved.First < s.Range.First || saved.End > s.Range.End) {
				hashes, rows = column.Hash(hashes, b.Columns[:s.Keys], b.Len), rows[:0]
				for row, hash := range hashes {
					if s.Range.Contains(s.Groups.Of(hash)) {
						rows = append(rows, int32(row))
					}
				}
				selected.Select(b, rows)
				b = &selected
			}
			if !yield(b, err) || err != nil {
				return
			}
		}
	}
}
