package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/localfs"
	"github.com/millrace-engine/millrace/windowing"
)

// Overwriting implements [connectors.Overwritable]. The job writes to a hidden folder, so the table keeps its rows,
// and can itself be read, until the input has ended and that epoch has committed.
func (s localSink) Overwriting() (connectors.Sink, error) {
	if s.mode == connectors.Complete || s.atLeastOnce {
		return nil, errors.New("INSERT OVERWRITE cannot go with 'output-mode' = 'complete' or an at-least-once sink; use INSERT INTO")
	}
	folder, folderErr := filepath.Abs(s.Path())
	working, workingErr := filepath.Abs(s.dir.resolve("."))
	if inside, err := filepath.Rel(folder, working); err == nil && filepath.IsLocal(inside) {
		return nil, fmt.Errorf("INSERT OVERWRITE would delete all that is in '%s', which holds the working directory; give the table a folder of its own", s.written)
	}
	return overwritingSink{s}, errors.Join(folderErr, workingErr)
}

type overwritingSink struct{ localSink }

// Overwrites implements [connectors.Overwriter].
func (overwritingSink) Overwrites() {}

// swapPart is the part that says that the new files are all there. No record of a file starts with a zero.
var swapPart = []byte("\x00swap")

func withoutSwap(parts [][]byte) (others [][]byte, found bool) {
	others = slices.DeleteFunc(slices.Clone(parts), func(part []byte) bool { return bytes.Equal(part, swapPart) })
	return others, len(others) < len(parts)
}

func (s overwritingSink) Open(ctx context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	hidden := *s.sink
	hidden.path = filepath.Join(s.path, fmt.Sprintf(".millrace-overwrite-%s-%d", request.JobID, request.Sink))
	var due, ended bool
	request.Unpublished, due = withoutSwap(request.Unpublished)
	request.Carried, ended = withoutSwap(request.Carried)
	opened, err := hidden.Open(ctx, request)
	if err != nil {
		return nil, err
	}
	w := &overwriter{writer: opened.(*writer), from: hidden.onDisk(), to: s.Path(), ownPrefix: "part-" + request.JobID + "-",
		ended: ended, settled: ended && !due}
	if due {
		if err := w.Publish([][]byte{swapPart}); err != nil {
			return nil, errors.Join(err, w.Close(false))
		}
	}
	return w, nil
}

type overwriter struct {
	*writer
	from, to  string
	ownPrefix string // Of the names of the job's files.
	ended     bool   // An epoch has been staged with all of the new rows.
	settled   bool   // And the hidden folder has none of them.
}

// Write refuses rows after the end. They may be the job's own output, if it reads the table that it replaces.
func (w *overwriter) Write(rows *column.Batch) error {
	if w.ended && rows.Len > 0 {
		return fmt.Errorf("this INSERT OVERWRITE has replaced the rows in '%s' already; to do so again, start it with an empty data directory", w.written)
	}
	return w.writer.Write(rows)
}

func (w *overwriter) Carried() ([][]byte, error) {
	carried, err := w.writer.Carried()
	if w.ended {
		carried = append(carried, swapPart)
	}
	return carried, err
}

func (w *overwriter) Stage(epoch uint64) ([][]byte, error) {
	parts, err := w.writer.Stage(epoch)
	if !w.ended && w.last && w.watermark == windowing.End {
		parts, w.ended = append(parts, swapPart), true
	}
	return parts, err
}

func (w *overwriter) Publish(parts [][]byte) error {
	parts, due := withoutSwap(parts)
	err := w.writer.Publish(parts)
	if err == nil && due {
		err = w.swap(w.from, w.to, len(w.layout.keys))
		w.settled = err == nil
	}
	return err
}

// swap replaces the files of the table or, some levels down, of each partition that has new ones. The new come before
// the old go, and after a crash at any step it can all be done again.
func (w *overwriter) swap(from, to string, levels int) error {
	fresh, err := os.ReadDir(from)
	if err = errors.Join(err, os.MkdirAll(to, 0o777)); err != nil {
		return err
	}
	for _, entry := range fresh {
		source, target := filepath.Join(from, entry.Name()), filepath.Join(to, entry.Name())
		switch {
		case err != nil, strings.HasPrefix(entry.Name(), "."):
		case entry.IsDir():
			err = w.swap(source, target, levels-1)
		default:
			err = os.Rename(source, target)
		}
	}
	if err = errors.Join(err, localfs.SyncFolder(to)); err != nil || levels > 0 {
		return err
	}
	present, err := os.ReadDir(to)
	for _, entry := range present {
		if err == nil && !isHidden(entry.Name()) && !strings.HasPrefix(entry.Name(), w.ownPrefix) {
			err = os.RemoveAll(filepath.Join(to, entry.Name()))
		}
	}
	return errors.Join(err, localfs.SyncFolder(to))
}

func (w *overwriter) Close(abort bool) error {
	err := w.writer.Close(abort)
	if abort || w.settled {
		err = errors.Join(err, os.RemoveAll(w.from))
	}
	return err
}
