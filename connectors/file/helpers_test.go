package file

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

const watched = "source.monitor-interval=1 ms"

// disk is a temporary folder whose operations fail the test.
type disk struct {
	testing.TB
	dir string
}

func newDisk(t testing.TB) disk { return disk{t, t.TempDir()} }

func (d disk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d disk) path(name string) string { return filepath.Join(d.dir, name) }

func (d disk) put(name, content string, flag int) {
	d.Helper()
	d.must(os.MkdirAll(filepath.Dir(d.path(name)), 0o777))
	file, err := os.OpenFile(d.path(name), os.O_WRONLY|os.O_CREATE|flag, 0o666)
	d.must(err)
	_, err = file.WriteString(content)
	d.must(err)
	d.must(file.Close())
}

// write gives each file a later time than the last, which a coarse clock would not.
func (d disk) write(name, content string) {
	d.put(name, content, os.O_TRUNC)
	d.age(name, 0)
}

func (d disk) age(name string, by time.Duration) {
	d.must(os.Chtimes(d.path(name), time.Time{}, time.Now().Add(-by)))
}

func (d disk) append(name, content string) { d.put(name, content, os.O_APPEND) }
func (d disk) rename(from, to string)      { d.must(os.Rename(d.path(from), d.path(to))) }
func (d disk) remove(name string)          { d.must(os.RemoveAll(d.path(name))) }

func (d disk) read(name string) string {
	d.Helper()
	content, err := os.ReadFile(d.path(name))
	d.must(err)
	return string(content)
}

// wantTree checks every name under the folder "in", hidden or not.
func (d disk) wantTree(want ...string) {
	d.Helper()
	var got []string
	d.must(fs.WalkDir(os.DirFS(d.path("in")), ".", func(path string, _ fs.DirEntry, err error) error {
		got = append(got, path)
		return err
	}))
	if !slices.Equal(got[1:], want) {
		d.Fatalf("the folder holds %q, want %q", got[1:], want)
	}
}

// table is lines in the folder "in", unless options say otherwise.
func (d disk) table(columns []types.Field, options ...string) connectors.Table {
	table := sourcetest.Table(columns, append([]string{"path=in", "format=raw"}, options...)...)
	table.Dir = d.dir
	return table
}

func (d disk) job(options ...string) *sourcetest.Job {
	return sourcetest.NewJob(d.TB, Connector(), d.table(sourcetest.Line, options...))
}

func (d disk) gzip(content string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	w.Name = "name"
	_, err := w.Write([]byte(content))
	d.must(err)
	d.must(w.Close())
	return packed.String()
}

func (d disk) parquet(rows ...string) string {
	table := d.table(sourcetest.Line, "format=parquet")
	format, err := table.Format("")
	d.must(err)
	newEncoder, err := format.Encoder(table)
	d.must(err)
	var file bytes.Buffer
	encoder := newEncoder(&file)
	d.must(encoder.Encode(batchOf(rows...)))
	d.must(encoder.Close())
	return file.String()
}

func batchOf(rows ...string) *column.Batch {
	batch := column.NewBatch(types.Of(sourcetest.Line))
	for _, row := range rows {
		batch.Columns[0].AppendString(row)
	}
	batch.Len = len(rows)
	return batch
}

func numbered(n int) []string {
	rows := make([]string, n)
	for i := range rows {
		rows[i] = fmt.Sprintf("row %d é", i*i)
	}
	return rows
}
