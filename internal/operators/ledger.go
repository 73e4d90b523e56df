package operators

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Remembered is the input by which an operator that stands before a sink is told, as it starts, of rows that the sink
// already has. At its first flush it emits what turns those into the rows that it has been given since.
const Remembered = 1

// Doubted is like [Remembered] for a sink of upserts that may have anything under those rows' keys.
const Doubted = 2

const (
	// MaxLedgerBytes bounds what a [Ledger] costs. Past it, the ledger is given up for good.
	MaxLedgerBytes = 32 << 20
	// Overflowed is the one section of a [Ledger] that has been given up.
	Overflowed = "overflowed"
)

// Ledger passes a changelog on and keeps the rows that it leaves, so that they can be retracted when an edit to the job
// changes them.
type Ledger struct {
	pending
	rows *WholeTable // Nil once it has overflowed.
	owed *NetChanges // Nil unless rows have been remembered, and the difference has yet to be emitted.
}

// NewLedger returns a Ledger.
func NewLedger(columns []types.Type) *Ledger { return &Ledger{rows: NewWholeTable(columns)} }

// Push implements [Operator].
func (l *Ledger) Push(b *column.Batch) error {
	if b.Input == Remembered {
		return l.remember(b)
	}
	if l.owed != nil {
		return l.owed.Push(b)
	}
	l.ready = b
	return l.record(b)
}

func (l *Ledger) remember(b *column.Batch) error {
	if l.owed == nil {
		l.owed = NewNetChanges(l.rows.columns)
	}
	retractions := column.Batch{Columns: b.Columns, Len: b.Len, Changes: make([]column.Change, b.Len)}
	for row := range retractions.Changes {
		retractions.Changes[row] = column.Delete
	}
	if err := l.rows.Push(b); err != nil {
		return err
	}
	return l.owed.Push(&retractions)
}

func (l *Ledger) record(b *column.Batch) error {
	if l.rows == nil {
		return nil
	}
	const bytesPerSlot = 32 // Of the table, the count and the marks.
	err, slots := l.rows.Push(b), l.rows.table.Len()
	// Rows that have been retracted come and go, so only the share of the living counts.
	if all := (&column.Batch{Columns: l.rows.table.Keys, Len: slots}).Size() + bytesPerSlot*slots; all*l.rows.living > MaxLedgerBytes*slots {
		l.rows = nil
	}
	return err
}

// Advance implements [Operator].
func (l *Ledger) Advance(s Signal) Signal {
	if l.owed != nil {
		l.owed.Advance(s)
	}
	return s
}

// Next implements [Operator].
func (l *Ledger) Next() (*column.Batch, error) {
	if l.owed == nil || l.owed.sign == 0 {
		return l.pending.Next()
	}
	b, err := l.owed.Next()
	if b == nil {
		l.owed = nil
		return nil, err
	}
	for row, change := range b.Changes { // Netting has parted the halves of any update.
		if b.Changes[row] = column.Insert; change.Retracts() {
			b.Changes[row] = column.Delete
		}
	}
	return b, l.record(b)
}

// Watermark implements [state.Keyed].
func (*Ledger) Watermark() int64 { return new(WholeTable).Watermark() }

// Save implements [state.Keyed].
func (l *Ledger) Save(saver state.Saver) {
	if l.rows != nil {
		l.rows.Save(saver)
	} else if saver.Section(Overflowed, false) {
		saver.Write(&column.Batch{Len: 1})
	}
}

// Restore implements [state.Keyed].
func (l *Ledger) Restore(section state.Section) error {
	if section.Name == Overflowed {
		l.rows = nil
		return nil
	}
	return l.rows.Restore(section)
}
