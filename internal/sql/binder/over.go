package binder

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

var overFunctions = []string{"ROW_NUMBER", "RANK", "DENSE_RANK", "LAG", "LEAD", "NTILE", "PERCENT_RANK", "CUME_DIST"}

var rankFunctions = map[string]dataflow.RankFunction{
	"ROW_NUMBER": dataflow.ByRowNumber, "RANK": dataflow.ByRank, "DENSE_RANK": dataflow.ByDenseRank,
}

// over binds a call with an OVER clause.
func (s *scope) over(call *ast.Call) (*expr.Expr, error) {
	if s.block == nil || s.clause == "HAVING" || s.clause == "OVER" {
		return nil, call.Errorf("OVER cannot be used in %s; select it in a subquery, or use QUALIFY", s.clause)
	}
	window, err := s.block.completed(*call.Over)
	if err != nil {
		return nil, err
	}
	inside := s.in("OVER", s.block)
	keys, keysErr := each(window.PartitionBy, inside.bind)
	order, orderErr := inside.order(window.OrderBy)
	if err := cmp.Or(keysErr, orderErr, s.step()); err != nil {
		return nil, err
	}
	if s.aggregateFunction(call.Name) == nil && (window.Frame != nil || call.Distinct || call.Filter != nil || call.IgnoreNulls) {
		return nil, call.Errorf("%s is not an aggregate function, so it takes no frame, DISTINCT, FILTER or IGNORE NULLS", call.Name)
	}
	if function, ranks := rankFunctions[call.Name]; ranks && len(call.Args) == 0 {
		return s.block.rank(call.Pos, numbering(s.block.input, function, keys, order)), nil
	}
	bound, err := inside.overCall(call, window.Frame)
	if err != nil {
		return nil, err
	}
	return s.block.overCall(call.Pos, keys, order, bound), nil
}

// numbering returns an operator that numbers all of some rows.
func numbering(rows *plan.Node, function dataflow.RankFunction, keys []*expr.Expr, order plan.Order) plan.Rank {
	return plan.Rank{Carried: rows.All(), PartitionBy: keys, Order: order, Function: function, First: 1, Last: dataflow.NoLimit, Numbered: true}
}

// completed adds to a window what it takes from the one that it names, and that from another in turn.
func (k *block) completed(w ast.Window) (ast.Window, error) {
	for hops := 0; w.Name.Text != ""; hops++ {
		base := k.named[w.Name.Text]
		switch {
		case base == nil:
			return w, w.Name.Errorf("there is no window %q; define it in a WINDOW clause", w.Name.Text)
		case hops == min(len(k.named), MaxSteps):
			return w, w.Name.Errorf("window %q is defined by itself", w.Name.Text)
		case w.PartitionBy != nil, w.OrderBy != nil && base.OrderBy != nil, w.Frame != nil && base.Frame != nil:
			return w, w.Name.Errorf("a window that starts from %q can only add the ORDER BY or the frame that it lacks", w.Name.Text)
		}
		if w.Name, w.PartitionBy, w.Frame = base.Name, base.PartitionBy, cmp.Or(w.Frame, base.Frame); w.OrderBy == nil {
			w.OrderBy = base.OrderBy
		}
	}
	return w, nil
}

func (s *scope) order(keys []ast.SortKey) (plan.Order, error) {
	values, err := each(keys, s.sortValue)
	if err != nil {
		return nil, err
	}
	return orderOf(keys, values), nil
}

func (s *scope) sortValue(key ast.SortKey) (*expr.Expr, error) {
	value, err := s.bind(key.Expr)
	if err != nil {
		return nil, err
	}
	return value, orderable(key, value)
}

func orderable(key ast.SortKey, value *expr.Expr) error {
	if _, err := aggregate.Bind(aggregate.Request{Name: "MIN", Args: []*expr.Expr{value}}); err != nil {
		return key.Expr.Position().Errorf("rows cannot be ordered by a value of type %s", value.Type)
	}
	return nil
}

