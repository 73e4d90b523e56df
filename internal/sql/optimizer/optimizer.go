// Package optimizer rewrites logical plans into cheaper ones with the same columns and rows, made only of the
// operators that the planner takes: it leaves no Rank by window, and no Window of sessions. Start at [Optimize].
package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// Optimize rewrites the plans of one job. They can have nodes in common; the results are trees, whose leaves can be
// [plan.Shared].
func Optimize(queries ...*plan.Node) []*plan.Node {
	trees, commons := share(queries)
	wanted := map[*plan.Common][]int{}
	finish := func(tree *plan.Node) *plan.Node {
		tree = optimize(tree)
		noteShared(tree, wanted)
		return tree
	}
	trees = plan.Map(trees, finish)
	for _, common := range slices.Backward(commons) {
		common.Kept = wanted[common]
		common.Query = finish(common.Query.Pick(common.Kept))
	}
	return trees
}

func optimize(n *plan.Node) *plan.Node {
	// Pruning comes before a rank or a session packs its columns into a row, and again for what that leaves behind.
	n = pruneColumns(pushFilters(n, nil))
	n = bottomUp(n, rankByAggregating)
	n = bottomUp(n, aggregateInWindows)
	n = bottomUp(n, labelSessionsByAggregating)
	n = bottomUp(pruneColumns(pushFilters(n, nil)), mergeProjects)
	return bottomUp(n, foldConstants)
}

// bottomUp applies a rule to each node, after its inputs. A rule keeps the places and types of the node's columns.
func bottomUp(n *plan.Node, rule func(*plan.Node) *plan.Node) *plan.Node {
	inputs := plan.Map(n.Inputs, func(input *plan.Node) *plan.Node { return bottomUp(input, rule) })
	return rule(n.With(n.Operator, inputs...))
}
