package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/actors"
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/file"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/column"
)

// DeadLetterFolder returns an ordinary file sink of JSON Lines, which makes no folder until it has a row, and which
// deletes its files when they are older than retention.
func DeadLetterFolder(dir string, retention time.Duration) connectors.Sink {
	sink, err := file.Connector().Sink(connectors.Table{Name: "dead letters", Columns: actors.DeadLetterColumns, Zone: time.UTC,
		Formats: []connectors.Format{json.Format()}, Options: connectors.NewOptions(map[string]string{"path": ".", "format": "json"}), Dir: dir})
	if err != nil {
		panic(err) // The options are constants.
	}
	return deadLetterFolder{sink, dir, retention}
}

type deadLetterFolder struct {
	connectors.Sink
	dir       string
	retention time.Duration
}

func (f deadLetterFolder) Open(ctx context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	unpublished := request.Unpublished
	request.Unpublished = nil
	disk := &deadLetterWriter{deadLetterFolder: f, open: func() (connectors.Writer, error) { return f.Sink.Open(ctx, request) }}
	if _, err := os.Stat(f.dir); err == nil {
		if err := disk.ensureOpen(); err != nil {
			return nil, err
		}
	}
	if request.Transient {
		return disk, nil
	}
	w := &stagedInSnapshot{disk: disk, author: file.Author{Job: request.JobID, Sink: request.Sink, Generation: request.Generation}}
	if err := w.Publish(unpublished); err != nil {
		return nil, errors.Join(err, w.Close(true))
	}
	return w, nil
}

// Withdraw implements [connectors.Withdrawer]. An epoch that a job goes back to has been published.
func (f deadLetterFolder) Withdraw(ctx context.Context, request connectors.WithdrawRequest) (string, error) {
	if _, err := os.Stat(f.dir); err != nil {
		return "", nil
	}
	what, err := f.Sink.(connectors.Withdrawer).Withdraw(ctx, request)
	return strings.Replace(what, " ./", " "+f.dir+"/", 1), err
}

type deadLetterWriter struct {
	deadLetterFolder
	connectors.Writer // Nil until it is needed.
	open              func() (connectors.Writer, error)
	sweptAt           time.Time
}

func (w *deadLetterWriter) ensureOpen() error {
	if w.Writer != nil {
		return nil
	}
	opened, err := w.open()
	if err != nil {
		return fmt.Errorf("late rows and bad records are kept in %s, and cannot be: %w; give the job a data directory that it can write", w.dir, err)
	}
	w.Writer = opened
	return nil
}

func (w *deadLetterWriter) Write(rows *column.Batch) error {
	if err := w.ensureOpen(); err != nil {
		return err
	}
	return w.Writer.Write(rows)
}

func (w *deadLetterWriter) Stage(epoch uint64) ([][]byte, error) {
	if w.Writer == nil {
		return nil, nil
	}
	if time.Since(w.sweptAt) > min(w.retention, time.Minute) {
		if err := w.sweep(); err != nil {
			return nil, err
		}
	}
	return w.Writer.Stage(epoch)
}

func (w *deadLetterWriter) sweep() error {
	w.sweptAt = time.Now()
	entries, err := os.ReadDir(w.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasPrefix(entry.Name(), "part-") && time.Since(info.ModTime()) > w.retention {
			if err := os.Remove(filepath.Join(w.dir, entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return err
}

func (w *deadLetterWriter) Close(abort bool) error {
	if w.Writer == nil {
		return nil
	}
	return w.Writer.Close(abort)
}
