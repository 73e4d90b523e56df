package operators

import (
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// Calc filters rows and computes columns. It accepts coded vectors.
type Calc struct {
	timeless
	pending
	filter   *expr.Filter
	program  *expr.Program
	passed   []int // For each column, the input column that it is, coded or not, or -1 if program computes it.
	used     []int // The input columns that are read, which alone are copied after filtering.
	callsOwn bool  // The job's own functions must not be given the entries of a dictionary that filter dropped.
	columns  []*column.Vector
	selected column.Batch
	out      column.Batch

	// A batch whose results are too large to hold at once is computed in parts.
	large      *column.Batch
	part       column.Batch
	done, step int // In rows.
}

// NewCalc keeps the rows where filter, which may be nil, is TRUE, and computes columns from them. They are flat,
// except that text which is only passed on stays coded in the places that mayBeCoded allows.
func NewCalc(filter *expr.Expr, columns []*expr.Expr, mayBeCoded func(place int) bool) *Calc {
	c := &Calc{callsOwn: slices.ContainsFunc(columns, (*expr.Expr).CallsOwn), columns: make([]*column.Vector, len(columns))}
	if filter != nil {
		c.filter = expr.CompileFilter(filter)
	}
	var computed []*expr.Expr
	for place, e := range columns {
		index, isColumn := e.ColumnIndex()
		if !isColumn || !e.Type.IsText() || !mayBeCoded(place) {
			index, computed = -1, append(computed, e)
		}
		c.passed, c.used = append(c.passed, index), slices.AppendSeq(c.used, e.Columns())
	}
	c.program = expr.Compile(computed...)
	slices.Sort(c.used)
	c.used = slices.Compact(c.used)
	return c
}

// Push implements [Operator].
func (c *Calc) Push(b *column.Batch) (err error) {
	if c.ready, err = c.compute(b); canSplit(b, err) {
		c.large, c.done, c.step, err = b, 0, b.Len/2, nil
	}
	return err
}

func canSplit(b *column.Batch, err error) bool {
	return b.Len > 1 && errors.Is(err, kernel.ErrBatchSize)
}

// Next implements [Operator].
func (c *Calc) Next() (*column.Batch, error) {
	for c.large != nil && c.done < c.large.Len {
		c.part.Select(c.large, column.Sequence(nil, c.done, min(c.done+c.step, c.large.Len)))
		c.part.Input = c.large.Input
		out, err := c.compute(&c.part)
		if canSplit(&c.part, err) {
			c.step = c.part.Len / 2
		} else if c.done += c.part.Len; out != nil || err != nil {
			return out, err
		}
	}
	c.large = nil
	return c.pending.Next()
}

func (c *Calc) compute(b *column.Batch) (*column.Batch, error) {
	if c.filter != nil {
		rows, err := c.filter.Select(b)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		if len(rows) < b.Len {
			b = c.keep(b, rows)
		}
	}
	computed, err := c.program.Eval(b)
	if err != nil {
		return nil, err
	}
	for place, index := range c.passed {
		if index >= 0 {
			c.columns[place] = b.Columns[index]
		} else {
			c.columns[place], computed = computed[0], computed[1:]
		}
	}
	return extend(&c.out, b, c.columns), nil
}

func (c *Calc) keep(b *column.Batch, rows []int32) *column.Batch {
	c.selected.ResetLike(b)
	for _, i := range c.used {
		if c.callsOwn {
			c.selected.Columns[i].AppendRows(b.Columns[i], rows)
		} else {
			c.selected.Columns[i].Narrow(b.Columns[i], rows)
		}
	}
	c.selected.SelectMarks(b, rows)
	return &c.selected
}
