// Package http is the 'http' connector: a source that listens for POSTs of text. It answers each only when an epoch
// with its rows has committed, so the client's own copy is the log that a failure replays. Rows that were answered
// with success count exactly once, unless a lost answer makes the client send them again with no idempotency key.
package http

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
)

const minTokenLength = 16

// Connector returns the 'http' connector.
func Connector() connectors.Connector { return connectors.Connector{Name: "http", Source: newSource} }

type source struct {
	connectors.Hider
	address, path    string
	written          string // Both, as the options have them.
	token            string
	certificate, key string // Files, if it serves TLS.
	formatName       string
	format           connectors.TextFormat

	maxBodyBytes, maxWaitingBytes int64
	epochGap                      time.Duration
}

func newSource(table connectors.Table) (_ connectors.Source, err error) {
	options := table.Options
	options.Required("port")
	host, port, format := options.String("hostname", "127.0.0.1"), options.Int("port", 0), textchunk.FormatOf(table)
	s := &source{
		Hider:   options,
		address: net.JoinHostPort(host, strconv.FormatInt(port, 10)), path: options.String("path", "/"),
		written: cmp.Or(options.Written("hostname"), host) + ":" + options.Written("port") + options.Written("path"),
		token:   options.String("token", ""), formatName: format.Name,
		certificate: options.String("tls.certificate-file", ""), key: options.String("tls.key-file", ""),
		maxBodyBytes: options.Bytes("max-body-size", 16<<20), maxWaitingBytes: options.Bytes("max-waiting-size", 64<<20),
		epochGap: options.Duration("commit-interval", 100*time.Millisecond),
	}
	switch _, hasToken := options.Lookup("token"); {
	case port < 1 || port > math.MaxUint16:
		options.Fail("port", "is %d, and must be from 1 to %d", port, math.MaxUint16)
	case hasToken && len(s.token) < minTokenLength:
		options.Fail("token", "must have at least %d characters", minTokenLength)
	case !hasToken && !isLoopback(host):
		options.Fail("hostname", "is not a loopback address, so anyone could send rows; also set 'token'")
	case !strings.HasPrefix(s.path, "/"):
		options.Fail("path", "must start with /")
	case (s.certificate == "") != (s.key == ""):
		options.Fail("tls.certificate-file", "and 'tls.key-file' must be given together")
	case s.maxBodyBytes > min(connectors.MaxRecordBytes, s.maxWaitingBytes):
		options.Fail("max-body-size", "can be at most %d MB, and no more than 'max-waiting-size'", connectors.MaxRecordBytes>>20)
	}
	if err := options.Err(); err != nil {
		return nil, err
	}
	if s.format, err = format.Text(table); err != nil {
		return nil, err
	}
	return s, nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (s *source) String() string   { return fmt.Sprintf("POSTs to %s (%s)", s.written, s.formatName) }
func (s *source) Endless() bool    { return true }
func (s *source) Replayable() bool { return true }

// Forgets implements [connectors.Forgetful]. No client sends a request again once it has been answered.
func (s *source) Forgets() bool { return true }

// Changes implements [connectors.Changing].
func (s *source) Changes() connectors.Changes { return connectors.ChangesOf(s.format) }

// CheckCluster implements [connectors.Homebound].
func (s *source) CheckCluster(pinned bool) error {
	if !pinned {
		return errors.New("clients need to know which node listens; give the table 'node' = 'NAME'")
	}
	return nil
}

func (s *source) Open(_ context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	r, err := newReader(s, request)
	if err != nil || request.Once { // Nothing is there yet, so there is no need to listen.
		return r, err
	}
	listener, err := s.listen()
	if err != nil {
		return nil, fmt.Errorf("cannot listen for %s: %w", s, err)
	}
	r.serve(listener)
	return r, nil
}

func (s *source) listen() (net.Listener, error) {
	if s.certificate == "" {
		return net.Listen("tcp", s.address)
	}
	pair, err := tls.LoadX509KeyPair(s.certificate, s.key)
	if err != nil {
		return nil, err
	}
	return tls.Listen("tcp", s.address, &tls.Config{Certificates: []tls.Certificate{pair}})
}

// Listen returns the records that are posted to a port on loopback, in a text format.
func Listen[T any](port int, format connectors.Format) connectors.Input[T] {
	return connectors.Input[T](connectors.NewSpec(Connector(), format, "port", strconv.Itoa(port)))
}
