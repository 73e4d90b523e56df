// Package textchunk cuts a stream of text into chunks of whole records, and knows the line of each. Where the text
// comes from is the business of a connector, and what a record is that of a format. Start at [Cutter].
package textchunk

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace-engine/millrace/connectors"
)

// ErrPause is what an input returns in place of io.EOF when it has nothing now but may have more later.
var ErrPause = errors.New("no more input for now")

// ErrGrewInsideRecord says that a record which was read without its line break has since become longer.
var ErrGrewInsideRecord = errors.New("its last line was read when it had no line break, and has since grown")

const (
	headBytes = 4 << 10
	// windowLimit holds the longest record and its line break.
	windowLimit = connectors.MaxRecordBytes + len("\r\n")
)

// Place is a point between two records.
type Place struct {
	Offset       int64
	Line         int64 // How many line breaks come before it.
	Unterminated bool  // The input ended here, with no line break.
}

// Cutter reads one input. Its exported fields are set before the first call.
type Cutter struct {
	Name    string // For origins and errors.
	Format  connectors.TextFormat
	Columns []int
	// Input starts at the very beginning, whatever the Place. If it is an io.Seeker, resuming is quick.
	Input io.Reader
	// Place is where the next chunk starts.
	Place Place
	// Whole makes a chunk as long as was asked for, however many values it holds.
	Whole bool

	decoder connectors.TextDecoder
	rest    []byte // Read from the input, and not yet in a chunk.
	stopped error  // Why the input gave less than was asked for.
}

// Next returns the whole records among the next size bytes, or nil if there are none yet. A longer record makes a
// longer chunk. Where it can tell that no whole record follows, it also returns io.EOF or [ErrPause].
func (c *Cutter) Next(size int) (connectors.Chunk, error) {
	if errors.Is(c.stopped, ErrPause) {
		c.stopped = nil
	}
	if c.decoder == nil {
		if err := c.begin(); err != nil {
			return nil, c.located(err)
		}
	}
	next := chunks.Get().(*chunk)
	next.data = append(next.data, c.rest...)
	end, err := c.frame(next, min(max(size, 1), windowLimit))
	c.rest = append(c.rest[:0], next.data[end:]...)
	if end == 0 {
		next.Release()
		return nil, c.located(err)
	}
	next.data, next.decoder, next.start = next.data[:end], c.decoder, c.origin()
	c.pass(next.data)
	return next, err
}

// Held returns what has been read past the Place.
func (c *Cutter) Held() []byte { return c.rest }

// FirstLineEnd returns the offset at which the first line of a chunk ends. The chunk is the one Next last returned.
func (c *Cutter) FirstLineEnd(last connectors.Chunk) int64 {
	_, after, _ := bytes.Cut(last.(*chunk).data, []byte{'\n'})
	return c.Place.Offset - int64(len(after))
}

// frame reads into a chunk until it holds a whole record, and returns where its whole records end. The window
// doubles, so that a long record costs time in proportion to its length.
func (c *Cutter) frame(into *chunk, window int) (end int, err error) {
	into.data = c.fill(into.data, window+1)
	if !c.Whole && window*len(c.Columns) > 2*chunkValues {
		window = c.narrow(into.data[:min(window, len(into.data))], window)
	}
	for {
		into.data = c.fill(into.data, window+1) // One byte more tells whether this chunk is the last.
		end = c.decoder.Frame(into.data[:min(window, len(into.data))])
		switch short := len(into.data) <= window; {
		case short && errors.Is(c.stopped, io.EOF):
			c.Place.Unterminated = c.Place.Unterminated || end < len(into.data)
			return len(into.data), io.EOF
		case short && errors.Is(c.stopped, ErrPause):
			return end, ErrPause
		case end > 0:
			return end, nil
		case short:
			return 0, c.stopped
		}
		if window, err = widen(window); err != nil {
			return 0, err
		}
	}
}

