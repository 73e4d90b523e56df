package actors

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/dataflow"
	"github.com/millrace-engine/millrace/internal/types"
	"github.com/millrace-engine/millrace/messages"
	"github.com/millrace-engine/millrace/snapshot"
)

// waitingRows is the rows that have reached a sink and not its writer, oldest first. Rows are numbered as they come.
type waitingRows struct {
	batches      []*column.Batch
	first        int // The number of the first batch's first row.
	taken, added int
	bytes        int

	piles  []pile // What earlier epochs saved of the batches, which later ones need not save again.
	slice  column.Batch
	places []int32
}

// pile is the saved batches that hold some rows.
type pile struct {
	first, end int
	section    *messages.Section
}

// waitingState names the rows that wait for a sink, or is empty if it takes each epoch's rows as a whole. The name
// leaves out the destination, so that a slow sink can be replaced and its successor gets them.
func (l *Layout) waitingState(sink *dataflow.Node) string {
	if sink.Sink == nil || sink.Sink.Mode() != connectors.Append && sink.Sink.Mode() != connectors.Changelog {
		return ""
	}
	kind, twins := map[bool]string{false: "rows", true: "changes"}[sink.Updating], 0
	name := fmt.Sprintf("the %s that wait to be written to %s, as %v", kind, sink.Output.Table, types.Of(sink.Columns))
	for _, node := range l.job.Nodes[:slices.Index(l.job.Nodes, sink)] {
		if node.Sink != nil && node.Output.Table == sink.Output.Table {
			twins++
		}
	}
	if twins > 0 {
		name += fmt.Sprintf(" #%d", twins+1)
	}
	return name
}

func (w *waitingRows) len() int { return w.added - w.taken }

// add takes over a pooled batch that has rows.
func (w *waitingRows) add(b *column.Batch) {
	w.batches, w.added, w.bytes = append(w.batches, b), w.added+b.Len, w.bytes+b.Size()+batchOverhead
}

// take gives write some of the oldest rows.
func (w *waitingRows) take(atMost int, write func(*column.Batch) error) error {
	oldest, from := w.batches[0], w.taken-w.first
	rows := oldest
	if count := min(atMost, oldest.Len-from); count < oldest.Len {
		w.places, rows = column.Sequence(w.places, from, from+count), &w.slice
		rows.Select(oldest, w.places)
	}
	if w.taken += rows.Len; w.taken == w.first+oldest.Len {
		w.first, w.bytes = w.taken, w.bytes-oldest.Size()-batchOverhead
		w.batches[0], w.batches = nil, w.batches[1:]
		defer batches.Put(oldest)
	}
	return write(rows)
}

// save returns sections whose items are how many rows to skip, and then batches.
func (w *waitingRows) save(capture *snapshot.Capture) []*messages.Section {
	w.piles = slices.DeleteFunc(w.piles, func(p pile) bool { return p.end <= w.taken })
	unsaved := w.first
	if len(w.piles) > 0 {
		unsaved = w.piles[len(w.piles)-1].end
	}
	var items [][]byte
	row := w.first
	for _, b := range w.batches {
		if row >= unsaved {
			items = append(items, b.Marshal(nil))
		}
		row += b.Len
	}
	if len(items) > 0 {
		w.piles = append(w.piles, pile{unsaved, w.added, capture.Items(fmt.Sprintf("rows from %d", unsaved), items)})
	}
	sections := []*messages.Section{capture.Items("written", [][]byte{binary.AppendUvarint(nil, uint64(w.taken-w.piles[0].first))})}
	for _, p := range w.piles {
		sections = append(sections, p.section)
	}
	return sections
}

func (w *waitingRows) restore(items [][]byte) error {
	if len(items) == 0 {
		return nil
	}
	for _, item := range items[1:] {
		b := borrowBatch()
		if err := b.Unmarshal(item); err != nil {
			return err
		}
		w.add(b)
	}
	for written, _ := binary.Uvarint(items[0]); w.taken < int(written); {
		_ = w.take(int(written)-w.taken, func(*column.Batch) error { return nil })
	}
	return nil
}
