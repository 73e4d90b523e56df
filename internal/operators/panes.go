package operators

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// paneWindow is one key's window in a [TriggeredAggregate].
type paneWindow struct {
	windowing.Window
	held  int64 // How many rows its accumulators have.
	needs int64 // How many more fill a count window.
	last  int64 // A hash of its last pane; 0 for none.

	key, slot    int32    // Slot 0 of the accumulators is always empty, and is that of a window with no rows.
	queued       [2]int64 // When it is first in each queue. Its other entries there are stale.
	closed, dead bool     // A closed window lives on for the allowed lateness.
}

// saved returns the numbers that are saved of a window.
func (w *paneWindow) saved() [9]*int64 {
	return [...]*int64{&w.Span.StartMillis, &w.Span.EndMillis, &w.Rows, &w.Memo, &w.EventTimerMillis, &w.ClockTimerMillis, &w.held, &w.needs, &w.last}
}

// The queues of timers.
const (
	onWatermark = iota
	onClock
)

// paneState is the windows of a [TriggeredAggregate]. It is saved as one section, whose rows are the keys, the partial
// aggregates, the window's number, whether it has closed, and its other numbers. A dead window is a deleted row.
type paneState struct {
	*Triggering
	table        *state.Table
	windows      []paneWindow // A number is not used again until compaction.
	byKey        [][]int32    // The living windows, in the order that they end.
	queues       [2]windowing.Timers[int32]
	accumulators *aggregate.Accumulators
	nextSlot     int
	changes      state.Changes

	living, livingRows, allRows int

	one    [1]int32
	bounds *column.Vector
	saved  *column.Batch
}

func newPaneState(spec *Triggering) paneState {
	numbers := slices.Repeat([]types.Type{types.BigInt}, len(new(paneWindow).saved()))
	return paneState{Triggering: spec, table: state.NewTable(spec.Keys), accumulators: aggregate.NewAccumulators(spec.Calls), nextSlot: 1,
		bounds: column.New(types.BigInt), saved: column.NewBatch(slices.Concat(spec.Partials(), []types.Type{types.BigInt, types.Boolean}, numbers))}
}

// ending orders a key's windows.
func (s *paneState) ending(w *paneWindow) int64 {
	if s.Policy.Timed() {
		return w.Span.EndMillis
	}
	return w.needs
}

// search returns the place of a key's first window that does not end before the given time or count.
func (s *paneState) search(key int32, ending int64) (at int, found bool) {
	return slices.BinarySearchFunc(s.byKey[key], ending, func(id int32, ending int64) int { return cmp.Compare(s.ending(&s.windows[id]), ending) })
}

func (s *paneState) open(key int32, span windowing.Span, needs int64) int32 {
	return s.insert(paneWindow{Window: windowing.NewWindow(span), key: key, needs: needs})
}

func (s *paneState) insert(w paneWindow) int32 {
	id := int32(len(s.windows))
	at, _ := s.search(w.key, s.ending(&w))
	w.queued = [2]int64{windowing.End, windowing.End}
	s.windows, s.byKey[w.key] = append(s.windows, w), slices.Insert(s.byKey[w.key], at, id)
	s.living++
	return id
}

// addRow counts a row, and returns the slot that it is to be accumulated in.
func (s *paneState) addRow(w *paneWindow) int32 {
	w.Rows++
	s.hold(w, 1)
	return w.slot
}

func (s *paneState) hold(w *paneWindow, rows int64) {
	if w.slot == 0 && rows > 0 {
		w.slot, s.nextSlot = int32(s.nextSlot), s.nextSlot+1
	}
	w.held, s.livingRows, s.allRows = w.held+rows, s.livingRows+int(rows), s.allRows+int(rows)
}

func (s *paneState) purge(w *paneWindow) {
	s.livingRows -= int(w.held)
	w.slot, w.held, w.Rows = 0, 0, 0
}

func (s *paneState) remove(id int32) {
	w := &s.windows[id]
	if ids := s.byKey[w.key]; ids[0] == id {
		s.byKey[w.key] = ids[1:]
	} else {
		at := slices.Index(ids, id)
		s.byKey[w.key] = slices.Delete(ids, at, at+1)
	}
	s.purge(w)
	s.changes.Touch(id)
	w.dead, s.living = true, s.living-1
}

// merge makes one session part of another. Their rows have been accumulated.
func (s *paneState) merge(intoID, fromID int32) {
	into, from := &s.windows[intoID], &s.windows[fromID]
	into.Absorb(from.Window)
	if s.hold(into, from.held); from.held > 0 {
		partials := s.saved.Columns[len(s.Keys):]
		s.saved.Reset()
		s.accumulators.Grow(s.nextSlot)
		s.accumulators.Export([]int32{from.slot}, partials)
		orFail(s.accumulators.Combine([]int32{into.slot}, []int32{0}, partials))
	}
	s.remove(fromID)
}

