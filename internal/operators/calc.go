package operators

import (
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// Calc filters rows and computes columns. It is the one operator that accepts coded vectors.
type Calc struct {
	timeless
	pending
	filter   *expr.Filter
	program  *expr.Program
	used     []int // The input columns that program reads, which alone are copied after filtering.
	selected column.Batch
	out      column.Batch

	// A batch whose results are too large to hold at once is computed in parts.
	large      *column.Batch
	part       column.Batch
	done, step int // In rows.
}

// NewCalc keeps the rows where filter, which may be nil, is TRUE, and computes columns from them.
func NewCalc(filter *expr.Expr, columns []*expr.Expr) *Calc {
	c := &Calc{program: expr.Compile(columns...)}
	if filter != nil {
		c.filter = expr.CompileFilter(filter)
	}
	for _, e := range columns {
		c.used = slices.AppendSeq(c.used, e.Columns())
	}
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
	columns, err := c.program.Eval(b)
	if err != nil {
		return nil, err
	}
	return extend(&c.out, b, columns), nil
}

func (c *Calc) keep(b *column.Batch, rows []int32) *column.Batch {
	c.selected.ResetLike(b)
	for _, i := range c.used {
		c.selected.Columns[i].AppendRows(b.Columns[i], rows)
	}
	c.selected.SelectMarks(b, rows)
	return &c.selected
}
