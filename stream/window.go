package stream

import (
	"errors"
	"time"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/govalue"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/stream/agg"
	"github.com/millrace-engine/millrace/stream/internal/fold"
	"github.com/millrace-engine/millrace/windowing"
)

// Pane is a result of one key's window. Its event time is the window's last millisecond.
type Pane[K, R any] struct {
	Span  windowing.Span // For a count or global window, from its earliest value to just after its latest.
	Key   K
	Value R
	Final bool // The window has closed. Only a Late pane can follow.
	Late  bool // It is for a value that came within the window's allowed lateness.
}

// Windowed is a keyed stream whose values are in windows. [Aggregate] or [Apply] gives their results.
type Windowed[K, T any] struct {
	keyed   Keyed[K, T]
	policy  windowing.Policy
	gap     func(T) time.Duration
	trigger *Trigger[T]
	late    *Side[T]
}

// Window puts each key's values in windows, such as windowing.Tumbling(time.Minute). They are aligned in UTC.
func (k Keyed[K, T]) Window(windows windowing.Windows) Windowed[K, T] {
	return Windowed[K, T]{keyed: k, policy: windows.Policy()}
}

// WindowAll puts all of a stream's values in the same windows.
func (s Stream[T]) WindowAll(windows windowing.Windows) Windowed[struct{}, T] {
	return KeyBy(s, func(T) struct{} { return struct{}{} }).Window(windows)
}

// GapBy lets each value set how long its session waits for the next. Where gap gives less than 1 ms, the gap of
// windowing.Session applies.
func (w Windowed[K, T]) GapBy(gap func(T) time.Duration) Windowed[K, T] {
	w.gap = gap
	return w
}

// LateTo sends values that are too late for all of their windows to a side output, and not to the dead letters.
func (w Windowed[K, T]) LateTo(side Side[T]) Windowed[K, T] {
	w.late = &side
	return w
}

// Trigger is your own rule for the early panes of an open window. Whatever it does, a window that holds values gives a
// final pane when it closes. Either function can be nil.
type Trigger[T any] struct {
	// OnRecord is called once a value has been added to the window.
	OnRecord func(w *windowing.Window, at windowing.Moment, value T) windowing.Action
	// OnTimer is called for a timer that was set in the window. Without it, a timer fires a pane.
	OnTimer func(w *windowing.Window, at windowing.Moment) windowing.Action
}

// Trigger gives the windows a trigger of your own, in place of EarlyEvery and its like.
func (w Windowed[K, T]) Trigger(trigger Trigger[T]) Windowed[K, T] {
	w.trigger = &trigger
	return w
}

func (t Trigger[T]) open(codec *govalue.Codec[T]) operators.Trigger {
	var value T
	opened := operators.Trigger{OnTimer: t.OnTimer, OnRow: func(w *windowing.Window, at windowing.Moment, row []byte) windowing.Action {
		if t.OnRecord == nil {
			return windowing.Wait
		}
		codec.Decode(row, &value)
		return t.OnRecord(w, at, value)
	}}
	if t.OnTimer == nil {
		opened.OnTimer = func(*windowing.Window, windowing.Moment) windowing.Action { return windowing.Fire }
	}
	return opened
}

func (w Windowed[K, T]) validate() error {
	switch {
	case w.gap != nil && w.policy.Shape != windowing.SessionShape:
		return errors.New("GapBy is only for session windows")
	case w.trigger != nil && w.policy.Early():
		return errors.New("its windows have both early panes and a Trigger; let the Trigger fire them")
	}
	return w.policy.Validate()
}

// plain reports whether SQL's window operators will do, which aggregate before the shuffle and once for all the windows
// that a value is in. Windows with gaps between them share nothing, and over processing time SQL's follow the job's zone.
func (w Windowed[K, T]) plain(job *bridge.Job) bool {
	p := w.policy
	return p.Timed() && !p.Early() && p.LatenessMillis == 0 && w.trigger == nil && w.late == nil &&
		(!p.ProcessingTime || job.Graph().Zone == time.UTC)
}

// Aggregate gives the panes of an aggregate function over each key's windows. To use a pane's key and bounds, [Map] it.
func Aggregate[K, T, R any](w Windowed[K, T], name string, f agg.Func[T, R]) Stream[Pane[K, R]] {
	job := w.keyed.stream.job()
	job.Check(name, w.validate())
	keys := keysOf[K](job, name)
	if keys == nil {
		return broken[Pane[K, R]](job)
	}
	plan := &fold.Plan[T]{Where: bridge.Where(name), Parts: []bridge.Part[T]{w.keyed.keyPart(keys)}}
	result := f(plan)
	if !job.Check(name, plan.Err) {
		return broken[Pane[K, R]](job)
	}
	build, kind := w.triggered, "triggered "
	if w.plain(job) {
		build, kind = w.sliced, ""
	}
	node := build(name, plan)
	nameState(node, name, "%s%v as %v by %s in %s", kind, plan.Calls, plan.Calls.Partials(), keys.Type, w.policy)
	panes := readPanes(job, node, name, keys, len(plan.Calls), result)
	if w.late != nil {
		late := node.Refs()[len(node.Columns)-2:]
		isLate, _ := expr.Session{}.Call("IS NOT NULL", late[0]) // It takes any type.
		panes = panes.WithSides(node.Calc(isLate, append([]*expr.Expr{expr.String(w.late.name)}, late...)))
	}
	return Stream[Pane[K, R]](panes)
}

