package file

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	complete    = "output-mode=complete"
	atLeastOnce = "sink.delivery-guarantee=at-least-once"
	part1       = "part-j-0000000001-0000000001-0.raw"
	part2       = "part-j-0000000001-0000000002-0.raw"
)

// generation is one start of a job that writes lines.
type generation struct {
	disk
	connectors.Writer
}

func (d disk) open(number uint64, unpublished [][]byte, options ...string) (generation, error) {
	table := d.table(sourcetest.Line, options...)
	sink, err := Connector().Sink(table)
	if err != nil {
		return generation{}, err
	}
	d.must(table.Options.CheckKnown())
	w, err := sink.Open(d.Context(), connectors.WriteRequest{JobID: "j", Generation: number, Unpublished: unpublished})
	return generation{d, w}, err
}

func (d disk) start(number uint64, unpublished [][]byte, options ...string) generation {
	d.Helper()
	g, err := d.open(number, unpublished, options...)
	d.must(err)
	return g
}

func (g generation) stage(epoch uint64, rows ...string) [][]byte {
	g.Helper()
	g.must(g.Write(batchOf(rows...)))
	parts, err := g.Stage(epoch)
	g.must(err)
	return parts
}

func TestWriteAndReadBack(t *testing.T) {
	for extension, options := range map[string][]string{
		"json":    {"format=json", "auto-compaction=true"},
		"raw.zst": {"compression=zstd"},
		"csv.gz":  {"format=csv", "compression=gzip"},
		"parquet": {"format=parquet"},
	} {
		d := newDisk(t)
		g, reader := d.start(1, nil, options...), d.job(append(options, watched)...)
		parts := slices.Concat(g.stage(9, "a", "b"), g.stage(10), g.stage(11, "c"))
		reader.Want(reader.CatchUp())
		d.must(g.Publish(parts))
		reader.Want(reader.CatchUp(), "a", "b", "c")
		d.must(g.Write(batchOf("never staged")))
		d.must(g.Close(false))
		d.wantTree("part-j-0000000001-0000000001-0."+extension, "part-j-0000000001-0000000002-0."+extension)
	}
}

// TestCrashes stops a takeover after each of its steps. Epochs 1 and 2 have committed, and 3 and 4 have not.
func TestCrashes(t *testing.T) {
	const first, fenced, second = "in/.millrace-j-0-1", "in/.millrace-j-0-1.fenced", "in/.millrace-j-0-2"
	steps := []func(disk){
		func(d disk) { d.must(os.Mkdir(d.path(second), 0o777)) },
		func(d disk) { d.rename(first, fenced) },
		func(d disk) { d.rename(fenced+"/.0000000001", "in/"+part1) },
		func(d disk) { d.rename(fenced+"/.0000000002", "in/"+part2) },
		func(d disk) { d.remove(fenced + "/.0000000003") },
		func(d disk) { d.remove(fenced) },
		func(d disk) { d.write(second+"/.0000000001", "half a ro") },
	}
	for done := range len(steps) + 1 {
		d := newDisk(t)
		g := d.start(1, nil)
		committed := slices.Concat(g.stage(1, "a"), g.stage(2, "b"))
		g.stage(3, "lost")
		d.write(first+"/.0000000004", "half a ro")
		for _, step := range steps[:done] {
			step(d)
		}
		heir := d.start(3, committed)
		d.must(heir.Publish(heir.stage(3, "c")))
		d.must(heir.Close(false))
		d.wantTree(part1, part2, "part-j-0000000003-0000000001-0.raw")
		reader := d.job()
		reader.Want(reader.CatchUp(), "a", "b", "c")
	}
}

