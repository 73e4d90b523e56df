package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Windows says how a time, in the last column of an operator's input, is put in fixed windows.
type Windows struct {
	windowing.Fixed
	Clock windowing.WallClock // What the windows follow.
	Local bool                // The time is a reading of that clock already, not an instant.
}

// slicer finds the slices of times, which mostly come in runs.
type slicer struct {
	Windows
	slice windowing.Slice
	span  windowing.Span
}

func (s *slicer) sliceOf(millis int64) windowing.Slice {
	if !s.Local {
		millis = s.Clock.Local(millis)
	}
	if !s.span.Contains(millis) {
		s.slice, s.span = s.Slice(millis)
	}
	return s.slice
}

// AssignSlices replaces the time in its input's last column with the first and last ends of the windows that the row
// counts in: those that its watermark has not closed. A row that is left with none is late.
type AssignSlices struct {
	pending
	progress
	slicer
	late          func(*column.Batch, int) error
	firsts, lasts *column.Vector
	kept          []int32
	out, selected column.Batch
}

// NewAssignSlices returns the first step of an aggregation over fixed windows.
func NewAssignSlices(env Env, windows Windows) *AssignSlices {
	return &AssignSlices{progress: newProgress(windows.Clock, env.Watermark), slicer: slicer{Windows: windows},
		late: env.Late, firsts: column.New(types.BigInt), lasts: column.New(types.BigInt)}
}

// Push implements [Operator].
func (a *AssignSlices) Push(b *column.Batch) error {
	carried := len(b.Columns) - 1
	times := b.Columns[carried]
	firsts, lasts := column.Resize(a.firsts.Ints, b.Len), column.Resize(a.lasts.Ints, b.Len)
	a.firsts.Ints, a.lasts.Ints = firsts, lasts
	careful, plain := b.HasOrigins() || times.MayHaveNulls() || a.slice.Empty(), a.Local || a.Clock.Zone == nil
	runs, tabulated := 0, false
	for row, millis := range times.Ints {
		if !plain || !a.span.Contains(millis) {
			if runs++; plain && !times.MayHaveNulls() && !tabulated && isJumbled(runs, row) {
				if tabulated = true; a.tabulate(times.Ints[row:], firsts[row:], lasts[row:]) {
					break
				}
			}
			a.sliceOf(millis)
			careful = careful || a.slice.Empty()
		}
		firsts[row], lasts[row] = a.slice.FirstEndMillis, a.slice.LastEndMillis
		careful = careful || windowing.Closed(firsts[row], a.local)
	}
	a.ready = extend(&a.out, b, b.Columns[:carried], a.firsts, a.lasts)
	if careful {
		return a.dropClosed(b, times)
	}
	return nil
}

// tabulate finds the slices of jumbled times from a table of each step that they span. It reports false, having done
// nothing, unless those are few, and each is one slice whose windows are all open.
func (a *AssignSlices) tabulate(times, firsts, lasts []int64) bool {
	var table [256]windowing.Slice
	_, span := a.Slice(slices.Min(times))
	latest := slices.Max(times)
	for i, start := 0, span.StartMillis; start <= latest; i, start = i+1, start+a.StepMillis {
		slice, step := a.Slice(start)
		whole := step == windowing.Span{StartMillis: start, EndMillis: start + a.StepMillis}
		if i == len(table) || !whole || slice.Empty() || windowing.Closed(slice.FirstEndMillis, a.local) {
			return false
		}
		table[i] = slice
	}
	for row, millis := range times {
		slice := &table[uint64(millis-span.StartMillis)/uint64(a.StepMillis)]
		firsts[row], lasts[row] = slice.FirstEndMillis, slice.LastEndMillis
	}
	return true
}

func (a *AssignSlices) dropClosed(b *column.Batch, times *column.Vector) error {
	a.kept = a.kept[:0]
	for row := range b.Len {
		slice := windowing.Slice{FirstEndMillis: a.firsts.Ints[row], LastEndMillis: a.lasts.Ints[row]}
		if slice.Empty() || times.IsNull(row) {
			continue // In no window, such as between hops that are shorter than their slide.
		}
		if slice = a.Open(slice, a.judge(b, row)); !slice.Empty() {
			a.firsts.Ints[row], a.kept = slice.FirstEndMillis, append(a.kept, int32(row))
		} else if err := a.late(b, row); err != nil {
			return err
		}
	}
	if len(a.kept) < b.Len {
		a.selected.Select(&a.out, a.kept)
		a.ready = &a.selected
	}
	return nil
}

// ExpandWindows repeats each row for each of its windows, and replaces the time in its last column with
// window_start, window_end and window_time. It holds nothing, so no row is late for it.
type ExpandWindows struct {
	timeless
	repeater
	slicer
	bounds  progress
	done    int64 // How many windows of the row in hand.
	windows []windowing.Span
}

// NewExpandWindows returns an ExpandWindows with the given output.
func NewExpandWindows(windows Windows, output []types.Type) *ExpandWindows {
	return &ExpandWindows{repeater: repeater{out: column.NewBatch(output)}, slicer: slicer{Windows: windows},
		bounds: newProgress(windows.Clock, windowing.Beginning)}
}

// Push implements [Operator].
func (e *ExpandWindows) Push(b *column.Batch) error {
	e.begin(b, len(e.out.Columns)-3, 0)
	return nil
}

// Next implements [Operator].
func (e *ExpandWindows) Next() (*column.Batch, error) {
	carried := len(e.out.Columns) - 3
	for e.windows = e.windows[:0]; e.more(); {
		times := e.in.Columns[carried]
		slice := e.sliceOf(times.Ints[e.row])
		if end := slice.FirstEndMillis + e.done*e.StepMillis; end <= slice.LastEndMillis && !times.IsNull(e.row) {
			e.rows, e.windows = append(e.rows, int32(e.row)), append(e.windows, e.Ending(end))
			e.done++
		} else {
			e.row, e.done = e.row+1, 0
		}
	}
	e.repeat(carried)
	for _, window := range e.windows {
		e.bounds.appendBounds(e.out, window, 1)
	}
	return nonEmpty(e.out)
}

// ProcessingTime appends the clock's reading to each row, and replaces the watermark with one that follows the
// clock. The steps after it then treat processing time as event time, for which no row is ever late.
type ProcessingTime struct {
	pending
	now       func() int64
	watermark int64
	times     *column.Vector
	out       column.Batch
}

// NewProcessingTime returns a ProcessingTime.
func NewProcessingTime(env Env) *ProcessingTime {
	return &ProcessingTime{now: env.Now, watermark: env.Watermark, times: column.New(types.TimestampLTZ(3))}
}

// Push implements [Operator].
func (p *ProcessingTime) Push(b *column.Batch) error {
	// The clock can be set back, and can be behind the windows that an end of input fired.
	p.times.Ints = appendCopies(p.times.Ints[:0], max(p.now(), p.watermark+1), b.Len)
	p.ready = extend(&p.out, b, b.Columns, p.times)
	p.out.Origins = nil
	return nil
}

// Advance implements [Operator].
func (p *ProcessingTime) Advance(s Signal) Signal {
	if s.Watermark != windowing.End {
		p.watermark = max(p.watermark, p.now()-1)
		s.Watermark = p.watermark
	}
	return s
}
