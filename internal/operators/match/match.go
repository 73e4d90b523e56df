// Package match is the operator of MATCH_RECOGNIZE. It keeps each key's rows for package pattern to search, and
// computes conditions and measures from them. Its input is in order already. Start at [Operator].
package match

import (
	"errors"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/pattern"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// Spec describes an [Operator].
type Spec struct {
	Columns    []types.Type // Of the input.
	Keys       int          // How many leading columns are the key.
	Time       int          // The column that WITHIN measures, in its own ticks; -1 for none.
	Pattern    pattern.Pattern
	Conditions []Condition // By element.
	Terms      []Term
	Emitted    []int // The terms that follow the keys in the output.
	Final      bool  // No input follows the end, and watermarks mean nothing.
}

// Operator emits a row for each match. Its state is each key's rows from the first that may yet start one, and a
// restore searches those again.
type Operator struct {
	Spec
	tester
	automaton  *pattern.Automaton
	rows       *state.Rows
	keys       *state.Keys
	partitions []partition // By key.
	terms      []*term     // Those of the conditions, and then the emitted ones.
	emitted    []*term
	deadlines  windowing.Timers[int32]
	now        int64

	stirred []int32 // The keys to search.
	done    int     // How many of those have been.
	matched []int32 // The key of each match in the output.
	out     column.Batch
}

// partition is the state of one key.
type partition struct {
	pattern.Search
	rows          []int32
	base, trimmed int // The position of rows[0], and that of the first which has not been freed.
	stirred       bool
	hasDeadline   bool
}

func (p *partition) row(position int) int32 { return p.rows[position-p.base] }

// New returns an Operator.
func New(spec Spec) *Operator {
	o := &Operator{Spec: spec, automaton: pattern.NewAutomaton(spec.Pattern), rows: state.NewRows(spec.Columns),
		keys: state.NewKeys(spec.Columns[:spec.Keys]), now: windowing.Beginning}
	if spec.Time >= 0 {
		o.times = o.rows.Columns[spec.Time]
	}
	for _, given := range spec.Conditions {
		o.conditions = append(o.conditions, o.newCondition(given))
	}
	o.out.Columns = column.NewVectors(spec.Columns[:spec.Keys])
	for _, i := range spec.Emitted {
		t := o.newTerm(i)
		o.emitted, o.out.Columns = append(o.emitted, t), append(o.out.Columns, t.values[0])
	}
	return o
}

func (o *Operator) newTerm(i int) *term {
	o.terms = append(o.terms, newTerm(o.Terms[i], o.rows.Columns))
	return o.terms[len(o.terms)-1]
}

func (o *Operator) newCondition(given Condition) (c condition) {
	if given.Column >= 0 {
		c.own = o.rows.Columns[given.Column]
	}
	if given.Rest != nil {
		c.rest, c.operand = expr.Compile(given.Rest), column.Batch{Len: 1, Columns: make([]*column.Vector, len(o.Terms))}
		for i := range given.Rest.Columns() {
			t := o.newTerm(i)
			c.terms, c.operand.Columns[i] = append(c.terms, t), t.values[0]
		}
	}
	return c
}

// Push implements [operators.Operator].
func (o *Operator) Push(b *column.Batch) error {
	if o.times != nil && b.Columns[o.Spec.Time].HasNulls() {
		return errors.New("WITHIN cannot measure a match whose time is NULL; filter such rows out")
	}
	first, keys := o.rows.AppendAll(b.Columns, b.Len), o.keys.Locate(b.Columns, b.Len)
	o.partitions = column.Extend(o.partitions, o.keys.Len())
	for i, key := range keys {
		o.partitions[key].rows = append(o.partitions[key].rows, first+int32(i))
		o.stir(key)
	}
	return nil
}

func (o *Operator) stir(key int32) {
	if p := &o.partitions[key]; !p.stirred {
		p.stirred, o.stirred = true, append(o.stirred, key)
	}
}

// Advance implements [operators.Operator].
func (o *Operator) Advance(s operators.Signal) operators.Signal {
	if !o.Final || s.Watermark == windowing.End {
		o.now = s.Watermark
	}
	for key, due := o.deadlines.Pop(o.now); due; key, due = o.deadlines.Pop(o.now) {
		o.partitions[key].hasDeadline = false
		o.stir(key)
	}
	return s
}

// Next implements [operators.Operator].
func (o *Operator) Next() (*column.Batch, error) {
	o.out.Reset()
	for o.matched = o.matched[:0]; o.done < len(o.stirred) && len(o.matched) < column.BatchRows; {
		if err := o.search(o.stirred[o.done]); err != nil {
			return nil, err
		}
	}
	if o.out.Len = len(o.matched); o.out.Len == 0 {
		o.stirred, o.done = o.stirred[:0], 0
		o.tidy()
		return nil, nil
	}
	for i, key := range o.keys.Keys {
		o.out.Columns[i].AppendRows(key, o.matched)
	}
	for _, t := range o.emitted {
		if err := t.answer(); err != nil {
			return nil, err
		}
	}
	return &o.out, nil
}

// search finds a key's next match, or else is done with the key.
func (o *Operator) search(key int32) error {
	p := &o.partitions[key]
	o.key, o.partition = key, p
	m, err := o.automaton.Next(&p.Search, &o.tester, p.base+len(p.rows), o.now)
	if err != nil {
		return err
	}
	if m == nil {
		p.stirred, o.done = false, o.done+1
		o.trim(key, p)
		o.setDeadline(key, p)
		return nil
	}
	for _, t := range o.emitted {
		t.ask(key, p, m)
	}
	o.matched = append(o.matched, key)
	return nil
}

// trim frees the rows before a key's search.
func (o *Operator) trim(key int32, p *partition) {
	for _, t := range o.terms {
		t.release(key, p, p.Start)
	}
	for ; p.trimmed < p.Start; p.trimmed++ {
		o.rows.Free(p.row(p.trimmed))
	}
	if freed := p.Start - p.base; 2*freed >= len(p.rows) {
		p.rows, p.base = slices.Delete(p.rows, 0, freed), p.Start
	}
}

func (o *Operator) setDeadline(key int32, p *partition) {
	if o.Pattern.Within > 0 && len(p.rows) > 0 && !p.hasDeadline {
		p.hasDeadline = true
		o.deadlines.Set(o.times.Ints[p.row(p.Start)]+o.Pattern.Within, key)
	}
}

// tidy frees dead rows, and the keys that have no others, once they outnumber the living.
func (o *Operator) tidy() {
	if o.Final && o.now == windowing.End && o.rows.Born() > 0 {
		*o = *New(o.Spec)
	}
	if !o.rows.Sparse() {
		return
	}
	moved := make([]int32, o.rows.Born())
	for row, old := range o.rows.Compact() {
		moved[old] = int32(row)
	}
	var living []int32
	for key := range o.partitions {
		p := &o.partitions[key]
		if p.rows, p.base = slices.Delete(p.rows, 0, p.Start-p.base), p.Start; len(p.rows) > 0 {
			p.rows, living = column.Gather(p.rows[:0], moved, p.rows), append(living, int32(key))
		}
	}
	for _, t := range o.terms {
		t.forget()
	}
	if state.Sparse(len(living), len(o.partitions)) {
		o.keep(living)
	}
}

func (o *Operator) keep(living []int32) {
	old := o.partitions
	o.partitions, o.deadlines = make([]partition, len(living)), windowing.Timers[int32]{}
	for i, key := range o.keys.Keep(living) {
		p := &o.partitions[key]
		*p = old[living[i]]
		p.hasDeadline = false
		o.setDeadline(key, p)
	}
}

// Watermark implements [state.Keyed]. It is the sort before this operator that judges rows by one.
func (*Operator) Watermark() int64 { return windowing.Beginning }

// Save implements [state.Keyed].
func (o *Operator) Save(saver state.Saver) { o.rows.Save(saver, "rows") }

// Restore implements [state.Keyed].
func (o *Operator) Restore(section state.Section) error { return state.Replay(section, o.Push) }
