// Package stdio is the 'stdin' and 'stdout' connectors, which let a job be part of a pipeline. Neither can go back:
// after a failure, input that was read and not committed is lost, and output that was not committed is written again.
package stdio

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"sync/atomic"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
)

const inputName = "standard input"

// Input returns the 'stdin' connector.
func Input() connectors.Connector { return connectors.Connector{Name: "stdin", Source: newSource} }

var claimed atomic.Bool

// Claim reports whether the caller is the first to read standard input. A table that came later would find it empty,
// or get only some of it, so it fails instead.
func Claim() bool { return !claimed.Swap(true) }

type source struct {
	formatName string
	format     connectors.TextFormat
	endless    bool
}

func newSource(table connectors.Table) (_ connectors.Source, err error) {
	format := textchunk.FormatOf(table)
	s := &source{formatName: format.Name, endless: table.Options.Bool("endless", false)}
	if err := table.Options.Err(); err != nil {
		return nil, err
	}
	if s.format, err = format.Text(table); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) String() string   { return fmt.Sprintf("%s (%s)", inputName, s.formatName) }
func (s *source) Endless() bool    { return s.endless }
func (s *source) Replayable() bool { return false }

// Changes implements [connectors.Changing].
func (s *source) Changes() connectors.Changes { return connectors.ChangesOf(s.format) }

// CheckCluster implements [connectors.Homebound].
func (s *source) CheckCluster(bool) error {
	return errors.New("a cluster has none; use `millrace run`, or the 'http' connector")
}

func (s *source) Open(_ context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	if !Claim() {
		return nil, errors.New(inputName + " can be read only once, and this script or another of its queries has done so; " +
			"give the script as a file, and put the queries in one STATEMENT SET")
	}
	// A read of standard input cannot be given a deadline or be interrupted, and one of this pipe can.
	from, to := net.Pipe()
	failure := make(chan error, 1)
	go func(input io.Reader) {
		_, err := io.CopyBuffer(to, input, make([]byte, request.ChunkBytes))
		failure <- errors.Join(err, to.Close())
	}(struct{ io.Reader }{os.Stdin}) // A file would bring its own small buffer.
	return textchunk.NewLive(inputName, s.format, request, func(ctx context.Context, live *textchunk.Live) error {
		context.AfterFunc(ctx, func() { _ = from.Close() }) // Closing a pipe cannot fail.
		if err := live.Receive(ctx, from); err != nil || ctx.Err() != nil {
			return err
		}
		return <-failure
	}), nil
}