// chunkValues is about the most that a chunk decodes to. Its bytes are no bound: "{}" is a NULL for every column.
const chunkValues = 1 << 23

// narrow shortens a window of short records for a wide table.
func (c *Cutter) narrow(text []byte, window int) int {
	for Values(text, len(c.Columns)) > chunkValues {
		text = text[:len(text)/2]
		window = len(text)
	}
	return window
}

// Values estimates, on the high side, how many values some text decodes to. A record ends a line or opens with a brace.
func Values(text []byte, columns int) int {
	return columns * max(int(countBreaks(text)), bytes.Count(text, []byte{'{'}))
}

func widen(window int) (int, error) {
	switch {
	case window >= windowLimit:
		return 0, fmt.Errorf("a record is longer than the limit of %d MiB; check the table's format, and look for "+
			"a quote that is never closed", connectors.MaxRecordBytes>>20)
	case 2*window >= connectors.MaxRecordBytes:
		return windowLimit, nil
	}
	return 2 * window, nil
}

// fill reads until data has n bytes or the input stops.
func (c *Cutter) fill(data []byte, n int) []byte {
	for len(data) < n && c.stopped == nil {
		data = slices.Grow(data, n-len(data))
		var read int
		read, c.stopped = c.Input.Read(data[len(data):n])
		data = data[:len(data)+read]
	}
	return data
}

// begin shows the format the head of the input, and then moves to the Place.
func (c *Cutter) begin() error {
	for window := max(headBytes, len(c.rest)+1); ; {
		c.rest = c.fill(c.rest, window)
		decoder, skip, err := c.Format.Begin(c.rest, errors.Is(c.stopped, io.EOF), c.Columns)
		switch {
		case err == nil:
			c.decoder = decoder
			return c.resume(skip)
		case !errors.Is(err, connectors.ErrShortHead):
			return err
		case c.stopped != nil:
			return c.stopped
		}
		if window, err = widen(window); err != nil {
			return err
		}
	}
}

func (c *Cutter) resume(skip int) error {
	if c.Place.Offset == 0 {
		c.consume(skip)
		return nil
	}
	held := min(c.Place.Offset, int64(len(c.rest)))
	c.rest = c.rest[held:]
	if err := discard(c.Input, c.Place.Offset-held); err != nil {
		return err
	}
	if c.Place.Unterminated {
		return c.terminate()
	}
	return nil
}

func discard(input io.Reader, n int64) (err error) {
	if seeker, ok := input.(io.Seeker); ok {
		_, err = seeker.Seek(n, io.SeekCurrent)
	} else {
		_, err = io.CopyN(io.Discard, input, n)
	}
	return err
}

// terminate passes the line break that a record was read without. Anything else there would have been part of it.
func (c *Cutter) terminate() error {
	c.rest = c.fill(c.rest, len("\r\n"))
	if bytes.HasPrefix(c.rest, []byte{'\r'}) {
		c.consume(1)
	}
	switch {
	case len(c.rest) == 0:
		return c.stopped
	case c.rest[0] != '\n':
		return ErrGrewInsideRecord
	}
	c.consume(1)
	c.Place.Unterminated = false
	return nil
}

func (c *Cutter) consume(n int) {
	c.pass(c.rest[:n])
	c.rest = c.rest[n:]
}

func (c *Cutter) pass(text []byte) {
	c.Place.Offset += int64(len(text))
	c.Place.Line += countBreaks(text)
}

func (c *Cutter) origin() connectors.Origin {
	return connectors.Origin{Split: c.Name, Line: c.Place.Line + 1}
}

// located names the file and line in a fault.
func (c *Cutter) located(err error) error {
	if Ended(err) {
		return err
	}
	return fmt.Errorf("%s: %w", c.origin(), err)
}

// Ended reports whether an error from [Cutter.Next] is no fault, but the end of what there is to read now.
func Ended(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, ErrPause) }
