package expr

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

// branch is an argument that is evaluated on only some of its scope's rows.
type branch struct {
	expr  *Expr
	outer *scope
	node  *node // Compiled on first use, when the outer scope has all the nodes that it could share.
}

// branches prepares the arguments of a conditional. The first always gets every row.
func (s *scope) branches(args []*Expr) []*branch {
	all := make([]*branch, len(args))
	for i, arg := range args {
		all[i] = &branch{expr: arg, outer: s}
	}
	all[0].node = s.compile(args[0])
	return all
}

// eval returns a flat vector with a row for each of the given rows, of which there are some, or one for them all.
func (b *branch) eval(rows []int32) (*column.Vector, error) {
	if b.node == nil {
		b.node = newScope(b.outer).compile(b.expr)
	}
	if inner := b.node.scope; inner != b.outer {
		inner.begin(b.outer.batch)
		inner.rows, inner.count = rows, len(rows)
	}
	return b.node.flat()
}

// conditional evaluates AND, OR, CASE and COALESCE.
type conditional struct {
	args []*branch
	out  *column.Vector

	open   []int32        // The rows that have no result yet.
	chosen []int32        // The rows that take a branch.
	pieces *column.Vector // The branches' results, one after another.
	places []int32        // Where each row's result is in pieces.
}

func (s *scope) compileConditional(e *Expr) computation {
	c := &conditional{args: s.branches(e.Args), out: column.New(e.Type), pieces: column.New(e.Type)}
	run := c.coalesce
	switch e.call.Form {
	case function.And, function.Or:
		run = func() error { return c.connect(e.call.Form == function.Or) }
	case function.Case:
		run = c.choose
	}
	return func() (*column.Vector, error) {
		c.out.Reset()
		c.pieces.Reset()
		c.open, c.places = column.Sequence(c.open, 0, s.count), column.Resize(c.places, s.count)
		return c.out, run()
	}
}

// connect is OR, which TRUE decides, or AND, which FALSE decides.
func (c *conditional) connect(decisive bool) error {
	bools := column.Resize(c.out.Bools, len(c.open))
	c.out.Bools = bools
	for _, arg := range c.args {
		if len(c.open) == 0 {
			break
		}
		truth, err := arg.eval(c.open)
		if err != nil {
			return err
		}
		mask, unknowns := kernel.Mask(truth), truth.MayHaveNulls() || c.out.MayHaveNulls()
		for i, row := range c.open {
			bools[row] = truth.Bools[i&mask]
			if unknowns && truth.IsNull(i&mask) {
				c.out.Nulls.Add(int(row))
			} else if unknowns && bools[row] == decisive {
				c.out.Nulls.Remove(int(row))
			}
		}
		c.open = keep(c.open, c.open, truth, !decisive, true)
	}
	return nil
}

// choose is CASE: pairs of a condition and a result, and then the result for the rest.
func (c *conditional) choose() error {
	args := c.args
	for ; len(args) > 1 && len(c.open) > 0; args = args[2:] {
		truth, err := args[0].eval(c.open)
		if err != nil {
			return err
		}
		c.chosen = keep(c.chosen, c.open, truth, true, false)
		c.open = keep(c.open, c.open, truth, false, true)
		if _, err := c.take(args[1], c.chosen); err != nil {
			return err
		}
	}
	if _, err := c.take(args[0], c.open); err != nil {
		return err
	}
	return c.assemble()
}

func (c *conditional) coalesce() error {
	for _, arg := range c.args {
		values, err := c.take(arg, c.open)
		if err != nil {
			return err
		}
		if values == nil || !values.MayHaveNulls() {
			break
		}
		if kernel.Mask(values) != 0 {
			stillOpen := c.open[:0]
			for i := range values.Nulls.All() {
				stillOpen = append(stillOpen, c.open[i])
			}
			c.open = stillOpen
		} else if !values.IsNull(0) {
			break
		}
	}
	return c.assemble()
}

// take makes a branch the result of some rows, and returns its values, or nil if there are no rows.
func (c *conditional) take(result *branch, rows []int32) (*column.Vector, error) {
	if len(rows) == 0 {
		return nil, nil
	}
	values, err := result.eval(rows)
	if err != nil {
		return nil, err
	}
	base, mask := c.pieces.Len(), kernel.Mask(values)
	for i, row := range rows {
		c.places[row] = int32(base + i&mask)
	}
	c.pieces.AppendAll(values)
	return values, nil
}

func (c *conditional) assemble() error {
	if c.pieces.Layout == column.Strings && kernel.CheckBatch(len(c.pieces.Data)*len(c.places)) != nil {
		size := 0 // A large constant takes little room until it is repeated.
		for _, place := range c.places {
			size += len(c.pieces.Bytes(int(place)))
		}
		if err := kernel.CheckBatch(size); err != nil {
			return err
		}
	}
	c.out.AppendRows(c.pieces, c.places)
	return nil
}
