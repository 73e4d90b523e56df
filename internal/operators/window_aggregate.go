package operators

import (
	"fmt"
	"maps"
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// WindowAggregate aggregates by key over fixed windows. It takes what [AssignSlices] or [PreAggregate] gives, and
// when a window closes emits the keys, the results, window_start, window_end and window_time.
type WindowAggregate struct {
	progress
	windows windowing.Fixed
	late    func(*column.Batch, int) error
	open    openSlices
	closed  wheel

	end    int64  // Of the window that is firing, or else the last that did.
	firing *slice // Its groups.
	merged *slice // Where those of several slices are put together. It is the largest, and so is no spare for the others.
	cursor cursor
	out    *column.Batch
}

// NewWindowAggregate returns a WindowAggregate with the given output.
func NewWindowAggregate(env Env, windows Windows, grouping aggregate.Grouping, output []types.Type) *WindowAggregate {
	return &WindowAggregate{progress: newProgress(windows.Clock, env.Watermark), windows: windows.Fixed, late: env.Late,
		open: newOpenSlices(grouping), closed: newWheel(windows.Fixed), out: column.NewBatch(output)}
}

// Push implements [Operator].
func (w *WindowAggregate) Push(b *column.Batch) error {
	if firsts := b.Columns[len(b.Columns)-2].Ints; b.Len > 0 && windowing.Closed(slices.Min(firsts), w.local) {
		var err error
		if b, err = w.reopen(b); err != nil {
			return err
		}
	}
	return w.open.add(b)
}

// reopen judges rows again, for when this operator's watermark went on while their sender was idle.
func (w *WindowAggregate) reopen(b *column.Batch) (*column.Batch, error) {
	var rows []int32
	var firsts []int64
	for row := range b.Len {
		if open := w.windows.Open(boundsOf(b, row), w.local); !open.Empty() {
			rows, firsts = append(rows, int32(row)), append(firsts, open.FirstEndMillis)
		} else if err := w.late(b, row); err != nil {
			return nil, err
		}
	}
	kept := new(column.Batch)
	kept.Select(b, rows)
	kept.Columns[len(kept.Columns)-2].Ints = firsts
	return kept, nil
}

// Next implements [Operator].
func (w *WindowAggregate) Next() (*column.Batch, error) {
	for w.out.Reset(); w.out.Len < column.BatchRows; {
		if w.firing == nil {
			if err := w.fire(); err != nil {
				return nil, err
			}
			if w.firing == nil {
				break
			}
		}
		slots := w.cursor.take(w.firing.Len(), w.out)
		if err := w.firing.Results(slots, w.out); err != nil {
			return nil, err
		}
		w.appendBounds(w.out, w.windows.Ending(w.end), len(slots))
		if w.cursor.next == w.firing.Len() {
			w.finish()
		}
	}
	return nonEmpty(w.out)
}

// NextEnd implements [Windowed].
func (w *WindowAggregate) NextEnd() int64 { return w.instant(w.nextLocalEnd()) }

func (w *WindowAggregate) nextLocalEnd() int64 {
	if w.closed.empty() {
		return w.open.byFirst.Earliest()
	}
	return w.end + w.windows.StepMillis
}

// fire starts on the next window that has rows, if it has closed.
func (w *WindowAggregate) fire() error {
	end := w.nextLocalEnd()
	if end == windowing.End || !windowing.Closed(end, w.local) {
		return nil
	}
	for s := w.open.take(end); s != nil; s = w.open.take(end) {
		if err := w.closed.add(s, end, &w.open); err != nil {
			return err
		}
	}
	parts, err := w.closed.window(end, &w.open)
	if err != nil {
		return err
	}
	if w.end, w.firing, w.cursor.next = end, parts[0], 0; len(parts) > 1 {
		if w.merged == nil {
			w.merged = w.open.empty(windowing.Slice{})
		}
		w.firing = w.merged
		return w.firing.become(parts)
	}
	return nil
}

func (w *WindowAggregate) finish() {
	w.firing = nil
	if w.closed.expire(w.end, &w.open); w.closed.empty() {
		w.merged = nil
	}
}

const sliceName = "windows %d to %d"

// Save implements [state.Keyed]. A slice keeps its name when its first window closes, so it is not saved again.
func (w *WindowAggregate) Save(saver state.Saver) {
	for _, s := range slices.AppendSeq(slices.Collect(maps.Values(w.closed.levels[0])), maps.Values(w.open.byBounds)) {
		s.Save(saver, fmt.Sprintf(sliceName, s.FirstEndMillis, s.LastEndMillis))
	}
}

// Restore implements [state.Keyed]. Every slice comes back open, from the first window that its saver had not fired.
func (w *WindowAggregate) Restore(section state.Section) error {
	var bounds windowing.Slice
	if _, err := fmt.Sscanf(section.Name, sliceName, &bounds.FirstEndMillis, &bounds.LastEndMillis); err != nil {
		return fmt.Errorf("%q is not a slice of windows: %w", section.Name, err)
	}
	s := w.open.empty(w.windows.Open(bounds, w.clock.Watermark(section.Watermark)))
	if err := s.Restore(section); err != nil || s.Len() == 0 {
		return err
	}
	if sharing := w.open.byBounds[s.Slice]; sharing != nil {
		return sharing.Merge(s.Groups)
	}
	w.open.put(s)
	return nil
}
