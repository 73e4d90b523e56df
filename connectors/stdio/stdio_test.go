package stdio

import (
	"os"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// pipeIn makes standard input a pipe that no one has claimed, and returns a way to write to it and to end it.
func pipeIn(t *testing.T) (send func(string), end func()) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	original := os.Stdin
	os.Stdin, end = from, func() { _ = to.Close() }
	claimed.Store(false)
	t.Cleanup(func() {
		end()
		os.Stdin = original
	})
	return func(text string) {
		if _, err := to.WriteString(text); err != nil {
			t.Fatal(err)
		}
	}, end
}

func TestRowsAreReadAsTheyArrive(t *testing.T) {
	send, end := pipeIn(t)
	job := sourcetest.NewJob(t, Input(), sourcetest.Table(sourcetest.Line, "format=csv"))
	send("line\na\nb")
	job.Want(job.Until(1), "a")
	send("c\n\"d\ne\"")
	end()
	job.Want(job.Until(99), "bc", "d\ne")

	job.Stop()
	sourcetest.WantError(t, job.CatchUp(), "only once")
}

func TestSilentInputDoesNotKeepAJobFromStopping(t *testing.T) {
	send, _ := pipeIn(t)
	job := sourcetest.NewJob(t, Input(), sourcetest.Table(sourcetest.Line))
	send("a\n\xff\nb\n")
	job.Want(job.Until(2), "a", "b")
	if job.Stop(); len(job.Bad) != 1 || !strings.HasPrefix(job.Bad[0], "standard input:2") {
		t.Fatalf("the bad records are %q", job.Bad)
	}
}

func TestOutput(t *testing.T) {
	rows := column.NewBatch(types.Of(sourcetest.Line))
	rows.Columns[0].AppendString("a,b")
	rows.Len, rows.Changes = 1, []column.Change{column.Delete}
	var out strings.Builder
	table := sourcetest.Table(sourcetest.Line, "format=csv", "csv.header=true")
	table.Stdout, table.Updating = &out, true
	sourcetest.NewWriter(t, Output(), table).Commit(rows)
	if want := "_op,line\n-D,\"a,b\"\n"; out.String() != want {
		t.Fatalf("got %q, want %q", out.String(), want)
	}
	for _, connect := range []func(connectors.Table) error{
		func(table connectors.Table) error { _, err := newSink(table); return err },
		func(table connectors.Table) error { _, err := newSource(table); return err },
	} {
		sourcetest.WantError(t, connect(sourcetest.Table(sourcetest.Line, "format=parquet")), "needs a text format")
	}
}
