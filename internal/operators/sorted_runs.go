package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/windowing"
)

// sortedRuns is a queue of rows by the time in their order's first column. Each batch is sorted as it comes, so
// that taking rows costs nothing for those that stay.
type sortedRuns struct {
	rows     *state.Rows
	by       order.By
	timeless bool // Rows are due at the end of input, and are first sorted then.

	sorted  []int32 // The rows of each run in turn.
	runs    windowing.Timers[sortedRun]
	sorter  order.Sorter
	touched []sortedRun
	taken   []int32
}

// sortedRun is a part of sortedRuns.sorted.
type sortedRun struct{ first, end int }

func (q *sortedRuns) add(b *column.Batch) error {
	q.rows.AppendAll(b.Columns, b.Len)
	q.endRun()
	return nil
}

// endRun makes a run of the rows that are in none.
func (q *sortedRuns) endRun() {
	run := sortedRun{len(q.sorted), q.rows.Born()}
	for row := run.first; row < run.end; row++ {
		q.sorted = append(q.sorted, int32(row))
	}
	if !q.timeless {
		q.sorter.Sort(q.sorted[run.first:], q.rows.Columns, q.by[:1])
	}
	q.queue(run)
}

func (q *sortedRuns) queue(run sortedRun) {
	if run.first < run.end {
		q.runs.Set(q.timeAt(run.first), run)
	}
}

func (q *sortedRuns) timeAt(place int) int64 {
	if q.timeless {
		return windowing.End
	}
	return q.rows.Columns[q.by[0].Field].Ints[q.sorted[place]]
}

// take removes the rows up to a time from the queue, and returns them in order.
func (q *sortedRuns) take(millis int64) []int32 {
	q.touched, q.taken = q.touched[:0], q.taken[:0]
	for run, due := q.runs.Pop(millis); due; run, due = q.runs.Pop(millis) {
		q.touched = append(q.touched, run)
	}
	slices.SortFunc(q.touched, func(a, b sortedRun) int { return a.first - b.first })
	for _, run := range q.touched {
		for ; run.first < run.end && q.timeAt(run.first) <= millis; run.first++ {
			q.taken = append(q.taken, q.sorted[run.first])
		}
		q.queue(run)
	}
	q.sorter.Sort(q.taken, q.rows.Columns, q.by)
	return q.taken
}

func (q *sortedRuns) compact() {
	if q.rows.Sparse() {
		q.rows.Compact()
		if q.sorted, q.runs = q.sorted[:0], (windowing.Timers[sortedRun]{}); cap(q.sorted) > 16*column.BatchRows+4*q.rows.Born() {
			q.sorted, q.taken, q.sorter = nil, nil, order.Sorter{}
		}
		q.endRun()
	}
}
