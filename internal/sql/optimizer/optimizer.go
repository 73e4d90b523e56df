// Package optimizer rewrites a logical plan into a cheaper one with the same columns and rows, made only of the
// operators that the planner takes: it leaves no Rank, and no Window of sessions. Start at [Optimize].
package optimizer

import "github.com/millrace-engine/millrace/internal/sql/plan"

// Optimize rewrites a plan.
func Optimize(n *plan.Node) *plan.Node {
	// Pruning comes before a rank or a session packs its columns into a row, and again for what that leaves behind.
	n = pruneColumns(pushFilters(n, nil))
	n = bottomUp(n, rankByAggregating)
	n = bottomUp(n, aggregateInWindows)
	n = bottomUp(n, labelSessionsByAggregating)
	return bottomUp(pruneColumns(pushFilters(n, nil)), mergeProjects)
}

// bottomUp applies a rule to each node, after its inputs. A rule keeps the places and types of the node's columns.
func bottomUp(n *plan.Node, rule func(*plan.Node) *plan.Node) *plan.Node {
	inputs := plan.Map(n.Inputs, func(input *plan.Node) *plan.Node { return bottomUp(input, rule) })
	return rule(n.With(n.Operator, inputs...))
}
