// Package print is a sink that prints each change on a line, as Flink's does: +I[a, 1]. Printing cannot be taken
// back, so delivery is at least once: rows after the last committed epoch are printed again after a failure.
package print

import (
	"context"
	"io"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// Connector returns the 'print' connector.
func Connector() connectors.Connector { return connectors.Connector{Name: "print", Sink: newSink} }

type sink struct {
	out    io.Writer
	stream string
	prefix string
}

func newSink(table connectors.Table) (connectors.Sink, error) {
	s := sink{out: table.Stdout, stream: "standard output"}
	if table.Options.Bool("standard-error", false) {
		s.out, s.stream = table.Stderr, "standard error"
	}
	if identifier := table.Options.String("print-identifier", ""); identifier != "" {
		s.prefix = identifier + "> "
	}
	table.Options.Ignore("sink.parallelism")
	return s, table.Options.Err()
}

func (s sink) String() string            { return s.stream }
func (sink) Mode() connectors.OutputMode { return connectors.Changelog }
func (sink) Transactional() bool         { return false }
func (sink) Prints()                     {}

func (s sink) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return &writer{sink: s}, nil
}

type writer struct {
	sink
	lines []byte
}

// Write prints a batch in one call, so that the lines of two sinks do not mix.
func (w *writer) Write(rows *column.Batch) error {
	w.lines = w.lines[:0]
	for row := range rows.Len {
		w.lines = append(appendRow(append(w.lines, w.prefix...), rows.Change(row), rows.Columns, row), '\n')
	}
	_, err := w.out.Write(w.lines)
	return err
}

func (*writer) Stage(uint64) ([][]byte, error) { return nil, nil }
func (*writer) Publish([][]byte) error         { return nil }
func (*writer) Close(bool) error               { return nil }
