package dataflow

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/expr"
)

// WaitForEnd takes the watermark from a scan that has one, so that no row is late and windows fire when input ends.
// Unless the condition, over the scan's columns, is nil, only the rows that meet it go on.
func (n *Node) WaitForEnd(condition *expr.Expr) {
	j := n.job
	if n.Scan.Watermark = expr.Null(n.Scan.Watermark.Type); condition == nil {
		return
	}
	readers := slices.Clone(j.Nodes)
	filter := n.Calc(condition, n.Refs())
	for _, reader := range readers {
		if at := slices.Index(reader.Inputs, n); at >= 0 {
			reader.Inputs[at] = filter
		}
	}
	j.Nodes = slices.Insert(readers, slices.Index(readers, n)+1, filter)
}
