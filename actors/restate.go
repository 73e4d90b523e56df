package actors

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/messages"
)

// restatements returns the steps that an edit has a partition drain before its first delivery. Each gives rows from
// the snapshot, and leads only to the steps that are owed them.
func (p *partition) restatements() (steps []*step) {
	estate := p.inheritance()
	for _, s := range p.steps {
		if heir := estate.Heirs[s.node]; heir.Fate == dataflow.Reconciled {
			input := operators.Remembered
			if heir.Doubted {
				input = operators.Doubted
			}
			rows := p.replay(s.node, heir.Saved.Name, s.node.Shown, input)
			steps = append(steps, &step{node: s.node, operator: rows, next: []*step{s}})
		} else if estate.Restating[s.node] {
			create := func(env operators.Env) operators.Stateful { return s.node.Operator(env).(operators.Stateful) }
			steps = append(steps, branch(s, p.replay(s.node, heir.Saved.Name, create, 0), estate.Told))
		}
	}
	return steps
}

// branch returns a step like s that leads only to the nodes that are told.
func branch(s *step, operator operators.Operator, told map[*dataflow.Node]bool) *step {
	narrow := &step{node: s.node, operator: operator}
	narrow.exits = slices.DeleteFunc(slices.Clone(s.exits), func(exit *router) bool { return !told[exit.edge.to.Head()] })
	for _, next := range s.next {
		if told[next.node] && next.node.State == "" {
			narrow.next = append(narrow.next, branch(next, next.operator, told))
		} else if told[next.node] {
			narrow.next = append(narrow.next, next)
		}
	}
	return narrow
}

// restate reports whether the restatements are done.
func (p *partition) restate() (done bool, err error) {
	for ; len(p.owed) > 0; p.owed = p.owed[1:] {
		if done, err := p.owed[0].drain(p.outlet); !done {
			return false, err
		}
	}
	return true, nil
}

// replayed is the current rows of some saved state. It restores a part at a time in an operator of its own, so that it
// needs no more memory than that part did.
type replayed struct {
	consumer
	parts   []*messages.Part
	restore func(*messages.Part) (operators.Stateful, error)
	current operators.Stateful
	input   int
	out     column.Batch
}

func (p *partition) replay(node *dataflow.Node, name string, create func(operators.Env) operators.Stateful, input int) *replayed {
	env := p.envOf(node, p.letters)
	env.Now = func() int64 { return 0 } // So that nothing expires.
	return &replayed{parts: p.partsOf(name), input: input, restore: func(part *messages.Part) (operators.Stateful, error) {
		operator := create(env)
		return operator, p.shareOf(node).Restore(p.ctx, p.host.Chunks, []*messages.Part{part}, operator)
	}}
}

func (r *replayed) Next() (b *column.Batch, err error) {
	for {
		if r.current != nil {
			if b, err = r.current.Next(); b != nil {
				r.out = *b
				r.out.Input = r.input
				return &r.out, nil
			}
		}
		if r.current = nil; err != nil || len(r.parts) == 0 {
			return nil, err
		}
		if r.current, err = r.restore(r.parts[0]); err != nil {
			return nil, err
		}
		r.parts = r.parts[1:]
		r.current.(operators.Restater).Restate()
	}
}
