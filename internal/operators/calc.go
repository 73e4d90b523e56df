package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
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
func (c *Calc) Push(b *column.Batch) error {
	if c.filter != nil {
		rows, err := c.filter.Select(b)
		if err != nil || len(rows) == 0 {
			return err
		}
		if len(rows) < b.Len {
			b = c.keep(b, rows)
		}
	}
	columns, err := c.program.Eval(b)
	if err == nil {
		c.ready = extend(&c.out, b, columns)
	}
	return err
}

func (c *Calc) keep(b *column.Batch, rows []int32) *column.Batch {
	c.selected.ResetLike(b)
	for _, i := range c.used {
		c.selected.Columns[i].AppendRows(b.Columns[i], rows)
	}
	c.selected.SelectMarks(b, rows)
	return &c.selected
}