func orderOf(keys []ast.SortKey, values []*expr.Expr) plan.Order {
	return plan.Map(plan.Range(0, len(keys)), func(i int) dataflow.SortKey {
		return dataflow.SortKey{Value: values[i], Descending: keys[i].Descending, NullsFirst: keys[i].NullsFirst}
	})
}

func (s *scope) overCall(call *ast.Call, frame *ast.Frame) (bound plan.OverCall, err error) {
	if s.aggregateFunction(call.Name) != nil {
		if bound.Aggregate, err = s.aggregateCall(call); err != nil {
			return bound, err
		}
		bound.Result = types.Field{Name: bound.Aggregate.String(), Type: bound.Aggregate.Type}
		bound.Frame, err = s.frame(call.Over, frame)
		return bound, err
	}
	if bound.Args, err = each(call.Args, s.bind); err != nil {
		return bound, err
	}
	bound.Function, bound.Result.Name = call.Name, strings.ToLower(call.Name)
	switch count := len(bound.Args); {
	case (call.Name == "LAG" || call.Name == "LEAD") && count >= 1 && count <= 3:
		err = s.neighbour(call, bound.Args)
		if err == nil {
			bound.Result.Type = bound.Args[0].Type
		}
	case call.Name == "NTILE" && count == 1:
		bound.Result.Type = types.BigInt
		_, err = s.count(call.Args[0], "the argument of NTILE")
	case (call.Name == "PERCENT_RANK" || call.Name == "CUME_DIST") && count == 0:
		bound.Result.Type = types.Double
	case slices.Contains(overFunctions, call.Name):
		err = call.Errorf("%s has the wrong number of arguments", call.Name)
	default:
		err = call.Errorf("%s with OVER is not supported; there are the aggregates, and %s", call.Name, listed(overFunctions))
	}
	return bound, err
}

// neighbour checks the arguments of LAG or LEAD, and gives the value and its default one type.
func (s *scope) neighbour(call *ast.Call, args []*expr.Expr) error {
	if len(args) > 1 {
		if _, err := s.count(call.Args[1], "the offset of "+call.Name); err != nil || len(args) == 2 {
			return err
		}
		values := [][]*expr.Expr{args[0:1], args[2:3]}
		return s.unify(call.Name, values, func(i int) ast.Node { return call.Args[2*i] })
	}
	return nil
}

// count binds a constant number of rows.
func (s *scope) count(e ast.Expr, what string) (int, error) {
	value, err := s.bind(e)
	if err != nil {
		return 0, err
	}
	n, constant := plan.IntOf(value)
	if !constant || !value.Type.IsInteger() || n < 0 || n > math.MaxInt32 {
		return 0, e.Position().Errorf("%s must be a constant whole number, from 0 to %d", what, math.MaxInt32)
	}
	return int(n), nil
}

func (s *scope) frame(at ast.Node, frame *ast.Frame) (dataflow.Frame, error) {
	if frame == nil {
		return dataflow.Frame{}, nil
	}
	if from, to := frame.From, frame.To; from.Direction > to.Direction || from.Direction > 0 && from.Distance == nil || to.Direction < 0 && to.Distance == nil {
		return dataflow.Frame{}, at.Position().Errorf("this frame ends before it starts")
	}
	bounds, err := each([]ast.FrameBound{frame.From, frame.To}, func(written ast.FrameBound) (bound dataflow.Bound, err error) {
		switch {
		case written.Direction == 0:
			return dataflow.Bound{Kind: dataflow.CurrentRow}, nil
		case written.Distance == nil:
			return dataflow.Bound{Kind: dataflow.Unbounded}, nil
		}
		if bound.Kind = dataflow.Following; written.Direction < 0 {
			bound.Kind = dataflow.Preceding
		}
		if bound.Offset, err = s.bind(written.Distance); err != nil {
			return bound, err
		}
		if value, constant := bound.Offset.ConstantValue(); !constant || value.IsNull(0) {
			return bound, written.Distance.Position().Errorf("a frame's distance must be a constant, and not NULL")
		}
		return bound, nil
	})
	if err != nil {
		return dataflow.Frame{}, err
	}
	return dataflow.Frame{Rows: frame.Rows, Start: bounds[0], End: bounds[1]}, nil
}
