package parquet

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

func named(name string, t types.Type) types.Field { return types.Field{Name: name, Type: t} }

func tableOf(columns ...types.Field) connectors.Table {
	return connectors.Table{Columns: columns, Options: connectors.NewOptions(nil), Zone: time.UTC}
}

func withOption(table connectors.Table, key, value string) connectors.Table {
	table.Options = connectors.NewOptions(map[string]string{key: value})
	return table
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func fixture(name string) []byte { return must(os.ReadFile("testdata/" + name)) }

// open reads all of a table's columns.
func open(table connectors.Table, file []byte, skip int) (connectors.RowReader, error) {
	columns := make([]int, len(table.Columns))
	for i := range columns {
		columns[i] = i
	}
	return must(Format().File(table)).Open(bytes.NewReader(file), int64(len(file)), columns, int64(skip))
}

// readLines shows each row of a file, then the bad records of its batch, as lines of text.
func readLines(table connectors.Table, file []byte, skip, limit int) (lines []string, err error) {
	reader, err := open(table, file, skip)
	if err != nil {
		return nil, err
	}
	batch := column.NewBatch(types.Of(table.Columns))
	for {
		batch.Reset()
		consumed, bad, err := reader.Read(batch, limit)
		if err != nil || consumed == 0 {
			return lines, err
		}
		if consumed > limit || consumed != batch.Len+len(bad) {
			panic(fmt.Sprintf("%d rows and %d bad records came of %d, with a limit of %d", batch.Len, len(bad), consumed, limit))
		}
		lines = append(lines, linesOf(batch)...)
		for _, record := range bad {
			lines = append(lines, fmt.Sprintf("row %d: %s", record.Line, record.Fault))
		}
	}
}

func linesOf(batch *column.Batch) []string {
	var flat column.Batch
	flat.Copy(batch)
	lines := make([]string, flat.Len)
	for row := range lines {
		values := make([]string, len(flat.Columns))
		for i, v := range flat.Columns {
			if v.Len() != flat.Len {
				panic("the columns of a batch differ in length")
			}
			values[i] = string(text.AppendValue(nil, v, row, time.UTC))
		}
		lines[row] = strings.Join(values, "|")
	}
	return lines
}

func wantLines(t *testing.T, table connectors.Table, file []byte, skip, limit int, want []string) {
	t.Helper()
	got, err := readLines(table, file, skip, limit)
	if err != nil {
		t.Fatalf("from row %d by %d: %v", skip, limit, err)
	}
	if !slices.Equal(got, want) {
		at := 0
		for at < min(len(got), len(want)) && got[at] == want[at] {
			at++
		}
		t.Fatalf("from row %d by %d: line %d differs\n got %q\nwant %q", skip, limit, at, got[at:min(at+1, len(got))], want[at:min(at+1, len(want))])
	}
}

func wantError(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one with %q", err, part)
	}
}

func encode(table connectors.Table, batches ...*column.Batch) ([]byte, error) {
	start, err := Format().Encoder(table)
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	encoder := start(&file)
	for _, batch := range batches {
		if err := encoder.Encode(batch); err != nil {
			return nil, err
		}
	}
	err = encoder.Close()
	return file.Bytes(), err
}
