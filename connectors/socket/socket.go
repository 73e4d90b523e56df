// Package socket is the 'socket' connector: a source that connects to a TCP server and reads its text. A socket
// cannot be replayed, so what was received but not committed before a failure is lost.
package socket

import (
	"context"
	"fmt"
	"math"
	"net"
	"strconv"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
)

const dialTimeout = 10 * time.Second

// Connector returns the 'socket' connector.
func Connector() connectors.Connector { return connectors.Connector{Name: "socket", Source: newSource} }

type source struct {
	connectors.Hider
	address    string
	written    string // The address, as the options have it.
	port       int64
	formatName string
	format     connectors.TextFormat
	reconnect  bool
}

func newSource(table connectors.Table) (connectors.Source, error) {
	options := table.Options
	host := options.Required("hostname")
	options.Required("port")
	s := &source{Hider: options, port: options.Int("port", 0), reconnect: options.Bool("reconnect", false)}
	if s.port < 1 || s.port > math.MaxUint16 {
		options.Fail("port", "is %d, and must be from 1 to %d", s.port, math.MaxUint16)
	}
	format := textchunk.FormatOf(table)
	if err := options.Err(); err != nil {
		return nil, err
	}
	s.address, s.formatName = net.JoinHostPort(host, strconv.FormatInt(s.port, 10)), format.Name
	s.written = net.JoinHostPort(options.Written("hostname"), options.Written("port"))
	var err error
	if s.format, err = format.Text(table); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *source) String() string   { return fmt.Sprintf("socket %s (%s)", s.written, s.formatName) }
func (s *source) Endless() bool    { return true }
func (s *source) Replayable() bool { return false }

// Changes implements [connectors.Changing].
func (s *source) Changes() connectors.Changes { return connectors.ChangesOf(s.format) }

func (s *source) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	conn, err := s.dial(ctx)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w. Start a server there first, such as: nc -lk %d", s.address, err, s.port)
	}
	return newReader(s, conn, request), nil
}

func (s *source) dial(ctx context.Context) (net.Conn, error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	return dialer.DialContext(ctx, "tcp", s.address)
}
