package binder

import (
	"cmp"
	"slices"
	"sync"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/suggest"
	"github.com/millrace-engine/millrace/internal/types"
)

var scalarFunctions = sync.OnceValue(expr.FunctionNames)

var overFunctions = []string{"ROW_NUMBER", "RANK", "DENSE_RANK", "LAG", "LEAD", "NTILE", "PERCENT_RANK", "CUME_DIST"}

// unsupportedFunctions are Flink's, and so are not taken for misspellings.
var unsupportedFunctions = []string{"APPROX_COUNT_DISTINCT", "CURRENT_WATERMARK", "GROUP_ID", "JSON_ARRAYAGG", "JSON_OBJECTAGG",
	"PERCENTILE", "SOURCE_WATERMARK"}

func (s *scope) call(call *ast.Call) (*expr.Expr, error) {
	switch {
	case call.Over != nil:
		return s.over(call)
	case s.aggregateFunction(call.Name) != nil:
		return s.aggregate(call)
	case s.isScalar(call.Name):
		return s.scalar(call)
	case call.Name == "EXISTS":
		return s.bind(call.Args[0])
	case call.Name == "GROUPING", call.Name == "GROUPING_ID":
		return s.grouping(call)
	case isGroupWindowFunction(call.Name):
		return s.windowProperty(call)
	case slices.Contains(overFunctions, call.Name):
		return nil, call.Errorf("%s needs an OVER clause, such as OVER (PARTITION BY key ORDER BY value)", call.Name)
	case slices.Contains(unsupportedFunctions, call.Name):
		return nil, call.Errorf("%s is not supported", call.Name)
	}
	hint := suggest.Hint(call.Name, s.Functions())
	return nil, call.Errorf("there is no function %s%s", call.Name, cmp.Or(hint, "; docs/functions.md lists those that there are"))
}

func (s *scope) scalar(call *ast.Call) (*expr.Expr, error) {
	if call.Distinct || call.Filter != nil || call.IgnoreNulls {
		return nil, call.Errorf("%s is not an aggregate function, so it takes no DISTINCT, FILTER or IGNORE NULLS", call.Name)
	}
	if byFields := rowComparison(call); byFields != nil {
		return s.bind(byFields)
	}
	args, err := each(call.Args, s.bind)
	if err != nil {
		return nil, err
	}
	return s.apply(call, call.Name, args...)
}

func (s *scope) aggregate(call *ast.Call) (*expr.Expr, error) {
	if s.block == nil {
		return nil, call.Errorf("the aggregate %s cannot be used in %s; compute it in a subquery, or test it in HAVING", call.Name, s.clause)
	}
	bound, err := s.in("another aggregate", nil).aggregateCall(call)
	if err != nil {
		return nil, err
	}
	return s.block.result(bound), nil
}

func (s *scope) aggregateCall(call *ast.Call) (_ *aggregate.Call, err error) {
	request := aggregate.Request{Name: call.Name, Distinct: call.Distinct}
	if call.IgnoreNulls {
		request.Nulls = aggregate.IgnoreNulls
	} else if call.RespectNulls {
		request.Nulls = aggregate.RespectNulls
	}
	if !countsRows(call) {
		if request.Args, err = each(call.Args, s.bind); err != nil {
			return nil, err
		}
	}
	if call.Filter != nil {
		if request.Filter, err = s.in("FILTER", nil).condition(call.Filter); err != nil {
			return nil, err
		}
	}
	bound, err := s.aggregateFunction(call.Name)(request)
	return bound, call.Wrap(err)
}

func countsRows(call *ast.Call) bool {
	if call.Name != "COUNT" || len(call.Args) != 1 || call.Distinct {
		return false
	}
	star, ok := call.Args[0].(*ast.Star)
	return ok && star.Of == nil
}

// over binds a call with an OVER clause.
func (s *scope) over(call *ast.Call) (*expr.Expr, error) {
	if s.block == nil || s.clause == "HAVING" || s.clause == "OVER" {
		return nil, call.Errorf("OVER cannot be used in %s; select it in a subquery, or use QUALIFY", s.clause)
	}
	window := call.Over
	if name := window.Name; name.Text != "" {
		if window = s.block.named[name.Text]; window == nil {
			return nil, name.Errorf("there is no window %q; define it in a WINDOW clause", name.Text)
		}
	}
	inside := s.in("OVER", s.block)
	r := &rank{at: call.Pos, order: window.OrderBy}
	var err error
	if r.partitionBy, err = each(window.PartitionBy, inside.bind); err != nil {
		return nil, err
	}
	if r.sortBy, err = each(window.OrderBy, func(key ast.SortKey) (*expr.Expr, error) { return inside.bind(key.Expr) }); err != nil {
		return nil, err
	}
	if call.Name == "ROW_NUMBER" && len(call.Args) == 0 {
		return s.block.rowNumber(r), s.step()
	}
	s.refuse(call, "%s with OVER is not supported; of the functions that take OVER there is only ROW_NUMBER()", call.Name)
	if !countsRows(call) {
		_, err = each(call.Args, inside.bind)
	}
	return expr.Null(types.Null), err
}
