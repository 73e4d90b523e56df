package spill

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/localfs"
)

// ErrDisk is in every error that comes from the disk and not from the job, which can therefore be run again.
var ErrDisk = errors.New("state that does not fit in memory could not be kept on disk")

var errDamaged = errors.New("what was read back does not match its checksum")

// file holds one operator's tapes, in blocks that are used again. It has no name, so the system frees it however
// the process ends, and no other release ever reads it.
type file struct {
	disk    *os.File
	dir     string
	blocks  int32
	free    []int32
	encoded []byte
}

const blockBytes = 64 << 10

// tape is a sequence of records.
type tape struct {
	blocks []int32
	start  int64 // Of the first record that is still wanted.
	end    int64
}

func (t *tape) size() int64 { return t.end - t.start }

// label says what the rows of a record are.
type label struct {
	section   string // In a page's state, the section's name.
	serial    int64  // Tells one section from the next, and in a log rises where a signal came.
	watermark int64  // Of the section, or of that signal.
	nowMillis int64  // In a log, when the rows came.
	input     int
}

// A record is a checksum of the rest, its length, the numbers of its label, the section's name and the rows.
const (
	checksumAt = 8 * iota
	lengthAt
	serialAt
	watermarkAt
	nowAt
	inputAt
	nameLengthAt
	headerBytes
)

func createFile(dir string) (_ *file, err error) {
	f := &file{dir: cmp.Or(dir, os.TempDir())}
	if f.disk, err = localfs.Scratch(f.dir, "millrace-spill-"); err != nil {
		return nil, f.explain(err)
	}
	return f, nil
}

func (f *file) close() {
	_ = f.disk.Close() // Nothing in it is wanted.
}

func (f *file) explain(err error) error {
	if named := new(os.PathError); errors.As(err, &named) {
		err = named.Err
	}
	return fmt.Errorf("%w, in %s: %w; free or repair that disk, or raise --memory, and run the job again", ErrDisk, f.dir, err)
}

// append adds a record to a tape.
func (f *file) append(t *tape, l label, rows *column.Batch) error {
	data := f.encoded[:0]
	for _, n := range [...]int64{0, 0, l.serial, l.watermark, l.nowMillis, int64(l.input), int64(len(l.section))} {
		data = binary.LittleEndian.AppendUint64(data, uint64(n))
	}
	data = rows.Marshal(append(data, l.section...))
	binary.LittleEndian.PutUint64(data[lengthAt:], uint64(len(data)))
	binary.LittleEndian.PutUint64(data[checksumAt:], xxh3.Hash(data[lengthAt:]))
	for f.encoded = data; len(data) > 0; {
		if t.end%blockBytes == 0 {
			t.blocks = append(t.blocks, f.allocate())
		}
		offset, room := t.locate(t.end)
		n, err := f.disk.WriteAt(data[:min(len(data), room)], offset)
		if err != nil {
			return f.explain(err)
		}
		data, t.end = data[n:], t.end+int64(n)
	}
	return nil
}

// locate returns where a place on the tape is in the file, and how many bytes of its block follow.
func (t *tape) locate(at int64) (offset int64, room int) {
	return int64(t.blocks[at/blockBytes])*blockBytes + at%blockBytes, int(blockBytes - at%blockBytes)
}

func (f *file) allocate() (block int32) {
	if last := len(f.free) - 1; last >= 0 {
		block, f.free = f.free[last], f.free[:last]
		return block
	}
	f.blocks++
	return f.blocks - 1
}

// erase empties a tape.
func (f *file) erase(t *tape) { f.free, *t = append(f.free, t.blocks...), tape{} }

// reader goes through a tape's records. Each is valid until the next.
type reader struct {
	label
	rows       column.Batch
	start, end int64 // Of the record on the tape.
	err        error

	source   tapeBytes
	buffered bufio.Reader
	encoded  []byte
}

func (r *reader) open(f *file, t tape) {
	r.source, r.end, r.err = tapeBytes{f, t}, t.start, nil
	r.buffered.Reset(&r.source)
}

// next reports whether it has read another record. If not, err says whether that is a failure.
func (r *reader) next() bool {
	if r.start = r.end; r.err != nil || r.end == r.source.end {
		return false
	}
	if err := r.read(); err != nil {
		r.err = r.source.file.explain(err)
	}
	return r.err == nil
}

func (r *reader) read() error {
	data, err := r.buffered.Peek(headerBytes)
	if err != nil {
		return err
	}
	number := func(at int) int64 { return int64(binary.LittleEndian.Uint64(data[at:])) }
	length := number(lengthAt)
	if length < headerBytes || length > r.source.end-r.start {
		return errDamaged
	}
	r.encoded = column.Resize(r.encoded, int(length))
	data = r.encoded
	if _, err := io.ReadFull(&r.buffered, data); err != nil {
		return err
	}
	if uint64(number(checksumAt)) != xxh3.Hash(data[lengthAt:]) {
		return errDamaged
	}
	rowsAt := headerBytes + number(nameLengthAt)
	r.label = label{string(data[headerBytes:rowsAt]), number(serialAt), number(watermarkAt), number(nowAt), int(number(inputAt))}
	r.end, r.rows.Input = r.start+length, r.input
	return r.rows.Unmarshal(data[rowsAt:])
}

// tapeBytes is the part of a tape that has yet to be read.
type tapeBytes struct {
	file *file
	tape
}

func (t *tapeBytes) Read(into []byte) (int, error) {
	if t.size() == 0 {
		return 0, io.EOF
	}
	offset, room := t.locate(t.start)
	n, err := t.file.disk.ReadAt(into[:min(len(into), room, int(t.size()))], offset)
	t.start += int64(n)
	return n, err
}
