package dataflow

// Restates reports whether the node's operator is an [operators.Restater] that can be asked for its current rows.
func (n *Node) Restates() bool {
	return n.Updating && n.Operator != nil && n.State != "" && !n.job.Batch
}
