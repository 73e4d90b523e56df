package file

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/connectors/json"
)

func linesFrom(first, n int) (lines []string) {
	for i := range n {
		lines = append(lines, fmt.Sprintf("line number %d", first+i))
	}
	return lines
}

func TestLargeAndSmallBatchesKeepTheirOrder(t *testing.T) {
	for _, options := range [][]string{
		{"format=json"}, {"format=json", "compression=zstd"}, {"format=csv", "csv.header=true", "compression=gzip"}, {"format=parquet"},
	} {
		d := newDisk(t)
		g := d.start(1, nil, options...)
		var want []string
		for _, n := range []int{0, 5000, 5000, 3, 9000, 4000, 4000, 4000, 4000, 4000, 1, 5000} {
			lines := linesFrom(len(want), n)
			want = append(want, lines...)
			d.must(g.Write(batchOf(lines...)))
		}
		d.must(g.Publish(g.stage(1)))
		d.must(g.Write(batchOf(want...)))
		d.must(g.Write(batchOf(want...)))
		d.must(g.Close(false))
		reader := d.job(options...)
		reader.Want(reader.CatchUp(), want...)
	}
}

// fullDisk refuses one write, and would take those after it.
type fullDisk struct {
	bytes.Buffer
	writesLeft int
}

var errFull = errors.New("the disk is full")

func (f *fullDisk) Write(data []byte) (int, error) {
	if f.writesLeft--; f.writesLeft == -1 {
		return 0, errFull
	}
	return f.Buffer.Write(data)
}

func TestNoPieceIsWrittenAfterOneFails(t *testing.T) {
	d := newDisk(t)
	newEncoder, err := json.Format().Encoder(d.table(sourcetest.Line))
	d.must(err)
	out := &fullDisk{writesLeft: 2}
	ps := pieces{first: newEncoder(out).(connectors.Continuable), out: out}
	for i := range 20 {
		_ = ps.add(batchOf(linesFrom(i, 1)...)) // The error can come at any later call.
	}
	if err := ps.waitUntil(0); !errors.Is(err, errFull) || bytes.Count(out.Bytes(), []byte("\n")) != 2 {
		t.Errorf("it gave %v, having written %q", err, out.Bytes())
	}
}
