package expr

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// Program evaluates some expressions together. It reuses its buffers, so it belongs to one goroutine.
type Program struct {
	scope   *scope
	outputs []output
	results []*column.Vector
}

type output struct {
	node   *node
	filled *column.Vector // The value repeated, for a node that has one value for all rows.
}

// Compile prepares expressions for evaluation. A part that they repeat is computed once, unless it occurs only in
// different branches of conditionals.
func Compile(exprs ...*Expr) *Program {
	p := &Program{scope: newScope(nil), results: make([]*column.Vector, len(exprs))}
	for _, e := range exprs {
		p.outputs = append(p.outputs, output{p.scope.compile(e), column.New(e.Type)})
	}
	return p
}

// Eval returns a flat vector of b.Len rows for each expression. They are valid until the next call, must not be
// changed, and may be b's own. Columns that no expression reads are not touched.
func (p *Program) Eval(b *column.Batch) ([]*column.Vector, error) {
	p.scope.begin(b)
	for i, out := range p.outputs {
		var err error
		if p.results[i], err = out.eval(b.Len); err != nil {
			return nil, err
		}
	}
	return p.results, nil
}

func (o output) eval(n int) (*column.Vector, error) {
	value := o.node.expr.constant
	switch {
	case n <= o.filled.Len() && (value != nil || n == 0):
		o.filled.Truncate(n)
		return o.filled, nil
	case value != nil:
		return o.filled, kernel.Copy(o.filled, value, n-o.filled.Len())
	}
	return o.node.flat()
}

// Filter finds the rows that meet a condition. It belongs to one goroutine.
type Filter struct {
	predicate *Expr
	scope     *scope
	conjuncts []*branch
	rows      []int32
}

// CompileFilter prepares a BOOLEAN expression for filtering.
func CompileFilter(predicate *Expr) *Filter {
	f := &Filter{predicate: predicate, scope: newScope(nil)}
	conjuncts := []*Expr{predicate}
	if predicate.call != nil && predicate.call.Form == function.And && len(predicate.columns) > 1 {
		conjuncts = predicate.Args // With one column it is better whole: that may be done once for a dictionary.
	}
	f.conjuncts = f.scope.branches(conjuncts)
	return f
}

// Select returns the rows where the condition is TRUE. They are valid until the next call.
func (f *Filter) Select(b *column.Batch) ([]int32, error) {
	f.scope.begin(b)
	f.rows = column.Sequence(f.rows, 0, b.Len)
	for _, conjunct := range f.conjuncts {
		if len(f.rows) == 0 {
			break
		}
		truth, err := conjunct.eval(f.rows)
		if err != nil {
			return nil, f.predicate.locate(err)
		}
		f.rows = keep(f.rows, f.rows, truth, true, false)
	}
	return f.rows, nil
}

// keep overwrites kept, which may be rows itself, with the rows whose truth is as wanted. The truth of rows[i] is
// row i of truth.
func keep(kept, rows []int32, truth *column.Vector, wanted, keepNull bool) []int32 {
	kept = column.Resize(kept, len(rows))
	mask, count, bools := kernel.Mask(truth), 0, truth.Bools
	if truth.MayHaveNulls() {
		for i, row := range rows {
			kept[count] = row
			if null := truth.IsNull(i & mask); null && keepNull || !null && bools[i&mask] == wanted {
				count++
			}
		}
		return kept[:count]
	}
	for i, row := range rows {
		kept[count] = row
		step := 0 // Written so that it compiles to no branch, which would be mispredicted.
		if bools[i&mask] == wanted {
			step = 1
		}
		count += step
	}
	return kept[:count]
}
