package binder

import (
	"cmp"
	"slices"
	"time"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// block gathers the aggregates and the OVER calls of one SELECT. Its clauses are first bound over the columns of FROM,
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
	ttl     time.Duration
	overs   []*overStep

	placeholders []func() *expr.Expr    // Each gives its value over node.
	written      map[*expr.Expr]ast.Pos // Where each use of a column is.
	node         *plan.Node             // The steps so far, which only ever gain columns after the aggregation.
}

type result struct {
	call        *aggregate.Call
	placeholder *expr.Expr
}

// overStep is a Rank, or an Over with all the calls that have its window.
type overStep struct {
	at    ast.Pos
	op    plan.Operator // What it carries is not known yet.
	first int           // The place of the first column that it adds, once it is built.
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

func (k *block) rank(at ast.Pos, op plan.Rank) *expr.Expr {
	step := &overStep{at: at, op: op}
	k.overs = append(k.overs, step)
	return k.placeholder(op.Function.String()+"()", types.BigInt, func() int { return step.first })
}

func (k *block) overCall(at ast.Pos, keys []*expr.Expr, order plan.Order, call plan.OverCall) *expr.Expr {
	place := slices.IndexFunc(k.overs, func(step *overStep) bool {
		op, ok := step.op.(plan.Over)
		return ok && slices.EqualFunc(op.PartitionBy, keys, (*expr.Expr).Equal) && slices.EqualFunc(op.Order, order, func(a, b dataflow.SortKey) bool {
			return a.Value.Equal(b.Value) && a.Descending == b.Descending && a.NullsFirst == b.NullsFirst
		})
	})
	if place < 0 {
		place, k.overs = len(k.overs), append(k.overs, &overStep{at: at, op: plan.Over{PartitionBy: keys, Order: order}})
	}
	step := k.overs[place]
	op := step.op.(plan.Over)
	op.Calls = append(op.Calls, call)
	step.op = op
	return k.placeholder(call.Result.Name, call.Result.Type, func() int { return step.first + len(op.Calls) - 1 })
}

// build adds the aggregation, HAVING, the OVER calls and QUALIFY. Either condition can be nil.
func (k *block) build(at ast.Pos, having, qualify *expr.Expr) error {
	if k.grouped = k.grouped || having != nil; k.grouped {
		k.node = k.aggregation(at)
	}
	if err := k.filter(having); err != nil {
		return err
	}
	var first, last []*overStep
	for _, step := range k.overs {
		if err := k.resolveStep(step); err != nil {
			return err
		}
		if rank, ranks := step.op.(plan.Rank); ranks && goesLast(rank, k.node) {
			last = append(last, step)
		} else {
			first = append(first, step)
		}
	}
	for _, step := range append(first, last...) {
		k.add(step)
	}
	return k.filter(qualify)
}

// goesLast reports whether a rank is to follow the other OVER calls. A stream needs a limit on it, which a condition
// can give only to the last step. One by processing time stays put, since other steps change the order of arrival.
func goesLast(rank plan.Rank, rows *plan.Node) bool {
	byArrival := func(key dataflow.SortKey) bool { return rows.Describe(key.Value).IsProcessingTime() }
	return rank.Order.Time(rows) < 0 && !rank.ByWindow(rows) && !slices.ContainsFunc(rank.Order, byArrival)
}

func (k *block) resolveStep(step *overStep) (err error) {
	step.op = plan.Rewrite(step.op, func(e *expr.Expr) *expr.Expr {
		e, failure := k.resolve(e)
		err = cmp.Or(err, failure)
		return e
	})
	return err
}

func (k *block) add(step *overStep) {
	switch op := step.op.(type) {
	case plan.Rank:
		op.Carried, op.TTL = k.node.All(), k.ttl
		step.op = op
	case plan.Over:
		op.Carried, op.TTL = k.node.All(), k.ttl
		step.op = op
	}
	step.first, k.node = len(k.node.Columns), plan.New(step.at, step.op, k.node)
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
