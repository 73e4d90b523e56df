package join

import (
	"cmp"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/windowing"
)

// Temporal joins each left row with the version of its key that the right input had at the row's time.
//
// The rows of both sides wait until the watermark passes them, and are then replayed in order of time against a table
// of each key's current version. A row that is behind its watermark takes its turn at that watermark instead. If it
// is a left row and the version that it needs has been replaced by then, it is late.
type Temporal struct {
	core
	late      func(*column.Batch, int) error
	watermark int64
	latest    int64                             // The last turn of any row.
	waiting   [2]windowing.OrderedTimers[int32] // By turn, and then as they came.

	due  []int32 // The left rows in hand.
	keys *column.Batch
}

// The notes of a temporal join's rows.
const (
	turnNote    = iota
	deletesNote // Only on the right.
)

// NewTemporal returns a Temporal, of the kind Inner or Left. Each right row replaces or deletes the version of its key,
// and its -U rows are ignored.
func NewTemporal(env operators.Env, spec Spec) *Temporal {
	keys := len(spec.NullSafe)
	return &Temporal{late: env.Late, watermark: env.Watermark, latest: windowing.Beginning,
		keys: column.NewBatch(spec.Inputs[left].Columns[:keys]),
		core: newCore(spec, [2]rowstore.Shape{
			{Columns: spec.Inputs[left].Columns, Notes: turnNote + 1},
			{Columns: spec.Inputs[right].Columns, Keys: keys, Notes: deletesNote + 1},
		})}
}

// Push implements [operators.Operator].
func (t *Temporal) Push(b *column.Batch) error {
	store, place := t.stores[b.Input], t.Inputs[b.Input].Time
	t.sift(b, place)
	t.passUnusable(b)
	if len(b.Changes) > 0 {
		t.usable = slices.DeleteFunc(t.usable, func(row int32) bool { return b.Changes[row] == column.UpdateBefore })
	}
	t.ids = store.Add(t.ids, b, t.usable)
	for i, id := range t.ids {
		row := int(t.usable[i])
		store.Notes[turnNote][id] = max(b.Columns[place].Ints[row], b.RowWatermark(row, t.watermark))
		if b.Change(row) == column.Delete {
			store.Notes[deletesNote][id] = 1
		}
		store.Hold(id)
		t.schedule(b.Input, id)
	}
	return nil
}

func (t *Temporal) schedule(input int, id int32) {
	if store := t.stores[input]; !store.Linked(id) {
		t.latest = max(t.latest, store.Notes[turnNote][id])
		t.waiting[input].Set(store.Notes[turnNote][id], id)
	}
}

// Advance implements [operators.Operator]. A row's turn comes once the watermark is past its time, so that a version
// with that very time is not missed, and so the output's watermark is a millisecond behind.
func (t *Temporal) Advance(s operators.Signal) operators.Signal {
	if s.Watermark == windowing.End {
		t.watermark = max(t.watermark, t.latest+1)
	} else if t.watermark = max(t.watermark, s.Watermark); s.Watermark != windowing.Beginning {
		s.Watermark--
	}
	return s
}

// Next implements [operators.Operator].
func (t *Temporal) Next() (*column.Batch, error) {
	out, err := t.produce(t.step)
	if out != nil || err != nil {
		return out, err
	}
	for input, store := range t.stores {
		if store.Compact() {
			t.waiting[input] = windowing.OrderedTimers[int32]{}
			for id := range store.Len() {
				t.schedule(input, int32(id))
			}
		}
	}
	return nil, nil
}

func (t *Temporal) step() (more bool, err error) {
	for t.due = t.due[:0]; len(t.due) < column.BatchRows && t.waiting[left].Earliest() < t.watermark; {
		id, _ := t.waiting[left].Pop(t.watermark, cmp.Compare)
		t.due = append(t.due, id)
	}
	if len(t.due) == 0 {
		t.applyBefore(t.watermark)
		return false, nil
	}
	if err := t.pairDue(); err != nil {
		return false, err
	}
	if err := t.test(); err != nil {
		return false, err
	}
	paired := 0
	for _, id := range t.due {
		if paired < len(t.pairs[left]) && t.pairs[left][paired] == id {
			t.emitPair(id, t.pairs[right][paired], column.Insert, 1)
			paired++
		} else if t.Kind == Left {
			t.emitAlone(left, id, column.Insert, 1)
		}
		t.stores[left].Free(id)
	}
	return true, nil
}

// pairDue pairs each left row in hand with the version that is current at its turn.
func (t *Temporal) pairDue() error {
	rows, table := t.stores[left], t.stores[right]
	t.keys.Reset()
	for i, key := range t.keys.Columns {
		key.AppendRows(rows.Columns[i], t.due)
	}
	t.keys.Len, t.usable = len(t.due), column.Sequence(t.usable, 0, len(t.due))
	t.slots = table.Find(t.slots, t.keys, t.usable)
	t.pairs[left], t.pairs[right] = t.pairs[left][:0], t.pairs[right][:0]
	for i, id := range t.due {
		turn, millis := rows.Notes[turnNote][id], t.timeOf(left, id)
		t.applyBefore(turn + 1)
		if version := table.First(t.slots[i]); version != rowstore.None && t.timeOf(right, version) <= millis {
			t.pairs[left], t.pairs[right] = append(t.pairs[left], id), append(t.pairs[right], version)
		} else if turn > millis {
			if err := t.late(&column.Batch{Len: rows.Len(), Columns: rows.Columns}, int(id)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Temporal) timeOf(input int, id int32) int64 {
	return t.stores[input].Columns[t.Inputs[input].Time].Ints[id]
}

// applyBefore brings the table up to a time.
func (t *Temporal) applyBefore(millis int64) {
	for t.waiting[right].Earliest() < millis {
		id, _ := t.waiting[right].Pop(millis, cmp.Compare)
		t.apply(id)
	}
}

func (t *Temporal) apply(id int32) {
	table := t.stores[right]
	if current := table.First(table.Slot(id)); current != rowstore.None {
		if t.timeOf(right, current) > t.timeOf(right, id) {
			table.Free(id)
			return
		}
		table.Free(current)
	}
	if table.Notes[deletesNote][id] != 0 {
		table.Free(id)
	} else {
		table.Link(id)
	}
}

// Watermark implements [state.Keyed].
func (t *Temporal) Watermark() int64 { return t.watermark }

// Restore implements [state.Keyed].
func (t *Temporal) Restore(section state.Section) error { return t.restore(section, t.schedule) }
