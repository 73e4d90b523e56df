package file

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestPaths(t *testing.T) {
	d := newDisk(t)
	for _, name := range []string{"b.txt", "a.log", "sub/c.txt", ".hidden", "_x.txt", ".staging/d.txt", "odd[1]"} {
		d.write("in/"+name, name+"\n")
	}
	if err := os.Symlink("..", d.path("in/sub/loop")); err != nil {
		t.Log("no symbolic links:", err)
	}
	all := []string{"a.log", "b.txt", "odd[1]", "sub/c.txt"}
	for option, want := range map[string][]string{
		"path=in":                               all,
		"path=in/**":                            all,
		"path=in/*":                             all,
		"path=file://" + d.path("in"):           all,
		"path=file:" + d.path("in/b.txt"):       {"b.txt"},
		"path=in/.hidden":                       {".hidden"},
		"path=in/odd[1]":                        {"odd[1]"},
		"path=in/*.txt":                         {"b.txt"},
		"path=in/_*":                            {"_x.txt"},
		"path=**/*.txt":                         {"b.txt", "sub/c.txt"},
		"path=in/{a,b}.*":                       {"a.log", "b.txt"},
		`source.path.regex-pattern=.*/in/.\..*`: {"a.log", "b.txt"},
	} {
		t.Run(option, func(t *testing.T) {
			job := disk{t, d.dir}.job(option)
			job.Want(job.Until(math.MaxInt), want...)
		})
	}
	sourcetest.WantError(t, d.job("path=nowhere").CatchUp(), "'nowhere' does not exist", d.dir)
	sourcetest.WantError(t, d.job("path=in/*.csv").CatchUp(), "matches no file")
	sourcetest.WantError(t, d.job("path=in/[").CatchUp(), "syntax error")

	job := d.job("path=later", watched)
	job.Want(job.CatchUp())
	d.write("later/a", "1\n")
	job.Want(job.Until(1), "1")
	if got := job.Source.String(); got != d.job("path=later").Source.String() || got != "later (raw)" {
		t.Errorf("the source is called %q", got)
	}
}

func TestBadOptions(t *testing.T) {
	for option, want := range map[string]string{
		"path=s3://key:secret@bucket/a": "scheme 's3'",
		"path=":                         "is empty",
		"source.monitor-interval=0":     "more than zero",
		"source.path.regex-pattern=(":   "cannot be used",
		"format=jsno":                   "json",
	} {
		_, err := Connector().Source(newDisk(t).table(sourcetest.Line, option))
		sourcetest.WantError(t, err, want)
	}
}

