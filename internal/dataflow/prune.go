package dataflow

import (
	"slices"
	"sync"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
)

// Wants returns a scan's [connectors.ReadRequest.Wants], for one goroutine. It is nil unless every step after the scan
// is a filter, and the rows that those drop count for nothing: they neither move a watermark nor change other rows.
func (n *Node) Wants() func(known []*column.Vector) bool {
	var filters [][]condition
	for _, step := range n.job.Nodes {
		if !slices.Contains(step.Inputs, n) {
			continue
		}
		if step.filter == nil || n.Scan.Time != nil || n.Updating {
			return nil
		}
		filters = append(filters, conditionsOf(step.filter))
	}
	if filters == nil {
		return nil
	}
	return func(known []*column.Vector) bool {
		return slices.ContainsFunc(filters, func(conditions []condition) bool {
			return !slices.ContainsFunc(conditions, func(c condition) bool { return c.rejects(known) })
		})
	}
}

// condition is one that every row must meet to pass a filter.
type condition struct {
	*expr.Expr
	compiled func() *expr.Filter
}

func conditionsOf(filter *expr.Expr) (all []condition) {
	if filter.Function() != "AND" {
		return []condition{{filter, sync.OnceValue(func() *expr.Filter { return expr.CompileFilter(filter) })}}
	}
	for _, part := range filter.Args {
		all = append(all, conditionsOf(part)...)
	}
	return all
}

// rejects reports whether the known values alone fail the condition. An error is left for the rows to meet.
func (c condition) rejects(known []*column.Vector) bool {
	if !c.Deterministic() || slices.ContainsFunc(slices.Collect(c.Columns()), func(place int) bool { return known[place] == nil }) {
		return false
	}
	passed, err := c.compiled().Select(&column.Batch{Columns: known, Len: 1})
	return err == nil && len(passed) == 0
}
