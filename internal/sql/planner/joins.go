package planner

import (
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

const varyingCondition = "this join's rows can be retracted, and its condition could then come out differently, as NOW() and RAND() do; " +
	"select that value in a subquery of one side, or test it in WHERE"

func (p *planner) join(n *plan.Node, op plan.Join) (flow, error) {
	left, err := p.exact(n.Inputs[0])
	if err != nil {
		return flow{}, err
	}
	right, err := p.exact(n.Inputs[1])
	if err != nil {
		return flow{}, err
	}
	pairing := op.Pairing(n.Inputs[0], n.Inputs[1])
	on := dataflow.Join{Kind: op.Kind, Keys: pairing.Keys, Condition: plan.And(pairing.Rest)}
	switch {
	case op.AsOf != nil:
		return temporalJoin(n, op, left, right)
	case (left.Updating || right.Updating) && expr.Varies(on.Condition):
		return flow{}, n.Pos.Errorf(varyingCondition)
	case p.job.Batch, pairing.End < 0 && pairing.Interval == nil:
		return flowOf(n, left.Join(right, on, op.TTL[0], op.TTL[1])), nil
	case left.Updating || right.Updating:
		return flow{}, n.Pos.Errorf("this is a join by time or by window, whose inputs cannot update; for a regular join, " +
			"CAST one side's time to its own type, or leave out one of the window's bounds")
	case pairing.Interval != nil:
		on.Condition = plan.And(pairing.Untimed)
		return flowOf(n, left.IntervalJoin(right, on, *pairing.Interval)), nil
	}
	end := pairing.Keys[pairing.End]
	on.Keys = slices.Delete(on.Keys, pairing.End, pairing.End+1)
	return flowOf(n, left.WindowJoin(right, on, end, n.Input().Describe(end.Left).Clock.Type())), nil
}

func temporalJoin(n *plan.Node, op plan.Join, left, versions *dataflow.Node) (flow, error) {
	if left.Updating {
		return flow{}, n.Pos.Errorf("a temporal join of rows that are themselves updated is not supported; join before you aggregate")
	}
	if !n.Input().Columns[op.AsOf.Time].IsEventTime() {
		return flow{}, n.Pos.Errorf("FOR SYSTEM_TIME AS OF needs a time attribute, and %s is not one; %s", n.Input().Ref(op.AsOf.Time), useTimeAttribute)
	}
	on, rest := dataflow.Join{Kind: op.Kind}, plan.Conjuncts(op.Condition)
	for _, column := range op.AsOf.Key {
		at := slices.IndexFunc(rest, func(condition *expr.Expr) bool {
			key, ok := plan.KeyOf(condition, len(left.Columns))
			return ok && isWidened(key.Right, column)
		})
		if at < 0 {
			return flow{}, n.Pos.Errorf("a temporal join needs all of the table's key; in ON, equate %s with a value from the stream", n.Inputs[1].Ref(column))
		}
		key, _ := plan.KeyOf(rest[at], len(left.Columns))
		on.Keys, rest = append(on.Keys, key), slices.Delete(rest, at, at+1)
	}
	on.Condition = plan.And(rest)
	return flowOf(n, left.TemporalJoin(versions, on, n.Inputs[0].Ref(op.AsOf.Time), n.Inputs[1].Ref(op.AsOf.VersionTime))), nil
}

// isWidened reports whether e is a column, as it is or in a type that keeps its values apart.
func isWidened(e *expr.Expr, column int) bool {
	if e.Function() == "CAST" && !e.Type.IsFloating() {
		if common, ok := expr.Common(e.Args[0].Type, e.Type); ok && common.Equal(e.Type) {
			e = e.Args[0]
		}
	}
	index, ok := e.ColumnIndex()
	return ok && index == column
}

func (p *planner) lookup(n *plan.Node, op plan.Lookup, input flow) (flow, error) {
	if len(op.Keys) == 0 {
		return flow{}, n.Pos.Errorf("a lookup join needs a key; in ON, equate a column of the table with a value from the stream")
	}
	side := newPlanner(dataflow.NewJob(p.job.Settings), false, n.Inputs[1])
	table, err := side.plan(n.Inputs[1])
	if err != nil {
		return flow{}, err
	}
	switch scan := table.node.Scans()[0]; {
	case scan.Source.Endless():
		return flow{}, n.Pos.Errorf("a lookup reads its table whole when the job starts, and table %q never ends; "+
			"declare it without the options that keep it open", scan.Table)
	case connectors.ChangesOf(scan.Source) != connectors.Inserts:
		return flow{}, n.Pos.Errorf("table %q is a changelog, which cannot be looked up; join it AS OF an event time, or with a regular join", scan.Table)
	}
	columns := append(plan.Map(op.TableKeys, table.of), plan.At(table.columns, op.Values)...)
	return flowOf(n, input.node.Lookup(dataflow.Lookup{
		Carried: plan.At(input.columns, op.Carried), Keys: plan.Map(op.Keys, input.of),
		Table: table.node.Calc(nil, columns), Condition: op.Condition, Outer: op.Outer, Unique: uniqueKey(n, op),
	})), nil
}

// uniqueKey returns a lookup's [dataflow.Lookup.Unique].
func uniqueKey(n *plan.Node, op plan.Lookup) []int {
	if key := n.Identity(); n.Input().Unique(plan.At(op.Carried, key)) {
		return key
	}
	return nil
}
