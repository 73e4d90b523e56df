package binder

import (
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// CURRENT_WATERMARK is the watermark that a row met as it was read, and so is a column that its scan offers. A call
// stands for that column until its SELECT is bound, and the column is then brought up from the scan.

const currentWatermark = "CURRENT_WATERMARK"

var errWatermarkOutOfReach = errors.New("CURRENT_WATERMARK is the watermark that a table's row met as it was read, so it cannot be used " +
	"in or after a join, an aggregation, a session, a ranking, an OVER or a step in Go; select it in a subquery of the table")

func (s *scope) currentWatermark(call *ast.Call) (*expr.Expr, error) {
	if len(call.Args) != 1 || call.Distinct || call.Filter != nil || call.IgnoreNulls {
		return nil, call.Errorf("CURRENT_WATERMARK takes one column that has a WATERMARK, as in CURRENT_WATERMARK(event_time)")
	}
	time, err := s.bind(call.Args[0])
	if err != nil {
		return nil, err
	}
	place, isColumn := time.ColumnIndex()
	switch {
	case s.pattern != nil:
		return nil, call.Wrap(errWatermarkOutOfReach)
	case !isColumn || place >= len(s.node.Columns) || !s.node.Columns[place].IsEventTime():
		return nil, call.Errorf("CURRENT_WATERMARK needs an event time, and its argument is not one here; " +
			"use a column with a WATERMARK, passed on unchanged and before any join or aggregation")
	}
	s.watermarkCalls = append(s.watermarkCalls, call.Pos)
	result := s.node.Columns[place].Clock.Type()
	return plan.Own(function.Bound(currentWatermark+"(time ANY) ANY", "", func(c *function.Call) (kernel.Kernel, error) {
		c.Result = result
		return func(*column.Vector, []*column.Vector, int) error { return errWatermarkOutOfReach }, nil
	}), time), nil
}

// readWatermarks returns a plan with columns in place of its calls of CURRENT_WATERMARK.
func readWatermarks(n *plan.Node, done map[*plan.Node]*plan.Node) (*plan.Node, error) {
	if done[n] != nil {
		return done[n], nil
	}
	inputs, err := each(n.Inputs, func(input *plan.Node) (*plan.Node, error) { return readWatermarks(input, done) })
	if err != nil {
		return nil, err
	}
	places := map[int]int{} // Of the watermarks, by those of their times.
	op := plan.Rewrite(n.Operator, func(e *expr.Expr) *expr.Expr {
		return e.Replace(func(part *expr.Expr) *expr.Expr {
			if part.Function() != currentWatermark || part.CallsOwn() {
				return nil
			}
			time, isColumn := part.Args[0].ColumnIndex()
			if _, has := places[time]; !has {
				var rows *plan.Node
				if isColumn && len(inputs) == 1 && inputs[0].Columns[time].IsEventTime() {
					rows = withWatermark(inputs[0], time)
				}
				if rows == nil {
					err = errWatermarkOutOfReach
					return part
				}
				inputs[0], places[time] = rows, len(rows.Columns)-1
			}
			return inputs[0].Ref(places[time])
		})
	})
	if done[n] = n; err == nil && !slices.Equal(inputs, n.Inputs) {
		done[n] = n.With(op, inputs...).Pick(n.All())
	}
	return done[n], err
}

// withWatermark returns n with one more column, the watermark of one that is an event time. It returns nil unless that
// comes from scans, by steps that hold no row back.
func withWatermark(n *plan.Node, time int) *plan.Node {
	switch op := n.Operator.(type) {
	case plan.Scan:
		op.Columns = append(slices.Clip(op.Columns), op.Table.WatermarkPlace())
		return n.With(op)
	case plan.Filter, plan.Union:
		if inputs := plan.Map(n.Inputs, func(input *plan.Node) *plan.Node { return withWatermark(input, time) }); !slices.Contains(inputs, nil) {
			return n.With(op, inputs...)
		}
	case plan.Project:
		if input := withWatermark(n.Input(), plan.Used(op.Exprs[time])[0]); input != nil {
			watermark := input.Ref(len(input.Columns) - 1)
			return n.With(plan.Project{Exprs: append(slices.Clip(op.Exprs), watermark), Names: append(slices.Clip(op.Names), watermark.String())}, input)
		}
	case plan.Unnest:
		return carryWatermark(n, op.Carried, time, func(carried []int) plan.Operator { op.Carried = carried; return op })
	case plan.Lookup:
		return carryWatermark(n, op.Carried, time, func(carried []int) plan.Operator {
			op.Carried, op.Condition = carried, plan.Shift(op.Condition, 1)
			return op
		})
	case plan.Window:
		if op.Gap == nil && time == len(n.Columns)-1 && op.Time != nil { // window_time has the watermark of the windows' time.
			time = slices.Index(op.Carried, plan.Used(op.Time)[0])
		}
		if op.Gap == nil {
			return carryWatermark(n, op.Carried, time, func(carried []int) plan.Operator { op.Carried = carried; return op })
		}
	}
	return nil
}

// carryWatermark is [withWatermark] for a node whose first columns are carried from its input. carrying returns its
// operator with one more before those.
func carryWatermark(n *plan.Node, carried []int, time int, carrying func([]int) plan.Operator) *plan.Node {
	if time < 0 || time >= len(carried) || !n.Input().Columns[carried[time]].IsEventTime() {
		return nil
	}
	inputs := slices.Clone(n.Inputs)
	if inputs[0] = withWatermark(n.Input(), carried[time]); inputs[0] == nil {
		return nil
	}
	op := carrying(slices.Concat([]int{len(n.Input().Columns)}, carried))
	return n.With(op, inputs...).Pick(append(plan.Range(1, len(n.Columns)+1), 0))
}
