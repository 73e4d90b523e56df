package file

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/messages"
)

// change is something done to a folder whose one file, in/a, has been read.
type change struct {
	name    string
	options []string
	start   string // The file's content, if not two lines.
	do      func(disk)
	rows    []string // What is read next.
	splits  int      // How many files are then followed.
	fault   string   // Or what stops the job.
}

func rotate(d disk) {
	d.append("in/a", "3\n")
	d.rename("in/a", "in/a.1")
	d.write("in/a", "4\n")
}

func replace(d disk, content string) {
	d.write("new", content)
	d.rename("new", "in/a")
}

// succeed deletes the file and makes another, which often gets its inode number.
func succeed(d disk, name, content string) {
	time.Sleep(15 * time.Millisecond) // Birth times come from a coarse clock.
	d.remove("in/a")
	d.write(name, content)
}

var longText = strings.Repeat("0123456\n", 2000)

var changes = []change{
	{name: "nothing", do: func(disk) {}, splits: 1},
	{name: "touched", do: func(d disk) { d.age("in/a", 0) }, splits: 1},
	{name: "grown", do: func(d disk) { d.append("in/a", "3\n4") }, rows: []string{"3"}, splits: 1},
	{name: "line ended", start: "1\n2", do: func(d disk) { d.append("in/a", "3\n") }, rows: []string{"23"}, splits: 1},
	{name: "renamed", do: func(d disk) { d.rename("in/a", "in/b") }, splits: 1},
	{name: "moved down", do: func(d disk) { d.write("in/sub/b", ""); d.rename("in/a", "in/sub/b") }, splits: 1},
	{name: "moved out", do: func(d disk) { d.rename("in/a", "a") }},
	{name: "deleted", do: func(d disk) { d.remove("in/a") }},
	{name: "copied", do: func(d disk) { d.write("in/b", "1\n2\n") }, rows: []string{"1", "2"}, splits: 2},
	{name: "linked", do: func(d disk) { d.must(os.Link(d.path("in/a"), d.path("in/b"))) }, rows: []string{"1", "2"}, splits: 2},
	{name: "deleted, and the same arrives", do: func(d disk) { succeed(d, "in/b", "1\n2\n") }, rows: []string{"1", "2"}, splits: 1},
	{name: "replaced by a longer copy", do: func(d disk) { replace(d, "1\n2\n3\n") }, rows: []string{"3"}, splits: 1},
	{name: "rotated", do: rotate, rows: []string{"4", "3"}, splits: 2},
	{name: "rotated out of the path", options: []string{"path=in/a"}, do: rotate, rows: []string{"4", "3"}, splits: 2},
	{name: "rotated, with the same lines", do: func(d disk) { d.rename("in/a", "in/b"); d.write("in/a", "1\n2\n") }, rows: []string{"1", "2"}, splits: 2},
	{name: "rotated to an archive", do: func(d disk) { d.rename("in/a", "a"); d.write("in/a", "3\n") }, rows: []string{"3"}, splits: 1},
	{name: "unread, and renamed", start: "1", do: func(d disk) { d.append("in/a", "\n"); d.rename("in/a", "in/b") }, rows: []string{"1"}, splits: 1},

	{name: "truncated", do: func(d disk) { d.write("in/a", "1\n") }, fault: "a:3: the file was truncated"},
	{name: "rewritten", do: func(d disk) { d.write("in/a", "3\n4\n") }, fault: "rewritten"},
	{name: "rewritten at its start", start: longText, do: func(d disk) { d.write("in/a", "x"+longText[1:]+"y\n") }, fault: "rewritten"},
	{name: "rewritten at its end", start: longText + "x\n", do: func(d disk) { d.write("in/a", longText+"y\n") }, fault: "rewritten"},
	{name: "replaced by an edited copy", do: func(d disk) { replace(d, "1\n3\n") }, fault: "rewritten"},
	{name: "deleted when partly read", start: "1\n2", do: func(d disk) { d.remove("in/a") }, fault: "a:2: the file was deleted"},
}

func TestChanges(t *testing.T) {
	for _, c := range changes {
		t.Run(c.name+" while running", func(t *testing.T) { c.check(newDisk(t), false) })
		t.Run(c.name+" while stopped", func(t *testing.T) { c.check(newDisk(t), true) })
	}
}

