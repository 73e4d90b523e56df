package binder

import (
	"cmp"
	"slices"
	"sync"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/sql/subquery"
	"github.com/millrace-engine/millrace/internal/suggest"
)

var scalarFunctions = sync.OnceValue(expr.FunctionNames)

// unsupportedFunctions are Flink's, and so are not taken for misspellings.
var unsupportedFunctions = []string{"CLASSIFIER", "GROUP_ID", "MATCH_NUMBER", "NEXT", "PARSE_JSON", "SOURCE_WATERMARK", "TRY_PARSE_JSON"}

func (s *scope) call(call *ast.Call) (*expr.Expr, error) {
	switch {
	case s.pattern != nil && (patternFunctions[call.Name] != nil || s.aggregateFunction(call.Name) != nil):
		return s.patternCall(call)
	case call.Over != nil:
		return s.over(call)
	case s.aggregateFunction(call.Name) != nil:
		return s.aggregate(call)
	case s.isScalar(call.Name):
		return s.scalar(call)
	case call.Name == "CURRENT_DATABASE" && len(call.Args) == 0:
		return s.bind(&ast.Literal{Pos: call.Pos, Kind: ast.String, Text: s.current.database})
	case call.Name == currentWatermark:
		return s.currentWatermark(call)
	case call.Name == "EXISTS":
		return s.exists(call)
	case call.Name == "OVERLAPS":
		return s.overlaps(call)
	case call.Name == "GROUPING", call.Name == "GROUPING_ID":
		return s.grouping(call)
	case isGroupWindowFunction(call.Name):
		return s.windowProperty(call)
	case slices.Contains(overFunctions, call.Name):
		return nil, call.Errorf("%s needs an OVER clause, such as OVER (PARTITION BY key ORDER BY value)", call.Name)
	case patternFunctions[call.Name] != nil:
		return nil, call.Errorf("%s can only be used in MATCH_RECOGNIZE", call.Name)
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
	if inputs := bound.Inputs(); len(plan.Used(inputs...)) == 0 && slices.ContainsFunc(inputs, subquery.Correlated) {
		return nil, call.Errorf("an aggregate of an outer query's columns alone is not supported; compute it in that query")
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
