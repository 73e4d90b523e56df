// Package datagen is the 'datagen' connector: a source of made-up rows. Each value follows from the table's name,
// its field and its row's number, so rows can be made in parallel and made again after a failure. Only dates and
// times differ then, since they are read from the clock.
package datagen

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

const (
	defaultRate = 10_000
	// tick is how often rows fall due.
	tick    = 10 * time.Millisecond
	splitID = "datagen"
)

// Connector returns the 'datagen' connector.
func Connector() connectors.Connector {
	return connectors.Connector{Name: "datagen", Source: newSource}
}

type source struct {
	fields []field
	rate   int64 // Rows a second.
	rows   int64 // math.MaxInt64 if there is no end.
}

func newSource(table connectors.Table) (connectors.Source, error) {
	options := table.Options
	s := &source{
		rate: wholeNumber(options, "rows-per-second", defaultRate, 1, math.MaxInt64),
		rows: wholeNumber(options, "number-of-rows", math.MaxInt64, 0, math.MaxInt64),
	}
	options.Ignore("scan.parallelism")
	for _, declared := range table.Columns {
		made, rows := spec{table: table, prefix: "fields." + declared.Name, Type: declared.Type}.column()
		s.fields, s.rows = append(s.fields, made), min(s.rows, rows)
	}
	if err := options.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

func wholeNumber(options *connectors.Options, key string, fallback, least, greatest int64) int64 {
	n := options.Int(key, fallback)
	switch {
	case n < least:
		options.Fail(key, "is %d, and must be at least %d", n, least)
	case n > greatest:
		options.Fail(key, "is %d, and must be at most %d", n, greatest)
	}
	return min(max(n, least), greatest)
}

func (s *source) String() string   { return splitID }
func (s *source) Endless() bool    { return s.rows == math.MaxInt64 }
func (s *source) Replayable() bool { return true }

func (s *source) Open(_ context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	r := &reader{rate: float64(s.rate), end: s.rows, opened: time.Now()}
	if position, saved := request.Positions[splitID]; saved {
		var length int
		if r.first, length = binary.Varint(position); length <= 0 || r.first < 0 {
			return nil, errors.New("the saved position of a datagen table cannot be read")
		}
	}
	r.next = r.first
	if request.Once {
		r.rate = math.Inf(1)
		if s.Endless() {
			r.end = r.first + min(s.rate, math.MaxInt64-r.first)
		}
	}
	rowBytes := int64(0)
	for _, at := range request.Columns {
		r.fields, rowBytes = append(r.fields, s.fields[at]), rowBytes+s.fields[at].bytes
	}
	r.chunkRows = max(int64(request.ChunkBytes)/max(rowBytes, minRowBytes), 1)
	return r, nil
}

// minRowBytes keeps the chunks of narrow rows to a size that stays in cache as operators add to them.
const minRowBytes = 32

// reader is also its own one split.
type reader struct {
	fields           []field
	chunkRows        int64
	first, next, end int64 // Row numbers.
	opened           time.Time
	rate             float64
	listedAll        bool // The last listing came after the last row fell due.
}

// due returns the number of the first row that must not be made yet.
func (r *reader) due(now time.Time) int64 {
	if allowed := math.Ceil(r.rate * (now.Sub(r.opened) + tick).Seconds()); allowed < float64(r.end-r.first) {
		return r.first + int64(allowed)
	}
	return r.end
}

func (r *reader) Poll() (connectors.Listing, error) {
	r.listedAll = r.due(time.Now()) == r.end
	return connectors.Listing{Ready: []connectors.Split{r}}, nil
}

func (r *reader) Wait(ctx context.Context) error {
	if r.listedAll {
		return io.EOF
	}
	select {
	case <-time.After(tick):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (r *reader) Close() error { return nil }
func (r *reader) ID() string   { return splitID }

func (r *reader) Peek() (connectors.Chunk, error) {
	if r.next >= r.end {
		return nil, nil
	}
	return &chunk{r.fields, run{first: r.next, count: 1, now: time.Now()}}, nil
}

// Read reads the clock, and Decode does not, so that time never goes back from one chunk to the next.
func (r *reader) Read() (fetch connectors.Fetch, err error) {
	now := time.Now()
	due := r.due(now)
	if count := min(due-r.next, r.chunkRows); count > 0 {
		fetch.Chunk = &chunk{r.fields, run{first: r.next, count: int(count), now: now}}
		r.next += count
		fetch.Position = binary.AppendVarint(nil, r.next)
	}
	switch {
	case r.next >= r.end:
		fetch.Then = connectors.Drained
	case r.next >= due:
		fetch.Then = connectors.Waiting
	}
	return fetch, nil
}

type chunk struct {
	fields []field
	rows   run
}

func (c *chunk) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	for i, field := range c.fields {
		field.generate(into.Columns[i], c.rows)
	}
	into.Len = c.rows.count
	return nil, nil
}

func (c *chunk) Origin(row int) connectors.Origin {
	return connectors.Origin{Split: splitID, Line: c.rows.first + int64(row) + 1}
}

func (c *chunk) Release() {}
