package aggregate

import (
	"errors"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// intExtreme is MIN or MAX of integers and times, which are common enough to be spared the generality of a pick.
type intExtreme struct {
	cells[int64]
	least bool
}

func (e *intExtreme) add(slots, rows []int32, values *column.Vector) error {
	var flip int64 // Complementing reverses the order, so that one loop serves both.
	if e.least {
		flip = -1
	}
	for i, slot := range slots {
		if value := values.Ints[rows[i]]; value^flip > e.values[slot]^flip || !e.seen[slot] {
			e.values[slot], e.seen[slot] = value, true
		}
	}
	return nil
}

func (e *intExtreme) combine(slots, rows []int32, partials *column.Vector) error {
	return e.add(slots, rows, partials)
}

func (e *intExtreme) export(slots []int32, into *column.Vector) {
	into.Ints = e.appendTo(into.Ints, into, slots)
}

func (e *intExtreme) result(slots []int32, into *column.Vector) error {
	e.export(slots, into)
	return nil
}

// preference reports whether row i of a should replace row j of b, which arrived before it.
type preference func(a *column.Vector, i int, b *column.Vector, j int) bool

func byValue(sign int) preference {
	return func(a *column.Vector, i int, b *column.Vector, j int) bool {
		return sign*column.Compare(a, i, b, j) > 0
	}
}

func byArrival(last bool) preference {
	return func(*column.Vector, int, *column.Vector, int) bool { return last }
}

// pick keeps one value of any type for each slot. Values are appended to a store, which is rewritten when most of
// it has been replaced.
type pick struct {
	prefer  preference
	store   *column.Vector
	kept    []int32 // The row of store, or -1. Within add, -2-i stands for leaders[i].
	leaders []int32 // The best rows of the batch in hand, so that only those are copied.
	led     []int32 // Their slots.
	rows    []int32
}

func newPick(t types.Type, prefer preference) *pick {
	return &pick{prefer: prefer, store: column.New(t)}
}

func (p *pick) grow(slots int) {
	for len(p.kept) < slots {
		p.kept = append(p.kept, -1)
	}
}

func (p *pick) reset() {
	p.kept = p.kept[:0]
	p.store.Reset()
}

func (p *pick) add(slots, rows []int32, values *column.Vector) error {
	p.leaders, p.led = p.leaders[:0], p.led[:0]
	for i, slot := range slots {
		switch kept, row := p.kept[slot], rows[i]; {
		case kept < -1:
			if p.prefer(values, int(row), values, int(p.leaders[-2-kept])) {
				p.leaders[-2-kept] = row
			}
		case kept == -1 || p.prefer(values, int(row), p.store, int(kept)):
			p.kept[slot] = int32(-2 - len(p.leaders))
			p.leaders, p.led = append(p.leaders, row), append(p.led, slot)
		}
	}
	stored := p.store.Len()
	for i, slot := range p.led {
		p.kept[slot] = int32(stored + i)
	}
	p.store.AppendRows(values, p.leaders)
	if state.Sparse(len(p.kept), p.store.Len()) {
		p.compact()
	}
	return nil
}

func (p *pick) compact() {
	old := p.store
	p.store = column.New(old.Type)
	p.store.AppendRows(old, p.kept)
	for slot, kept := range p.kept {
		if kept >= 0 {
			p.kept[slot] = int32(slot)
		}
	}
}

func (p *pick) combine(slots, rows []int32, partials *column.Vector) error {
	return p.add(slots, rows, partials)
}

func (p *pick) export(slots []int32, into *column.Vector) {
	p.rows = column.Gather(p.rows[:0], p.kept, slots)
	into.AppendRows(p.store, p.rows)
}

func (p *pick) result(slots []int32, into *column.Vector) error {
	p.export(slots, into)
	return nil
}

// fieldPick picks a row, and gives its first field as the result.
type fieldPick struct{ *pick }

func pickField(row *expr.Expr, prefer preference) *Call {
	return &Call{Type: row.Type.Fields[0].Type, Arg: row, partial: row.Type, ordered: true, reversal: reversal{prefer: prefer, inField: true},
		create: func() accumulator { return fieldPick{newPick(row.Type, prefer)} }}
}

func (p fieldPick) result(slots []int32, into *column.Vector) error {
	p.rows = column.Gather(p.rows[:0], p.kept, slots)
	into.AppendRows(p.store.Children[0], p.rows)
	return nil
}

var errManyValues = errors.New("a subquery that is used as a value gave more than one row; aggregate it, or add LIMIT 1")

// single is SINGLE_VALUE: a pick that remembers how many rows it had to choose from.
type single struct {
	fieldPick
	count count
}

func bindSingle(r Request) *Call {
	arg := row(r.Args[0])
	return &Call{Type: r.Args[0].Type, Arg: arg, partial: types.Tuple(arg.Type, types.BigInt), reversal: reversal{arrival: onlyArrival},
		create: func() accumulator { return &single{fieldPick: fieldPick{newPick(arg.Type, byArrival(false))}} }}
}

func (s *single) grow(slots int) { s.pick.grow(slots); s.count.grow(slots) }
func (s *single) reset()         { s.pick.reset(); s.count.reset() }

func (s *single) add(slots, rows []int32, values *column.Vector) error {
	return errors.Join(s.pick.add(slots, rows, values), s.count.add(slots, rows, values))
}

func (s *single) combine(slots, rows []int32, partials *column.Vector) error {
	return errors.Join(s.pick.add(slots, rows, partials.Children[0]), s.count.combine(slots, rows, partials.Children[1]))
}

func (s *single) export(slots []int32, into *column.Vector) {
	for _, slot := range slots {
		if s.count.counts[slot] == 0 {
			into.AppendNull()
			continue
		}
		into.Children[0].AppendRow(s.store, int(s.kept[slot]))
		into.Children[1].Ints = append(into.Children[1].Ints, s.count.counts[slot])
	}
}

func (s *single) result(slots []int32, into *column.Vector) error {
	for _, slot := range slots {
		if s.count.counts[slot] > 1 {
			return errManyValues
		}
	}
	return s.fieldPick.result(slots, into)
}
