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
// Its trees hold only the rows up to the last rank. Over updates the others wait in reserve, since any may rise, and it
// ignores the retraction of a row that it does not hold.
type TopN struct {
	forest
	late              func(*column.Batch, int) error
	keys              *state.Keys
	roots             []int32 // By key.
	reserves          []int32 // By key.
	emptyKeys         int
	index             rowIndex
	final             bool // The final rows have been emitted, or are being.
	candidates, paths []int32

	touched     []int32 // The keys whose output may be out of date.
	isTouched   column.Bitmap
	nextTouched int
	lost        []lostRow
	losses      []int32 // By key: its latest place in lost, plus 1.
	changelog

	restated, restateEnd int32 // The rows that have yet to be restated lie between these.
}

// lostRow is a row that was shown and has left its tree. It can come back before its key is settled.
type lostRow struct{ row, previous int32 }

// NewTopN returns a TopN.
func NewTopN(env operators.Env, spec Spec) *TopN {
	t := &TopN{forest: forest{Spec: spec, rows: state.NewRows(spec.Columns), nodes: make([]node, 1)}, late: env.Late,
		keys: state.NewKeys(spec.Columns[:spec.Keys]), index: newRowIndex(), final: spec.Final && env.Watermark == windowing.End}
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
	if keys := t.locate(b.Columns, b.Len); t.Updating {
		t.applyChanges(b, keys)
	} else {
		t.applyInserts(b, keys)
	}
	return nil
}

func (t *TopN) locate(columns []*column.Vector, n int) []int32 {
	keys := t.keys.Locate(columns, n)
	t.emptyKeys += t.keys.Len() - len(t.roots)
	t.roots, t.losses = column.Extend(t.roots, t.keys.Len()), column.Extend(t.losses, t.keys.Len())
	t.reserves = column.Extend(t.reserves, t.keys.Len())
	return keys
}

// store copies the candidates, and returns the number of the first.
func (t *TopN) store(b *column.Batch) int32 {
	defer t.grow()
	return t.rows.Append(b.Columns, t.candidates)
}

// applyInserts spares most rows from being copied, by comparing them with the last row of a key that has enough.
func (t *TopN) applyInserts(b *column.Batch, keys []int32) {
	t.candidates, t.paths = t.candidates[:0], column.Gather(t.paths[:0], t.roots, keys)
	t.descendToLast(t.paths)
	for row, key := range keys {
		if !t.isFull(t.roots[key]) || t.mayDisplace(t.Order.Prefix(b.Columns, row), b.Columns, int32(row), t.paths[row]) {
			t.candidates = append(t.candidates, int32(row))
		}
	}
	next := t.store(b)
	const stride = 64
	for rows := range slices.Chunk(t.candidates, stride) {
		t.paths = t.paths[:0]
		for _, row := range rows {
			t.paths = append(t.paths, t.roots[keys[row]])
		}
		t.warm(t.paths, next+1)
		for _, row := range rows {
			t.admit(keys[row], next)
			next++
		}
	}
}

// isFull reports whether a tree has all of the wanted ranks.
func (t *TopN) isFull(root int32) bool {
	ranks := t.nodes[root].rows
	if t.Function == DenseRank {
		ranks = t.nodes[root].leaders
	}
	return root != 0 && int64(ranks) >= t.Last
}

// mayDisplace reports whether a new row belongs in a full tree with the given last node.
func (t *TopN) mayDisplace(prefix uint64, columns []*column.Vector, row, last int32) bool {
	order := t.compare(prefix, columns, row, last)
	return order < 0 || order == 0 && (t.LaterWins || t.Function != RowNumber)
}

func (t *TopN) applyChanges(b *column.Batch, keys []int32) {
	t.candidates = slices.DeleteFunc(column.Sequence(t.candidates, 0, b.Len), func(row int32) bool { return b.Change(int(row)).Retracts() })
	next := t.store(b)
	for row, chain := range t.index.locate(b.Columns, b.Len) {
		key := keys[row]
		if b.Change(row).Retracts() {
			t.retract(key, t.index.take(chain, b.Columns, row, t.rows.Columns))
			continue
		}
		if root := t.roots[key]; !t.isFull(root) || t.mayDisplace(t.nodes[next+1].prefix, t.rows.Columns, next, t.last(root)) {
			t.admit(key, next)
		} else {
			t.reserves[key] = t.bench(t.reserves[key], next+1)
		}
		t.index.add(chain, next)
		next++
	}
}

func (t *TopN) retract(key, row int32) {
	if row < 0 {
		return
	}
	if t.rows.Free(row); t.nodes[row+1].inTree {
		t.drop(key, row, t.remove(t.roots[key], row+1))
		t.callUp(key)
	}
}

// admit adds a row to its key's tree, and takes out those that it pushes past the last rank.
func (t *TopN) admit(key, row int32) {
	for t.add(key, row); int64(t.rank(t.nodes[t.roots[key]].tally)) > t.Last; {
		last := t.last(t.roots[key])
		if t.drop(key, last-1, t.removeLast(t.roots[key])); t.Updating {
			t.reserves[key] = t.bench(t.reserves[key], last)
		} else {
			t.rows.Free(last - 1)
		}
	}
}

func (t *TopN) add(key, row int32) {
	if t.roots[key] == 0 {
		t.emptyKeys--
	}
	t.nodes[row+1].inTree = true
	t.replant(key, t.insert(t.roots[key], row+1))
}

// drop notes that a row has left its key's tree, which now has the given root.
func (t *TopN) drop(key, row, root int32) {
	if t.nodes[row+1].inTree = false; t.nodes[row+1].shown != 0 {
		t.lost = append(t.lost, lostRow{row, t.losses[key]})
		t.losses[key] = int32(len(t.lost))
	}
	if root == 0 {
		t.emptyKeys++
	}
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
		if row := t.lost[at-1].row; !t.nodes[row+1].inTree && t.nodes[row+1].shown != 0 {
			t.gone, t.nodes[row+1].shown = append(t.gone, placing{row, t.nodes[row+1].shown}), 0
		}
	}
	t.losses[key] = 0
	t.isTouched.Remove(int(key))
	t.record()
}

// tidy frees dead rows and keys, once they outnumber the living.
func (t *TopN) tidy() {
	// The retraction of a row that is not there leaves a chain in the index.
	if t.rows.Sparse() || state.Sparse(t.rows.Born(), len(t.index.newest)) {
		moved := t.compact()
		for key, root := range t.roots {
			t.roots[key] = moved[root]
		}
		if t.Updating {
			t.rebench()
		}
	}
	if state.Sparse(len(t.roots)-t.emptyKeys, len(t.roots)) {
		old, reserves := t.roots, t.reserves
		living := slices.DeleteFunc(column.Sequence(nil, 0, len(old)), func(key int32) bool { return old[key] == 0 })
		t.roots, t.losses, t.emptyKeys = make([]int32, len(living)), make([]int32, len(living)), 0
		t.reserves = make([]int32, len(living))
		for i, key := range t.keys.Keep(living) {
			t.roots[key], t.reserves[key] = old[living[i]], reserves[living[i]]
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
