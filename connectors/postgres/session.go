package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// session is a connection that is kept, and made anew after an error.
type session struct {
	server   server
	ctx      context.Context
	settings []string              // Names and values in turn.
	greet    func(*pgx.Conn) error // If set, the first use of each connection.
	conn     *pgx.Conn             // Nil when there is none.
}

// persist tries something over the connection, as [server.persist] does.
func (s *session) persist(try func() error) error {
	return s.server.persist(s.ctx, func() (err error) {
		if s.conn == nil {
			if s.conn, err = s.server.connect(s.ctx, s.settings...); err == nil && s.greet != nil {
				err = s.greet(s.conn)
			}
		}
		if err == nil {
			err = try()
		}
		if err != nil {
			s.disconnect()
		}
		return err
	})
}

func (s *session) disconnect() {
	hangUp(s.conn)
	s.conn = nil
}
