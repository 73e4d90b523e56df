package binder

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// bind resolves an expression. Its weight is charged as it grows, so that one that repeats its parts, as BETWEEN
// does, is stopped before anything walks it.
func (s *scope) bind(e ast.Expr) (*expr.Expr, error) {
	if s.depth++; s.depth > MaxExpressionDepth {
		return nil, e.Position().Errorf("this expression is more than %d operators deep; compute a part of it in a subquery", MaxExpressionDepth)
	}
	before := s.work
	if s.bound[e] == nil {
		bound, err := s.bindNode(e)
		if err != nil {
			return nil, err
		}
		s.bound[e] = bound
	}
	s.depth--
	return s.bound[e], s.spend(max(1, s.weigh(s.bound[e])-(s.work-before)))
}

// condition binds an expression that must be true or false.
func (s *scope) condition(e ast.Expr) (*expr.Expr, error) {
	bound, err := s.bind(e)
	if err != nil {
		return nil, err
	}
	if kind := bound.Type.Kind; kind != types.KindBoolean && kind != types.KindNull {
		return nil, e.Position().Errorf("%s needs a BOOLEAN, and this is %s; compare it with something", s.clause, bound.Type)
	}
	return s.cast(e, bound, types.Boolean)
}

func (s *scope) bindNode(e ast.Expr) (*expr.Expr, error) {
	switch e := e.(type) {
	case *ast.Reference:
		return s.reference(e.Parts)
	case *ast.Literal:
		value, err := s.literal(e)
		return value, e.Wrap(err)
	case *ast.Interval:
		return expr.Int(e.Type, e.Count), nil
	case *ast.Call:
		return s.call(e)
	case *ast.Cast:
		return s.explicitCast(e)
	case *ast.Field:
		row, err := s.bind(e.Row)
		if err != nil {
			return nil, err
		}
		return field(row, e.Name)
	case *ast.Between:
		return s.between(e)
	case *ast.Switch:
		return s.switchCase(e)
	case *ast.Subquery:
		return s.scalarSubquery(e)
	case *ast.Quantified:
		return s.quantified(e)
	}
	return nil, e.Position().Errorf("* can only be a whole item of SELECT, or the argument of COUNT")
}

func (s *scope) literal(literal *ast.Literal) (*expr.Expr, error) {
	_, fraction, _ := strings.Cut(literal.Text, ".")
	precision := min(9, len(fraction)-len(strings.TrimLeft(fraction, "0123456789")))
	var value *column.Vector
	switch literal.Kind {
	case ast.Null:
		return expr.Null(types.Null), nil
	case ast.Boolean:
		return expr.Bool(literal.Text == "TRUE"), nil
	case ast.Number:
		return expr.Number(literal.Text)
	case ast.String:
		return expr.String(literal.Text), nil
	case ast.Bytes:
		value = column.New(types.Bytes)
		value.AppendString(literal.Text)
		return expr.Constant(value), nil
	case ast.Date:
		value = column.New(types.Date)
	case ast.Time:
		value = column.New(types.Time(precision))
	case ast.Timestamp:
		value = column.New(types.Timestamp(precision))
	case ast.TimestampLTZ:
		value = column.New(types.TimestampLTZ(precision))
	}
	if err := text.NewParser(value.Type, s.Session.Zone)(value, []byte(literal.Text)); err != nil {
		return nil, fmt.Errorf("bad literal: %w", err)
	}
	return expr.Constant(value), nil
}

func (s *scope) explicitCast(e *ast.Cast) (*expr.Expr, error) {
	value, err := s.bind(e.Value)
	if err != nil {
		return nil, err
	}
	if s.pattern == nil && e.To.IsTimestamp() && s.isTimeAttribute(value) {
		value = plan.Call("COALESCE", value) // As in Flink, even a cast to its own type makes it a plain timestamp.
	}
	if !e.Try {
		return s.cast(e, value, e.To)
	}
	converted, err := s.Session.TryCast(value, e.To)
	return converted, e.Wrap(err)
}

func (s *scope) isTimeAttribute(value *expr.Expr) bool {
	place, isColumn := value.ColumnIndex()
	return isColumn && place < len(s.labels) && s.node.Columns[place].IsTime()
}

