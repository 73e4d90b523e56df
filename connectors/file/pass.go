package file

import (
	"fmt"
	"io"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
)

// pass reads a file from its split's position up to the size that it had when the pass began. It can give up its
// descriptor between steps and keep its place, so that a compressed file is not read again from the start.
type pass struct {
	split     *split
	file      handle
	version   version // When the pass began.
	verified  version // When the file was last found to hold what was read.
	bornNanos int64
	cursor    cursor
	values    []*column.Vector // Of the reader's constants.
}

// cursor takes chunks from a file in one kind of format.
type cursor interface {
	next(chunkBytes int) (step, error)
}

// step is a chunk, or none, and where it leaves its file.
type step struct {
	chunk connectors.Chunk
	textchunk.Place
	progress int64 // About how many stored bytes are behind it.
	last     bool  // The pass has no more.
	finished bool  // Nor is part of a record left over.

	// A cursor gives the lengths, and the pass the fingerprints. See [messages.FilePosition].
	readBytes, openingBytes int64
	read, opening           *messages.FileFingerprint
}

func (p *pass) ReadAt(into []byte, offset int64) (int, error) { return p.file.ReadAt(into, offset) }

// next verifies the file after reading too, so that no row comes from one that was rewritten meanwhile, and so
// that such a change is not reported as the damage that it looks like.
func (p *pass) next(chunkBytes int) (step, error) {
	if p.file == nil {
		if err := p.openFile(); err != nil {
			return step{}, err
		}
	}
	taken, err := p.take(chunkBytes)
	if changed := p.verify(); changed != nil {
		err = changed
	}
	if err == nil && taken.chunk != nil && len(p.split.reader.constants) > 0 {
		taken.chunk, err = p.withConstants(taken.chunk)
	}
	if err == nil {
		return taken, nil
	}
	if taken.chunk != nil {
		taken.chunk.Release()
	}
	return step{}, err
}

func (p *pass) take(chunkBytes int) (taken step, err error) {
	if p.cursor == nil {
		open := openText
		if p.split.reader.whole != nil {
			open = openRows
		}
		if p.cursor, err = open(p); err != nil {
			return step{}, err
		}
	}
	if taken, err = p.cursor.next(chunkBytes); err != nil || taken.chunk == nil && !p.split.started() {
		return taken, err
	}
	if taken.openingBytes > 0 {
		if taken.opening, err = fingerprint(p, taken.openingBytes); err != nil {
			return taken, err
		}
	}
	taken.read, err = fingerprint(p, max(taken.readBytes, p.split.at.Read.GetLength()))
	return taken, err
}

func (p *pass) openFile() (err error) {
	if p.file, err = p.split.reader.volume.open(p.split.at.Path); err != nil {
		return err
	}
	p.split.reader.openFiles.Add(1)
	if err := p.verify(); err != nil {
		return err
	}
	if p.cursor == nil {
		p.version, p.bornNanos = p.verified, p.file.bornNanos()
	}
	return nil
}

func (p *pass) closeFile() {
	if p.file != nil {
		closeReadOnly(p.file)
		p.file = nil
		p.split.reader.openFiles.Add(-1)
	}
}

// verify checks that the open file is the split's, and still starts with what has been read.
func (p *pass) verify() error {
	now, err := p.file.version()
	if err != nil || now == p.verified {
		return err
	}
	same, err := startsWith(p, p.split.at.Read)
	if err != nil {
		return err
	}
	// With no poll to come and nothing read, a file that has been replaced is as good as the one that was listed.
	mustStay := p.split.reader.follows() || p.split.started()
	replaced := mustStay && now.identity != p.split.identity && now.identity != p.version.identity
	resized := now.size < p.version.size || p.split.reader.whole != nil && p.split.started() && now.size != p.split.at.Read.Length
	if !same || replaced || resized {
		return fmt.Errorf("%s: %w", p.split.place(), errChanged)
	}
	p.verified = now
	return nil
}

// closeReadOnly closes a file with nothing to flush, where an error would tell the user nothing.
func closeReadOnly(file io.Closer) { _ = file.Close() }
