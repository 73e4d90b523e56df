package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// share turns a graph into trees. What several parts of it read becomes a [plan.Common] if it keeps state, and is
// otherwise copied, so that each part can push its own filters into it. Each Common comes after those that it reads.
func share(roots []*plan.Node) (trees []*plan.Node, commons []*plan.Common) {
	order := inputsFirst(roots)
	readers, shared := map[*plan.Node]int{}, map[*plan.Node]bool{}
	for _, root := range roots {
		readers[root]++
	}
	for _, n := range slices.Backward(order) {
		copies := min(readers[n], 2)
		if shared[n] = copies > 1 && worthSharing(n, nil); shared[n] {
			copies = 1
		}
		for _, input := range n.Inputs {
			readers[input] += copies
		}
	}
	cut := map[*plan.Node]*plan.Node{}
	tree := func(n *plan.Node) *plan.Node { return cut[n] }
	for _, n := range order {
		if cut[n] = n.With(n.Operator, plan.Map(n.Inputs, tree)...); shared[n] {
			query := pushFilters(cut[n], nil) // Only then is it known which joins keep their time attributes.
			commons = append(commons, &plan.Common{Offered: query.Columns, Query: query, Identity: query.Identity()})
			cut[n] = n.With(plan.Shared{Common: commons[len(commons)-1], Columns: n.All()})
		}
	}
	return plan.Map(roots, tree), commons
}

// inputsFirst lists each node once, after its inputs.
func inputsFirst(roots []*plan.Node) (order []*plan.Node) {
	seen := map[*plan.Node]bool{}
	var visit func(nodes []*plan.Node)
	visit = func(nodes []*plan.Node) {
		for _, n := range nodes {
			if !seen[n] {
				seen[n] = true
				visit(n.Inputs)
				order = append(order, n)
			}
		}
	}
	visit(roots)
	return order
}

// worthSharing reports whether n keeps state, and does not need to hear from its readers first: as a row number does
// for its limit, a product for its keys, and a Window for its aggregation. Conditions read the filtered columns.
func worthSharing(n *plan.Node, filtered []int) bool {
	switch op := n.Operator.(type) {
	case plan.Aggregate, plan.Over, plan.Match:
		return true
	case plan.Rank:
		return op.Last != dataflow.NoLimit || slices.Contains(filtered, len(op.Carried))
	case plan.Join:
		return op.Kind != dataflow.InnerJoin || op.Condition != nil || len(filtered) > 0
	case plan.Filter:
		return worthSharing(n.Input(), plan.Merge(filtered, plan.Used(op.Condition)))
	case plan.Project:
		return worthSharing(n.Input(), plan.Used(plan.At(op.Exprs, filtered)...))
	}
	return false
}

// noteShared adds the columns that a tree reads to those that are wanted of each Common.
func noteShared(n *plan.Node, wanted map[*plan.Common][]int) {
	if op, ok := n.Operator.(plan.Shared); ok {
		wanted[op.Common] = plan.Merge(wanted[op.Common], op.Columns)
	}
	for _, input := range n.Inputs {
		noteShared(input, wanted)
	}
}
