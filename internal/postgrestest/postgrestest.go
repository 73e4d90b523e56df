// Package postgrestest gives tests a schema of their own in a real Postgres server, which .ci/servers/postgres runs.
package postgrestest

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/internal/testkit"
)

// Server is the one that tests share.
const Server testkit.Server = "postgres"

// The server's superuser.
const (
	User     = "admin"
	Password = "admin-secret"
)

// Schema is where one test keeps its tables. It belongs to one goroutine.
type Schema struct {
	Address, Name string
	t             testing.TB
	conn          *pgx.Conn
}

// Connect returns a new schema, or skips the test if there is no server.
func Connect(t testing.TB) *Schema {
	t.Helper()
	return at(t, Server.Address(t))
}

func at(t testing.TB, address string) *Schema {
	s := &Schema{Address: address, Name: "test_" + strings.ToLower(rand.Text()[:12]), t: t}
	s.Exec("CREATE SCHEMA " + s.Name)
	t.Cleanup(func() {
		s.Exec(fmt.Sprintf(`SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = '%s' AND NOT active;
			DROP PUBLICATION IF EXISTS %[1]s; DROP SCHEMA %[1]s CASCADE`, s.Name))
		s.check(s.conn.Close(context.Background()))
	})
	return s
}

// Own starts a server that one test has to itself, with settings for its script, and returns a way to crash it.
func Own(t testing.TB, port int, env ...string) (_ *Schema, restart func()) {
	t.Helper()
	crash := Server.StartOwn(t, port, env...)
	s := at(t, fmt.Sprint("127.0.0.1:", port))
	return s, func() {
		_ = s.conn.Close(context.Background()) // It is about to be cut anyway.
		crash()
	}
}

// Dial connects to a server as its superuser, with a schema as the search path.
func Dial(ctx context.Context, address, schema string) (*pgx.Conn, error) {
	return pgx.Connect(ctx, fmt.Sprintf("postgres://%s:%s@%s/postgres?search_path=%s&TimeZone=UTC&DateStyle=ISO&bytea_output=hex",
		User, Password, address, schema))
}

// Options returns the WITH options of a 'jdbc' table.
func Options(address, schema, table string) string {
	return fmt.Sprintf("'connector' = 'jdbc', 'url' = 'jdbc:postgresql://%s/postgres?currentSchema=%s', 'username' = '%s', 'password' = '%s', 'table-name' = '%s'",
		address, schema, User, Password, table)
}

// Exec runs some statements.
func (s *Schema) Exec(script string) {
	s.t.Helper()
	s.Rows(script)
}

// Rows runs some statements, and returns each row as text, with '|' between its values.
func (s *Schema) Rows(script string) (rows []string) {
	s.t.Helper()
	if s.conn == nil || s.conn.IsClosed() {
		conn, err := Dial(context.Background(), s.Address, s.Name)
		s.check(err)
		s.conn = conn
	}
	result := s.conn.PgConn().Exec(context.Background(), script)
	for result.NextResult() {
		for reader := result.ResultReader(); reader.NextRow(); {
			values := make([]string, len(reader.Values()))
			for i, value := range reader.Values() {
				if values[i] = string(value); value == nil {
					values[i] = "NULL"
				}
			}
			rows = append(rows, strings.Join(values, "|"))
		}
	}
	s.check(result.Close())
	return rows
}

func (s *Schema) check(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}
