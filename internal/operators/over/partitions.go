package over

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// partitions is the state of an [Operator]: for each key, a list of the rows that are still needed. A stored row is
// the input, its numbers, whether it has been emitted, and whether each growing frame has taken it. Only those and
// the growing frames' aggregates are saved; sliding frames start empty, and fill again from the rows.
type partitions struct {
	Spec
	rows    *state.Rows
	numbers []*column.Vector
	emitted *column.Vector
	times   *column.Vector // Nil unless Timed.
	keyOf   []int32        // By row.
	next    []int32        // By row: the next of its key, or -1.

	keys    *state.Keys
	lists   []list // By key.
	frames  []frame
	cursors []cursors // By key and then by frame.

	swept  int32 // The rows before this one are too old to keep their keys from being forgotten.
	places []int32
	held   windowing.Timers[int32] // The rows that may hold the watermark back.
}

// list is the rows of a key. -1 stands for none.
type list struct {
	oldest, newest int32
	pending        int32 // The first that has not been emitted.
}

func newPartitions(spec Spec) partitions {
	p := partitions{Spec: spec, keys: state.NewKeys(spec.Columns[:spec.Keys])}
	p.rows = state.NewRows(append(slices.Clone(spec.Columns), types.BigInt, types.BigInt, types.BigInt, types.Boolean))
	p.numbers, p.emitted = p.rows.Columns[len(spec.Columns):][:Numbers], p.rows.Columns[len(spec.Columns)+Numbers]
	if spec.Timed {
		p.times = p.rows.Columns[spec.Order[0].Field]
	}
	for _, given := range spec.Frames {
		f := frame{Frame: given}
		for _, input := range f.Inputs {
			f.inputs = append(f.inputs, p.rows.Columns[input])
		}
		if f.grows() {
			f.running, f.added = aggregate.NewRunning(f.Calls, aggregate.Growing), column.New(types.Boolean)
			p.rows.Columns = append(p.rows.Columns, f.added)
		}
		p.frames = append(p.frames, f)
	}
	p.unlink()
	return p
}

func (p *partitions) cursorsOf(key int32) []cursors {
	return p.cursors[int(key)*len(p.frames):][:len(p.frames)]
}

// locate returns the key of each of the n rows of columns.
func (p *partitions) locate(columns []*column.Vector, n int) []int32 {
	keys := p.keys.Locate(columns, n)
	for len(p.lists) < p.keys.Len() {
		p.lists = append(p.lists, list{-1, -1, -1})
		for range p.frames {
			p.cursors = append(p.cursors, cursors{-1, -1})
		}
	}
	for i := range p.frames {
		p.frames[i].running.Grow(len(p.lists))
	}
	return keys
}

// store copies a batch to the end of the rows, and links each to its key. It returns the first.
func (p *partitions) store(b *column.Batch, keys []int32) int32 {
	first := p.rows.Add(b.Len)
	for i, v := range p.rows.Columns {
		switch {
		case i < len(b.Columns):
			v.AppendAll(b.Columns[i])
		case v.Layout == column.Ints:
			v.Ints = column.Resize(v.Ints, p.rows.Born())
		default:
			v.Bools = column.Extend(v.Bools, p.rows.Born())
		}
	}
	row := first
	for keys := range slices.Chunk(keys, stride) {
		p.warmNewest(keys)
		for _, key := range keys {
			p.number(row, p.lists[key].newest)
			p.link(key, row)
			row++
		}
	}
	return first
}

func (p *partitions) number(row, previous int32) {
	numbers, ranks, dense := p.numbers[RowNumber].Ints, p.numbers[Rank].Ints, p.numbers[DenseRank].Ints
	if previous < 0 {
		numbers[row], ranks[row], dense[row] = 1, 1, 1
		return
	}
	numbers[row], ranks[row], dense[row] = numbers[previous]+1, ranks[previous], dense[previous]
	if p.Timed && p.times.Ints[row] != p.times.Ints[previous] || p.Order.Compare(p.rows.Columns, int(row), p.rows.Columns, int(previous)) != 0 {
		ranks[row], dense[row] = numbers[row], dense[previous]+1
	}
}

// link makes the next stored row the newest of its key.
func (p *partitions) link(key, row int32) {
	l := &p.lists[key]
	p.next, p.keyOf = column.Resize(p.next, int(row)+1), column.Resize(p.keyOf, int(row)+1)
	if p.next[row], p.keyOf[row] = -1, key; l.newest >= 0 {
		p.next[l.newest] = row
	} else {
		l.oldest = row
	}
	if l.newest = row; !p.emitted.Bools[row] {
		if l.pending < 0 {
			l.pending = row
		}
		if p.HoldsWatermark {
			p.held.Set(p.times.Ints[row], row)
		}
	}
	for i, at := 0, p.cursorsOf(key); i < len(at); i++ {
		if f := &p.frames[i]; at[i].end < 0 && (!f.grows() || !f.added.Bools[row]) {
			if at[i].end = row; at[i].start < 0 {
				at[i].start = row
			}
		}
	}
}

// trim frees a key's rows that no frame will use again. The newest stays, since the next is numbered from it.
func (p *partitions) trim(key int32) {
	for l := &p.lists[key]; l.oldest != l.newest && l.oldest != l.pending; l.oldest = p.next[l.oldest] {
		for _, at := range p.cursorsOf(key) {
			if at.start == l.oldest {
				return
			}
		}
		p.rows.Free(l.oldest)
	}
}

// unlink forgets all that follows from the rows.
func (p *partitions) unlink() {
	p.next, p.lists, p.cursors = p.next[:0], p.lists[:0], p.cursors[:0]
	p.swept, p.held = 0, windowing.Timers[int32]{}
	for i := range p.frames {
		if f := &p.frames[i]; !f.grows() {
			f.running = aggregate.NewRunning(f.Calls, aggregate.Sliding)
		}
	}
}

// compact drops the dead rows and the keys that time has freed. No step may be waiting to be played.
func (p *partitions) compact() {
	keys := column.Gather(nil, p.keyOf, p.rows.Compact())
	if p.unlink(); p.KeepMillis > 0 && state.Sparse(len(keys), p.keys.Len()) {
		p.keys = state.NewKeys(p.Columns[:p.Keys])
		keys = p.locate(p.rows.Columns, len(keys))
	} else {
		p.locate(p.rows.Columns, 0)
	}
	for row, key := range keys {
		p.link(key, int32(row))
	}
}

// Watermark implements [state.Keyed]. It is the sort before this operator that judges rows by one.
func (*partitions) Watermark() int64 { return windowing.Beginning }

func framePrefix(i int) string { return fmt.Sprintf("frame %d: ", i) }

// Save implements [state.Keyed].
func (p *partitions) Save(saver state.Saver) {
	p.rows.Save(saver, "rows")
	for i, f := range p.frames {
		if f.grows() {
			f.running.Save(saver, framePrefix(i), p.keys)
		}
	}
}

// Restore implements [state.Keyed].
func (p *partitions) Restore(section state.Section) error {
	for i, f := range p.frames {
		if name, found := strings.CutPrefix(section.Name, framePrefix(i)); found {
			section.Name = name
			return f.running.Restore(section, p.keys)
		}
	}
	return state.Replay(section, func(b *column.Batch) error {
		first := p.rows.AppendAll(b.Columns, b.Len)
		for i, key := range p.locate(b.Columns, b.Len) {
			p.link(key, first+int32(i))
		}
		return nil
	})
}
