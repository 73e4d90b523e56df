package engine

import (
	"encoding/binary"
	"errors"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/internal/column"
)

// stagedInSnapshot lets dead letters, which go to a data directory, move with their job. Rows wait in the snapshot, which
// any heir can read, and reach the disk only as they are published. An epoch's are one file, whose name is the same
// whoever publishes it and however often.
//
// Its parts are the generation and the epoch that staged them, and then batches.
type stagedInSnapshot struct {
	disk   connectors.Writer
	author file.Author
	epoch  uint64 // The last that was staged.
	held   [][]byte
	bytes  int
}

var be = binary.BigEndian

func (w *stagedInSnapshot) Write(rows *column.Batch) error {
	if rows.Len > 0 {
		encoded := rows.Marshal(nil)
		w.held, w.bytes = append(w.held, encoded), w.bytes+len(encoded)
	}
	return nil
}

// HeldBytes implements [connectors.Holder].
func (w *stagedInSnapshot) HeldBytes() int { return w.bytes }

func (w *stagedInSnapshot) Stage(epoch uint64) ([][]byte, error) {
	if w.epoch = epoch; len(w.held) == 0 {
		return w.disk.Stage(epoch) // Which has nothing to stage, but may have old files to delete.
	}
	parts := append([][]byte{be.AppendUint64(be.AppendUint64(nil, w.author.Generation), epoch)}, w.held...)
	w.held, w.bytes = nil, 0
	return parts, nil
}

// Bookmark implements [connectors.Bookmarker].
func (w *stagedInSnapshot) Bookmark() []byte { return file.BookmarkAfter(w.author.Generation, w.epoch) }

func (w *stagedInSnapshot) Publish(parts [][]byte) error {
	if len(parts) == 0 {
		return nil
	} else if len(parts[0]) != 16 {
		return errors.New("the staged dead letters cannot be read")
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
	author, epoch := w.author, be.Uint64(parts[0][8:])
	author.Generation = be.Uint64(parts[0])
	files, err := w.disk.Stage(epoch)
	if err == nil {
		files, err = author.Rename(files, epoch)
	}
	if err != nil {
		return err
	}
	return w.disk.Publish(files)
}

func (w *stagedInSnapshot) Close(bool) error { return w.disk.Close(true) }
