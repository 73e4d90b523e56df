package operators

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

// Matches is a [Lookup] that gives each row once, whole and followed by an array of all that it matched, so that a
// later step can keep that for the row's retraction. Its keys must be flat.
type Matches struct {
	timeless
	lookup       *Lookup
	in           *column.Batch
	done         int     // How many rows of the input have been given.
	rows, paired []int32 // The pairs that have been found for the others.
	lists        *column.Vector
	part, out    column.Batch
}

// NewMatches returns a Matches whose arrays are of rows of the table's values. pairs and condition are the output
// and the condition of [NewLookup].
func NewMatches(table *LookupTable, array types.Type, pairs []types.Type, condition *expr.Expr) *Matches {
	return &Matches{lookup: NewLookup(table, pairs, condition, false), lists: column.New(array)}
}

// Push implements [Operator].
func (m *Matches) Push(b *column.Batch) error {
	m.in, m.done = b, 0
	return m.lookup.Push(b)
}

// Next implements [Operator].
func (m *Matches) Next() (*column.Batch, error) {
	if m.in == nil || m.done == m.in.Len {
		m.in = nil
		return nil, nil
	}
	for m.lookup.row == m.done {
		if err := m.findPairs(); err != nil {
			return nil, err
		}
	}
	rows, first := m.in, m.done
	if m.done = m.lookup.row; m.done-first < m.in.Len {
		m.part.Select(m.in, column.Sequence(nil, first, m.done))
		rows = &m.part
	}
	m.pack(first, m.done)
	return extend(&m.out, rows, rows.Columns, m.lists), nil
}

// findPairs adds the next pairs that meet the condition.
func (m *Matches) findPairs() error {
	l := m.lookup
	l.pair()
	rows := l.rows
	if l.condition == nil || len(rows) == 0 {
		m.rows, m.paired, l.rows = append(m.rows, rows...), append(m.paired, l.paired...), rows[:0]
		return nil
	}
	l.fill()
	passed, err := l.condition.Select(l.out)
	m.rows, m.paired = column.Gather(m.rows, rows, passed), column.Gather(m.paired, l.paired, passed)
	return err
}

// pack makes the arrays of the rows from first up to end. The row after those can have pairs already, which wait.
func (m *Matches) pack(first, end int) {
	m.lists.Reset()
	packed := 0
	for row := first; row < end; row++ {
		for packed < len(m.rows) && int(m.rows[packed]) == row {
			packed++
		}
		m.lists.Offsets = append(m.lists.Offsets, packed)
	}
	for i, field := range m.lists.Children[0].Children {
		field.AppendRows(m.lookup.table.values[i], m.paired[:packed])
	}
	m.rows, m.paired = slices.Delete(m.rows, 0, packed), slices.Delete(m.paired, 0, packed)
}
