package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

type source struct{ *settings }

func (s *source) Endless() bool { return false }

// Replayable goes by the declared key, though a scan also resumes by one that only the server knows of.
func (s *source) Replayable() bool { return len(s.PrimaryKey) > 0 }

// Check implements [connectors.Checker].
func (s *source) Check(ctx context.Context) error {
	return s.server.check(ctx, func(conn *pgx.Conn) error {
		_, _, err := s.readable(ctx, conn)
		return err
	})
}

// readable returns the table and its declared columns, if the login may read them.
func (d *declared) readable(ctx context.Context, conn *pgx.Conn) (*relation, []attribute, error) {
	table, err := describe(ctx, conn, d.name)
	if err != nil {
		return nil, nil, err
	}
	columns, err := table.find(types.Names(d.Columns))
	if err != nil {
		return nil, nil, err
	}
	return table, columns, table.require(ctx, conn, "SELECT", slices.Concat(columns, table.primaryKey()))
}

// scanPosition is how far a scan has got.
type scanPosition struct {
	Rows    int64
	Key     []string // The names of the columns that it is ordered by.
	Through []string // Their values in the last row.
	Done    bool
}

func (s *source) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	var at scanPosition
	if err := restore(request.Positions, &at); err != nil {
		return nil, err
	}
	f := newFeed(request)
	f.start(ctx, s, func(ctx context.Context) error {
		if at.Done {
			return nil
		}
		return s.server.persist(ctx, func() error {
			return s.server.visit(ctx, func(conn *pgx.Conn) error { return s.scan(ctx, conn, request, f, &at) })
		})
	})
	return f, nil
}

func (s *source) scan(ctx context.Context, conn *pgx.Conn, request connectors.ReadRequest, f *feed, at *scanPosition) error {
	table, columns, err := s.readable(ctx, conn)
	if err != nil {
		return err
	}
	key := table.primaryKey()
	if len(key) == 0 {
		key = column.Pick(columns, s.PrimaryKey)
	}
	if at.Rows > 0 && (len(key) == 0 || !slices.Equal(at.Key, namesOf(key))) {
		return refuse("the scan stopped after %d rows and cannot replay, since the table has no primary key, or not the one that it had; "+
			"give it one, and start the job afresh", at.Rows)
	}
	q := scanQuery{from: table.String(), columns: column.Pick(columns, request.Columns), key: key, after: at.Through, chunkBytes: request.ChunkBytes}
	first := &chunk{decoder: s.newDecoder(column.Pick(s.Columns, request.Columns)), before: at.Rows}
	return q.run(ctx, conn, first, func(rows *chunk, through []string) error {
		*at = scanPosition{Rows: rows.next().before, Key: namesOf(key), Through: through, Done: through == nil}
		return f.send(ctx, newFetch(rows, at))
	})
}

// scanQuery streams a table in the order of a key, if it has one.
type scanQuery struct {
	from         string
	columns, key []attribute
	after        []string // The key to start after; empty for the first row.
	constants    [][]byte // Values that follow the columns in every row.
	chunkBytes   int
}

func (q scanQuery) String() string {
	query := fmt.Sprintf("SELECT %s FROM %s t", qualified(slices.Concat(q.columns, q.key)), q.from)
	if len(q.after) > 0 {
		query += fmt.Sprintf(" WHERE (%s) > (%s)", qualified(q.key), parameters(q.key, 1))
	}
	if len(q.key) > 0 {
		query += " ORDER BY " + qualified(q.key)
	}
	return query
}

func qualified(columns []attribute) string {
	return joined(columns, ", ", func(_ int, a attribute) string { return "t." + quote(a.Name) })
}

// parameters lists a parameter for each column, which compares as the column does.
func parameters(columns []attribute, first int) string {
	return joined(columns, ", ", func(i int, a attribute) string {
		if a.Collation == "" {
			return fmt.Sprintf("$%d::%s", first+i, a.Cast)
		}
		return fmt.Sprintf("$%d::%s COLLATE %s", first+i, a.Cast, a.Collation)
	})
}

// run emits each chunk with the key of its last row. For the last chunk, that is nil.
func (q scanQuery) run(ctx context.Context, conn *pgx.Conn, rows *chunk, emit func(rows *chunk, through []string) error) error {
	result := conn.PgConn().ExecParams(ctx, q.String(), asBytes(q.after), nil, nil, nil)
	for result.NextRow() {
		values, key := result.Values()[:len(q.columns)], result.Values()[len(q.columns):]
		if slices.ContainsFunc(key, func(value []byte) bool { return value == nil }) {
			return refuse("a row has NULL in the declared primary key")
		}
		rows.add(column.Insert, values, q.constants)
		if rows.size() >= q.chunkBytes {
			next := rows.next()
			if err := emit(rows, asStrings(key)); err != nil {
				return err
			}
			rows = next
		}
	}
	if _, err := result.Close(); err != nil {
		return err
	}
	return emit(rows, nil)
}

func asBytes(values []string) [][]byte {
	converted := make([][]byte, len(values))
	for i, value := range values {
		converted[i] = []byte(value)
	}
	return converted
}

func asStrings(values [][]byte) []string {
	converted := make([]string, len(values))
	for i, value := range values {
		converted[i] = string(value)
	}
	return converted
}
