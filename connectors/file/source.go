package file

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

// source has either a text format or a whole-file one.
type source struct {
	settings
	metadata []connectors.Metadata
	text     connectors.TextFormat
	whole    connectors.FileFormat
	untraced bool // Files that are gone are forgotten at once.
}

type localSource struct{ *source }

// Path implements [connectors.OnDisk].
func (s localSource) Path() string { return s.onDisk() }

func newSource(table connectors.Table, stores []Store) (connectors.Source, error) {
	settings, err := readSettings(table, stores)
	if err != nil {
		return nil, err
	}
	s := &source{settings: settings, metadata: table.Metadata}
	table = s.layout.inFiles(table)
	switch {
	case s.format.Text != nil:
		s.text, err = s.format.Text(table)
	case s.format.File != nil:
		s.whole, err = s.format.File(table)
	default:
		table.Options.Fail("format", "is '%s', which can only be written", s.format.Name)
		err = table.Options.Err()
	}
	switch {
	case err != nil:
		return nil, err
	case s.bucket == nil:
		return localSource{s}, nil
	}
	return s, nil
}

func (s *source) Endless() bool    { return s.interval > 0 }
func (s *source) Replayable() bool { return true }

// Changes implements [connectors.Changing].
func (s *source) Changes() connectors.Changes { return connectors.ChangesOf(s.text) }

// growing reports whether a file's end may be only as far as its writer has come. An object appears whole.
func (s *source) growing() bool { return s.Endless() && s.bucket == nil }

func (s *source) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	r := &reader{source: s, request: request, volume: localVolume{&s.settings}}
	r.request.Columns, r.constants = s.layout.divide(request.Columns)
	if s.bucket != nil {
		r.volume = newBucketVolume(ctx, &s.settings)
	}
	for _, id := range slices.Sorted(maps.Keys(request.Positions)) {
		at := new(messages.FilePosition)
		if err := proto.Unmarshal(request.Positions[id], at); err != nil {
			return nil, fmt.Errorf("the saved position of %s cannot be read: %w", id, err)
		}
		if at.Deletion == 0 {
			r.splits = append(r.splits, newSplit(r, id, at))
		} else {
			r.traces.restore(newSplit(r, id, at))
		}
	}
	r.request.Positions = nil
	return r, nil
}

// reader keeps a split for each file that it knows of.
type reader struct {
	*source
	request   connectors.ReadRequest // Its columns are only those that the format decodes, as it numbers them.
	constants []constant             // The others.
	volume    volume
	splits    []*split
	traces    traces
	openFiles atomic.Int32
	rowChunks sync.Pool
}

// follows reports whether there will be another poll.
func (r *reader) follows() bool { return r.Endless() && !r.request.Once }

func (r *reader) Wait(ctx context.Context) error {
	if !r.follows() {
		return io.EOF
	}
	select {
	case <-time.After(r.interval):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) Close() error {
	for _, s := range r.splits {
		s.endPass()
	}
	return nil
}

// missing explains why a bounded table has nothing at its path.
func (r *reader) missing() error {
	problem := "does not exist"
	if isGlob(r.path) {
		problem = "matches no file"
	}
	if r.bucket == nil && !filepath.IsAbs(r.path) {
		dir, _ := filepath.Abs(string(r.dir)) // Only a hint.
		problem += " in " + dir + string(os.PathSeparator)
	}
	return fmt.Errorf("path '%s' %s; correct it, or set 'source.monitor-interval' to wait for files", r.written, problem)
}
