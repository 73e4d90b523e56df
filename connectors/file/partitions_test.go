package file

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// keyed is lines, partitioned by a column that comes before them.
func (d disk) keyed(key string, options ...string) connectors.Table {
	table := d.table([]types.Field{{Name: key, Type: types.String}, sourcetest.Line[0]}, options...)
	table.Partitions = []string{key}
	return table
}

// pairs makes rows of a keyed table from "key,line".
func pairs(rows ...string) *column.Batch {
	batch := column.NewBatch([]types.Type{types.String, types.String})
	for _, row := range rows {
		key, line, _ := strings.Cut(row, ",")
		if batch.Columns[1].AppendString(line); key == "NULL" {
			batch.Columns[0].AppendNull()
		} else {
			batch.Columns[0].AppendString(key)
		}
	}
	batch.Len = len(rows)
	return batch
}

// visible lists the files that are not staged.
func (d disk) visible() (names []string) {
	d.must(fs.WalkDir(os.DirFS(d.path("in")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(path, stagingPrefix) {
			names = append(names, path)
		}
		return err
	}))
	return names
}

func (d disk) wantRows(table connectors.Table, want ...string) {
	d.Helper()
	reader := sourcetest.NewJob(d.TB, Connector(), table)
	err := reader.CatchUp()
	slices.Sort(reader.Rows)
	reader.Want(err, slices.Sorted(slices.Values(want))...)
}

func TestPartitionNames(t *testing.T) {
	for value, folder := range map[string]string{
		"eu": "eu", "é": "é", "..": "..", "../../up": "..%2F..%2Fup", `a\b`: "a%5Cb", "a=b:c": "a%3Db%3Ac", "%2F": "%252F", "\x00\n": "%00%0A",
		"NULL": hiveNullName, hiveNullName: "%5F" + hiveNullName[1:], flinkNullName: "%5F" + flinkNullName[1:],
	} {
		d := newDisk(t)
		job := sourcetest.NewWriter(t, Connector(), d.keyed("_key"))
		job.Commit(pairs(value + ",a"))
		job.Stop()
		d.wantTree("_key="+folder, "_key="+folder+"/"+part1)
		d.wantRows(d.keyed("_key"), value+",a")
	}
	d := newDisk(t)
	job := sourcetest.NewWriter(t, Connector(), d.keyed("k"))
	sourcetest.WantError(t, job.Writer.Write(pairs(strings.Repeat("/", 90)+",a")), `column "k"`, "255 bytes")
}

func TestReadingPartitionsAndMetadata(t *testing.T) {
	d := newDisk(t)
	d.write("in/day=2024-03-01/n=7/deeper/a.csv", "a\nb\n")
	d.write("in/day=2024-03-02/n=__DEFAULT_PARTITION__/b.csv", "c\n")
	modified := time.Date(2024, 3, 4, 5, 6, 7, 0, time.UTC)
	d.must(os.Chtimes(d.path("in/day=2024-03-02/n=__DEFAULT_PARTITION__/b.csv"), modified, modified))
	table := func(options ...string) connectors.Table {
		table := d.table([]types.Field{{Name: "n", Type: types.Int}, sourcetest.Line[0], {Name: "day", Type: types.Date}}, append(options, "format=csv")...)
		table.Partitions = []string{"day", "n"}
		return table
	}
	d.wantRows(table(), "7,a,2024-03-01", "7,b,2024-03-01", "NULL,c,2024-03-02")

	described := table("path=in/day=2024-03-02")
	described.Metadata = metadata
	job := sourcetest.NewJob(t, Connector(), described)
	job.Request.Columns = job.Request.Columns[2:]
	job.Want(job.CatchUp(), "2024-03-02,"+filepath.ToSlash(d.path("in/day=2024-03-02/n=__DEFAULT_PARTITION__/b.csv"))+",b.csv,2,2024-03-04 05:06:07.000")

	for name, want := range map[string]string{"in/day=soon/n=1/c.csv": `column "day": "soon"`, "in/day=2024-03-03/c.csv": "no folder named n=VALUE"} {
		d.write(name, "d\n")
		sourcetest.WantError(t, sourcetest.NewJob(t, Connector(), table()).CatchUp(), "c.csv", want)
		d.remove(name)
	}
}

func TestManyPartitionsGetAFileEach(t *testing.T) {
	const partitions, rounds = 2 * maxSeats, 3
	d := newDisk(t)
	job := sourcetest.NewWriter(t, Connector(), d.keyed("k", "compression=zstd"))
	padding := strings.Repeat("x", 2*maxWaitingBytes/rounds/(partitions-maxSeats))
	var all []string
	for round := range rounds {
		var rows []string
		for key := range partitions {
			rows = append(rows, fmt.Sprintf("%03d,%d%s", key, round, padding[:key/maxSeats*len(padding)]))
		}
		d.must(job.Writer.Write(pairs(rows...)))
		all = append(all, rows...)
	}
	staged, _ := filepath.Glob(d.path("in/.millrace-*/.0*"))
	if w := job.Writer.(*writer); len(staged) != maxSeats || w.overflow.fileBytes == 0 {
		t.Fatalf("%d files are open, and %d bytes wait on disk", len(staged), w.overflow.fileBytes)
	}
	job.Commit()
	reader := sourcetest.NewJob(t, Connector(), d.keyed("k"))
	d.must(reader.CatchUp())
	if slices.Sort(all); len(d.visible()) != partitions || !slices.Equal(reader.Rows, all) {
		t.Fatalf("%d files have %d rows, want %d and %d in order", len(d.visible()), len(reader.Rows), partitions, len(all))
	}
}
