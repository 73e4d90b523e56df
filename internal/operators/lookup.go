package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// LookupTable is the rows of a table by key. Once filled, any number of [Lookup] operators share it.
type LookupTable struct {
	keys        *state.Table
	values      []*column.Vector
	first, last []int32 // The rows of each key.
	next        []int32 // The next row with the same key, or -1.
	widest      int     // Of the values of a row, in bytes.
}

// NewLookupTable returns an empty table.
func NewLookupTable(keys, values []types.Type) *LookupTable {
	return &LookupTable{keys: state.NewTable(keys), values: column.NewVectors(values)}
}

// Reset empties a table that one operator has to itself.
func (t *LookupTable) Reset() {
	t.keys.Reset()
	t.widest = 0
	t.first, t.last, t.next = t.first[:0], t.last[:0], t.next[:0]
	for _, values := range t.values {
		values.Reset()
	}
}

// Add takes rows that are keys and then values. A row with a NULL in its key matches nothing, and is left out.
func (t *LookupTable) Add(b *column.Batch) {
	keys := b.Columns[:len(t.keys.Keys)]
	rows := slices.DeleteFunc(column.Sequence(nil, 0, b.Len), func(row int32) bool {
		return slices.ContainsFunc(keys, func(key *column.Vector) bool { return key.IsNull(int(row)) })
	})
	slots := t.keys.Insert(nil, keys, column.Hash(nil, keys, b.Len), rows)
	for len(t.first) < t.keys.Len() {
		t.first, t.last = append(t.first, -1), append(t.last, -1)
	}
	for _, slot := range slots {
		row := int32(len(t.next))
		if t.next = append(t.next, -1); t.first[slot] < 0 {
			t.first[slot] = row
		} else {
			t.next[t.last[slot]] = row
		}
		t.last[slot] = row
	}
	t.widest = max(t.widest, column.Widest(b.Columns[len(keys):]...))
	for i, values := range t.values {
		values.AppendRows(b.Columns[len(keys)+i], rows)
	}
}

// Lookup joins each row with those of a table that have its key. Its input ends with the key's columns, which the
// output replaces with the table's values. A key of one column may be coded.
type Lookup struct {
	timeless
	repeater
	table     *LookupTable
	condition *expr.Filter
	outer     bool

	flatKey column.Vector
	hashes  []uint64
	all     []int32
	entries []int32 // The first match of each entry of the key's dictionary.
	matches []int32 // For each input row, the next row of the table to pair it with.
	paired  []int32
	matched column.Bitmap // The input rows with a pair that met the condition.
	kept    []int32
	result  column.Batch
}

// NewLookup returns a Lookup with the given output. A pair must also meet condition, over the output, unless it is
// nil. If outer, a row with no pair is kept, with NULLs.
func NewLookup(table *LookupTable, output []types.Type, condition *expr.Expr, outer bool) *Lookup {
	l := &Lookup{repeater: repeater{out: column.NewBatch(output)}, table: table, outer: outer}
	if condition != nil {
		l.condition = expr.CompileFilter(condition)
	}
	return l
}

func (l *Lookup) carried() int { return len(l.out.Columns) - len(l.table.values) }

// Push implements [Operator].
func (l *Lookup) Push(b *column.Batch) error {
	l.begin(b, l.carried(), l.table.widest)
	l.matched = l.matched[:0]
	switch keys := b.Columns[l.carried():]; {
	case len(keys) != 1 || keys[0].Dictionary == nil:
		l.matches = l.find(l.matches, b.Len, keys...)
	case keys[0].Dictionary.Len() < b.Len:
		l.entries = l.find(l.entries, keys[0].Dictionary.Len(), keys[0].Dictionary)
		l.matches = column.Gather(l.matches[:0], l.entries, keys[0].Codes)
	default:
		l.flatKey.Retype(keys[0].Type)
		l.flatKey.AppendAll(keys[0])
		l.matches = l.find(l.matches, b.Len, &l.flatKey)
	}
	return nil
}

// find overwrites matches with the table's first row for each of n keys, or -1.
func (l *Lookup) find(matches []int32, n int, keys ...*column.Vector) []int32 {
	l.hashes, l.all = column.Hash(l.hashes, keys, n), column.Sequence(l.all, 0, n)
	matches = l.table.keys.Find(matches, keys, l.hashes, l.all)
	for row, slot := range matches {
		if slot >= 0 {
			matches[row] = l.table.first[slot]
		}
	}
	return matches
}

// Next implements [Operator].
func (l *Lookup) Next() (*column.Batch, error) {
	for {
		l.pair()
		rows := l.rows
		if l.fill(); l.condition == nil || l.out.Len == 0 {
			return nonEmpty(l.out)
		}
		if err := l.applyCondition(rows); err != nil || l.result.Len > 0 {
			return &l.result, err
		}
	}
}

// pair lists the next pairs. In an outer join with a condition, every row's pairs are followed by one with NULLs,
// which is kept only if none of the others was.
func (l *Lookup) pair() {
	for l.paired = l.paired[:0]; l.more(); {
		match := l.matches[l.row]
		if match >= 0 || l.outer {
			l.rows, l.paired = append(l.rows, int32(l.row)), append(l.paired, match)
		}
		if match >= 0 {
			l.matches[l.row] = l.table.next[match]
		}
		if match < 0 || l.matches[l.row] < 0 && (l.condition == nil || !l.outer) {
			l.row++
		}
	}
}

// fill makes the output of the pairs that are listed.
func (l *Lookup) fill() {
	for i, values := range l.repeat(l.carried()) {
		values.AppendRows(l.table.values[i], l.paired)
	}
}

func (l *Lookup) applyCondition(rows []int32) error {
	passed, err := l.condition.Select(l.out)
	l.kept = l.kept[:0]
	for i, row := range rows {
		passes := len(passed) > 0 && passed[0] == int32(i)
		if passes {
			passed = passed[1:]
		}
		if padding := l.paired[i] < 0; padding && !l.matched.Has(int(row)) || !padding && passes {
			l.matched.Add(int(row))
			l.kept = append(l.kept, int32(i))
		}
	}
	l.result.Select(l.out, l.kept)
	return err
}
