package match

import (
	"github.com/millrace-engine/millrace/internal/aggregate"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/pattern"
	"github.com/millrace-engine/millrace/internal/types"
)

// Term is a value that is taken from the rows of a match.
type Term struct {
	Kind    TermKind
	Type    types.Type
	Element int   // Whose rows, or [pattern.All].
	Offset  int   // From the first or the last.
	Inputs  []int // The column of the value, or those of the call's inputs.
	Call    *aggregate.Call
}

// TermKind is what a term takes.
type TermKind uint8

// The kinds of term.
const (
	Last TermKind = iota
	First
	Aggregate
	Decided // The time at which the match was certain, which is never behind the watermark.
)

// term computes a [Term] for some mappings: it is asked about each, and then answers for them all.
type term struct {
	Term
	inputs []*column.Vector
	values []*column.Vector // Just one.
	rows   []int32

	// An aggregate slides over each key's rows, so that a loop which gains a row costs one step.
	running *aggregate.Running
	covered []pattern.Span // By key.
	steps   []aggregate.Step
}

func newTerm(given Term, stored []*column.Vector) *term {
	t := &term{Term: given, values: column.NewVectors([]types.Type{given.Type})}
	for _, input := range given.Inputs {
		t.inputs = append(t.inputs, stored[input])
	}
	t.forget()
	return t
}

// forget drops all that refers to rows or keys by number.
func (t *term) forget() {
	if t.Kind == Aggregate {
		t.running, t.covered, t.steps = aggregate.NewRunning(aggregate.Calls{t.Call}, aggregate.Sliding), nil, t.steps[:0]
	}
}

func (t *term) ask(key int32, p *partition, m pattern.Mapping) {
	switch span := m.Of(t.Element); {
	case t.Kind == Aggregate:
		t.cover(key, p, span)
		t.steps = append(t.steps, aggregate.Step{Slot: key, Op: aggregate.Emit})
	case t.Kind == Decided:
		t.values[0].Ints = append(t.values[0].Ints, p.Decided)
	case t.Offset >= span.End-span.First:
		t.rows = append(t.rows, -1)
	case t.Kind == First:
		t.rows = append(t.rows, p.row(span.First+t.Offset))
	default:
		t.rows = append(t.rows, p.row(span.End-1-t.Offset))
	}
}

// cover makes a key's aggregate hold the given rows.
func (t *term) cover(key int32, p *partition, span pattern.Span) {
	t.covered = column.Extend(t.covered, int(key)+1)
	held := &t.covered[key]
	if span.First < held.First || span.End < held.End {
		t.release(key, p, held.End)
	} else {
		t.release(key, p, span.First)
	}
	if held.First == held.End {
		*held = pattern.Span{First: span.First, End: span.First}
	}
	for ; held.End < span.End; held.End++ {
		t.steps = append(t.steps, aggregate.Step{Slot: key, Row: p.row(held.End), Op: aggregate.Add})
	}
}

// release takes the rows before a position out of a key's aggregate.
func (t *term) release(key int32, p *partition, position int) {
	if int(key) < len(t.covered) {
		for held := &t.covered[key]; held.First < min(position, held.End); held.First++ {
			t.steps = append(t.steps, aggregate.Step{Slot: key, Row: p.row(held.First), Op: aggregate.Retract})
		}
	}
}

// answer appends a value for each time that it was asked.
func (t *term) answer() (err error) {
	switch t.Kind {
	case Aggregate:
		t.running.Grow(len(t.covered))
		err, t.steps = t.running.Play(t.steps, t.inputs, t.values), t.steps[:0]
	case First, Last:
		t.values[0].AppendRows(t.inputs[0], t.rows)
		t.rows = t.rows[:0]
	}
	return err
}
