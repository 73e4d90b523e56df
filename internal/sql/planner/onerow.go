package planner

import (
	"context"
	"io"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// oneRow is the source of a query that reads no table: one row with no columns.
type oneRow struct{}

const oneRowID = "row"

func (oneRow) String() string   { return "one empty row" }
func (oneRow) Endless() bool    { return false }
func (oneRow) Replayable() bool { return true }

func (oneRow) Open(_ context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	read := request.Positions[oneRowID] != nil
	return &oneRowReader{listed: read, read: read}, nil
}

// oneRowReader is its own only split.
type oneRowReader struct{ listed, read bool }

func (r *oneRowReader) Poll() (connectors.Listing, error) {
	if r.listed {
		return connectors.Listing{}, nil
	}
	r.listed = true
	return connectors.Listing{Ready: []connectors.Split{r}}, nil
}

func (*oneRowReader) Wait(context.Context) error { return io.EOF }
func (*oneRowReader) Close() error               { return nil }
func (*oneRowReader) ID() string                 { return oneRowID }

func (r *oneRowReader) Peek() (connectors.Chunk, error) {
	if r.read {
		return nil, nil
	}
	return oneRowChunk{}, nil
}

func (r *oneRowReader) Read() (connectors.Fetch, error) {
	chunk, err := r.Peek()
	r.read = true
	return connectors.Fetch{Chunk: chunk, Position: []byte{1}, Then: connectors.Drained}, err
}

type oneRowChunk struct{}

func (oneRowChunk) Decode(into *column.Batch) ([]connectors.BadRecord, error) {
	into.Len = 1
	return nil, nil
}

func (oneRowChunk) Origin(int) connectors.Origin { return connectors.Origin{Split: "VALUES", Line: 1} }
func (oneRowChunk) Release()                     {}
