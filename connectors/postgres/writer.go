package postgres

import (
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/internal/column"
)

// partBytes is about how large a part grows before the next is begun.
const partBytes = 1 << 20

// writer encodes rows as COPY takes them. If it is exactly once, it sends nothing until their epoch has committed.
type writer struct {
	*sink
	publisher
	wires       []wire
	layout      layout
	markerTable pgx.Identifier

	filling   []byte
	full      [][]byte
	fullBytes int
	written   uint64
}

func (w *writer) Write(rows *column.Batch) error {
	for row := range rows.Len {
		if err := w.appendRow(rows, row); err != nil {
			return err
		}
		if len(w.filling) > partBytes {
			w.endPart()
		}
	}
	if w.exactlyOnce || rows.Len == 0 {
		return nil
	}
	layout, parts := w.take()
	if err := w.transact(label{Layout: layout}, parts); err != nil {
		return fmt.Errorf("cannot write to %s: %w", w.sink, err)
	}
	return nil
}

func (w *writer) appendRow(rows *column.Batch, row int) (err error) {
	keyed, deletes, fields := len(w.PrimaryKey) > 0, rows.Change(row).Retracts(), len(w.wires)
	if keyed {
		fields += 2
	}
	dst := be.AppendUint16(w.filling, uint16(fields))
	for i, wire := range w.wires {
		if deletes && !slices.Contains(w.PrimaryKey, i) {
			dst = be.AppendUint32(dst, nullLength)
		} else if dst, err = wire.appendField(dst, rows.Columns[i], row); err != nil {
			return refuse("table %s, column %q: %w", w.Name, w.Columns[i].Name, err)
		}
	}
	if w.written++; keyed {
		dst = appendBool(be.AppendUint32(be.AppendUint64(be.AppendUint32(dst, 8), w.written), 1), deletes)
		w.layout.Deletes = w.layout.Deletes || deletes
	}
	w.filling = dst
	return nil
}

func (w *writer) endPart() {
	const labelRoom = 1 << 10
	if len(w.filling) > 0 {
		w.full = append(w.full, append(make([]byte, 0, len(w.filling)+labelRoom), w.filling...))
		w.fullBytes, w.filling = w.fullBytes+len(w.filling), w.filling[:0]
	}
}

// take returns the rows that are held, and forgets them.
func (w *writer) take() (layout, [][]byte) {
	w.endPart()
	layout, parts := w.layout, w.full
	w.layout.Deletes, w.full, w.fullBytes = false, nil, 0
	return layout, parts
}

// HeldBytes implements [connectors.Holder].
func (w *writer) HeldBytes() int { return w.fullBytes + len(w.filling) }

func (w *writer) Stage(epoch uint64) ([][]byte, error) {
	layout, parts := w.take()
	key := w.id
	if w.signature != "" {
		key += w.signatureStart() + w.signature
	}
	return parts, label{Layout: layout, Markers: w.markerTable, Sink: key, Epoch: epoch}.attach(parts)
}

func (w *writer) Close(bool) error {
	w.disconnect()
	return nil
}
