// Package sourcetest drives a source or a sink as the engine does, on one goroutine, for the tests of connectors.
package sourcetest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/parquet"
	"github.com/millrace-engine/millrace/connectors/raw"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Line is the columns of a table of lines.
var Line = []types.Field{{Name: "line", Type: types.String}}

// Table declares a table that can use every format. Each option is written key=value, and the last one counts.
func Table(columns []types.Field, options ...string) connectors.Table {
	values := map[string]string{}
	for _, option := range options {
		key, value, _ := strings.Cut(option, "=")
		values[key] = value
	}
	return connectors.Table{
		Name: "t", Columns: columns, Options: connectors.NewOptions(values), Zone: time.UTC,
		Formats: []connectors.Format{csv.Format(), json.Format(), parquet.Format(), raw.Format()},
	}
}

// WantError fails a test unless there is an error with all of the given words.
func WantError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got error %v, want one with %q", err, word)
		}
	}
}

// Job reads a source, and keeps its positions across restarts.
type Job struct {
	Source  connectors.Source
	Request connectors.ReadRequest
	Reader  connectors.Reader

	Rows    []string // Those read so far, with commas between their values.
	Origins []string // One for each row.
	Bad     []string
	Backlog int64 // Listed and not yet read.

	t       testing.TB
	columns []types.Field
}

// NewJob checks a table's options, and prepares to read all of its columns.
func NewJob(t testing.TB, connector connectors.Connector, table connectors.Table) *Job {
	t.Helper()
	source, err := connector.Source(table)
	if err = errors.Join(err, table.Options.CheckKnown()); err != nil {
		t.Fatal(err)
	}
	j := &Job{t: t, Source: source, columns: slices.Clone(table.Columns)}
	for _, m := range table.Metadata {
		j.columns = append(j.columns, types.Field{Name: m.Key, Type: m.Type})
	}
	j.Request = connectors.ReadRequest{ChunkBytes: 64 << 10, Positions: map[string][]byte{}}
	for i := range j.columns {
		j.Request.Columns = append(j.Request.Columns, i)
	}
	t.Cleanup(j.Stop)
	return j
}

// Stop closes the reader, so that the next poll resumes from the saved positions.
func (j *Job) Stop() {
	if j.Reader != nil {
		if err := j.Reader.Close(); err != nil {
			j.t.Error(err)
		}
	}
	j.Reader, j.Backlog = nil, 0
}

// Poll opens the source if need be, and returns the splits that are ready.
func (j *Job) Poll() (ready []connectors.Split, err error) {
	if j.Reader == nil {
		request := j.Request
		request.Positions = maps.Clone(request.Positions)
		if j.Reader, err = j.Source.Open(j.t.Context(), request); err != nil {
			return nil, err
		}
	}
	listing, err := j.Reader.Poll()
	for _, id := range listing.Gone {
		delete(j.Request.Positions, id)
	}
	j.Backlog += listing.Backlog
	return listing.Ready, err
}

// Read takes one chunk.
func (j *Job) Read(split connectors.Split) (connectors.Outlook, error) {
	fetch, err := split.Read()
	if err == nil && fetch.Chunk != nil {
		err = j.Decode(fetch.Chunk)
	}
	if err == nil && fetch.Position != nil {
		j.Request.Positions[split.ID()] = fetch.Position
	}
	j.Backlog -= fetch.Bytes
	return fetch.Then, err
}

// Decode takes a chunk's rows, and releases it.
func (j *Job) Decode(chunk connectors.Chunk) error {
	defer chunk.Release()
	batch := new(column.Batch)
	for _, at := range j.Request.Columns {
		batch.Columns = append(batch.Columns, column.New(j.columns[at].Type))
	}
	bad, err := chunk.Decode(batch)
	if err != nil {
		return err
	}
	for _, record := range bad {
		j.Bad = append(j.Bad, fmt.Sprintf("%s %s", record.Origin, record.Record))
	}
	values := make([]string, len(batch.Columns))
	flat := new(column.Batch)
	flat.Copy(batch)
	for row := range batch.Len {
		for i, v := range flat.Columns {
			values[i] = string(text.AppendValue(nil, v, row, time.UTC))
		}
		j.Rows, j.Origins = append(j.Rows, strings.Join(values, ",")), append(j.Origins, chunk.Origin(row).String())
	}
	return nil
}

// CatchUp polls once, and reads each split until it rests.
func (j *Job) CatchUp() error {
	ready, err := j.Poll()
	for _, split := range ready {
		for then := connectors.More; then == connectors.More && err == nil; {
			then, err = j.Read(split)
		}
	}
	return err
}

// Until reads until there are that many rows, or the input ends.
func (j *Job) Until(rows int) error {
	for {
		if err := j.CatchUp(); err != nil || len(j.Rows) >= rows {
			return err
		}
		if err := j.Reader.Wait(j.t.Context()); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Want fails the test if there is an error, or the rows since the last call are not these.
func (j *Job) Want(err error, rows ...string) {
	j.t.Helper()
	if got, want := fmt.Sprintf("%q", j.Rows), fmt.Sprintf("%q", rows); err != nil || got != want {
		j.t.Fatalf("got rows %.500s and error %v, want %.500s", got, err, want)
	}
	j.Rows = nil
}
