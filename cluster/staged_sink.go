package cluster

import (
	"context"
	"encoding/binary"
	"errors"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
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
	w := &snapshotWriter{disk: disk, generation: request.Generation}
	if len(unpublished) > 0 {
		w.files++
	}
	if err := w.Publish(unpublished); err != nil {
		return nil, errors.Join(err, w.Close(true))
	}
	return w, nil
}

// withdrawnFromDisk is such a sink during a rollback, which every node carries out.
type withdrawnFromDisk struct {
	stagedInSnapshot
	leads bool
}

// Withdraw implements [connectors.Withdrawer]. Only the node that leads publishes what the epoch had not.
func (s withdrawnFromDisk) Withdraw(ctx context.Context, request connectors.WithdrawRequest) (string, error) {
	unpublished := request.WriteRequest
	request.Unpublished = nil
	what, err := s.Sink.(connectors.Withdrawer).Withdraw(ctx, request)
	if err != nil || request.DryRun || !s.leads || len(unpublished.Unpublished) == 0 {
		return what, err
	}
	w, err := s.Open(ctx, unpublished)
	if err != nil {
		return "", err
	}
	return what, w.Close(true)
}

// snapshotWriter's parts are an epoch's number, and then its batches.
type snapshotWriter struct {
	disk  connectors.Writer
	held  [][]byte
	bytes int

	generation, files uint64 // Each epoch with rows is one file.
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
	w.held, w.bytes, w.files = nil, 0, w.files+1
	return parts, nil
}

// Bookmark implements [connectors.Bookmarker].
func (w *snapshotWriter) Bookmark() []byte { return file.BookmarkAfter(w.generation, w.files) }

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
