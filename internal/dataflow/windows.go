package dataflow

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Window says how rows are put in windows. Set one of Fixed, Gap and Attached.
type Window struct {
	// Time is a timestamp of precision 3 or less, over the input; nil means processing time. Windows over a
	// TIMESTAMP_LTZ, and over processing time, follow the wall clock of the job's zone.
	Time *expr.Expr

	// Fixed is tumbling, hopping or cumulating windows that have passed [windowing.Fixed.Validate].
	Fixed windowing.Fixed
	// Gap makes session windows. It is an INTERVAL DAY TO SECOND, which may differ from row to row.
	Gap *expr.Expr
	// Attached is for rows that an earlier step has put in windows. It is their window_end, and Time is then the
	// time that those windows were over, of which only the type is used, or nil. Group by window_start too: the
	// window_start that the output ends with means nothing.
	Attached *expr.Expr
}

func (w *Window) timeType() types.Type {
	if w.Time == nil || w.Time.Type.Kind == types.KindTimestampLTZ {
		return types.TimestampLTZ(3)
	}
	return types.Timestamp(3)
}

// bounds returns the columns that a window adds to its rows.
func (w *Window) bounds() []types.Field {
	return []types.Field{{Name: "window_start", Type: types.Timestamp(3)}, {Name: "window_end", Type: types.Timestamp(3)},
		{Name: "window_time", Type: w.timeType()}}
}

func (w *Window) processingTime() bool { return w.Time == nil && w.Attached == nil }

// inputs returns the columns that put a row in its windows, which end an operator's input.
func (w *Window) inputs() []*expr.Expr {
	if w.Attached != nil {
		return []*expr.Expr{mustCall("-", w.Attached, expr.Int(types.IntervalMillis, 1))}
	}
	var inputs []*expr.Expr
	if w.Gap != nil && w.constantGap() == 0 {
		inputs = append(inputs, w.Gap)
	}
	if w.Time != nil {
		inputs = append(inputs, w.Time)
	}
	return inputs
}

func (w *Window) constantGap() int64 {
	if gap, constant := w.Gap.ConstantValue(); constant && !gap.IsNull(0) && gap.Ints[0] > 0 {
		return min(gap.Ints[0], windowing.MaxLengthMillis)
	}
	return 0
}

func (j *Job) windows(w *Window) operators.Windows {
	windows := operators.Windows{Fixed: w.Fixed}
	if w.timeType().Kind == types.KindTimestampLTZ {
		windows.Clock.Zone = j.Zone
	}
	if w.Attached != nil {
		// A row's one window is then the millisecond before its end.
		windows.Fixed, windows.Local = windowing.Fixed{SizeMillis: 1, StepMillis: 1}, true
	}
	return windows
}

func (j *Job) describe(w *Window) string {
	text, over := w.Fixed.String(), "processing time"
	switch {
	case w.Attached != nil:
		return "the windows that end at " + w.Attached.String()
	case w.Gap != nil && w.constantGap() > 0:
		text = fmt.Sprintf("SESSION(gap %s)", windowing.FormatMillis(w.constantGap()))
	case w.Gap != nil:
		text = fmt.Sprintf("SESSION(gap %s)", w.Gap)
	}
	if w.Time != nil {
		over = w.Time.String()
	}
	if zone := j.windows(w).Clock.Zone; zone != nil {
		over += " in " + zone.String()
	}
	return text + " over " + over
}

// stampProcessingTime appends the clock's reading, in a stage that is partitioned by the first keys columns.
func (n *Node) stampProcessingTime(keys int) *Node {
	return n.then(&Node{Label: "stamp processing time", Exchange: ByKey, Keys: keys, Ticks: true, Stamps: true,
		Columns:  append(slices.Clone(n.Columns), types.Field{Name: "now", Type: types.TimestampLTZ(3)}),
		Operator: func(env operators.Env) operators.Operator { return operators.NewProcessingTime(env) }})
}

// Windows repeats each row for each of its fixed windows. Its columns are carried, then window_start, window_end and
// window_time. For sessions, aggregate the rows with ARRAY_AGG and unnest them.
func (n *Node) Windows(carried []*expr.Expr, window Window) *Node {
	input := n.project(slices.Concat(carried, window.inputs())...)
	if window.processingTime() {
		input = input.stampProcessingTime(0)
	}
	columns, windows := slices.Concat(fieldsOf(carried), window.bounds()), n.job.windows(&window)
	return input.then(&Node{Label: "expand " + n.job.describe(&window), Columns: columns,
		Operator: func(operators.Env) operators.Operator { return operators.NewExpandWindows(windows, types.Of(columns)) }})
}
