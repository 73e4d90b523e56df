package join

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/windowing"
)

// timing is what an interval join takes for the time of a row.
type timing struct {
	basis      basis
	clock      windowing.WallClock // That the ends of windows are readings of.
	holdMillis int64               // How far behind the watermark the times in the output can be.
}

type basis uint8

const (
	eventTime basis = iota
	arrivalTime
	windowEnd
)

// times overwrites millis with the time of each row of b.
func (t *timing) times(millis []int64, b *column.Batch, place int, now int64) []int64 {
	millis = column.Resize(millis, b.Len)
	switch t.basis {
	case eventTime:
		copy(millis, b.Columns[place].Ints)
	case arrivalTime:
		for row := range millis {
			millis[row] = now
		}
	case windowEnd:
		ends := b.Columns[place].Ints
		for row := range millis {
			if row > 0 && ends[row] == ends[row-1] {
				millis[row] = millis[row-1]
			} else {
				millis[row] = t.clock.Instant(ends[row]-1) - 1 // The last watermark at which the window is open.
			}
		}
	}
	return millis
}

// held returns the watermark of the output, given that of the input.
func (t *timing) held(watermark int64) int64 {
	if watermark == windowing.End {
		return watermark
	}
	return max(watermark, windowing.Beginning+t.holdMillis) - t.holdMillis
}

// holdOrigins holds back the watermarks that rows carry, like the one that follows them.
func (t *timing) holdOrigins(b *column.Batch) {
	if b.HasOrigins() {
		watermarks := b.Origins.Children[column.OriginWatermark].Ints
		for row, watermark := range watermarks {
			watermarks[row] = t.held(watermark)
		}
	}
}

// Advance implements [operators.Operator].
func (j *Interval) Advance(s operators.Signal) operators.Signal {
	switch {
	case s.Watermark == windowing.End:
		// Rows that have been emitted alone must find no partner if the job is given more. Others can wait for it.
		if j.Kind != Inner && j.Kind != Semi {
			j.watermark = max(j.watermark, j.latest[left]+1, j.latest[right]+1)
		}
	case j.timing.basis == arrivalTime:
		j.watermark = max(j.watermark, j.env.Now())
	default:
		j.watermark = max(j.watermark, s.Watermark)
	}
	if s.Flush {
		j.sweepAt = [2]int{}
	}
	s.Watermark = j.timing.held(s.Watermark)
	return s
}

// schedule arranges for a row to be emitted alone when it stops waiting, if the join keeps such rows.
func (j *Interval) schedule(input int, id int32) {
	if notes := j.stores[input].Notes; j.Kind.keepsUnmatched(input) && notes[matchedNote][id] == 0 {
		j.unmatched[input].Set(notes[untilNote][id]+1, id)
	}
}

// giveUp emits some rows that have waited in vain, and reports whether there may be more.
func (j *Interval) giveUp(input int) bool {
	for range column.BatchRows {
		id, due := j.unmatched[input].Pop(j.watermark, cmp.Compare)
		if !due {
			return false
		}
		if j.stores[input].Notes[matchedNote][id] == 0 {
			j.emitAlone(input, id, column.Insert, 1)
		}
	}
	return true
}

// sweep frees the rows that have stopped waiting. They harm nothing meanwhile, so it looks for them only before a
// snapshot, and when a store has grown severalfold or most of it seems to have stopped, which spares each row a timer.
func (j *Interval) sweep(input int) {
	store := j.stores[input]
	if store.Len() < j.sweepAt[input] && !j.mostlyStopped(store.Notes[untilNote]) {
		return
	}
	waiting := j.subset[:0]
	for id, until := range store.Notes[untilNote] {
		if until >= j.watermark && store.Living(int32(id)) {
			waiting = append(waiting, int32(id))
		}
	}
	if j.subset = waiting; state.Sparse(len(waiting), store.Len()) {
		store.Keep(waiting)
		j.linked[input], j.unmatched[input] = 0, windowing.OrderedTimers[int32]{}
		for id := range store.Len() {
			j.schedule(input, int32(id))
		}
	}
	j.sweepAt[input] = max(3*len(waiting), store.Len()) + len(waiting) + column.BatchRows
}

// mostlyStopped guesses, from a sample, whether the oldest three quarters of many rows have stopped waiting.
func (j *Interval) mostlyStopped(untils []int64) bool {
	const samples = 16
	if len(untils) < column.BatchRows {
		return false
	}
	for sample := samples; sample > 0; sample-- {
		if untils[len(untils)*3/4*sample/samples] >= j.watermark {
			return false
		}
	}
	return true
}

// Watermark implements [state.Keyed].
func (j *Interval) Watermark() int64 { return j.watermark }

// Restore implements [state.Keyed]. Expiry is not saved, since it follows from the watermark.
func (j *Interval) Restore(section state.Section) error {
	return j.restore(section, func(input int, id int32) {
		if until := j.stores[input].Notes[untilNote][id]; until < section.Watermark {
			j.stores[input].Free(id)
		} else {
			j.latest[input] = max(j.latest[input], until)
			j.schedule(input, id)
		}
	})
}