func TestFencing(t *testing.T) {
	d := newDisk(t)
	old := d.start(1, nil)
	committed, uncommitted := old.stage(1, "a"), old.stage(2, "b")
	d.must(old.Write(batchOf("c")))
	heir := d.start(3, committed)

	_, err := old.Stage(3)
	sourcetest.WantError(t, err, "taken over")
	sourcetest.WantError(t, old.Write(batchOf("d")), "taken over")
	sourcetest.WantError(t, old.Publish(uncommitted), "taken over")
	d.must(old.Close(true))
	_, err = d.open(2, nil)
	sourcetest.WantError(t, err, "later start", "generation 3")

	d.must(heir.Close(false))
	d.wantTree(part1)
}

func TestCloseKeepsStagedPartsUnlessAborted(t *testing.T) {
	d := newDisk(t)
	g := d.start(1, nil)
	parts := g.stage(1, "a")
	d.must(g.Close(false))
	d.wantTree(".millrace-j-0-1", ".millrace-j-0-1/.0000000001")

	g = d.start(2, parts)
	parts = g.stage(2, "b")
	d.must(g.Close(true))
	_, err := d.open(3, parts)
	sourcetest.WantError(t, err, "neither staged", "part-j-0000000002-0000000001-0.raw")
	d.wantTree(part1)
}

func TestComplete(t *testing.T) {
	for path, name := range map[string]string{"in": "result.raw", "in/table.raw": "table.raw"} {
		d, options := newDisk(t), []string{complete, "path=" + path}
		want := func(content string) {
			t.Helper()
			if got := d.read("in/" + name); got != content {
				t.Fatalf("%s holds %q, want %q", name, got, content)
			}
		}
		g := d.start(1, nil, options...)
		older, newer := g.stage(1, "a"), g.stage(2, "b")
		d.must(g.Publish(newer))
		d.must(g.Publish(older))
		want("b\n")

		g = d.start(2, older, options...)
		want("b\n")
		g = d.start(3, slices.Concat(newer, g.stage(3, "c"), g.stage(4)), options...)
		want("")

		lost := g.stage(5, "d")
		d.must(g.Close(true))
		d.age("in/"+name, time.Hour)
		_, err := d.open(4, lost, options...)
		sourcetest.WantError(t, err, "neither staged")
		d.wantTree(name)
	}
}

func TestUpdateModeWritesChanges(t *testing.T) {
	d, rows := newDisk(t), batchOf("a")
	rows.Changes = []column.Change{column.Delete}
	g := d.start(1, nil, "format=json", "output-mode=update")
	d.must(g.Write(rows))
	d.must(g.Publish(g.stage(1)))
	columns := []types.Field{sourcetest.Line[0], {Name: "_op", Type: types.String}}
	reader := sourcetest.NewJob(t, Connector(), d.table(columns, "format=json"))
	reader.Want(reader.CatchUp(), "a,-D")
}

func TestAtLeastOnce(t *testing.T) {
	for _, compression := range []string{"none", "gzip", "zstd"} {
		d, options := newDisk(t), []string{atLeastOnce, "compression=" + compression}
		old, reader := d.start(1, nil, options...), d.job(watched)
		for _, row := range []string{"a", "b"} {
			d.must(old.Write(batchOf(row)))
			reader.Want(reader.CatchUp(), row)
		}
		if compression == "none" {
			d.append("in/part-j-0000000001-0000000000-0.raw", "half a ro")
		}
		heir := d.start(2, nil, options...)
		sourcetest.WantError(t, old.Write(batchOf("late")), "taken over")
		d.must(old.Close(false))
		d.must(heir.Publish(heir.stage(1, "c")))
		d.must(heir.Close(false))
		reader = d.job()
		reader.Want(reader.CatchUp(), "a", "b", "c")
	}
}

func TestSinkRefusals(t *testing.T) {
	d := newDisk(t)
	d.write("taken", "")
	for want, options := range map[string][]string{
		"is a file":                 {"path=taken"},
		"is a pattern":              {"path=in/*.raw"},
		"is for text formats":       {"format=parquet", "compression=gzip"},
		"unreadable until finished": {"format=parquet", atLeastOnce},
		"is 'complete'":             {complete, atLeastOnce},
	} {
		_, err := d.open(1, nil, options...)
		sourcetest.WantError(t, err, want)
	}
}
