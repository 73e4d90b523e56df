// Package planner turns optimized logical plans into a job graph. It knows whether the job streams, and so is where
// a query is refused for what a stream cannot do. Start at [WriteInto].
package planner

import (
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
	"github.com/millrace-engine/millrace/internal/types"
)

// WriteInto adds the steps that fill some tables to a job.
func WriteInto(job *dataflow.Job, outputs []plan.Output) error {
	p := newPlanner(job, false)
	for _, output := range outputs {
		p.survey(output.Query, output.Timed && !job.Batch)
	}
	for _, output := range outputs {
		if err := p.write(output); err != nil {
			return err
		}
	}
	return nil
}

// Into adds a query's steps to a job. If its rows have an event time, they get watermarks.
func Into(job *dataflow.Job, query *plan.Node) (stream plan.Stream, err error) {
	if time := slices.IndexFunc(query.Columns, plan.Column.IsEventTime); time >= 0 && !job.Batch {
		stream.Time = query.Columns[time].Name
	}
	stream.Node, err = newPlanner(job, stream.Time != "", query).exact(query)
	return stream, err
}

type planner struct {
	job      *dataflow.Job
	readings map[*plan.Table]*reading
	commons  map[*plan.Common]*reading
	steps    map[*dataflow.Node][]step // Those that follow each node, and that another part of the job may want too.
	oneRow   *dataflow.Node
}

func newPlanner(job *dataflow.Job, timed bool, queries ...*plan.Node) *planner {
	p := &planner{job: job, readings: map[*plan.Table]*reading{}, commons: map[*plan.Common]*reading{},
		steps: map[*dataflow.Node][]step{}}
	for _, query := range queries {
		p.survey(query, timed)
	}
	return p
}

// flow is a logical node's rows: a node of the job, and where among its columns the logical ones are. Renaming,
// dropping and reordering columns so take no step of their own.
type flow struct {
	node    *dataflow.Node
	columns []*expr.Expr
}

// flowOf returns the flow of n, whose columns are the first ones of a node of the job.
func flowOf(n *plan.Node, node *dataflow.Node) flow { return flow{node, n.Refs()} }

// of rewrites a logical expression to read the job's node.
func (f flow) of(e *expr.Expr) *expr.Expr { return plan.Substitute(f.columns)(e) }

func (p *planner) plan(n *plan.Node) (flow, error) {
	switch op := n.Operator.(type) {
	case plan.Scan:
		return p.scan(n, op)
	case plan.Stream:
		if !slices.Contains(p.job.Nodes, op.Node) {
			return flow{}, n.Pos.Errorf("this table is a step of another job, and only a query that is added to that job can read it")
		}
		return flowOf(n, op.Node), nil
	case plan.OneRow:
		if p.oneRow == nil {
			p.oneRow = p.job.Scan(dataflow.Scan{Table: "VALUES", Source: oneRow{}})
		}
		return flow{node: p.oneRow}, nil
	case plan.Shared:
		return p.shared(op)
	case plan.Join:
		return p.join(n, op)
	case plan.Filter:
		return p.calc(n, n, n.Refs())
	case plan.Project:
		return p.calc(n, n.Input(), op.Exprs)
	case plan.Union:
		return p.union(n)
	}
	input, err := p.plan(n.Input())
	if err != nil {
		return flow{}, err
	}
	switch op := n.Operator.(type) {
	case plan.Unnest:
		return flowOf(n, input.node.Unnest(plan.At(input.columns, op.Carried), input.of(op.Collection), op.Outer)), nil
	case plan.Lookup:
		return p.lookup(n, op, input)
	case plan.Window:
		return p.window(n, op, input)
	case plan.Aggregate:
		return p.aggregate(n, op, input)
	case plan.Sort:
		return p.sort(n, op, input)
	case plan.Rank:
		return p.rank(n, op, input)
	case plan.Over:
		return p.over(n, op, input)
	case plan.Match:
		return p.match(n, op, input)
	}
	panic(fmt.Sprintf("the optimizer left a %T in the plan", n.Operator))
}

// calc plans n as expressions over some rows, in one step with the filter if those are a Filter's.
func (p *planner) calc(n, rows *plan.Node, exprs []*expr.Expr) (flow, error) {
	filter, filtered := rows.Operator.(plan.Filter)
	if filtered {
		rows = rows.Input()
	}
	input, err := p.plan(rows)
	if err != nil {
		return flow{}, err
	}
	columns := plan.Map(exprs, input.of)
	if !filtered && !slices.ContainsFunc(exprs, func(e *expr.Expr) bool { return !plan.IsColumn(e) }) {
		return flow{input.node, columns}, nil
	}
	condition := input.of(filter.Condition)
	return flowOf(n, p.once(input.node, "calc", append(slices.Clip(columns), condition), func() *dataflow.Node {
		return input.node.Calc(condition, columns, n.Names()...)
	})), nil
}

// exact returns a node of the job with just the columns of n.
func (p *planner) exact(n *plan.Node) (*dataflow.Node, error) {
	f, err := p.plan(n)
	if err != nil {
		return nil, err
	}
	if slices.EqualFunc(f.columns, f.node.Refs(), (*expr.Expr).Equal) && slices.Equal(n.Names(), types.Names(f.node.Columns)) {
		return f.node, nil
	}
	return f.node.Calc(nil, f.columns, n.Names()...), nil
}

func (p *planner) union(n *plan.Node) (flow, error) {
	inputs := make([]*dataflow.Node, len(n.Inputs))
	for i, input := range n.Inputs {
		var err error
		if inputs[i], err = p.exact(input); err != nil {
			return flow{}, err
		}
	}
	return flowOf(n, p.job.Union(inputs...)), nil
}
