package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Stateful is an operator whose state is in snapshots.
type Stateful interface {
	Operator
	state.Keyed
}

// Expiring gives another operator a time to live: it forgets each key that has had no row for that long, at the
// latest after half as long again. Forgetting emits nothing. It moves the rest of the state to a new operator, so
// the operator inside needs no code for it. With no time to live it keeps no times, but can still be restored from
// a job that had one.
type Expiring struct {
	Stateful
	env       Env
	create    func(Env) Stateful
	ttlMillis int64
	touched   *state.Numbers // When each key last had a row.
	sweepAt   int64
	holding   bool // Rows have come since the last signal, and may be waiting for it.
}

// NewExpiring returns an Expiring round the operators that create makes, whose input starts with the given keys. A
// time to live of 0 is for ever.
func NewExpiring(env Env, keys []types.Type, ttlMillis int64, create func(Env) Stateful) *Expiring {
	return &Expiring{Stateful: create(env), env: env, create: create, ttlMillis: ttlMillis, touched: state.NewNumbers(keys)}
}

// Push implements [Operator].
func (e *Expiring) Push(b *column.Batch) error {
	if e.ttlMillis > 0 {
		if err := e.sweep(); err != nil {
			return err
		}
		now, slots := e.env.Now(), e.touched.Locate(b.Columns, b.Len)
		for _, slot := range slots {
			e.touched.Values[slot] = now
		}
		e.touched.TouchAll(slots)
		e.holding = true
	}
	return e.Stateful.Push(b)
}

// Advance implements [Operator].
func (e *Expiring) Advance(s Signal) Signal {
	e.holding = false
	return e.Stateful.Advance(s)
}

// Next implements [Operator].
func (e *Expiring) Next() (*column.Batch, error) {
	b, err := e.Stateful.Next()
	if b == nil && err == nil && e.ttlMillis > 0 {
		err = e.sweep()
	}
	return b, err
}

func (e *Expiring) sweep() error {
	now := e.env.Now()
	if now < e.sweepAt || e.holding {
		return nil
	}
	e.sweepAt = now + e.ttlMillis/2
	old := e.touched
	expired := func(slot int32) bool { return now-old.Values[slot] >= e.ttlMillis }
	living := slices.DeleteFunc(column.Sequence(nil, 0, old.Len()), expired)
	if len(living) == old.Len() {
		return nil
	}
	from := e.Stateful
	e.env.Watermark = from.Watermark()
	e.Stateful = e.create(e.env)
	err := state.Move(from, e.Stateful, func(b *column.Batch) []int32 {
		slots := old.Locate(b.Columns, b.Len)
		return slices.DeleteFunc(column.Sequence(nil, 0, b.Len), func(row int32) bool { return expired(slots[row]) })
	})
	e.touched = &state.Numbers{Keys: old.Keys, Values: make([]int64, len(living))}
	for i, slot := range old.Keep(living) {
		e.touched.Values[slot] = old.Values[living[i]]
	}
	return err
}

// touchedSection is the name of the section of times.
const touchedSection = "last touched"

// Save implements [state.Keyed].
func (e *Expiring) Save(saver state.Saver) {
	e.touched.Save(saver, touchedSection)
	e.Stateful.Save(saver)
}

// Restore implements [state.Keyed].
func (e *Expiring) Restore(section state.Section) error {
	switch batches := section.Batches; {
	case section.Name == touchedSection && e.ttlMillis == 0:
		return nil
	case section.Name == touchedSection:
		return e.touched.Restore(section)
	case e.ttlMillis > 0:
		section.Batches = func(yield func(*column.Batch, error) bool) {
			for b, err := range batches {
				if err == nil {
					e.adopt(b)
				}
				if !yield(b, err) {
					return
				}
			}
		}
	}
	return e.Stateful.Restore(section)
}

// adopt starts the clock for keys that were saved by a job with no time to live.
func (e *Expiring) adopt(b *column.Batch) {
	known, now := e.touched.Len(), e.env.Now()
	e.touched.Locate(b.Columns, b.Len)
	for slot := known; slot < e.touched.Len(); slot++ {
		e.touched.Values[slot] = now
	}
}
