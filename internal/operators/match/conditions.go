package match

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/pattern"
)

// Condition is what a row must meet to be mapped to an element.
type Condition struct {
	// Column is the part that depends on the row alone, a BOOLEAN that an earlier step has computed; or -1.
	Column int
	// Rest is the part that depends on the match, over [Spec.Terms]; or nil.
	Rest *expr.Expr
}

type condition struct {
	own     *column.Vector
	rest    *expr.Program
	terms   []*term
	operand column.Batch // One row of the terms.
}

// tester is the [pattern.Rows] of the key in hand.
type tester struct {
	conditions []condition
	times      *column.Vector
	key        int32
	partition  *partition
}

func (t *tester) Time(position int) int64 {
	if t.times == nil {
		return 0
	}
	return t.times.Ints[t.partition.row(position)]
}

func (t *tester) Test(element int, m pattern.Mapping) (met, memoryless bool, err error) {
	c := &t.conditions[element]
	if row := int(t.partition.row(m[len(m)-1] - 1)); c.own != nil && (!c.own.Bools[row] || c.own.IsNull(row)) {
		return false, true, nil
	}
	if c.rest == nil {
		return true, true, nil
	}
	for _, term := range c.terms {
		term.values[0].Reset()
		term.ask(t.key, t.partition, m)
		if err := term.answer(); err != nil {
			return false, false, err
		}
	}
	truth, err := c.rest.Eval(&c.operand)
	return err == nil && truth[0].Bools[0] && !truth[0].IsNull(0), false, err
}
