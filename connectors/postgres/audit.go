package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/connectors"
)

// HasRows implements [connectors.Auditable].
func (s *sink) HasRows(ctx context.Context) (has bool, _ error) {
	err := s.server.check(ctx, func(conn *pgx.Conn) error {
		table, err := describe(ctx, conn, s.name)
		if err != nil {
			return err
		}
		return conn.QueryRow(ctx, "SELECT EXISTS (SELECT FROM "+table.String()+")").Scan(&has)
	})
	return has, err
}

// Signed implements [connectors.Auditable]. The signature ends the key of its marker.
func (s *sink) Signed(signature string) connectors.Sink { return &sink{s.settings, signature} }

// signatureStart tells this table's signatures from those of others that share its table of markers.
func (w *writer) signatureStart() string { return "@" + w.layout.Table.Sanitize() + "@" }

// Signatures implements [connectors.Auditable].
func (s *sink) Signatures(ctx context.Context) (signatures []string, _ error) {
	if !s.exactlyOnce {
		return nil, connectors.ErrUnsigned
	}
	err := s.server.check(ctx, func(conn *pgx.Conn) (err error) {
		w := &writer{sink: s}
		if err := w.survey(ctx, conn); err != nil {
			return err
		}
		rows, _ := conn.Query(ctx, "SELECT split_part(sink, $1, 2) FROM "+w.markerTable.Sanitize()+" WHERE strpos(sink, $1) > 0",
			w.signatureStart()) // The rows have any error.
		signatures, err = pgx.CollectRows(rows, pgx.RowTo[string])
		return err
	})
	return signatures, err
}
