// Package subquery turns subqueries, correlated or not, into joins. While a query is being bound, each subquery in an
// expression is a call that stands for it, and each value that it takes from the query round it is a parameter.
// [Set.Expand] then takes both out of the plan. Start at [Set].
package subquery

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// Set is the subqueries of one statement. Its zero value is ready.
type Set struct {
	pending    map[string]pending // By the name of the call that stands for each.
	parameters int
	expanded   map[*plan.Node]*plan.Node
}

type pending struct {
	at         ast.Pos
	rows       *plan.Node
	parameters []*expr.Expr
	exists     bool // Otherwise it is scalar.
}

// Correlation is what one subquery takes from the query round it.
type Correlation struct {
	parameters []*expr.Expr // As the subquery sees them.
	args       []*expr.Expr // The same, over the outer query's rows.
}

// Empty reports whether the subquery takes nothing.
func (c *Correlation) Empty() bool { return len(c.args) == 0 }

const (
	parameterPrefix = "OUTER#"
	subqueryPrefix  = "SUBQUERY#"
)

// opaque makes a call that nothing folds or looks into, and that is never evaluated.
func opaque(name string, result types.Type, args ...*expr.Expr) *expr.Expr {
	return plan.Own(function.Bound(name+"(args ANY...) ANY", "", func(c *function.Call) (kernel.Kernel, error) {
		c.Result = result
		return nil, nil
	}).As(function.SeesNulls).Varying(function.Random), args...)
}

// Parameter returns what stands, in a subquery, for a value of the query round it.
func (s *Set) Parameter(c *Correlation, value *expr.Expr) *expr.Expr {
	if _, constant := value.ConstantValue(); constant {
		return value
	}
	at := slices.IndexFunc(c.args, value.Equal)
	if at < 0 {
		s.parameters++
		at, c.args = len(c.args), append(c.args, value)
		c.parameters = append(c.parameters, opaque(fmt.Sprint(parameterPrefix, s.parameters), value.Type))
	}
	return c.parameters[at]
}

// Scalar stands for the first column of a query's only row, or NULL if it has none. The query has been expanded.
func (s *Set) Scalar(at ast.Pos, c *Correlation, rows *plan.Node) *expr.Expr {
	return s.add(pending{at, rows, c.parameters, false}, rows.Columns[0].Type, c.args)
}

// Exists stands for whether a query has a row. The query has been expanded.
func (s *Set) Exists(at ast.Pos, c *Correlation, rows *plan.Node) *expr.Expr {
	return s.add(pending{at, rows, c.parameters, true}, types.Boolean, c.args)
}

func (s *Set) add(p pending, result types.Type, args []*expr.Expr) *expr.Expr {
	if s.pending == nil {
		s.pending, s.expanded = map[string]pending{}, map[*plan.Node]*plan.Node{}
	}
	name := fmt.Sprint(subqueryPrefix, len(s.pending)+1)
	s.pending[name] = p
	return opaque(name, result, args...)
}

// In reports whether an expression, which can be nil, has a subquery in it.
func In(e *expr.Expr) bool { return has(e, isSubquery) }

// Correlated reports whether an expression has a parameter in it.
func Correlated(e *expr.Expr) bool {
	return has(e, func(part *expr.Expr) bool { return strings.HasPrefix(part.Function(), parameterPrefix) })
}

func isSubquery(e *expr.Expr) bool { return strings.HasPrefix(e.Function(), subqueryPrefix) }

// has looks for an opaque call.
func has(e *expr.Expr, test func(*expr.Expr) bool) bool {
	return e != nil && !e.Deterministic() && (test(e) || slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return has(arg, test) }))
}
