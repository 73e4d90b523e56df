package upsert

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// Shown restates the rows of a [Net] that was saved with the same key and perhaps other columns. From the first
// column whose type has changed, they are NULL.
type Shown struct {
	*Net
	columns []types.Type
	keys    int
	out     *column.Batch
}

// NewShown returns a Shown whose rows have the given columns.
func NewShown(columns []types.Type, keys int) *Shown {
	return &Shown{NewNet(operators.Env{}, columns, keys, false, 0), columns, keys, column.NewBatch(columns)}
}

// Restore implements [state.Keyed]. It takes one section.
func (s *Shown) Restore(section state.Section) error {
	for b, err := range section.Batches {
		if err != nil {
			return err
		}
		var saved []types.Type
		for _, v := range b.Columns[:s.store.SavedWidth(b)] {
			saved = append(saved, v.Type)
		}
		s.Net = NewNet(operators.Env{}, saved, s.keys, false, 0)
		break
	}
	return s.Net.Restore(section)
}

// Next implements [operators.Operator].
func (s *Shown) Next() (*column.Batch, error) {
	b, err := s.Net.Next()
	if b == nil {
		return nil, err
	}
	s.out.Reset()
	same := true
	for i, v := range s.out.Columns {
		if same = same && i < len(b.Columns) && b.Columns[i].Type.Equal(v.Type); same {
			v.AppendAll(b.Columns[i])
		} else {
			v.PadNulls(b.Len)
		}
	}
	s.out.Len = b.Len
	return s.out, nil
}

// perhapsShown is the note on a row that is emitted again even if it has not changed.
const perhapsShown = 2

// remember notes rows that the sink has, and that count for nothing unless they come again.
func (n *Net) remember(b *column.Batch) {
	shown := int64(1)
	if b.Input == operators.Doubted {
		shown = perhapsShown
	}
	for _, id := range n.add(b) {
		slot := n.store.Slot(id)
		n.touch(slot)
		n.shown[slot], n.store.Notes[writtenNote][id] = id+1, n.now()
		n.mark(id, shown)
	}
}
