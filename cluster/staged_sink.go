package cluster

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// stagedInSnapshot lets a sink on a node's own disk move with its task. Rows wait in the snapshot, which any heir
// can read, and reach the disk only as they are published.
type stagedInSnapshot struct{ connectors.Sink }

func (s stagedInSnapshot) Open(ctx context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	unpublished := request.Unpublished
	request.Unpublished = nil
	disk, err := s.Sink.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	w := &snapshotWriter{disk: disk}
	if err := w.Publish(unpublished); err != nil {
		return nil, errors.Join(err, w.Close(true))
	}
	return w, nil
}

// snapshotWriter's parts are an epoch's number, and then its batches.
type snapshotWriter struct {
	disk  connectors.Writer
	held  [][]byte
	bytes int
}

func (w *snapshotWriter) Write(rows *column.Batch) error {
	encoded := rows.Marshal(nil)
	w.held, w.bytes = append(w.held, encoded), w.bytes+len(encoded)
	return nil
}

// HeldBytes implements [connectors.Holder].
func (w *snapshotWriter) HeldBytes() int { return w.bytes }

func (w *snapshotWriter) Stage(epoch uint64) ([][]byte, error) {
	if len(w.held) == 0 {
		return w.disk.Stage(epoch) // Which has nothing to stage, but may have old files to delete.
	}
	parts := append([][]byte{binary.AppendUvarint(nil, epoch)}, w.held...)
	w.held, w.bytes = nil, 0
	return parts, nil
}

func (w *snapshotWriter) Publish(parts [][]byte) error {
	if len(parts) == 0 {
		return nil
	}
	var rows column.Batch
	for _, encoded := range parts[1:] {
		if err := rows.Unmarshal(encoded); err != nil {
			return err
		}
		if err := w.disk.Write(&rows); err != nil {
			return err
		}
	}
	epoch, _ := binary.Uvarint(parts[0])
	files, err := w.disk.Stage(epoch)
	if err != nil {
		return err
	}
	return w.disk.Publish(files)
}

func (w *snapshotWriter) Close(bool) error { return w.disk.Close(true) }