func (c change) check(d disk, stop bool) {
	if c.start == "" {
		c.start = "1\n2\n"
	}
	d.write("in/a", c.start)
	job := d.job(append(c.options, watched)...)
	d.must(job.CatchUp())
	if job.Rows = nil; stop {
		job.Stop()
	}
	c.do(d)
	if c.fault != "" {
		sourcetest.WantError(d, job.CatchUp(), c.fault, "Put it back")
		return
	}
	job.Want(job.CatchUp(), c.rows...)
	there := filePositions(job.Request.Positions)
	maps.DeleteFunc(there, func(_ string, at *messages.FilePosition) bool { return at.Deletion > 0 })
	if got := len(there); got != c.splits {
		d.Errorf("%d files are followed, want %d", got, c.splits)
	}
	if ready, err := job.Poll(); err != nil || len(ready) > 0 {
		d.Errorf("with nothing changed, a poll gave %d splits and error %v", len(ready), err)
	}
	job.Stop()
	job.Want(job.CatchUp())
}

func TestRenameIsSavedAndNothingIsReopened(t *testing.T) {
	d := newDisk(t)
	d.write("in/a", "1\n")
	job := d.job()
	job.Want(job.CatchUp(), "1")
	job.Stop()
	d.rename("in/a", "in/b")
	job.Want(job.CatchUp())
	job.Stop()

	// A change that keeps the size and the time could only be seen by opening the file.
	info, err := os.Stat(d.path("in/b"))
	d.must(err)
	d.write("in/b", "2\n")
	d.must(os.Chtimes(d.path("in/b"), info.ModTime(), info.ModTime()))
	if ready, err := job.Poll(); err != nil || len(ready) > 0 {
		t.Errorf("a restart gave %d splits and error %v", len(ready), err)
	}
}

func TestBirthTimeTellsFilesWithOneIdentityApart(t *testing.T) {
	d := newDisk(t)
	d.write("in/a", "1\n")
	job := d.job(watched)
	job.Want(job.CatchUp(), "1")
	if job.Reader.(*reader).splits[0].at.BornNanos == 0 {
		t.Skip("this file system has no birth times")
	}
	succeed(d, "in/a", "2\n")
	job.Want(job.CatchUp(), "2")
	succeed(d, "in/b", "2\n3\n")
	job.Want(job.CatchUp(), "2", "3")
	d.rename("in/b", "in/c")
	d.age("in/c", 0)
	job.Want(job.CatchUp())
}

func TestBoundedLastLine(t *testing.T) {
	d := newDisk(t)
	d.write("in/a", "1\n2")
	once := d.job(watched)
	once.Request.Once = true
	once.Want(once.Until(2), "1")

	job := d.job()
	job.Want(job.CatchUp(), "1", "2")
	d.append("in/a", "\r")
	job.Want(job.CatchUp())
	d.append("in/a", "\n3")
	job.Want(job.CatchUp(), "3")
	d.append("in/a", "4\n")
	sourcetest.WantError(t, job.CatchUp(), "a:3", "has since grown", "Put it back")
}

func TestChangeBetweenChunks(t *testing.T) {
	for _, options := range [][]string{nil, {watched}} {
		d := newDisk(t)
		d.write("in/a", longText)
		job := d.job(options...)
		job.Request.ChunkBytes = 8
		ready, err := job.Poll()
		d.must(err)
		_, err = job.Read(ready[0])
		job.Want(err, "0123456")

		d.write("in/a", strings.Repeat("x\n", len(longText)))
		if _, err = job.Read(ready[0]); err == nil {
			err = job.CatchUp()
		}
		sourcetest.WantError(t, err, "a:2: the file was")
		job.Want(nil)
	}
}

// TestRotationUnderLoad rotates a chain of logs while they are polled and read.
func TestRotationUnderLoad(t *testing.T) {
	const logs = 25
	d, rows := newDisk(t), numbered(4*logs)
	name := func(age int) string { return fmt.Sprint("in/log.", age) }
	done := make(chan struct{})
	go func() {
		defer close(done)
		for i, row := range rows {
			for age := i / 4; i%4 == 0 && age > 0; age-- {
				d.rename(name(age-1), name(age))
			}
			d.append(name(0), row+"\n")
		}
	}()
	job := d.job(watched)
	for running := true; running; {
		select {
		case <-done:
			running = false
		default:
		}
		if err := job.CatchUp(); err != nil {
			<-done
			t.Fatal(err)
		}
	}
	slices.Sort(job.Rows)
	job.Want(nil, slices.Sorted(slices.Values(rows))...)
}
