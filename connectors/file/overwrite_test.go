package file

import (
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/sourcetest"
	"github.com/millrace-engine/millrace/windowing"
)

func (d disk) overwriting(options ...string) (connectors.Sink, error) {
	sink, err := Connector().Sink(d.table(sourcetest.Line, options...))
	d.must(err)
	return sink.(connectors.Overwritable).Overwriting()
}

func TestOverwriteWaitsForTheEndAndSurvivesACrash(t *testing.T) {
	d := newDisk(t)
	d.write("in/old", "old\n")
	d.write("in/_kept", "")
	sink, err := d.overwriting()
	d.must(err)
	w, err := sink.Open(t.Context(), connectors.WriteRequest{JobID: "j", Generation: 1})
	d.must(err)
	first := generation{d, w}
	d.must(first.Publish(first.stage(1, "a")))
	w.(connectors.Carrier).Reach(windowing.End, true)
	committed := first.stage(2, "b")
	carried, err := w.(connectors.Carrier).Carried()
	d.must(err)
	if d.read("in/old") != "old\n" {
		t.Fatal("the old rows changed before the last epoch was published")
	}

	heir, err := sink.Open(t.Context(), connectors.WriteRequest{JobID: "j", Generation: 2, Unpublished: committed, Carried: carried})
	d.must(err)
	if heir.Write(batchOf("again")) == nil {
		t.Error("a row was taken after the table was replaced")
	}
	d.must(heir.Close(false))
	d.wantTree("_kept", part1, part2)
}

func TestOverwriteSparesTheWorkingDirectory(t *testing.T) {
	for _, path := range []string{"path=.", "path=.."} {
		if _, err := newDisk(t).overwriting(path); err == nil {
			t.Errorf("%s was not refused", path)
		}
	}
}
