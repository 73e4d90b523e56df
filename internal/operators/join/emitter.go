package join

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/operators/rowstore"
)

// emitter turns a queue of stored rows into batches. The stores must not be compacted until it is empty.
type emitter struct {
	queue   []emission
	done    int // How many of the queue.
	columns []source
	from    [2]*rowstore.Store
	picked  [2][]int32
	out     *column.Batch
	passing bool // The output holds rows that came straight from the input.
}

// emission is some copies of one row of output.
type emission struct {
	ids    [2]int32 // By input; None for NULLs.
	copies int64
	change column.Change
}

func newEmitter(columns []source, from [2]*rowstore.Store) emitter {
	return emitter{columns: columns, from: from, out: column.NewBatch(typesOf(columns, from))}
}

func (e *emitter) emitPair(leftID, rightID int32, change column.Change, copies int64) {
	e.queue = append(e.queue, emission{[2]int32{leftID, rightID}, copies, change})
}

func (e *emitter) emitAlone(input int, id int32, change column.Change, copies int64) {
	ids := [2]int32{rowstore.None, rowstore.None}
	ids[input] = id
	e.queue = append(e.queue, emission{ids, copies, change})
}

// pass makes some rows of b, with NULLs for the other side, the next output.
func (e *emitter) pass(b *column.Batch, rows []int32) {
	e.out.Reset()
	for i, from := range e.columns {
		if from.input == b.Input {
			e.out.Columns[i].AppendRows(b.Columns[from.place], rows)
		} else {
			e.out.Columns[i].PadNulls(len(rows))
		}
	}
	e.out.SelectMarks(b, rows)
	e.passing = true
}

// produce returns the next batch, calling step to add to the queue for as long as that has room and step has more.
func (e *emitter) produce(step func() (more bool, err error)) (*column.Batch, error) {
	if e.passing {
		e.passing = false
		return e.out, nil
	}
	for more := e.done == 0; more && len(e.queue) < column.BatchRows/2; {
		var err error
		if more, err = step(); err != nil {
			return nil, err
		}
	}
	if len(e.queue) == 0 {
		return nil, nil
	}
	e.take()
	for i, from := range e.columns {
		e.out.Columns[i].AppendRows(e.from[from.input].Columns[from.place], e.picked[from.input])
	}
	return e.out, nil
}

// pairsInBatch is how many pairs of rows can be copied at once, even if one wide row is in them all.
func pairsInBatch(sides [2]*rowstore.Store) int {
	return column.RowsOfWidth(sides[left].Widest + sides[right].Widest)
}

// take picks a batch of rows from the queue.
func (e *emitter) take() {
	e.out.Reset()
	lefts, rights, changes, plain := e.picked[left][:0], e.picked[right][:0], e.out.Changes, true
	for room := pairsInBatch(e.from); e.done < len(e.queue) && len(changes) < room; {
		next := &e.queue[e.done]
		lefts, rights, changes = append(lefts, next.ids[left]), append(rights, next.ids[right]), append(changes, next.change)
		plain = plain && next.change == column.Insert
		if next.copies--; next.copies == 0 {
			e.done++
		}
	}
	if e.done == len(e.queue) {
		e.queue, e.done = e.queue[:0], 0
	}
	if e.picked, e.out.Len, e.out.Changes = [2][]int32{lefts, rights}, len(changes), changes; plain {
		e.out.Changes = changes[:0]
	}
}
