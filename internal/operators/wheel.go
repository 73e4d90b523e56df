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
// of slices. Eight windows in a row have the same blocks, so where those are many they are put together once, as the
// bulk. Only level 0 is state: the rest follows from it.
type wheel struct {
	windows windowing.Fixed
	levels  []map[int64]*slice
	parts   []*slice
	blocks  []int64

	bulk     *slice
	bulkFrom int64 // The first of level 0 that it stands for, or noBulk.
	newest   int64 // The last of level 0.
}

const noBulk = windowing.End

const blockBits = 3

func newWheel(windows windowing.Fixed) wheel {
	w := wheel{windows: windows, levels: []map[int64]*slice{{}}, bulkFrom: noBulk, newest: windowing.Beginning}
	// Cumulating windows all expire together, so they are one slice however many steps they have.
	for n := windows.WindowsPerRow(); n > 2<<blockBits && !windows.Cumulative; n >>= blockBits {
		w.levels = append(w.levels, map[int64]*slice{})
	}
	return w
}

func (w *wheel) empty() bool { return len(w.levels[0]) == 0 }

// add takes a slice as the window with the given end fires.
func (w *wheel) add(s *slice, endMillis int64, open *openSlices) (err error) {
	now, last := w.windows.Index(endMillis), w.windows.Index(s.LastEndMillis)
	if sharing := w.levels[0][last]; sharing != nil {
		defer open.free(s)
		err = sharing.Merge(s.Groups)
	} else if w.levels[0][last] = s; len(w.levels) > 1 {
		s.rows = nil
		defer s.Rest()
	}
	// Late rows belong in the middle of their blocks, which is where a restore would put them.
	rebuild := last < w.newest && open.grouping.Calls.FollowOrder()
	for level := 1; level < len(w.levels) && err == nil; level++ {
		shift := level * blockBits
		block := last >> shift
		if block<<shift < now {
			break // Part of the block has expired, so no window will use it.
		}
		if w.levels[level][block] == nil {
			w.levels[level][block] = open.empty(windowing.Slice{})
		}
		if rebuild {
			err = w.levels[level][block].become(w.within(level, block))
		} else {
			err = w.levels[level][block].Merge(s.Groups)
		}
	}
	if err != nil {
		return err
	}
	return w.addToBulk(s, last)
}

// within returns the parts of the level below that a block stands for.
func (w *wheel) within(level int, block int64) (parts []*slice) {
	for place := range int64(1 << blockBits) {
		if part := w.levels[level-1][block<<blockBits+place]; part != nil {
			parts = append(parts, part)
		}
	}
	return parts
}

func (w *wheel) addToBulk(s *slice, last int64) error {
	switch w.newest = max(w.newest, last); {
	case last < w.bulkFrom:
	case last < w.newest: // Late rows belong in the middle.
		w.bulkFrom = noBulk
	default:
		return w.bulk.Merge(s.Groups)
	}
	return nil
}

// window returns the parts of the window with the given end, oldest first.
func (w *wheel) window(endMillis int64, open *openSlices) ([]*slice, error) {
	from := w.windows.Index(endMillis)
	if w.parts = w.parts[:0]; len(w.levels) <= 2 {
		w.addParts(from)
		return w.parts, nil
	}
	from = w.addRestOfBlock(0, from)
	if loose := len(w.parts); from != w.bulkFrom {
		if w.bulk == nil {
			w.bulk = open.empty(windowing.Slice{})
		}
		w.addParts(from)
		if err := w.bulk.become(w.parts[loose:]); err != nil {
			return nil, err
		}
		clear(w.parts[loose:])
		w.parts, w.bulkFrom = w.parts[:loose], from
	}
	w.parts = append(w.parts, w.bulk)
	return w.parts, nil
}

// addRestOfBlock lists a level's parts up to where a block of the next starts, and returns that place.
func (w *wheel) addRestOfBlock(level int, from int64) int64 {
	for ; from&(1<<blockBits-1) != 0; from++ {
		if part := w.levels[level][from]; part != nil {
			w.parts = append(w.parts, part)
		}
	}
	return from
}

// addParts lists the fewest parts that stand for all of level 0 from a place on.
func (w *wheel) addParts(from int64) {
	top := len(w.levels) - 1
	for level := range top {
		from = w.addRestOfBlock(level, from) >> blockBits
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
}

// expire frees what no window after the one with the given end will use.
func (w *wheel) expire(endMillis int64, open *openSlices) {
	clear(w.parts)
	for level, blocks := range w.levels {
		block := w.windows.Index(endMillis) >> (level * blockBits)
		open.free(blocks[block])
		delete(blocks, block)
	}
	if w.empty() {
		w.bulk, w.bulkFrom = nil, noBulk
	}
}
