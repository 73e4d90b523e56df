package planner

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/sql/plan"
)

// step is a node of the job, and what it computes from its input.
type step struct {
	kind  string
	exprs []*expr.Expr
	node  *dataflow.Node
}

// once builds a step unless the job has it already, as it does when a subquery is written out twice. The kind and
// the expressions, of which some can be nil, must say all that the step does.
func (p *planner) once(input *dataflow.Node, kind string, exprs []*expr.Expr, build func() *dataflow.Node) *dataflow.Node {
	for _, known := range p.steps[input] {
		if known.kind == kind && slices.EqualFunc(known.exprs, exprs, (*expr.Expr).Equal) {
			return known.node
		}
	}
	node := build()
	if !slices.ContainsFunc(exprs, expr.Varies) {
		p.steps[input] = append(p.steps[input], step{kind, exprs, node})
	}
	return node
}

func (p *planner) shared(op plan.Shared) (_ flow, err error) {
	r := p.commons[op.Common]
	if r.node == nil {
		if r.flow, err = p.plan(op.Query); err != nil {
			return flow{}, err
		}
	}
	return flow{r.node, plan.Map(op.Columns, func(offered int) *expr.Expr { return r.columns[slices.Index(op.Kept, offered)] })}, nil
}
