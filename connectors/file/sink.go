package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
)

// completeName is the file that a complete table has in its folder, less the extension.
const completeName = "result"

type sink struct {
	settings
	newEncoder connectors.NewEncoder
}

func newSink(table connectors.Table) (connectors.Sink, error) {
	settings, err := readSettings(table)
	if err != nil {
		return nil, err
	}
	s, options := &sink{settings: settings}, table.Options
	switch {
	case s.format.Encoder == nil:
		options.Fail("format", "is '%s', which can only be read", s.format.Name)
	case strings.Contains(s.path, "*"):
		options.Fail("path", "is a pattern, which can only be read; give a folder to write to")
	case s.gzip && s.format.File != nil:
		options.Fail("compression", "is for text formats; use the options of %s itself", s.format.Name)
	case s.atLeastOnce && s.format.File != nil:
		options.Fail("sink.delivery-guarantee", "cannot be 'at-least-once' with %s, whose files are unreadable until finished", s.format.Name)
	case s.atLeastOnce && s.mode == connectors.Complete:
		options.Fail("sink.delivery-guarantee", "cannot be 'at-least-once' when 'output-mode' is 'complete'")
	}
	if err := options.Err(); err != nil {
		return nil, err
	}
	if _, chosen := options.Lookup("output-mode"); !chosen && s.format.Changes == connectors.Retractions {
		s.mode = connectors.Changelog
	}
	table.Updating = s.mode == connectors.Update
	if s.newEncoder, err = s.format.Encoder(table); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sink) Mode() connectors.OutputMode { return s.mode }
func (s *sink) Transactional() bool         { return !s.atLeastOnce }

// Changes implements [connectors.Changing].
func (s *sink) Changes() connectors.Changes { return s.format.Changes }

func (s *sink) extension() string {
	if s.gzip {
		return "." + s.format.Name + gzipSuffix
	}
	return "." + s.format.Name
}

func (s *sink) Open(_ context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	folder, table := s.dir.resolve(s.path), completeName+s.extension()
	info, err := os.Stat(folder)
	isFolder := err == nil && info.IsDir()
	switch {
	case !isFolder && s.mode == connectors.Complete && strings.HasSuffix(folder, s.extension()):
		folder, table = filepath.Dir(folder), filepath.Base(folder)
	case !isFolder && err == nil:
		return nil, fmt.Errorf("path '%s' is a file, but this table writes a folder of files; give a folder", s.written)
	}
	unpublished, err := decodeParts(request.Unpublished)
	if err != nil {
		return nil, err
	}
	w := &writer{sink: s, table: table}
	w.staging = staging{folder: folder, job: request.JobID, sink: request.Sink, generation: request.Generation}
	if err := w.staging.takeOver(unpublished); err != nil {
		return nil, err
	}
	if s.atLeastOnce {
		return w.direct()
	}
	return w, nil
}

// writer stages one file in each epoch that has rows.
type writer struct {
	*sink
	staging staging
	table   string  // The name of the one file, in complete mode.
	output  *output // Nil until the epoch has rows.
}

func (w *writer) Write(rows *column.Batch) (err error) {
	if w.output == nil {
		if rows.Len == 0 && w.mode != connectors.Complete {
			return nil
		}
		if w.output, err = w.create(w.staging.draft()); err != nil {
			return w.staging.explain(err)
		}
	}
	return w.output.encoder.Encode(rows)
}

func (w *writer) Stage(epoch uint64) ([][]byte, error) {
	if w.output == nil {
		return nil, nil
	}
	output := w.output
	w.output = nil
	if err := output.finish(); err != nil {
		return nil, err
	}
	part := &messages.FilePart{Generation: w.staging.generation, Epoch: epoch, Name: w.table, Replaces: w.mode == connectors.Complete}
	if !part.Replaces {
		part.Name = w.partName(ordinal(epoch))
	}
	if err := w.staging.stage(part); err != nil {
		return nil, w.staging.explain(err)
	}
	encoded, err := proto.Marshal(part)
	return [][]byte{encoded}, err
}

func (w *writer) partName(order string) string {
	return fmt.Sprintf("part-%s-%s-%d%s", w.staging.job, order, w.staging.sink, w.extension())
}

// ordinal pads a number so that the order of names is the order of numbers.
func ordinal(n uint64) string { return fmt.Sprintf("%010d", n) }

func (w *writer) Publish(encoded [][]byte) error {
	parts, err := decodeParts(encoded)
	if err != nil {
		return err
	}
	return w.staging.explain(w.staging.publish(parts))
}

func (w *writer) Close(abort bool) error {
	var err error
	if w.output != nil {
		err, w.output = w.output.file.Close(), nil
	}
	return errors.Join(err, w.staging.leave(abort))
}

func decodeParts(encoded [][]byte) ([]*messages.FilePart, error) {
	parts := make([]*messages.FilePart, len(encoded))
	for i := range parts {
		parts[i] = new(messages.FilePart)
		if err := proto.Unmarshal(encoded[i], parts[i]); err != nil {
			return nil, fmt.Errorf("the record of a staged file cannot be read: %w", err)
		}
	}
	return parts, nil
}