// gapInput adds each value's session gap to a plan.
func (w Windowed[K, T]) gapInput(plan *fold.Plan[T]) *expr.Expr {
	millis := func(value T) int64 {
		if gap := w.gap(value).Milliseconds(); gap > 0 {
			return gap
		}
		return w.policy.GapMillis
	}
	return plan.Input(bridge.PartOf("gap", types.IntervalMillis, millis, func(v *column.Vector, gaps []int64) { v.Ints = append(v.Ints, gaps...) }))
}

func (w Windowed[K, T]) sliced(name string, plan *fold.Plan[T]) *dataflow.Node {
	window := &dataflow.Window{Fixed: w.policy.Fixed}
	if w.gap != nil {
		window.Gap = w.gapInput(plan)
	} else if w.policy.Shape == windowing.SessionShape {
		window.Gap = expr.Int(types.IntervalMillis, w.policy.GapMillis)
	}
	input := w.keyed.stream.core().Extract(name, plan.Parts...)
	refs := input.Refs()
	if !w.policy.ProcessingTime {
		window.Time = refs[len(refs)-1]
	}
	return input.Aggregate(dataflow.Aggregation{Keys: refs[:1], Calls: plan.Calls, Window: window})
}

func (w Windowed[K, T]) triggered(name string, plan *fold.Plan[T]) *dataflow.Node {
	values, key := w.keyed.stream.core(), plan.Parts[0].Fields[0]
	spec := operators.Triggering{Grouping: aggregate.Grouping{Keys: []types.Type{key.Type}, Calls: plan.Calls},
		Policy: w.policy, EmitLate: w.late != nil, Where: bridge.Where(name)}
	columns := []*expr.Expr{expr.Column(0, key.Name, key.Type)}
	for _, call := range plan.Calls {
		columns = append(columns, call.Inputs()...)
	}
	if w.gap != nil {
		spec.GapColumn, columns = len(columns), append(columns, w.gapInput(plan))
	}
	if w.late != nil || w.trigger != nil {
		spec.RowColumn, columns = len(columns), append(columns, plan.Input(encodedPart(values.Codec())))
	}
	if w.trigger != nil {
		spec.Trigger = func() operators.Trigger { return w.trigger.open(values.Codec()) }
	}
	input := values.Extract(name, plan.Parts...)
	return input.Calc(nil, append(columns, input.Refs()[len(plan.Parts)])).Triggered(spec)
}

// encodedPart is the values as bytes, whatever their type, which is how side outputs carry them.
func encodedPart[T any](codec *govalue.Codec[T]) bridge.Part[T] {
	return bridge.PartOf("row", types.Bytes, func(value T) T { return value }, func(into *column.Vector, values []T) {
		for i := range values {
			into.Data = codec.Append(into.Data, &values[i])
			into.EndString()
		}
	})
}

// readPanes turns the rows of either kind of window operator into panes.
func readPanes[K, R any](job *bridge.Job, node *dataflow.Node, name string, keys *govalue.Codec[K], calls int, result fold.Result[R]) bridge.Stream[Pane[K, R]] {
	return bridge.Step(job, node, name, func(_ operators.Env, out *bridge.Emitter[Pane[K, R]]) bridge.Body {
		var batchKeys []K
		read := result()
		return func(b *column.Batch) func(int) {
			batchKeys = keys.GetAll(batchKeys, b.Columns[0])
			results, tail := b.Columns[1:], b.Columns[1+calls:]
			return func(row int) {
				if tail[0].IsNull(row) {
					return // A late value.
				}
				pane := Pane[K, R]{Span: windowing.Span{StartMillis: tail[0].Ints[row], EndMillis: tail[1].Ints[row]},
					Key: batchKeys[row], Value: read(results, row), Final: true}
				if len(tail) == len(operators.PaneFields) {
					pane.Final, pane.Late = tail[2].Ints[row] != operators.EarlyPane, tail[2].Ints[row] == operators.LatePane
				}
				out.Emit(pane)
			}
		}
	})
}

// Apply gives panes of f's result over all the values of a window, which are kept in state and come in no set order.
// Prefer [Aggregate] where that will do.
func Apply[K, T, R any](w Windowed[K, T], name string, f func(key K, span windowing.Span, values []T) R) Stream[Pane[K, R]] {
	all := Aggregate(w, name, agg.All[T]())
	panes := Map(all, name, func(p Pane[K, []T]) Pane[K, R] {
		return Pane[K, R]{p.Span, p.Key, f(p.Key, p.Span, p.Value), p.Final, p.Late}
	})
	return Stream[Pane[K, R]](panes.core().WithSides(all.core().Sides()))
}
