package aggregate

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// chains threads entries, numbered from 0, into one list for each slot, with no allocation for a slot or an entry.
type chains struct {
	newest   []int32 // By slot; -1 for none.
	previous []int32 // By entry.
}

func (c *chains) grow(slots int) {
	for len(c.newest) < slots {
		c.newest = append(c.newest, -1)
	}
}

func (c *chains) reset() { c.newest, c.previous = c.newest[:0], c.previous[:0] }

// link adds the next entry to a slot.
func (c *chains) link(slot int32) {
	c.previous = append(c.previous, c.newest[slot])
	c.newest[slot] = int32(len(c.previous) - 1)
}

// appendEntries appends a slot's entries that are numbered from first on, oldest first.
func (c *chains) appendEntries(entries []int32, slot, first int32) []int32 {
	start := len(entries)
	for entry := c.newest[slot]; entry >= first; entry = c.previous[entry] {
		entries = append(entries, entry)
	}
	for i, j := start, len(entries)-1; i < j; i, j = i+1, j-1 {
		entries[i], entries[j] = entries[j], entries[i]
	}
	return entries
}

// endLists appends a list to into for each slot, and overwrites entries with those that its children must then get.
func (c *chains) endLists(entries, slots []int32, first int32, into *column.Vector) []int32 {
	entries = entries[:0]
	base := into.Children[0].Len()
	for _, slot := range slots {
		entries = c.appendEntries(entries, slot, first)
		into.Offsets = append(into.Offsets, base+len(entries))
	}
	return entries
}

// nullIfEmpty marks the empty ones among the last n lists as NULL.
func nullIfEmpty(lists *column.Vector, n int) {
	for row := lists.Len() - n; row < lists.Len(); row++ {
		if lists.Offsets[row] == lists.Offsets[row+1] {
			lists.Nulls.Add(row)
		}
	}
}

// elements is scratch space for treating the elements of lists as rows.
type elements struct{ slots, rows []int32 }

func (e *elements) of(slots, rows []int32, lists *column.Vector) (elementSlots, elementRows []int32) {
	e.slots, e.rows = e.slots[:0], e.rows[:0]
	for i, row := range rows {
		for element := lists.Offsets[row]; element < lists.Offsets[row+1]; element++ {
			e.slots, e.rows = append(e.slots, slots[i]), append(e.rows, int32(element))
		}
	}
	return e.slots, e.rows
}

// list keeps every value, in order.
type list struct {
	chains
	store     *column.Vector // By entry.
	keepEmpty bool
	elements  elements
	entries   []int32
}

func listCall(arg *expr.Expr, result types.Type, wrap func(*list) accumulator) *Call {
	return &Call{Type: result, Arg: arg, partial: types.Array(arg.Type), ordered: true,
		create: func() accumulator { return wrap(&list{store: column.New(arg.Type)}) }}
}

func bindArray(r Request) *Call {
	call := listCall(r.Args[0], types.Array(r.Args[0].Type), func(l *list) accumulator { return l })
	call.keepNulls = r.Nulls != IgnoreNulls
	return call
}

// bindSparkList skips NULLs, and gives an empty array where ARRAY_AGG gives NULL.
func bindSparkList(r Request) *Call {
	return listCall(r.Args[0], types.Array(r.Args[0].Type), func(l *list) accumulator {
		l.keepEmpty = true
		return l
	})
}

func (l *list) reset() {
	l.chains.reset()
	l.store.Reset()
}

func (l *list) add(slots, rows []int32, values *column.Vector) error {
	for _, slot := range slots {
		l.link(slot)
	}
	l.store.AppendRows(values, rows)
	return nil
}

func (l *list) combine(slots, rows []int32, partials *column.Vector) error {
	slots, rows = l.elements.of(slots, rows, partials)
	return l.add(slots, rows, partials.Children[0])
}

func (l *list) export(slots []int32, into *column.Vector) {
	l.entries = l.endLists(l.entries, slots, 0, into)
	into.Children[0].AppendRows(l.store, l.entries)
}

func (l *list) result(slots []int32, into *column.Vector) error {
	l.export(slots, into)
	if !l.keepEmpty {
		nullIfEmpty(into, len(slots))
	}
	return nil
}

// joined is LISTAGG.
type joined struct {
	*list
	separator []byte
}

func bindJoined(r Request) *Call {
	separator := []byte(",")
	if len(r.Args) == 2 {
		value, constant := r.Args[1].ConstantValue()
		if !constant || !value.Type.IsText() {
			return nil
		}
		separator = value.Bytes(0)
	}
	if !r.Args[0].Type.IsText() {
		return nil
	}
	return listCall(r.Args[0], types.String, func(l *list) accumulator { return joined{l, separator} })
}

func (j joined) result(slots []int32, into *column.Vector) error {
	for _, slot := range slots {
		j.entries = j.appendEntries(j.entries[:0], slot, 0)
		if len(j.entries) == 0 {
			into.AppendNull()
			continue
		}
		for i, entry := range j.entries {
			if i > 0 {
				into.Data = append(into.Data, j.separator...)
			}
			into.Data = append(into.Data, j.store.Bytes(int(entry))...)
		}
		into.EndString()
	}
	return nil
}
