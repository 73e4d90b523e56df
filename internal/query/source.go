package query

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/messages"
)

// source returns a table's rows as of the epoch.
func (v *view) source(t *Table) (connectors.Source, error) {
	if err := v.checkReadable(t); err != nil {
		return nil, err
	} else if t.held == nil {
		return v.published(t, nil)
	}
	return made{t.Name, func(ctx context.Context) (func(take) error, error) {
		var parts []*messages.Part
		for _, h := range t.held {
			parts = append(parts, v.saved(h.Node)...)
		}
		chunks, err := v.fetch(ctx, parts...)
		return func(take take) error {
			for _, h := range t.held {
				if err := v.scanState(ctx, h, chunks, take); err != nil {
					return err
				}
			}
			return nil
		}, err
	}}, nil
}

// made is a source whose rows a function makes. All of a query's sources are opened before any is read.
type made struct {
	name string
	open func(context.Context) (makeRows func(take) error, err error)
}

func (m made) String() string { return "table " + m.name + " of the job" }
func (made) Endless() bool    { return false }
func (made) Replayable() bool { return false }

var errUnwanted = errors.New("no more rows are wanted")

func (m made) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	makeRows, err := m.open(ctx)
	if err != nil {
		return nil, err
	}
	r := &madeReader{name: m.name, columns: request.Columns}
	r.next, r.stop = iter.Pull(func(yield func(*column.Batch) bool) {
		r.err = makeRows(func(rows *column.Batch) error {
			if !yield(rows) {
				return errUnwanted
			}
			return nil
		})
	})
	return r, nil
}

// madeReader is also its own one split.
type madeReader struct {
	name    string
	columns []int
	next    func() (*column.Batch, bool)
	stop    func()
	err     error
}

func (r *madeReader) Poll() (connectors.Listing, error) {
	return connectors.Listing{Ready: []connectors.Split{r}}, nil
}

func (*madeReader) Wait(context.Context) error      { return io.EOF }
func (r *madeReader) ID() string                    { return r.name }
func (*madeReader) Peek() (connectors.Chunk, error) { return nil, nil }

func (r *madeReader) Close() error {
	r.stop()
	return nil
}

func (r *madeReader) Read() (connectors.Fetch, error) {
	rows, more := r.next()
	if !more {
		return connectors.Fetch{Then: connectors.Drained}, r.err
	}
	wanted, chunk := column.Batch{Len: rows.Len}, &madeChunk{name: r.name}
	for _, place := range r.columns {
		wanted.Columns = append(wanted.Columns, rows.Columns[place])
	}
	chunk.Copy(&wanted)
	return connectors.Fetch{Chunk: chunk}, nil
}

type madeChunk struct {
	column.Batch
	name string
}

func (c *madeChunk) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	for i, v := range c.Columns {
		into.Columns[i].AppendAll(v)
	}
	into.Len = c.Len
	return nil, nil
}

func (c *madeChunk) Origin(row int) connectors.Origin {
	return connectors.Origin{Split: c.name, Line: int64(row) + 1}
}

func (*madeChunk) Release() {}
