package socket

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/textchunk"
)

const (
	reconnectDelay = 500 * time.Millisecond
	// onceWindow is how long "what is there now" lasts on a socket.
	onceWindow = time.Second
)

func newReader(s *source, conn net.Conn, request connectors.ReadRequest) connectors.Reader {
	return textchunk.NewLive(s.written, s.format, request, func(ctx context.Context, live *textchunk.Live) error {
		return s.receiveAll(ctx, live, conn, request.Once)
	})
}

func (s *source) receiveAll(ctx context.Context, live *textchunk.Live, conn net.Conn, once bool) error {
	connected := ctx
	if once {
		var cancel context.CancelFunc
		connected, cancel = context.WithTimeout(ctx, onceWindow)
		defer cancel()
	}
	for conn != nil {
		hangUp := context.AfterFunc(connected, closer(conn))
		err := live.Receive(ctx, conn)
		hangUp()
		closer(conn)()
		_, broken := errors.AsType[*net.OpError](err)
		switch {
		case broken && connected.Err() != nil:
			return nil
		case !s.reconnect, err != nil && !broken:
			return err
		}
		conn = s.redial(connected)
	}
	return nil
}

// closer ignores errors, since nothing is ever sent.
func closer(conn net.Conn) func() { return func() { _ = conn.Close() } }

// redial returns nil if it is told to stop first.
func (s *source) redial(ctx context.Context) net.Conn {
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reconnectDelay):
		}
		if conn, err := s.dial(ctx); err == nil {
			return conn
		}
	}
}
