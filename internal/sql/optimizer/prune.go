package optimizer

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// pruneColumns drops every column that the result does not depend on.
func pruneColumns(n *plan.Node) *plan.Node { return prune(n, n.All()).node }

// pruned is a node that has lost some columns.
type pruned struct {
	node *plan.Node
	kept []int // The old place of each column, rising.
}

func (p pruned) place(old int) int {
	place, _ := slices.BinarySearch(p.kept, old)
	return place
}

func (p pruned) places(old []int) []int { return plan.Map(old, p.place) }

// rewrite turns an expression over the old columns, or nil, into one over the new.
func (p pruned) rewrite(e *expr.Expr) *expr.Expr { return plan.Move(e, p.place) }

// pruneExactly keeps just the wanted columns.
func pruneExactly(n *plan.Node, wanted []int) pruned {
	p := prune(n, wanted)
	return pruned{p.node.Pick(p.places(wanted)), wanted}
}

// prune keeps at least the wanted columns, which are in rising order.
func prune(n *plan.Node, wanted []int) pruned {
	switch op := n.Operator.(type) {
	case plan.Scan:
		op.Columns = plan.At(op.Columns, wanted)
		return pruned{n.With(op), wanted}
	case plan.Shared:
		op.Columns = plan.At(op.Columns, wanted)
		return pruned{n.With(op), wanted}
	case plan.Filter:
		input := prune(n.Input(), plan.Merge(wanted, neededFor(n.Input(), op.Condition)))
		return pruned{n.With(plan.Filter{Condition: input.rewrite(op.Condition)}, input.node).Pick(input.places(wanted)), wanted}
	case plan.Project:
		exprs := plan.At(op.Exprs, wanted)
		input := prune(n.Input(), neededFor(n.Input(), exprs...))
		return pruned{n.With(plan.Project{Exprs: plan.Map(exprs, input.rewrite), Names: plan.At(op.Names, wanted)}, input.node), wanted}
	case plan.Union:
		return pruned{n.With(op, plan.Map(n.Inputs, func(input *plan.Node) *plan.Node { return pruneExactly(input, wanted).node })...), wanted}
	case plan.Unnest:
		input, kept := pruneCarried(n, &op.Carried, wanted, plan.Used(op.Collection))
		op.Collection = input.rewrite(op.Collection)
		return pruned{n.With(op, input.node), kept}
	case plan.Window:
		input, kept := pruneCarried(n, &op.Carried, wanted, plan.Merge(op.PartitionBy, plan.Used(op.Time, op.Gap)))
		op.Windowing, op.PartitionBy = op.Map(input.rewrite), input.places(op.PartitionBy)
		return pruned{n.With(op, input.node), kept}
	case plan.Sort:
		input, kept := pruneCarried(n, &op.Carried, wanted, plan.Used(plan.Exprs(op)...))
		return pruned{n.With(plan.Rewrite(op, input.rewrite), input.node), kept}
	case plan.Rank:
		return pruneRank(n, op, wanted)
	case plan.Over:
		return pruneOver(n, op, wanted)
	case plan.Match:
		input := prune(n.Input(), plan.Used(plan.Exprs(op)...))
		return pruned{n.With(plan.Rewrite(op, input.rewrite), input.node), n.All()}
	case plan.Join:
		return pruneJoin(n, op, wanted)
	case plan.Lookup:
		return pruneLookup(n, op, wanted)
	case plan.Aggregate:
		return pruneAggregate(n, op, wanted)
	}
	return pruned{n, n.All()}
}

// neededFor returns the columns of input that it takes to compute some expressions, and to retract their values.
func neededFor(input *plan.Node, exprs ...*expr.Expr) []int {
	if slices.ContainsFunc(exprs, expr.Varies) {
		return plan.Merge(plan.Used(exprs...), input.Identity())
	}
	return plan.Used(exprs...)
}

// within returns the wanted places from first up to end.
func within(wanted []int, first, end int) []int {
	from, _ := slices.BinarySearch(wanted, first)
	to, _ := slices.BinarySearch(wanted, end)
	return wanted[from:to:to]
}

// pruneCarried is for a node whose first columns are carried from its input. It rewrites carried, and returns the
// input, with the columns that the node reads too, and which of the node's columns are left.
func pruneCarried(n *plan.Node, carried *[]int, wanted, read []int) (input pruned, kept []int) {
	kept = within(wanted, 0, len(*carried))
	sources := plan.At(*carried, kept)
	kept = append(kept, plan.Range(len(*carried), len(n.Columns))...)
	input = prune(n.Input(), plan.Merge(sources, read))
	*carried = input.places(sources)
	return input, kept
}

func pruneLookup(n *plan.Node, op plan.Lookup, wanted []int) pruned {
	wanted, first := plan.Merge(wanted, plan.Used(op.Condition), n.Identity()), len(op.Carried)
	values := plan.Map(within(wanted, first, len(n.Columns)), func(place int) int { return op.Values[place-first] })
	table := prune(n.Inputs[1], plan.Merge(values, plan.Used(op.TableKeys...)))
	input, _ := pruneCarried(n, &op.Carried, wanted, plan.Used(op.Keys...))
	op.Values, op.Keys, op.TableKeys = table.places(values), plan.Map(op.Keys, input.rewrite), plan.Map(op.TableKeys, table.rewrite)
	op.Condition = pruned{n.With(op, input.node, table.node), wanted}.rewrite(op.Condition)
	return pruned{n.With(op, input.node, table.node), wanted}
}

func pruneAggregate(n *plan.Node, op plan.Aggregate, wanted []int) pruned {
	first, end := len(op.Keys), len(op.Keys)+len(op.Calls)
	results := within(wanted, first, end)
	op.Calls = plan.Map(results, func(place int) *aggregate.Call { return op.Calls[place-first] })
	input := prune(n.Input(), neededFor(n.Input(), plan.Exprs(op)...))
	return pruned{n.With(op.Map(input.rewrite), input.node), slices.Concat(plan.Range(0, first), results, plan.Range(end, len(n.Columns)))}
}

func pruneRank(n *plan.Node, op plan.Rank, wanted []int) pruned {
	if op.Numbered = slices.Contains(wanted, len(op.Carried)); !op.Numbered && op.Last == dataflow.NoLimit {
		return prune(n.Input().Pick(op.Carried), wanted)
	}
	input, kept := pruneCarried(n.With(op, n.Inputs...), &op.Carried, wanted, plan.Used(plan.Exprs(op)...))
	return pruned{n.With(plan.Rewrite(op, input.rewrite), input.node), kept}
}

func pruneOver(n *plan.Node, op plan.Over, wanted []int) pruned {
	first := len(op.Carried)
	op.Calls = plan.Map(within(wanted, first, len(n.Columns)), func(place int) plan.OverCall { return op.Calls[place-first] })
	if len(op.Calls) == 0 {
		return prune(n.Input().Pick(op.Carried), wanted)
	}
	input, _ := pruneCarried(n, &op.Carried, wanted, plan.Used(plan.Exprs(op)...))
	return pruned{n.With(plan.Rewrite(op, input.rewrite), input.node), wanted}
}
