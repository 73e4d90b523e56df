package file

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/localfs"
	"github.com/millrace-engine/millrace/messages"
)

// directWriter is the at-least-once sink: it appends to one visible file a generation.
type directWriter struct {
	*sink
	staging *staging
	output  *output // Nil until there are rows.
}

// direct first mends the file of the last generation to write one, which may have died in the middle of a line.
func (s *sink) direct(staging *staging) (connectors.Writer, error) {
	w := &directWriter{sink: s, staging: staging}
	entries, err := os.ReadDir(staging.folder)
	var last string
	for _, entry := range entries {
		if generation, number, ours := staging.parse(entry.Name()); ours && number == 0 && generation < staging.Generation {
			last = entry.Name()
		}
	}
	if err == nil && strings.HasSuffix(last, "."+s.format.Name) {
		err = trimToLine(filepath.Join(staging.folder, last))
	}
	if err != nil {
		return nil, errors.Join(err, w.Close(false))
	}
	return w, nil
}

func (w *directWriter) Write(rows *column.Batch) error {
	if rows.Len == 0 {
		return nil
	}
	if !exists(w.staging.own()) {
		return w.staging.fenced()
	}
	if w.output == nil {
		part := &messages.FilePart{Name: w.staging.name(0) + w.extension()} // Staged parts count from 1.
		draft, err := createDraft(filepath.Join(w.staging.folder, part.Name), part)
		if err != nil {
			return err
		}
		w.output = w.newOutput(part, draft)
		if err := inOrder(draft.Keep, func() error { return localfs.SyncFolder(w.staging.folder) }); err != nil {
			return err
		}
	}
	if err := w.output.encode(rows); err != nil {
		return err
	}
	return w.output.flush()
}

// Stage makes the rows durable, since their input will not be read again once the epoch commits.
func (w *directWriter) Stage(uint64) ([][]byte, error) {
	if w.output == nil {
		return nil, nil
	}
	return nil, w.output.draft.Keep()
}

func (w *directWriter) Publish([][]byte) error { return nil }

func (w *directWriter) Close(abort bool) (err error) {
	if w.output != nil {
		err = w.output.draft.Drop()
	}
	return errors.Join(err, w.staging.Leave(abort))
}

// trimToLine drops what follows a file's last line break. That row's epoch did not commit, so it is written again.
func trimToLine(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer closeReadOnly(file)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	block := make([]byte, outputBufferBytes)
	for end := info.Size(); end > 0; {
		start := max(end-outputBufferBytes, 0)
		if _, err := file.ReadAt(block[:end-start], start); err != nil {
			return err
		}
		if at := bytes.LastIndexByte(block[:end-start], '\n'); at >= 0 {
			if end = start + int64(at) + 1; end == info.Size() {
				return nil
			}
			return os.Truncate(path, end)
		}
		end = start
	}
	return nil
}
