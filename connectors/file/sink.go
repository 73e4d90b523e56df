package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// completeName is the file that a complete table has in its folder, less the extension.
const completeName = "result"

type sink struct {
	settings
	declared   connectors.Table
	newEncoder connectors.NewEncoder
	signature  string // Follows the job's ID in the names of files.
}

type localSink struct{ *sink }

// Path implements [connectors.OnDisk].
func (s localSink) Path() string { return s.onDisk() }

func newSink(table connectors.Table, stores []Store) (connectors.Sink, error) {
	settings, err := readSettings(table, stores)
	if err != nil {
		return nil, err
	}
	s, options := &sink{settings: settings, declared: table}, table.Options
	if s.check(options); options.Err() != nil {
		return nil, options.Err()
	}
	if _, chosen := options.Lookup("output-mode"); !chosen && s.format.Changes == connectors.Retractions {
		s.mode = connectors.Changelog
	}
	table.Updating = s.mode == connectors.Update
	switch s.newEncoder, err = s.format.Encoder(s.layout.inFiles(table)); {
	case err != nil:
		return nil, err
	case s.bucket == nil:
		return localSink{s}, nil
	}
	return s, nil
}

func (s *sink) check(options *connectors.Options) {
	const several = "PARTITIONED BY, a rolling policy, compaction or partition commits"
	switch oneFile := len(s.layout.keys) == 0 && s.rolling == (rollingPolicy{}) && s.commit.marker == ""; {
	case s.format.Encoder == nil:
		options.Fail("format", "is '%s', which can only be read", s.format.Name)
	case strings.Contains(s.path, "*"):
		options.Fail("path", "is a pattern, which can only be read; give a folder to write to")
	case s.compression.writer != nil && s.format.File != nil:
		options.Fail("compression", "is for text formats; use the options of %s itself", s.format.Name)
	case s.mode == connectors.Complete && !oneFile:
		options.Fail("output-mode", "is 'complete', which keeps one file, and cannot have %s", several)
	case !s.atLeastOnce:
	case s.format.File != nil:
		options.Fail("sink.delivery-guarantee", "cannot be 'at-least-once' with %s, whose files are unreadable until finished", s.format.Name)
	case s.bucket != nil:
		options.Fail("sink.delivery-guarantee", "cannot be 'at-least-once' in a bucket, whose objects are unreadable until finished")
	case s.mode == connectors.Complete:
		options.Fail("sink.delivery-guarantee", "cannot be 'at-least-once' when 'output-mode' is 'complete'")
	case !oneFile:
		options.Fail("sink.delivery-guarantee", "is 'at-least-once', which appends to one file, and cannot have %s", several)
	}
}

func (s *sink) Mode() connectors.OutputMode { return s.mode }
func (s *sink) Transactional() bool         { return !s.atLeastOnce }

// Changes implements [connectors.Changing].
func (s *sink) Changes() connectors.Changes { return s.format.Changes }

// WantsWatermarks implements [connectors.Timed].
func (s *sink) WantsWatermarks() bool { return s.commit.byWatermark }

// Overwriting implements [connectors.Overwritable] for a bucket.
func (s *sink) Overwriting() (connectors.Sink, error) {
	return nil, errors.New("INSERT OVERWRITE needs a local path; in a bucket, write to a new folder")
}

func (s *sink) extension() string { return "." + s.format.Name + s.compression.suffix }

func (s *sink) Open(ctx context.Context, request connectors.WriteRequest) (connectors.Writer, error) {
	committed, carried, err := inheritance(request)
	if err != nil {
		return nil, err
	}
	w := newWriter(s, request)
	if err := inOrder(func() error { return w.place(ctx) }, func() error { return w.staging.TakeOver(committed) }); err != nil {
		return nil, err
	}
	if s.atLeastOnce {
		return s.direct(w.staging.(*staging))
	}
	if err := w.resume(carried); err != nil {
		return nil, errors.Join(err, w.Close(false))
	}
	return w, nil
}

// inheritance returns the files that an heir must publish, and what was carried.
func inheritance(request connectors.WriteRequest) ([]*messages.FilePart, []*messages.FileCarry, error) {
	committed, err := decode[messages.FilePart](request.Unpublished)
	if err != nil {
		return nil, nil, err
	}
	carried, err := decode[messages.FileCarry](request.Carried)
	if err != nil {
		return nil, nil, err
	}
	for _, carry := range carried {
		if carry.Part != nil && len(carry.Rows) == 0 {
			committed = append(committed, carry.Part)
		}
	}
	// These can come from a savepoint, which anyone can have made.
	if slices.ContainsFunc(committed, func(part *messages.FilePart) bool { return !filepath.IsLocal(part.Name) }) ||
		slices.ContainsFunc(carried, func(carry *messages.FileCarry) bool { return !filepath.IsLocal(carry.Partition + completeName) }) {
		return nil, nil, connectors.Permanent{Err: errors.New("the job's saved state names a file outside the table's folder")}
	}
	return committed, carried, nil
}

// place decides where the writer stages its files, and what a complete table's one file is called.
func (w *writer) place(ctx context.Context) (err error) {
	namesFile := w.mode == connectors.Complete && strings.HasSuffix(w.path, w.extension())
	if w.table = completeName + w.extension(); w.bucket != nil {
		prefix := folderKey(w.path)
		if namesFile {
			prefix, w.table = path.Split(w.path)
		}
		w.staging, err = w.bucket.Staging(ctx, prefix, w.author)
		return err
	}
	folder := w.dir.resolve(w.path)
	switch info, err := os.Stat(folder); {
	case err == nil && info.IsDir():
	case namesFile:
		folder, w.table = filepath.Dir(folder), filepath.Base(folder)
	case err == nil:
		return fmt.Errorf("path '%s' is a file, but this table writes a folder of files; give a folder", w.written)
	}
	w.staging = &staging{Author: w.author, folder: folder, transient: w.transient}
	return nil
}

func decode[T any, M interface {
	*T
	proto.Message
}](encoded [][]byte) ([]M, error) {
	records := make([]M, len(encoded))
	for i := range records {
		records[i] = new(T)
		if err := proto.Unmarshal(encoded[i], records[i]); err != nil {
			return nil, fmt.Errorf("the record of a staged file cannot be read: %w", err)
		}
	}
	return records, nil
}

func encode[M proto.Message](records []M) (encoded [][]byte, err error) {
	encoded = make([][]byte, len(records))
	for i := 0; i < len(records) && err == nil; i++ {
		encoded[i], err = proto.Marshal(records[i])
	}
	return encoded, err
}
