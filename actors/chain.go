package actors

import (
	"errors"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/spill"
)

// port is where a chain's output goes: a task's outlet, or the outbox of a source's lane.
type port interface {
	rows(output int, pooled *column.Batch)
	watermark(e *edge, millis int64)
	paused() bool
}

// step is one operator of a stage, with those that are fused to it. Output is pulled depth first, so a step has at
// most one batch in hand, and the whole tree can pause between any two.
type step struct {
	node     *dataflow.Node
	operator operators.Operator
	keyed    *spill.Operator // The operator, if it has state.
	next     []*step
	exits    []*router

	signal    operators.Signal
	signalled bool // The signal has yet to be passed on.

	rowsIn, rowsOut uint64 // Since they were last collected.
}

// newChain returns the steps of a stage, its head first. operatorFor is asked first for each node's operator.
func (g *Generation) newChain(s *stage, letters *deadLetters, operatorFor func(*dataflow.Node) operators.Operator) ([]*step, error) {
	var steps []*step
	stepOf := map[*dataflow.Node]*step{}
	for _, node := range s.Nodes {
		operator, err := g.newOperator(node, letters, operatorFor)
		if err != nil {
			return nil, err
		}
		added := &step{node: node, operator: operator}
		if len(steps) > 0 {
			stepOf[node.Inputs[0]].next = append(stepOf[node.Inputs[0]].next, added)
		}
		steps, stepOf[node] = append(steps, added), added
	}
	for _, e := range s.out {
		if e.node != nil {
			stepOf[e.node].exits = append(stepOf[e.node].exits, newRouter(e, g.keyGroups()))
		}
	}
	if g.host.BatchRows > 0 {
		steps = append([]*step{{operator: operators.NewRelay(g.host.BatchRows), node: &dataflow.Node{}, next: steps[:1:1]}}, steps...)
	}
	return steps, nil
}

func (g *Generation) newOperator(node *dataflow.Node, letters *deadLetters, operatorFor func(*dataflow.Node) operators.Operator) (operators.Operator, error) {
	if operatorFor != nil {
		if operator := operatorFor(node); operator != nil {
			return operator, nil
		}
	}
	create := node.Operator
	if node.Side != nil {
		var err error
		if create, err = g.side(node.Side, letters); err != nil {
			return nil, err
		}
	}
	if create == nil {
		return operators.NewRelay(0), nil
	}
	return create(g.envOf(node, letters)), nil
}

func (g *Generation) envOf(node *dataflow.Node, letters *deadLetters) operators.Env {
	return operators.Env{Watermark: g.restoredWatermark(node), Now: nowMillis, Late: letters.lateRow, Context: g.ctx}
}

func nowMillis() int64 { return time.Now().UnixMilli() }

func (s *step) push(b *column.Batch) error {
	s.rowsIn += uint64(b.Len)
	return s.blame(s.operator.Push(b))
}

func (s *step) advance(signal operators.Signal) {
	s.signal, s.signalled = s.operator.Advance(signal), true
}

// blame marks an operator's errors as permanent: unless a table or the disk was out of reach, it would fail again.
func (s *step) blame(err error) error {
	if err == nil || s.node.Operator == nil && s.node.Side == nil || errors.Is(err, connectors.ErrUnreachable) || errors.Is(err, spill.ErrDisk) {
		return err
	}
	return permanent{err}
}

// drain moves output along until there is none, or the port is paused.
func (s *step) drain(out port) (done bool, err error) {
	for {
		for _, next := range s.next {
			if done, err := next.drain(out); !done {
				return false, err
			}
		}
		if out.paused() {
			return false, nil
		}
		b, err := s.operator.Next()
		switch {
		case err != nil:
			return false, s.blame(err)
		case b != nil:
			if err := s.pass(b, out); err != nil {
				return false, err
			}
		case s.signalled:
			s.passSignal(out)
		case s.keyed != nil && s.keyed.Sweeping():
			s.advance(s.keyed.Given())
		default:
			return true, nil
		}
	}
}

func (s *step) pass(b *column.Batch, out port) error {
	s.rowsOut += uint64(b.Len)
	for _, next := range s.next {
		if err := next.push(b); err != nil {
			return err
		}
	}
	for _, exit := range s.exits {
		exit.route(b, out)
	}
	return nil
}

func (s *step) passSignal(out port) {
	s.signalled = false
	for _, next := range s.next {
		next.advance(s.signal)
	}
	for _, exit := range s.exits {
		out.watermark(exit.edge, s.signal.Watermark)
	}
}