// deadline returns the watermark at which a window closes or, if it has, expires.
func (s *paneState) deadline(w *paneWindow) int64 {
	switch {
	case s.Policy.Shape == windowing.CountShape:
		return windowing.End
	case s.Policy.Shape == windowing.GlobalShape:
		return windowing.End - 1
	case w.closed:
		return w.Span.EndMillis - 1 + s.Policy.LatenessMillis
	}
	return w.Span.EndMillis - 1
}

func (s *paneState) due(w *paneWindow, queue int) int64 {
	if queue == onClock {
		return w.ClockTimerMillis
	}
	return min(w.EventTimerMillis, s.deadline(w))
}

// schedule queues a window whose timers may have moved. One that has moved later catches up when it is popped.
func (s *paneState) schedule(id int32) {
	w := &s.windows[id]
	for queue := range s.queues {
		if due := s.due(w, queue); due < w.queued[queue] {
			w.queued[queue] = due
			s.queues[queue].Set(due, id)
		}
	}
}

// popDue returns a window that was queued for the given time or before. The caller must schedule it again.
func (s *paneState) popDue(queue int, by int64) (id int32, due int64, found bool) {
	for {
		due = s.queues[queue].Earliest()
		if id, found = s.queues[queue].Pop(by); !found {
			return 0, 0, false
		}
		if w := &s.windows[id]; !w.dead && w.queued[queue] == due {
			w.queued[queue] = windowing.End
			return id, due, true
		}
	}
}

func (s *paneState) isDead(id int32) bool { return s.windows[id].dead }

// export returns the saved form of some windows.
func (s *paneState) export(ids []int32) *column.Batch {
	s.saved.Reset()
	keys, slots := make([]int32, len(ids)), make([]int32, len(ids))
	tail := s.saved.Columns[len(s.Keys)+len(s.Calls):]
	for i, id := range ids {
		w, change := &s.windows[id], column.Insert
		if keys[i], slots[i] = w.key, w.slot; w.dead {
			change = column.Delete
		}
		s.saved.Changes, tail[0].Ints, tail[1].Bools = append(s.saved.Changes, change), append(tail[0].Ints, int64(id)), append(tail[1].Bools, w.closed)
		for n, number := range w.saved() {
			tail[2+n].Ints = append(tail[2+n].Ints, *number)
		}
	}
	for i, key := range s.table.Keys {
		s.saved.Columns[i].AppendRows(key, keys)
	}
	s.accumulators.Grow(s.nextSlot)
	s.accumulators.Export(slots, s.saved.Columns[len(s.Keys):])
	s.saved.Len = len(ids)
	return s.saved
}

// load opens the windows in some rows of the saved form.
func (s *paneState) load(b *column.Batch, rows []int32) error {
	keys, tail := b.Columns[:len(s.Keys)], b.Columns[len(s.Keys)+len(s.Calls):]
	keySlots := s.table.Insert(nil, keys, column.Hash(nil, keys, b.Len), rows)
	s.byKey = column.Extend(s.byKey, s.table.Len())
	var slots, filled []int32
	for i, row := range rows {
		w := paneWindow{key: keySlots[i], closed: tail[1].Bools[row]}
		for n, number := range w.saved() {
			*number = tail[2+n].Ints[row]
		}
		if held := w.held; held > 0 {
			w.held = 0
			s.hold(&w, held)
			slots, filled = append(slots, w.slot), append(filled, row)
		}
		s.schedule(s.insert(w))
	}
	s.accumulators.Grow(s.nextSlot)
	return s.accumulators.Combine(slots, filled, b.Columns[len(keys):])
}

// compact frees dead windows, keys and rows, once they are most of the state.
func (s *paneState) compact() {
	const slackRows = 1 << 16 // A few dead windows can hold many rows.
	entries := max(len(s.windows), s.table.Len(), s.nextSlot-1, s.queues[onWatermark].Len(), s.queues[onClock].Len())
	if !state.Sparse(s.living, entries) && s.allRows < 2*(s.livingRows+s.living)+slackRows {
		return
	}
	compacted := newPaneState(s.Triggering)
	for ids := range slices.Chunk(slices.DeleteFunc(column.Sequence(nil, 0, len(s.windows)), s.isDead), column.BatchRows) {
		orFail(compacted.load(s.export(ids), column.Sequence(nil, 0, len(ids))))
	}
	*s = compacted
}

// Save implements [state.Keyed].
func (s *paneState) Save(saver state.Saver) {
	s.changes.Save(saver, "windows", len(s.windows), func(ids []int32, all bool) {
		if all {
			ids = slices.DeleteFunc(ids, s.isDead)
		}
		saver.Write(s.export(ids))
	})
}

// Restore implements [state.Keyed].
func (s *paneState) Restore(section state.Section) error {
	return state.EachLiving(section, func(b *column.Batch) []int64 { return b.Columns[len(s.Keys)+len(s.Calls)].Ints }, s.load)
}
