package file

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// directWriter is the at-least-once sink: it appends to one visible file a generation.
type directWriter struct{ *writer }

// direct first mends the file of the last generation to write one, which may have died in the middle of a line.
func (w *writer) direct() (connectors.Writer, error) {
	entries, err := os.ReadDir(w.staging.folder)
	before, after, _ := strings.Cut(w.partName("g*"), "*")
	var last string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), before) && strings.HasSuffix(entry.Name(), after) {
			last = entry.Name()
		}
	}
	if err == nil && last != "" && !w.gzip {
		err = trimToLine(filepath.Join(w.staging.folder, last))
	}
	if err != nil {
		return nil, errors.Join(err, w.Close(false))
	}
	return directWriter{w}, nil
}

func (w directWriter) Write(rows *column.Batch) (err error) {
	if rows.Len == 0 {
		return nil
	}
	if !exists(w.staging.own()) {
		return w.staging.fenced()
	}
	if w.output == nil {
		name := w.partName("g" + ordinal(w.staging.generation))
		if w.output, err = w.create(filepath.Join(w.staging.folder, name)); err != nil {
			return err
		}
		if err := syncFolder(w.staging.folder); err != nil {
			return err
		}
	}
	if err := w.output.encoder.Encode(rows); err != nil {
		return err
	}
	return w.output.flush()
}

// Stage makes the rows durable, since their input will not be read again once the epoch commits.
func (w directWriter) Stage(uint64) ([][]byte, error) {
	if w.output == nil {
		return nil, nil
	}
	return nil, w.output.file.Sync()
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
