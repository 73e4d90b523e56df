package operators

import (
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Triggering is the shape of a [TriggeredAggregate].
type Triggering struct {
	aggregate.Grouping
	Policy windowing.Policy
	// GapColumn holds each row's session gap, and RowColumn the row itself as BYTES. Each is 0 if there is none.
	GapColumn, RowColumn int
	EmitLate             bool           // Late rows go to the output, and not to the dead letters.
	Trigger              func() Trigger // Nil for the policy's own.
	Where                string         // Names the step in its trigger's errors.
}

// Trigger decides on the early panes of open windows. It may be a user's code.
type Trigger struct {
	OnRow   func(w *windowing.Window, at windowing.Moment, row []byte) windowing.Action
	OnTimer func(w *windowing.Window, at windowing.Moment) windowing.Action
}

// PaneFields follow the keys and the results in a [TriggeredAggregate]'s output. A late row has only late_row and time.
var PaneFields = []types.Field{{Name: "window_start", Type: types.Timestamp(3)}, {Name: "window_end", Type: types.Timestamp(3)},
	{Name: "timing", Type: types.Int}, {Name: "late_row", Type: types.Bytes}, {Name: "time", Type: types.Timestamp(3)}}

// The timings of a pane.
const (
	EarlyPane = iota
	ClosingPane
	LatePane
)

// TriggeredAggregate aggregates by key over windows that can give many panes, or that time does not close. It keeps
// each window apart, so a row costs as much as it has windows. Its input is the keys, the calls' inputs, any further
// columns that its [Triggering] names, and the time.
type TriggeredAggregate struct {
	progress
	paneState
	env     Env
	trigger Trigger
	now     int64

	in          *column.Batch
	row         int
	keys, all   []int32
	hashes      []uint64
	slots, rows []int32 // Rows that have a window, and are yet to be accumulated.
	hit         []int32
	result, out *column.Batch
}

// NewTriggeredAggregate returns a TriggeredAggregate.
func NewTriggeredAggregate(env Env, spec Triggering) *TriggeredAggregate {
	t := &TriggeredAggregate{progress: newProgress(windowing.WallClock{}, env.Watermark), paneState: newPaneState(&spec), env: env,
		result: column.NewBatch(spec.Calls.Results()), out: column.NewBatch(append(spec.Results(), types.Of(PaneFields)...))}
	t.trigger = Trigger{
		func(w *windowing.Window, at windowing.Moment, _ []byte) windowing.Action {
			return spec.Policy.OnRow(w, at)
		},
		func(*windowing.Window, windowing.Moment) windowing.Action { return windowing.Fire },
	}
	if spec.Trigger != nil {
		t.trigger = spec.Trigger()
	}
	return t
}

// Push implements [Operator].
func (t *TriggeredAggregate) Push(b *column.Batch) error {
	keys := b.Columns[:len(t.Keys)]
	t.hashes, t.all = column.Hash(t.hashes, keys, b.Len), column.Sequence(t.all, 0, b.Len)
	t.keys = t.table.Insert(t.keys, keys, t.hashes, t.all)
	t.in, t.row, t.now, t.byKey = b, 0, t.env.Now(), column.Extend(t.byKey, t.table.Len())
	return nil
}

// Advance implements [Operator].
func (t *TriggeredAggregate) Advance(s Signal) Signal {
	t.now = t.env.Now()
	return t.progress.Advance(s)
}

// Next implements [Operator].
func (t *TriggeredAggregate) Next() (_ *column.Batch, err error) {
	defer govalue.Guard(t.Where, &err)
	for t.out.Reset(); t.out.Len < column.BatchRows; {
		switch {
		case t.in != nil && t.row == t.in.Len:
			t.accumulate()
			t.in = nil
		case (t.in == nil || t.row == 0) && t.fireTimer():
		case t.in != nil:
			t.take(t.row)
			t.row++
		default:
			t.compact()
			return nonEmpty(t.out)
		}
	}
	return t.out, nil
}

// orFail hands an error to the Guard in Next.
func orFail(err error) {
	if err != nil {
		govalue.Fail(err)
	}
}

func (t *TriggeredAggregate) accumulate() {
	if len(t.rows) > 0 {
		t.accumulators.Grow(t.nextSlot)
		orFail(t.accumulators.Add(t.slots, t.rows, t.in.Columns[len(t.Keys):]))
		t.slots, t.rows = t.slots[:0], t.rows[:0]
	}
}

func (t *TriggeredAggregate) take(row int) {
	millis := t.in.Columns[len(t.in.Columns)-1].Ints[row]
	if late := t.assign(row, millis); late && t.EmitLate {
		t.emitLate(row, millis)
	} else if late {
		orFail(t.env.Late(t.in, row))
	}
	var encoded []byte
	if t.RowColumn > 0 {
		encoded = t.in.Columns[t.RowColumn].Bytes(row)
	}
	for _, id := range t.hit {
		w := &t.windows[id]
		t.slots, t.rows = append(t.slots, t.addRow(w)), append(t.rows, int32(row))
		t.changes.Touch(id)
		switch w.closed = t.Policy.Timed() && windowing.Closed(w.Span.EndMillis, t.local); {
		case w.closed:
			t.act(w, windowing.Fire, LatePane)
		case t.Policy.Shape == windowing.CountShape && w.needs == 0:
			t.act(w, windowing.Fire, ClosingPane)
			t.remove(id)
			continue
		default:
			t.act(w, t.trigger.OnRow(&w.Window, t.moment(millis), encoded), EarlyPane)
		}
		t.schedule(id)
	}
}

func (t *TriggeredAggregate) moment(millis int64) windowing.Moment {
	return windowing.Moment{TimeMillis: millis, WatermarkMillis: t.watermark, NowMillis: t.now}
}

// fireTimer deals with one timer that is due, if there is one. The end of input goes straight to closing panes.
func (t *TriggeredAggregate) fireTimer() bool {
	if id, due, found := t.popDue(onClock, t.now); found {
		if w := &t.windows[id]; w.ClockTimerMillis == due {
			t.ring(id, &w.ClockTimerMillis)
		}
		t.schedule(id)
		return true
	}
	id, due, found := t.popDue(onWatermark, t.local)
	if !found {
		return false
	}
	switch w := &t.windows[id]; {
	case due != t.due(w, onWatermark): // It has moved on.
	case due < t.deadline(w):
		t.ring(id, &w.EventTimerMillis)
	case !w.closed:
		t.changes.Touch(id)
		t.act(w, windowing.Fire, ClosingPane)
		w.closed, w.EventTimerMillis, w.ClockTimerMillis = true, windowing.End, windowing.End
	default:
		if t.Policy.Timed() {
			t.lastEnd = max(t.lastEnd, due+1)
		}
		t.remove(id)
		return true
	}
	t.schedule(id)
	return true
}

func (t *TriggeredAggregate) ring(id int32, timer *int64) {
	w, due := &t.windows[id], *timer
	t.changes.Touch(id)
	if *timer = windowing.End; t.local != windowing.End {
		t.act(w, t.trigger.OnTimer(&w.Window, t.moment(due)), EarlyPane)
	}
	if *timer <= due {
		govalue.Fail(errors.New("its trigger set a timer that is no later than the one that had just fired"))
	}
}

func (t *TriggeredAggregate) act(w *paneWindow, action windowing.Action, timing int64) {
	if action&windowing.Fire != 0 && w.held > 0 && (w.Rows > 0 || timing == ClosingPane) {
		t.emit(w, timing)
		if w.Rows = 0; t.Policy.Discards {
			action |= windowing.Purge
		}
	}
	if action&windowing.Purge != 0 {
		t.purge(w)
	}
}

func (t *TriggeredAggregate) emit(w *paneWindow, timing int64) {
	t.accumulate()
	t.result.Reset()
	t.one[0] = w.slot
	orFail(t.accumulators.Results(t.one[:], t.result.Columns))
	if t.Policy.SkipsRepeats && t.repeats(w) {
		return
	}
	for i, key := range t.table.Keys {
		t.out.Columns[i].AppendRow(key, int(w.key))
	}
	for i, result := range t.result.Columns {
		t.out.Columns[len(t.Keys)+i].AppendAll(result)
	}
	millis := w.Span.EndMillis - 1
	if !t.Policy.Timed() {
		millis = max(millis, t.watermark+1)
	}
	t.out.Len++
	tail := t.out.Columns[len(t.out.Columns)-len(PaneFields):]
	for i, value := range [...]int64{w.Span.StartMillis, w.Span.EndMillis, timing} {
		tail[i].Ints = append(tail[i].Ints, value)
	}
	tail[3].AppendNull()
	tail[4].Ints = append(tail[4].Ints, millis)
}

// repeats reports whether a result is that of the window's last pane, by a hash that it keeps for the next.
func (t *TriggeredAggregate) repeats(w *paneWindow) bool {
	columns := t.result.Columns
	if t.Policy.Timed() { // A session that has grown is another window.
		t.bounds.Ints = append(t.bounds.Ints[:0], w.Span.EndMillis-w.Span.StartMillis)
		columns = append(slices.Clip(columns), t.bounds)
	}
	t.hashes = column.Hash(t.hashes, columns, 1)
	last := w.last
	w.last = int64(t.hashes[0] | 1)
	return w.last == last
}

func (t *TriggeredAggregate) emitLate(row int, millis int64) {
	columns := t.out.Columns
	for _, v := range columns[:len(columns)-2] {
		v.AppendNull()
	}
	columns[len(columns)-2].AppendRow(t.in.Columns[t.RowColumn], row)
	columns[len(columns)-1].Ints = append(columns[len(columns)-1].Ints, millis)
	t.out.Len++
}
