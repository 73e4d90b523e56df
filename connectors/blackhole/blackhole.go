// Package blackhole is the 'blackhole' connector: a sink that takes any change and keeps nothing.
package blackhole

import (
	"context"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// Connector returns the 'blackhole' connector.
func Connector() connectors.Connector {
	return connectors.Connector{Name: "blackhole", Sink: func(connectors.Table) (connectors.Sink, error) { return hole{}, nil }}
}

// hole is the sink and its writer.
type hole struct{}

func (hole) String() string              { return "blackhole" }
func (hole) Mode() connectors.OutputMode { return connectors.Changelog }

// Transactional is true because no row is ever seen, so none is seen early or twice.
func (hole) Transactional() bool { return true }

func (h hole) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return h, nil
}

func (hole) Write(*column.Batch) error      { return nil }
func (hole) Stage(uint64) ([][]byte, error) { return nil, nil }
func (hole) Publish([][]byte) error         { return nil }
func (hole) Close(bool) error               { return nil }
