package file

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

const (
	// bytesPerRow turns the size of a chunk into a number of rows.
	bytesPerRow = 32
	// writeGrace is how long a watched file may be both unreadable and unchanged before that is an error.
	writeGrace = time.Minute
)

// errUnfinished says that a file cannot be read yet, and may be still being written.
var errUnfinished = errors.New("the file is not finished")

// rowCursor reads a whole-file format, whose positions are row numbers.
type rowCursor struct {
	reader *reader
	path   string
	size   int64
	rows   connectors.RowReader
	row    int64
}

func openRows(p *pass) (cursor, error) {
	r, at := p.split.reader, p.split.at
	rows, err := r.whole.Open(p, p.version.size, r.request.Columns, at.Offset)
	if err == nil {
		return &rowCursor{reader: r, path: at.Path, size: p.version.size, rows: rows, row: at.Offset}, nil
	}
	fresh := time.Since(time.Unix(0, p.version.modifiedNanos)).Abs() < writeGrace
	if r.growing() && !p.split.started() && fresh && !sealed(p, p.version.size) {
		return nil, errUnfinished
	}
	return nil, fmt.Errorf("%s: %w", at.Path, err)
}

// sealed reports whether a file ends with the magic number that it starts with, as a finished Parquet file does.
// What is wrong with such a file, its schema perhaps, will not mend with time.
func sealed(file io.ReaderAt, size int64) bool {
	var first, last [4]byte
	_, firstErr := file.ReadAt(first[:], 0)
	_, lastErr := file.ReadAt(last[:], size-int64(len(last)))
	return size > int64(len(first)) && firstErr == nil && lastErr == nil && first == last
}

// next decodes at once, since a row reader is not safe for concurrent use.
func (c *rowCursor) next(chunkBytes int) (step, error) {
	chunk := c.reader.newRowChunk(connectors.Origin{Split: c.path, Line: c.row + 1})
	consumed, bad, err := c.rows.Read(&chunk.batch, max(chunkBytes/bytesPerRow, 1))
	if err != nil {
		return step{chunk: chunk}, fmt.Errorf("%s: %w", chunk.start, err)
	}
	for i := range bad {
		bad[i].Split = c.path
	}
	chunk.bad = bad
	c.row += int64(consumed)
	taken := step{chunk: chunk, readBytes: c.size, last: consumed == 0 || c.row >= c.rows.Rows()}
	taken.Offset, taken.finished = c.row, taken.last
	taken.progress = int64(float64(c.size) * float64(c.row) / float64(max(c.rows.Rows(), 1)))
	if consumed == 0 {
		chunk.Release()
		taken.chunk = nil
	}
	return taken, nil
}

// rowChunk is rows that are already decoded.
type rowChunk struct {
	batch column.Batch
	bad   []connectors.BadRecord
	start connectors.Origin
	pool  *sync.Pool

	skipped int // How many bad records come before the row that Origin was last asked for.
}

func (r *reader) newRowChunk(start connectors.Origin) *rowChunk {
	chunk, reused := r.rowChunks.Get().(*rowChunk)
	if !reused {
		chunk = &rowChunk{pool: &r.rowChunks}
		for _, at := range r.request.Columns {
			chunk.batch.Columns = append(chunk.batch.Columns, column.New(r.layout.stored[at].Type))
		}
	}
	chunk.start = start
	return chunk
}

// Decode trades its vectors for the empty ones of into.
func (c *rowChunk) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	for i, v := range c.batch.Columns {
		*into.Columns[i], *v = *v, *into.Columns[i]
	}
	into.Len = c.batch.Len
	return c.bad, nil
}

func (c *rowChunk) Origin(row int) connectors.Origin {
	line := c.start.Line + int64(row)
	if c.skipped > 0 && c.bad[c.skipped-1].Line >= line+int64(c.skipped) {
		c.skipped = 0
	}
	for c.skipped < len(c.bad) && c.bad[c.skipped].Line <= line+int64(c.skipped) {
		c.skipped++
	}
	return connectors.Origin{Split: c.start.Split, Line: line + int64(c.skipped)}
}

func (c *rowChunk) Release() {
	c.batch.Reset()
	c.bad, c.skipped = nil, 0
	c.pool.Put(c)
}
