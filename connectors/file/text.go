package file

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
)

const compressedBufferBytes = 8 << 10

var errCutOff = errors.New("the compressed data is cut off; if the file is still being written, set 'source.monitor-interval'")

// textCursor reads a text format, decompressed and from UTF-16 where the file needs that.
type textCursor struct {
	cutter  textchunk.Cutter
	stored  *io.SectionReader
	plain   bool // Offsets in the text are offsets in the file.
	started bool
	input   textInput
}

func openText(p *pass) (cursor, error) {
	r, at := p.split.reader, p.split.at
	c := &textCursor{stored: io.NewSectionReader(p, 0, p.version.size), started: p.split.started()}
	c.input = textInput{Reader: c.stored, watched: r.growing()}
	c.cutter = textchunk.Cutter{
		Name: at.Path, Format: r.text, Columns: r.request.Columns, Input: &c.input,
		Place: textchunk.Place{Offset: at.Offset, Line: at.Line, Unterminated: at.Unterminated},
	}
	// A read that fails here fails again in the cutter, which says where.
	var mark [2]byte
	decompress := compressionOf(at).reader
	if decompress != nil {
		text := bufio.NewReader(decompress(bufio.NewReaderSize(c.stored, compressedBufferBytes)))
		head, _ := text.Peek(len(mark))
		c.input.Reader, mark = text, [2]byte(append(bytes.Clone(head), 0, 0))
	} else {
		_, _ = c.stored.ReadAt(mark[:], 0)
	}
	if mark == [2]byte{0xff, 0xfe} || mark == [2]byte{0xfe, 0xff} {
		c.input.Reader = transform.NewReader(c.input.Reader, unicode.BOMOverride(transform.Nop))
	} else if c.plain = decompress == nil; c.plain {
		c.cutter.Input = struct {
			io.Reader
			io.Seeker
		}{&c.input, c.stored}
	}
	return c, nil
}

func (c *textCursor) next(chunkBytes int) (step, error) {
	chunk, err := c.cutter.Next(chunkBytes)
	switch {
	case errors.Is(err, textchunk.ErrGrewInsideRecord):
		return step{}, fmt.Errorf("%w. %s; with 'source.monitor-interval', such a line waits for its end", err, startAfresh)
	case err != nil && !textchunk.Ended(err):
		return step{}, err
	}
	taken := step{chunk: chunk, Place: c.cutter.Place, last: err != nil, readBytes: c.cutter.Place.Offset}
	taken.finished = taken.last && !c.input.cutOff && len(bytes.TrimSpace(c.cutter.Held())) == 0
	if !c.plain {
		taken.readBytes, _ = c.stored.Seek(0, io.SeekCurrent) // It cannot fail.
	} else if chunk != nil && !c.started {
		taken.openingBytes, c.started = c.cutter.FirstLineEnd(chunk), true
	}
	taken.progress = taken.readBytes
	return taken, nil
}

// textInput says what the end of the stored bytes means: in a watched table, only that no more is written yet.
type textInput struct {
	io.Reader
	watched bool
	cutOff  bool
}

func (t *textInput) Read(into []byte) (int, error) {
	n, err := t.Reader.Read(into)
	t.cutOff = errors.Is(err, io.ErrUnexpectedEOF)
	switch {
	case t.watched && (t.cutOff || errors.Is(err, io.EOF)):
		err = textchunk.ErrPause
	case t.cutOff:
		err = errCutOff
	}
	return n, err
}
