package binder

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// block gathers the aggregates and row numbers of one SELECT. Its clauses are first bound over the columns of FROM,
// with a placeholder column for each of those, since only then is it known what must be computed. [block.build]
// adds the steps that compute it, and [block.resolve] rewrites the clauses to read their results.
type block struct {
	input *plan.Node
	named map[string]*ast.Window

	grouped bool
	keys    []*expr.Expr
	sets    [][]int // Of places in keys.
	window  *groupWindow
	calls   aggregate.Calls
	results map[string][]result // By their text.
	ranks   []*rank

	placeholders []func() *expr.Expr    // Each gives its value over node.
	written      map[*expr.Expr]ast.Pos // Where each use of a column is.
	node         *plan.Node             // The steps so far, which only ever gain columns after the aggregation.
}

type result struct {
	call        *aggregate.Call
	placeholder *expr.Expr
}

// rank is one use of ROW_NUMBER.
type rank struct {
	at                  ast.Pos
	partitionBy, sortBy []*expr.Expr
	order               []ast.SortKey
	column              int
}

func newBlock(input *plan.Node, named map[string]*ast.Window) *block {
	return &block{input: input, node: input, named: named, results: map[string][]result{}, written: map[*expr.Expr]ast.Pos{}}
}

// placeholder stands for a column of the block's steps whose place is not known yet.
func (k *block) placeholder(name string, t types.Type, place func() int) *expr.Expr {
	k.placeholders = append(k.placeholders, func() *expr.Expr { return k.node.Ref(place()) })
	return expr.Column(len(k.input.Columns)+len(k.placeholders)-1, name, t)
}

// result returns the placeholder of an aggregate, which is computed once however often it is written.
func (k *block) result(call *aggregate.Call) *expr.Expr {
	text := call.String()
	for _, known := range k.results[text] {
		if slices.EqualFunc(known.call.Inputs(), call.Inputs(), (*expr.Expr).Equal) {
			return known.placeholder
		}
	}
	place := k.keyColumns() + len(k.calls)
	placeholder := k.placeholder(text, call.Type, func() int { return place })
	k.grouped, k.calls, k.results[text] = true, append(k.calls, call), append(k.results[text], result{call, placeholder})
	return placeholder
}

func (k *block) rowNumber(r *rank) *expr.Expr {
	k.ranks = append(k.ranks, r)
	return k.placeholder("ROW_NUMBER()", types.BigInt, func() int { return r.column })
}

// build adds the aggregation, HAVING, the row numbers and QUALIFY. Either condition can be nil.
func (k *block) build(at ast.Pos, having, qualify *expr.Expr) error {
	if k.grouped = k.grouped || having != nil; k.grouped {
		k.node = k.aggregation(at)
	}
	if err := k.filter(having); err != nil {
		return err
	}
	for _, r := range k.ranks {
		by, err := each(slices.Concat(r.partitionBy, r.sortBy), k.resolve)
		if err != nil {
			return err
		}
		input, places := k.node.Extend(by)
		partitionBy, sortBy := places[:len(r.partitionBy)], places[len(r.partitionBy):]
		k.node = plan.New(r.at, plan.Rank{Carried: k.node.All(), PartitionBy: partitionBy, Order: sortKeys(r.order, sortBy)}, input)
		r.column = len(k.node.Columns) - 1
	}
	return k.filter(qualify)
}

func (k *block) filter(condition *expr.Expr) error {
	if condition == nil {
		return nil
	}
	resolved, err := k.resolve(condition)
	if err == nil {
		k.node = k.node.Where(resolved)
	}
	return err
}

func sortKeys(order []ast.SortKey, columns []int) []aggregate.SortKey {
	keys := make([]aggregate.SortKey, len(order))
	for i, key := range order {
		keys[i] = aggregate.SortKey{Field: columns[i], Descending: key.Descending, NullsFirst: key.NullsFirst}
	}
	return keys
}

// resolve rewrites an expression to read the block's steps.
func (k *block) resolve(e *expr.Expr) (resolved *expr.Expr, err error) {
	resolved = e.Replace(func(part *expr.Expr) *expr.Expr {
		if _, constant := part.ConstantValue(); constant && (part != e || len(k.sets) < 2) {
			return part // A function may need it to stay a constant.
		}
		if key := slices.IndexFunc(k.keys, part.Equal); key >= 0 {
			return k.node.Ref(key)
		}
		place, isColumn := part.ColumnIndex()
		if isColumn && place >= len(k.input.Columns) {
			return k.placeholders[place-len(k.input.Columns)]()
		}
		if isColumn && k.grouped && err == nil {
			err = k.written[part].Errorf("column %s is neither grouped nor aggregated; add it to GROUP BY, or put it in "+
				"an aggregate such as MAX(%[1]s)", part)
		}
		return nil
	})
	return resolved, err
}