// apply calls a scalar function.
func (b *Binder) apply(at ast.Node, name string, args ...*expr.Expr) (*expr.Expr, error) {
	result, err := b.Session.Call(name, args...)
	if err != nil {
		return nil, at.Position().Wrap(err)
	}
	return result.At(at.Position().String()), nil
}

func (s *scope) between(e *ast.Between) (*expr.Expr, error) {
	args, err := each([]ast.Expr{e.Value, e.Low, e.High}, s.bind)
	if err != nil {
		return nil, err
	}
	ranges := [][2]*expr.Expr{{args[1], args[2]}}
	if e.Symmetric {
		ranges = append(ranges, [2]*expr.Expr{args[2], args[1]})
	}
	inside, err := each(ranges, func(bounds [2]*expr.Expr) (*expr.Expr, error) {
		above, err := s.apply(e, ">=", args[0], bounds[0])
		if err != nil {
			return nil, err
		}
		below, err := s.apply(e, "<=", args[0], bounds[1])
		if err != nil {
			return nil, err
		}
		return plan.Call("AND", above, below), nil
	})
	if err != nil {
		return nil, err
	}
	return plan.Logic("OR", inside), nil
}

// overlaps binds a test of two periods, each of which is a time and then another or an interval. Both ends count.
func (s *scope) overlaps(call *ast.Call) (*expr.Expr, error) {
	periods, err := each(call.Args, func(arg ast.Expr) ([]*expr.Expr, error) {
		ends, err := each(rowFields(arg), s.bind)
		if err == nil && (len(ends) != 2 || len(call.Args) != 2) {
			err = call.Errorf("write (start, end) OVERLAPS (start, end), in which an end can be an interval")
		}
		if err != nil {
			return nil, err
		}
		if kind := ends[1].Type.Kind; kind == types.KindIntervalMillis || kind == types.KindIntervalMonths {
			if ends[1], err = s.apply(call, "+", ends...); err != nil {
				return nil, err
			}
		}
		return each([]string{"LEAST", "GREATEST"}, func(name string) (*expr.Expr, error) { return s.apply(call, name, ends...) })
	})
	if err != nil || len(periods) == 0 {
		return nil, cmp.Or(err, call.Errorf("OVERLAPS goes between two periods"))
	}
	tests, err := each([]int{0, 1}, func(i int) (*expr.Expr, error) { return s.apply(call, "<=", periods[i][0], periods[1-i][1]) })
	if err != nil {
		return nil, err
	}
	return plan.And(tests), nil
}

func (s *scope) switchCase(e *ast.Switch) (*expr.Expr, error) {
	searched := &ast.Call{Pos: e.Pos, Name: "CASE"}
	for _, arm := range e.Arms {
		test := &ast.Call{Pos: arm.Matches[0].Position(), Name: "=", Args: append([]ast.Expr{e.Value}, arm.Matches...)}
		if len(arm.Matches) > 1 {
			test.Name = "IN"
		}
		searched.Args = append(searched.Args, test, arm.Result)
	}
	searched.Args = append(searched.Args, e.Else)
	return s.call(searched)
}

// rowComparison rewrites =, <> and IN over rows that are written out, field by field, which is what gives a NULL
// field its meaning. It returns nil for any other call.
func rowComparison(call *ast.Call) ast.Expr {
	if call.Name != "=" && call.Name != "<>" && call.Name != "IN" || len(call.Args) < 2 {
		return nil
	}
	join := func(operator string, operands []ast.Expr) ast.Expr {
		if len(operands) == 1 {
			return operands[0]
		}
		return &ast.Call{Pos: call.Pos, Name: operator, Args: operands}
	}
	var matches []ast.Expr
	left := rowFields(call.Args[0])
	for _, candidate := range call.Args[1:] {
		right := rowFields(candidate)
		if len(left) == 0 || len(left) != len(right) {
			return nil
		}
		matches = append(matches, join("AND", plan.Map(plan.Range(0, len(left)), func(i int) ast.Expr {
			return &ast.Call{Pos: right[i].Position(), Name: "=", Args: []ast.Expr{left[i], right[i]}}
		})))
	}
	if call.Name == "<>" {
		return &ast.Call{Pos: call.Pos, Name: "NOT", Args: matches}
	}
	return join("OR", matches)
}

// rowFields returns the fields of a row that is written out, or nil.
func rowFields(e ast.Expr) []ast.Expr {
	if call, ok := e.(*ast.Call); ok && call.Name == "ROW" {
		return call.Args
	}
	return nil
}