// TestResumeAnywhere restarts after every chunk, in each way that a file can be stored.
func TestResumeAnywhere(t *testing.T) {
	d, rows := newDisk(t), numbered(500)
	text := "\ufeffline\r\n" + strings.Join(rows, "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(text)
	d.must(err)
	for name, content := range map[string]string{
		"plain.csv": text, "members.csv.gz": d.gzip(text[:999]) + d.gzip("") + d.gzip(text[999:]),
		"wide.csv": utf16, "wide.csv.gz": d.gzip(utf16), "rows.parquet": d.parquet(rows...),
	} {
		d.write(name, content)
		options, lastLine := []string{"path=" + name, "format=csv", "csv.header=true"}, len(rows)+1
		if filepath.Ext(name) == ".parquet" {
			options, lastLine = []string{"path=" + name, "format=parquet"}, len(rows)
		}
		for _, chunkBytes := range []int{1, 700, 1 << 20} {
			for _, restart := range []bool{false, true} {
				t.Run(fmt.Sprint(name, chunkBytes, restart), func(t *testing.T) {
					job := disk{t, d.dir}.job(options...)
					job.Request.ChunkBytes = chunkBytes
					job.Want(readInSteps(job, restart), rows...)
					if got, want := job.Origins[len(rows)-1], fmt.Sprintf("%s:%d", name, lastLine); got != want || job.Backlog != 0 {
						t.Errorf("the last row is at %s, want %s; %d bytes are left", got, want, job.Backlog)
					}
				})
			}
		}
	}
}

func readInSteps(job *sourcetest.Job, restart bool) error {
	for restart {
		ready, err := job.Poll()
		if err != nil || len(ready) == 0 {
			return err
		}
		if _, err := job.Read(ready[0]); err != nil {
			return err
		}
		job.Stop()
	}
	return job.CatchUp()
}

func TestOriginsOfBadRecords(t *testing.T) {
	d := newDisk(t)
	d.write("in/a.json", "{\"n\":1}\n\n{\"n\":\"x\"}\n{\"n\":3}\n")
	d.write("b.parquet", d.parquet("x", "1", "y", "z", "2"))
	numbers := []types.Field{{Name: "n", Type: types.Int}}
	job := sourcetest.NewJob(t, Connector(), d.table(numbers, "format=json"))
	job.Want(job.CatchUp(), "1", "3")
	name := filepath.Join("in", "a.json")
	if !slices.Equal(job.Origins, []string{name + ":1", name + ":4"}) || !slices.Equal(job.Bad, []string{name + `:3 {"n":"x"}`}) {
		t.Errorf("rows are at %q, and bad ones are %q", job.Origins, job.Bad)
	}

	chunk := rowChunk{start: connectors.Origin{Line: 11}}
	for _, line := range []int64{11, 13, 14} {
		chunk.bad = append(chunk.bad, connectors.BadRecord{Origin: connectors.Origin{Line: line}})
	}
	for _, row := range []int{0, 1, 2, 1, 0, 2} {
		if got, want := chunk.Origin(row).Line, []int64{12, 15, 16}[row]; got != want {
			t.Errorf("row %d is number %d, want %d", row, got, want)
		}
	}
}

func TestLongRecords(t *testing.T) {
	d, long := newDisk(t), strings.Repeat("x", 3<<20)
	d.write("in/a", "a\n"+long+"\nb\n")
	job := d.job()
	job.Request.ChunkBytes = 1
	job.Want(job.CatchUp(), "a", long, "b")

	d.must(os.Truncate(d.path("in/a"), 100*connectors.MaxRecordBytes))
	sourcetest.WantError(t, job.CatchUp(), "a:4", "limit of 64 MiB")
}

func TestGzipCutAnywhere(t *testing.T) {
	d, rows := newDisk(t), numbered(60)
	first := d.gzip(strings.Join(rows[:40], "\n") + "\nrow")
	whole := first + d.gzip(strings.Join(rows[40:], "\n")[len("row"):]+"\n")
	follower := d.job(watched)
	for cut := 1; cut <= len(whole); cut++ {
		d.append("in/a.gz", whole[cut-1:cut])
		d.must(follower.CatchUp())
		if cut != len(first) && cut != len(whole) {
			sourcetest.WantError(t, d.job().CatchUp(), "a.gz:", "cut off")
		}
	}
	follower.Want(nil, rows...)

	d.write("in/b.gz", "this is not compressed\n")
	sourcetest.WantError(t, follower.CatchUp(), "b.gz:1", "invalid header")
}

func TestParquetBeingWritten(t *testing.T) {
	d := newDisk(t)
	whole, job := d.parquet("a", "b"), d.job("format=parquet", watched)
	for _, cut := range []int{0, 4, len(whole) - 1} {
		d.write("in/a", whole[:cut])
		job.Want(job.CatchUp())
	}
	sourcetest.WantError(t, d.job("format=parquet").CatchUp(), "footer")
	d.append("in/a", whole[len(whole)-1:])
	job.Want(job.CatchUp(), "a", "b")

	misfit := d.table([]types.Field{{Name: "line", Type: types.Array(types.Int)}}, "format=parquet", watched)
	sourcetest.WantError(t, sourcetest.NewJob(t, Connector(), misfit).CatchUp(), "line")

	d.write("in/b", whole[:20])
	d.age("in/b", 2*time.Minute)
	sourcetest.WantError(t, job.CatchUp(), "b: ", "footer")
	d.remove("in/b")
	d.append("in/a", whole)
	sourcetest.WantError(t, job.CatchUp(), "rewritten")
}

func TestManyFilesNeedFewDescriptors(t *testing.T) {
	const files = 3 * maxOpenFiles
	d := newDisk(t)
	for i := range files {
		d.write(fmt.Sprintf("in/%d.gz", i), d.gzip("a\nb\nc\n"))
	}
	job := d.job()
	job.Request.ChunkBytes = 2
	ready, err := job.Poll()
	d.must(err)
	open := &job.Reader.(*reader).openFiles
	for _, split := range ready {
		chunk, err := split.Peek()
		d.must(err)
		job.Want(job.Decode(chunk), "a", "b", "c")
	}
	for _, step := range []struct {
		row  string
		open int32
		then connectors.Outlook
	}{{"a", maxOpenFiles, connectors.More}, {"b", maxOpenFiles, connectors.More}, {"c", 0, connectors.Drained}} {
		for _, split := range ready {
			then, err := job.Read(split)
			if job.Want(err, step.row); then != step.then {
				t.Fatalf("the outlook after %s is %d", step.row, then)
			}
		}
		if open.Load() != step.open {
			t.Errorf("%d files are open after %s, want %d", open.Load(), step.row, step.open)
		}
	}
}

func BenchmarkRead(b *testing.B) {
	d, content := newDisk(b), strings.Repeat(strings.Repeat("x", 199)+"\n", 1<<18)
	d.write("in/a", content)
	job := d.job()
	job.Request.ChunkBytes = 256 << 10
	b.SetBytes(int64(len(content)))
	for b.Loop() {
		ready, err := job.Poll()
		d.must(err)
		for fetch := (connectors.Fetch{}); fetch.Then == connectors.More; fetch.Chunk.Release() {
			fetch, err = ready[0].Read()
			d.must(err)
		}
		job.Stop()
	}
}

func BenchmarkPollTenThousandFiles(b *testing.B) {
	d := newDisk(b)
	for i := range 10_000 {
		d.append(fmt.Sprint("in/", i), "a\n")
	}
	job := d.job(watched)
	d.must(job.CatchUp())
	for b.Loop() {
		d.must(job.CatchUp())
	}
}

func TestZstdCutAnywhere(t *testing.T) {
	d, rows := newDisk(t), numbered(20)
	var whole bytes.Buffer
	for half := range slices.Chunk(rows, 10) {
		w := newZstd()
		w.Reset(&whole)
		_, err := io.WriteString(w, strings.Join(half, "\n")+"\n")
		d.must(errors.Join(err, w.Close()))
	}
	for cut := 1; cut < whole.Len(); cut++ {
		d.write("in/a.zst", whole.String()[:cut])
		if bounded := d.job(); bounded.CatchUp() == nil && len(bounded.Rows) != 10 {
			t.Fatalf("cut at %d, it passes for a whole file of %d rows", cut, len(bounded.Rows))
		}
		job := d.job(watched)
		d.must(job.CatchUp())
		d.append("in/a.zst", whole.String()[cut:])
		job.Want(job.CatchUp(), rows...)
	}
}
