package file

import (
	"errors"
	"fmt"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/messages"
)

const (
	// maxOpenFiles is how many partly read files keep their descriptors between reads.
	maxOpenFiles = 64
	peekBytes    = 4 << 10
)

// split is one file, under whatever name it has now.
type split struct {
	reader *reader
	id     string

	// Only polls change these, and at.Path, so polls read them without the lock.
	identity uint64
	gone     bool

	mu      sync.Mutex // Keeps a poll and a read apart.
	at      *messages.FilePosition
	unsaved bool    // The position has changed since a read last returned it.
	seen    version // The next poll looks closer unless the file is like this.
	resting bool    // There is nothing to read until a poll says so.
	pass    *pass   // Nil unless the file is partly read.

	announced, counted int64 // How many of its bytes have been in listings, and in fetches.
}

func newSplit(r *reader, id string, at *messages.FilePosition) *split {
	s := &split{reader: r, id: id, at: at, identity: at.Identity, announced: at.Read.GetLength()}
	if at.Finished {
		s.seen, s.resting, s.announced = versionAt(at), true, at.Size
	}
	s.counted = s.announced
	return s
}

func (s *split) ID() string { return s.id }

// started reports whether any record has been read, which is when the file's content starts to matter.
func (s *split) started() bool { return s.at.Read != nil }

func (s *split) place() connectors.Origin {
	if s.reader.whole != nil {
		return connectors.Origin{Split: s.at.Path, Line: s.at.Offset}
	}
	return connectors.Origin{Split: s.at.Path, Line: s.at.Line + 1}
}

// moveTo takes note of where a poll found the file, and returns how much that adds to the backlog.
func (s *split) moveTo(home entry) (backlog int64) {
	if home.identity != s.identity || home.path != s.at.Path || s.pass != nil && home.size < s.pass.version.size {
		s.endPass()
	}
	if home.identity != s.identity {
		s.at.BornNanos = 0
	}
	s.at.Path, s.identity, s.seen = home.path, home.identity, home.version
	s.at.Finished = s.at.Finished && s.started() && home.size == s.at.Size
	home.saveIn(s.at)
	s.resting, s.unsaved = s.at.Finished, s.started()
	backlog = max(home.size-s.announced, 0)
	s.announced += backlog
	return backlog
}

// lose notes that the file is gone. With trace, the next read says so in its position.
func (s *split) lose(trace bool) {
	s.endPass()
	s.gone, s.resting, s.unsaved = true, true, trace
}

func (s *split) endPass() {
	if s.pass != nil {
		s.pass.closeFile()
		s.pass = nil
	}
}

func (s *split) Peek() (connectors.Chunk, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resting {
		return nil, nil
	}
	peek := &pass{split: s}
	defer peek.closeFile()
	step, err := peek.next(peekBytes)
	if err != nil {
		_, err = s.excuse(err)
	}
	return step.chunk, err
}

func (s *split) Read() (fetch connectors.Fetch, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	fetch.Then = connectors.Drained
	if !s.resting {
		if fetch, err = s.advance(); err != nil {
			s.endPass()
			s.seen = version{} // So that the next poll lists it again.
			if fetch.Then, err = s.excuse(err); err != nil {
				return connectors.Fetch{}, err
			}
		}
	}
	if s.unsaved {
		if s.unsaved = false; s.gone {
			s.at.Deletion = s.reader.traces.deletions.Add(1)
		}
		if fetch.Position, err = proto.Marshal(s.at); err != nil {
			err = fmt.Errorf("%s: %w", s.at.Path, err)
		}
	}
	return fetch, err
}

// excuse says whether a later poll or run can get past an error.
func (s *split) excuse(err error) (connectors.Outlook, error) {
	switch {
	case s.reader.follows() && (errors.Is(err, errChanged) || errors.Is(err, errUnfinished)):
		return connectors.Waiting, nil
	case errors.Is(err, errUnfinished):
		return connectors.Drained, nil
	}
	return connectors.Drained, err
}

func (s *split) advance() (connectors.Fetch, error) {
	if s.pass == nil {
		s.pass = &pass{split: s}
	}
	step, err := s.pass.next(s.reader.request.ChunkBytes)
	if err != nil {
		return connectors.Fetch{}, err
	}
	s.record(step)
	fetch := connectors.Fetch{Chunk: step.chunk}
	if step.last {
		fetch.Then, step.progress = connectors.Drained, s.pass.version.size
		s.seen, s.resting = s.pass.version, true
		s.endPass()
	} else if s.reader.openFiles.Load() > maxOpenFiles {
		s.pass.closeFile()
	}
	fetch.Bytes = max(min(step.progress, s.announced)-s.counted, 0)
	s.counted += fetch.Bytes
	return fetch, nil
}

// record moves the position past a step. Until there is a record it stays at the start, since a header alone is
// no way to know a file again.
func (s *split) record(step step) {
	if step.read != nil {
		if !s.started() {
			s.at.Opening, s.at.Compression = step.opening, compressionOf(s.at).code
		}
		s.at.Read, s.at.BornNanos = step.read, s.pass.bornNanos
		s.at.Offset, s.at.Line, s.at.Unterminated = step.Offset, step.Line, step.Unterminated
	}
	s.pass.version.saveIn(s.at)
	s.at.Finished, s.unsaved = step.finished, true
}
