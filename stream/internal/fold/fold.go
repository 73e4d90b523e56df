// Package fold is where the functions of package agg meet the windows of package stream: it turns them into columns
// and aggregate calls.
package fold

import (
	"cmp"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Plan is what an aggregation of Ts computes. After an error, what its methods return must not be used.
type Plan[T any] struct {
	Where string           // Names the step.
	Parts []bridge.Part[T] // Each of one column.
	Calls aggregate.Calls
	Err   error
}

// Result returns, for one goroutine, what reads an R from a row of the calls' results.
type Result[R any] func() func(results []*column.Vector, row int) R

// Check records an error unless it is nil, and reports whether there has been none.
func (p *Plan[T]) Check(err error) (ok bool) {
	p.Err = cmp.Or(p.Err, err)
	return p.Err == nil
}

// Input adds a column.
func (p *Plan[T]) Input(part bridge.Part[T]) *expr.Expr {
	p.Parts = append(p.Parts, part)
	return expr.Column(len(p.Parts)-1, part.Fields[0].Name, part.Fields[0].Type)
}

// Call adds a call, whose results read turns into values.
func Call[T, R any](p *Plan[T], call *aggregate.Call, read func(from *column.Vector, row int, into *R)) Result[R] {
	at := len(p.Calls)
	p.Calls = append(p.Calls, call)
	return func() func([]*column.Vector, int) R {
		var result R
		return func(results []*column.Vector, row int) R {
			read(results[at], row, &result)
			return result
		}
	}
}
