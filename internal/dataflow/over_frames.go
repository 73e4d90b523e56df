package dataflow

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators/over"
	"github.com/millrace-engine/millrace/internal/order"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Frame is the rows that an aggregate covers. Its zero value is SQL's default, RANGE BETWEEN UNBOUNDED PRECEDING AND
// CURRENT ROW, which with no ORDER BY is the whole partition.
type Frame struct {
	Rows       bool // ROWS, not RANGE.
	Start, End Bound
}

// Bound is one end of a frame.
type Bound struct {
	Kind BoundKind
	// Offset is a constant, for Preceding and Following: an integer for ROWS, and for RANGE a number or an interval
	// that can be added to the first key of the order.
	Offset *expr.Expr
}

// BoundKind is where a bound lies.
type BoundKind uint8

// The kinds of bound.
const (
	DefaultBound BoundKind = iota // Unbounded at the start, and CurrentRow at the end.
	Unbounded                     // UNBOUNDED PRECEDING at the start, and UNBOUNDED FOLLOWING at the end.
	Preceding
	CurrentRow
	Following
)

// bounds returns the frame's bounds with the defaults filled in.
func (f Frame) bounds() (start, end Bound) {
	return Bound{cmp.Or(f.Start.Kind, Unbounded), f.Start.Offset}, Bound{cmp.Or(f.End.Kind, CurrentRow), f.End.Offset}
}

func (f Frame) String() string {
	start, end := f.bounds()
	unit := "RANGE"
	if f.Rows {
		unit = "ROWS"
	}
	return fmt.Sprintf("%s BETWEEN %s AND %s", unit, start.describe("PRECEDING"), end.describe("FOLLOWING"))
}

func (b Bound) describe(outwards string) string {
	switch b.Kind {
	case Preceding:
		return b.Offset.String() + " PRECEDING"
	case Following:
		return b.Offset.String() + " FOLLOWING"
	case CurrentRow:
		return "CURRENT ROW"
	}
	return "UNBOUNDED " + outwards
}

var errNeverWhole = errors.New("in a stream it would wait for ever for the rows that follow; SET 'execution.runtime-mode' = 'batch'")

// aggregate adds a call to the operator's frame that equals f.
func (p *overPlan) aggregate(call *aggregate.Call, f Frame) (overResult, error) {
	start, end := f.bounds()
	// Rows that arrive one after another never tie, as in Flink, unless a RANGE measures their times.
	rows := f.Rows || p.byArrival() && start.Kind == Unbounded && end.Kind == CurrentRow
	from, startErr := p.bound(start, rows)
	to, endErr := p.bound(end, rows)
	switch err := cmp.Or(startErr, endErr); {
	case err != nil:
		return nil, err
	case !p.batch && (end.Kind == Unbounded || end.Kind == Following && !rows):
		return nil, errNeverWhole
	case start.Kind != Unbounded && end.Kind != Unbounded && start.Kind > end.Kind:
		return nil, errors.New("the frame ends before it starts")
	}
	i := slices.IndexFunc(p.frames, func(f over.Frame) bool { return f.Start == from && f.End == to })
	if i < 0 {
		i, p.frames = len(p.frames), append(p.frames, over.Frame{Start: from, End: to})
	}
	frame := &p.frames[i]
	j := len(frame.Calls)
	frame.Calls, frame.Inputs = append(frame.Calls, call), append(frame.Inputs, p.places(call.Inputs())...)
	return func(output overOutput) *expr.Expr { return output.frames[i][j] }, nil
}

func (p *overPlan) bound(b Bound, rows bool) (over.Bound, error) {
	switch {
	case b.Kind == Unbounded:
		return over.Bound{}, nil
	case b.Kind == CurrentRow && rows:
		return over.Bound{Unit: over.Rows}, nil
	case b.Kind == CurrentRow:
		return over.Bound{Unit: over.Peers}, nil
	case !rows && p.batch:
		return p.boundByValue(b)
	}
	offset, constant := constantOffset(b.Offset)
	bound := over.Bound{Unit: over.Rows, Offset: offset}
	switch {
	case rows && (!constant || !b.Offset.Type.IsInteger()):
		return bound, errors.New("ROWS needs a constant integer that is not negative")
	case !rows && (!constant || b.Offset.Type.Kind != types.KindIntervalMillis):
		return bound, errors.New("RANGE over time needs a constant interval of days to seconds that is not negative")
	case !rows:
		bound = over.Bound{Unit: over.Millis, Offset: min(offset, windowing.MaxLengthMillis)}
	}
	if b.Kind == Preceding {
		bound.Offset = -bound.Offset
	}
	return bound, nil
}

// constantOffset returns the value of a constant that is stored as an integer and is not negative.
func constantOffset(e *expr.Expr) (int64, bool) {
	if value, constant := e.ConstantValue(); constant && len(value.Ints) == 1 && !value.IsNull(0) {
		return value.Ints[0], value.Ints[0] >= 0
	}
	return 0, false
}

// boundByValue computes, for each row, the value of the order at which its frame starts or ends.
func (p *overPlan) boundByValue(b Bound) (over.Bound, error) {
	if len(p.Order.Keys) != 1 {
		return over.Bound{}, errors.New("RANGE with an offset needs an ORDER BY of one key")
	}
	key, operator, session := p.Order.Keys[0], "+", expr.Session{}
	if b.Kind == Preceding != key.Descending {
		operator = "-"
	}
	if key.Value.Type.IsInteger() {
		key.Value = mustCast(key.Value, types.BigInt)
	}
	limit, err := session.Call(operator, key.Value, b.Offset)
	if err != nil {
		return over.Bound{}, fmt.Errorf("RANGE cannot measure %s by %s: %w", key.Value.Type, b.Offset, err)
	}
	common, found := expr.Common(key.Value.Type, limit.Type)
	if offset, constant := b.Offset.ConstantValue(); !found || !constant || offset.IsNull(0) || key.Value.Type.IsText() {
		return over.Bound{}, fmt.Errorf("RANGE cannot measure %s by %s; it needs a number or a time, and a constant", key.Value.Type, b.Offset)
	}
	return over.Bound{Unit: over.Values, Limit: p.place(mustCast(limit, common)),
		Key: order.Key{Field: p.place(mustCast(key.Value, common)), Descending: key.Descending, NullsFirst: key.NullsFirst}}, nil
}
