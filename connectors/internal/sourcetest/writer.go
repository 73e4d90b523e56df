package sourcetest

import (
	"errors"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/windowing"
)

// Writer takes a sink through epochs and generations, as the engine does. Any error fails the test.
type Writer struct {
	Writer    connectors.Writer
	Request   connectors.WriteRequest // As the next generation would have it, but for its number.
	Watermark int64

	t     testing.TB
	sink  connectors.Sink
	epoch uint64
}

// NewWriter checks a table's options, and starts the first generation of a job whose id is j.
func NewWriter(t testing.TB, connector connectors.Connector, table connectors.Table) *Writer {
	t.Helper()
	sink, err := connector.Sink(table)
	w := &Writer{t: t, sink: sink, Request: connectors.WriteRequest{JobID: "j"}, Watermark: windowing.Beginning}
	w.must(errors.Join(err, table.Options.CheckKnown()))
	w.Restart()
	return w
}

func (w *Writer) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Restart starts the next generation, and returns the last one's writer, which has been told nothing.
func (w *Writer) Restart() (paused connectors.Writer) {
	w.t.Helper()
	w.Request.Generation++
	heir, err := w.sink.Open(w.t.Context(), w.Request)
	w.must(err)
	paused, w.Writer = w.Writer, heir
	return paused
}

// Stage writes rows and commits an epoch, but does not publish it.
func (w *Writer) Stage(last bool, batches ...*column.Batch) {
	w.t.Helper()
	for _, rows := range batches {
		w.must(w.Writer.Write(rows))
	}
	carrier, carries := w.Writer.(connectors.Carrier)
	if w.epoch++; carries {
		carrier.Reach(w.Watermark, last)
	}
	var err error
	if w.Request.Unpublished, err = w.Writer.Stage(w.epoch); err == nil && carries {
		w.Request.Carried, err = carrier.Carried()
	}
	w.must(err)
}

// Publish shows the committed epoch.
func (w *Writer) Publish() {
	w.t.Helper()
	w.must(w.Writer.Publish(w.Request.Unpublished))
	w.Request.Unpublished = nil
}

// Commit writes rows, and commits and publishes an epoch.
func (w *Writer) Commit(batches ...*column.Batch) {
	w.t.Helper()
	w.Stage(false, batches...)
	w.Publish()
}

// Stop ends the generation cleanly.
func (w *Writer) Stop() {
	w.t.Helper()
	w.Stage(true)
	w.Publish()
	w.must(w.Writer.Close(false))
}
