package blackhole

import (
	"errors"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

func TestTakesChangesAndStagesNothing(t *testing.T) {
	sink, err := Connector().Sink(connectors.Table{Updating: true})
	if err != nil || sink.Mode() != connectors.Changelog {
		t.Fatalf("got sink %v and error %v", sink, err)
	}
	w, err := sink.Open(t.Context(), connectors.WriteRequest{})
	if err != nil {
		t.Fatal(err)
	}
	written := w.Write(&column.Batch{Len: 1, Changes: []column.Change{column.Delete}})
	parts, staged := w.Stage(1)
	if err := errors.Join(written, staged, w.Publish(parts), w.Close(false)); err != nil || len(parts) > 0 {
		t.Errorf("got parts %q and error %v", parts, err)
	}
}
