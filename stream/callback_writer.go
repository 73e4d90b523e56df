package stream

import (
	"context"
	"encoding/binary"

	"github.com/millrace-engine/millrace/internal/bridge"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/govalue"
)

// callbackWriter is one generation of a [callback]. A part is its epoch and then a batch of values.
type callbackWriter[T any] struct {
	callback[T]
	ctx  context.Context
	tx   Transaction
	held *column.Vector
}

func (w *callbackWriter[T]) Write(rows *column.Batch) error {
	if w.delivery == AtOnce {
		return w.deliver(rows.Columns[0])
	}
	w.held.AppendAll(rows.Columns[0])
	return nil
}

func (w *callbackWriter[T]) deliver(encoded *column.Vector) (err error) {
	defer govalue.Guard(bridge.Where(w.name), &err)
	values := make([]T, encoded.Len())
	for row := range values {
		w.codec.Get(encoded, row, &values[row])
	}
	check(w.take(w.ctx, w.tx, values))
	return nil
}

func (w *callbackWriter[T]) HeldBytes() int { return w.held.Size() }

func (w *callbackWriter[T]) Stage(epoch uint64) ([][]byte, error) {
	rows := column.Batch{Len: w.held.Len(), Columns: []*column.Vector{w.held}}
	if rows.Len == 0 {
		return nil, nil
	}
	w.held = column.New(w.codec.Type)
	return [][]byte{rows.Marshal(binary.BigEndian.AppendUint64(nil, epoch))}, nil
}

func (w *callbackWriter[T]) Publish(parts [][]byte) error {
	for _, part := range parts {
		var rows column.Batch
		if err := rows.Unmarshal(part[8:]); err != nil {
			return err
		}
		w.tx.Epoch = binary.BigEndian.Uint64(part)
		if err := w.deliver(rows.Columns[0]); err != nil {
			return err
		}
	}
	return nil
}

func (*callbackWriter[T]) Close(bool) error { return nil }
