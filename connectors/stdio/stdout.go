package stdio

import (
	"context"
	"fmt"
	"io"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
	"github.com/millrace-engine/millrace/internal/column"
)

// Output returns the 'stdout' connector.
func Output() connectors.Connector { return connectors.Connector{Name: "stdout", Sink: newSink} }

type sink struct {
	out        io.Writer
	format     connectors.Format
	newEncoder connectors.NewEncoder
}

func newSink(table connectors.Table) (_ connectors.Sink, err error) {
	s := &sink{out: table.Stdout, format: textchunk.FormatOf(table)}
	if table.Options.Err() == nil && s.format.Encoder == nil {
		table.Options.Fail("format", "is '%s', which can only be read", s.format.Name)
	}
	if err := table.Options.Err(); err != nil {
		return nil, err
	}
	if s.newEncoder, err = s.format.Encoder(table); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *sink) String() string              { return fmt.Sprintf("standard output (%s)", s.format.Name) }
func (s *sink) Mode() connectors.OutputMode { return connectors.Changelog }
func (s *sink) Transactional() bool         { return false }
func (s *sink) Prints()                     {}

// Changes implements [connectors.Changing].
func (s *sink) Changes() connectors.Changes { return s.format.Changes }

func (s *sink) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return writer{s.newEncoder(s.out)}, nil
}

type writer struct{ encoder connectors.Encoder }

func (w writer) Write(rows *column.Batch) error { return w.encoder.Encode(rows) }
func (writer) Stage(uint64) ([][]byte, error)   { return nil, nil }
func (writer) Publish([][]byte) error           { return nil }
func (w writer) Close(bool) error               { return w.encoder.Close() }
