package binder

import (
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/ast"
	"github.com/millrace-engine/millrace/internal/types"
)

// The limits on what a script means, which its size does not bound: a view that uses another twice doubles it.
const (
	MaxSteps           = 1000      // SELECTs, tables and row numberings in a statement, once its views are expanded.
	MaxWork            = 2_000_000 // Columns, and parts of expressions and types, in a script, likewise.
	MaxColumns         = 4096
	MaxExpressionDepth = 500
	MaxGroupingSets    = 4096
)

func (b *Binder) step() error {
	if b.steps++; b.steps > MaxSteps {
		return b.at.Errorf("with its views and WITH queries expanded, this statement has over %d SELECTs and tables; "+
			"write a part of it to a table first", MaxSteps)
	}
	return nil
}

func (b *Binder) spend(work int) error {
	if b.work += work; b.work > MaxWork {
		return b.at.Errorf("with its views and WITH queries expanded, the script has over %d columns and terms by this "+
			"statement; simplify it, or split it in two", MaxWork)
	}
	return nil
}

func (b *Binder) spendColumns(at ast.Node, columns int) error {
	if columns > MaxColumns {
		return at.Position().Errorf("this makes over %d columns; select fewer", MaxColumns)
	}
	return b.spend(columns)
}

// weigh counts the parts of an expression and of its types, as often as they occur, in time that does not depend on that.
func (b *Binder) weigh(e *expr.Expr) int {
	weight, known := b.weights[e]
	if !known {
		weight = weighType(e.Type)
		for _, arg := range e.Args {
			weight += b.weigh(arg)
		}
		b.weights[e] = weight
	}
	return weight
}

func weighType(t types.Type) int {
	weight := 1
	for _, field := range t.Fields {
		weight += weighType(field.Type)
	}
	return weight
}
