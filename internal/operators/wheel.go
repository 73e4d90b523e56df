package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/windowing"
)

// wheel holds the slices whose first window has closed. They take no more rows, and each counts in every window up
// to its last, so a window is all of them that have not expired.
//
// Level 0 has them by their last window. Where a window is made of many, each further level also has them merged in
// blocks eight times as long, as in a timing wheel, so that a window is a few blocks of each level and not thousands
// of slices. Only level 0 is state: the rest follows from it.
type wheel struct {
	windows windowing.Fixed
	levels  []map[int64]*slice
	parts   []*slice
	blocks  []int64
}

const blockBits = 3

func newWheel(windows windowing.Fixed) wheel {
	w := wheel{windows: windows, levels: []map[int64]*slice{{}}}
	// Cumulating windows all expire together, so they are one slice however many steps they have.
	for n := windows.WindowsPerRow(); n > 2<<blockBits && !windows.Cumulative; n >>= blockBits {
		w.levels = append(w.levels, map[int64]*slice{})
	}
	return w
}

func (w *wheel) empty() bool { return len(w.levels[0]) == 0 }

// add takes a slice as the window with the given end fires.
func (w *wheel) add(s *slice, endMillis int64, open *openSlices) error {
	now, last := w.windows.Index(endMillis), w.windows.Index(s.LastEndMillis)
	for level := 1; level < len(w.levels); level++ {
		shift := level * blockBits
		block := last >> shift
		if block<<shift < now {
			break // Part of the block has expired, so no window will use it.
		}
		if w.levels[level][block] == nil {
			w.levels[level][block] = open.empty(windowing.Slice{})
		}
		if err := w.levels[level][block].Merge(s.Groups); err != nil {
			return err
		}
	}
	if sharing := w.levels[0][last]; sharing != nil {
		defer open.free(s)
		return sharing.Merge(s.Groups)
	}
	if w.levels[0][last] = s; len(w.levels) > 1 {
		s.rows = nil
		s.Rest()
	}
	return nil
}

// window returns the parts of the window with the given end, oldest first.
func (w *wheel) window(endMillis int64) []*slice {
	w.parts = w.parts[:0]
	from, top := w.windows.Index(endMillis), len(w.levels)-1
	for _, level := range w.levels[:top] {
		for ; from&(1<<blockBits-1) != 0; from++ {
			if part := level[from]; part != nil {
				w.parts = append(w.parts, part)
			}
		}
		from >>= blockBits
	}
	w.blocks = w.blocks[:0]
	for block := range w.levels[top] {
		if block >= from {
			w.blocks = append(w.blocks, block)
		}
	}
	slices.Sort(w.blocks)
	for _, block := range w.blocks {
		w.parts = append(w.parts, w.levels[top][block])
	}
	return w.parts
}

// expire frees what no window after the one with the given end will use.
func (w *wheel) expire(endMillis int64, open *openSlices) {
	clear(w.parts)
	for level, blocks := range w.levels {
		block := w.windows.Index(endMillis) >> (level * blockBits)
		open.free(blocks[block])
		delete(blocks, block)
	}
}
