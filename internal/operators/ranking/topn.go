package ranking

import (
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/windowing"
)

// TopN keeps each key's rows of some ranks, and emits the least that brings its output up to date after each batch.
// Over inserts it holds only the rows up to the last rank. Over updates it holds them all, since any may rise, and
// ignores the retraction of a row that it does not hold.
type TopN struct {
	forest
	late       func(*column.Batch, int) error
	keys       *state.Keys
	roots      []int32 // By key.
	emptyKeys  int
	index      rowIndex
	final      bool // The final rows have been emitted, or are being.
	candidates []int32

	touched     []int32 // The keys whose output may be out of date.
	isTouched   column.Bitmap
	nextTouched int
	lost        []lostRow
	losses      []int32 // By key: its latest place in lost, plus 1.
	changelog

	restated, restateEnd int32 // The rows that have yet to be restated lie between these.
}

// lostRow is a row that was shown and has left its tree.
type lostRow struct {
	placing
	previous int32
}

// NewTopN returns a TopN.
func NewTopN(env operators.Env, spec Spec) *TopN {
	t := &TopN{forest: forest{Spec: spec, rows: state.NewRows(spec.Columns), nodes: make([]node, 1)}, late: env.Late,
		keys: state.NewKeys(spec.Columns[:spec.Keys]), final: spec.Final && env.Watermark == windowing.End}
	output := spec.Columns
	if spec.Numbered {
		output = append(slices.Clone(output), types.BigInt)
	}
	t.out, t.pairs = column.NewBatch(output), spec.Function == RowNumber && (spec.Numbered || spec.First == spec.Last)
	return t
}

// Push implements [operators.Operator].
func (t *TopN) Push(b *column.Batch) error {
	if t.final && b.Len > 0 {
		return t.late(b, 0)
	}
	keys := t.keys.Locate(b.Columns, b.Len)
	t.emptyKeys += t.keys.Len() - len(t.roots)
	t.roots, t.losses = column.Extend(t.roots, t.keys.Len()), column.Extend(t.losses, t.keys.Len())
	t.candidates = t.candidates[:0]
	for row, key := range keys {
		if t.Updating && !b.Change(row).Retracts() || !t.Updating && t.mayRank(b, int32(row), key) {
			t.candidates = append(t.candidates, int32(row))
		}
	}
	first := t.rows.Append(b.Columns, t.candidates)
	if t.grow(); t.Updating {
		t.applyChanges(b, keys, first)
		return nil
	}
	for i, row := range t.candidates {
		key := keys[row]
		for t.add(key, first+int32(i)); int64(t.rank(t.nodes[t.roots[key]].tally)) > t.Last; {
			last := t.last(t.roots[key])
			t.drop(key, last-1, t.removeLast(t.roots[key]))
		}
	}
	return nil
}

// mayRank spares most rows from being copied, by comparing them with the last row of a key that has enough.
func (t *TopN) mayRank(b *column.Batch, row, key int32) bool {
	root := t.roots[key]
	ranks := t.nodes[root].rows
	if t.Function == DenseRank {
		ranks = t.nodes[root].leaders
	}
	if root == 0 || int64(ranks) < t.Last {
		return true
	}
	order := t.compare(t.Order.Prefix(b.Columns, int(row)), b.Columns, row, t.last(root))
	return order < 0 || order == 0 && (t.LaterWins || t.Function != RowNumber)
}

func (t *TopN) applyChanges(b *column.Batch, keys []int32, next int32) {
	for row, hash := range t.index.hash(b.Columns, b.Len) {
		key := keys[row]
		if !b.Change(row).Retracts() {
			t.index.add(hash, next)
			t.add(key, next)
			next++
		} else if held := t.index.take(hash, b.Columns, row, t.rows.Columns); held >= 0 {
			t.drop(key, held, t.remove(t.roots[key], held+1))
		}
	}
}

func (t *TopN) add(key, row int32) {
	if t.roots[key] == 0 {
		t.emptyKeys--
	}
	t.replant(key, t.insert(t.roots[key], row+1))
}

// drop frees a row that has left its key's tree, which now has the given root.
func (t *TopN) drop(key, row, root int32) {
	if rank := t.nodes[row+1].shown; rank != 0 {
		t.lost = append(t.lost, lostRow{placing{row, rank}, t.losses[key]})
		t.losses[key] = int32(len(t.lost))
	}
	if root == 0 {
		t.emptyKeys++
	}
	t.rows.Free(row)
	t.replant(key, root)
}

func (t *TopN) replant(key, root int32) {
	if t.roots[key] = root; !t.Final && !t.isTouched.Has(int(key)) {
		t.isTouched.Add(int(key))
		t.touched = append(t.touched, key)
	}
}

// Advance implements [operators.Operator].
func (t *TopN) Advance(s operators.Signal) operators.Signal {
	if t.Final && s.Watermark == windowing.End && !t.final {
		t.final, t.touched = true, column.Sequence(t.touched, 0, len(t.roots))
	}
	return s
}

// Next implements [operators.Operator].
func (t *TopN) Next() (*column.Batch, error) {
	for ; t.waiting() < column.BatchRows && t.nextTouched < len(t.touched); t.nextTouched++ {
		t.settleKey(t.touched[t.nextTouched])
	}
	if t.restateSome(); t.waiting() > 0 {
		return t.emit(t.rows.Columns), nil
	}
	t.touched, t.nextTouched, t.lost = t.touched[:0], 0, t.lost[:0]
	if t.final && t.rows.Born() > 0 {
		*t = *NewTopN(operators.Env{Watermark: windowing.End, Late: t.late}, t.Spec)
	}
	t.tidy()
	return nil, nil
}

func (t *TopN) settleKey(key int32) {
	t.gone, t.come = t.gone[:0], t.come[:0]
	t.settle(t.roots[key], tally{}, &t.difference)
	for at := t.losses[key]; at != 0; at = t.lost[at-1].previous {
		t.gone = append(t.gone, t.lost[at-1].placing)
	}
	t.losses[key] = 0
	t.isTouched.Remove(int(key))
	t.record()
}

// tidy frees dead rows and keys, once they outnumber the living.
func (t *TopN) tidy() {
	if t.rows.Sparse() {
		moved := t.compact()
		for key, root := range t.roots {
			t.roots[key] = moved[root]
		}
		if t.Updating {
			t.index = rowIndex{}
			for row, hash := range t.index.hash(t.rows.Columns, t.rows.Born()) {
				t.index.add(hash, int32(row))
			}
		}
	}
	if state.Sparse(len(t.roots)-t.emptyKeys, len(t.roots)) {
		old := t.roots
		living := slices.DeleteFunc(column.Sequence(nil, 0, len(old)), func(key int32) bool { return old[key] == 0 })
		t.roots, t.losses, t.emptyKeys = make([]int32, len(living)), make([]int32, len(living)), 0
		for i, key := range t.keys.Keep(living) {
			t.roots[key] = old[living[i]]
		}
	}
}

// Watermark implements [state.Keyed].
func (t *TopN) Watermark() int64 {
	if t.final {
		return windowing.End
	}
	return windowing.Beginning
}

// Save implements [state.Keyed]. The state is the rows alone: what has been shown follows from them.
func (t *TopN) Save(saver state.Saver) { t.rows.Save(saver, "rows") }

// Restore implements [state.Keyed].
func (t *TopN) Restore(section state.Section) error {
	err := state.Replay(section, t.Push)
	for _, key := range t.touched {
		t.settleKey(key)
		t.discard()
	}
	t.touched = t.touched[:0]
	return err
}
