package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-engine/millrace/connectors"
)

// server is how to reach a database.
type server struct {
	options  *connectors.Options
	keywords map[string]string // As libpq has them.
	password string            // Kept apart, since an error in the keywords repeats them.
	patience time.Duration     // How long it can be out of reach.
}

const defaultPort = "5432"

// textForms fixes how the server sends values, whatever its own defaults are. A pooler would refuse these at login.
const textForms = `SET TimeZone = 'UTC'; SET DateStyle = ISO; SET IntervalStyle = iso_8601; SET bytea_output = hex; SET extra_float_digits = 3`

func newServer(options *connectors.Options) server {
	return server{options: options, patience: options.Duration("connection.max-retry-timeout", time.Minute), keywords: map[string]string{
		"application_name": "millrace", "connect_timeout": "10", "client_encoding": "UTF8",
	}}
}

var jdbcURL = regexp.MustCompile(`^jdbc:postgresql://([^/?@]+)/([^/?@]*)(?:\?(.*))?$`)

// urlKeywords has libpq's keyword for each parameter of a JDBC URL, or "" for one that only tunes the Java driver.
var urlKeywords = map[string]string{
	"user": "user", "sslmode": "sslmode", "sslrootcert": "sslrootcert", "sslcert": "sslcert", "sslkey": "sslkey",
	"currentSchema": "search_path", "options": "options", "connectTimeout": "connect_timeout",
	"password": "", "ssl": "", "targetServerType": "", "ApplicationName": "", "reWriteBatchedInserts": "", "stringtype": "",
	"tcpKeepAlive": "", "socketTimeout": "", "loginTimeout": "", "prepareThreshold": "", "defaultRowFetchSize": "",
}

// readURL never repeats any of the URL in a fault.
func readURL(options *connectors.Options) server {
	s := newServer(options)
	parts := jdbcURL.FindStringSubmatch(options.Required("url"))
	if parts == nil {
		options.Fail("url", "must be like jdbc:postgresql://HOST:PORT/DATABASE; Postgres is the only database that 'jdbc' reaches")
		return s
	}
	database, pathErr := url.PathUnescape(parts[2])
	query, queryErr := url.ParseQuery(parts[3])
	if pathErr != nil || queryErr != nil {
		options.Fail("url", "has a ';' or a '%%' that is not percent-encoded")
	}
	s.setHosts(parts[1])
	if s.keywords["dbname"] = database; query.Has("ssl") && query.Get("ssl") != "false" {
		s.keywords["sslmode"] = "verify-full"
	}
	if target := query.Get("targetServerType"); target == "primary" || target == "master" {
		s.keywords["target_session_attrs"] = "read-write"
	}
	for name := range query {
		if keyword, known := urlKeywords[name]; !known {
			options.Fail("url", "has a parameter that is not one of %s", strings.Join(slices.Sorted(maps.Keys(urlKeywords)), ", "))
		} else if keyword != "" {
			s.keywords[keyword] = query.Get(name)
		}
	}
	s.keywords["user"], s.password = options.String("username", query.Get("user")), options.String("password", query.Get("password"))
	return s
}

func (s server) setHosts(list string) {
	var hosts, ports []string
	for address := range strings.SplitSeq(list, ",") {
		host, port, err := net.SplitHostPort(address)
		if err != nil {
			host, port = strings.Trim(address, "[]"), defaultPort
		}
		hosts, ports = append(hosts, host), append(ports, port)
	}
	s.keywords["host"], s.keywords["port"] = strings.Join(hosts, ","), strings.Join(ports, ",")
}

var escapeKeyword = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// connect takes settings for the session, as names and values in turn.
func (s server) connect(ctx context.Context, session ...string) (*pgx.Conn, error) {
	var text strings.Builder
	for keyword, value := range s.keywords {
		if value != "" {
			fmt.Fprintf(&text, "%s='%s' ", keyword, escapeKeyword.Replace(value))
		}
	}
	config, err := pgx.ParseConfig(text.String())
	if err != nil {
		return nil, refuse("the connection's settings cannot be used: %w", cmp.Or(errors.Unwrap(err), err))
	}
	config.Password = cmp.Or(s.password, config.Password)
	config.DefaultQueryExecMode = pgx.QueryExecModeDescribeExec // A prepared statement would outlive a change to its table.
	config.AfterConnect = func(ctx context.Context, conn *pgconn.PgConn) error { return conn.Exec(ctx, textForms).Close() }
	for pair := range slices.Chunk(session, 2) {
		config.RuntimeParams[pair[0]] = pair[1]
	}
	return pgx.ConnectConfig(ctx, config)
}

// visit does something over a connection of its own.
func (s server) visit(ctx context.Context, do func(*pgx.Conn) error, session ...string) error {
	conn, err := s.connect(ctx, session...)
	if err != nil {
		return err
	}
	defer hangUp(conn)
	return do(conn)
}

func hangUp(conn *pgx.Conn) {
	if conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_ = conn.Close(ctx) // The server rolls back whatever is open, with or without a goodbye.
	}
}

// persist tries until it succeeds, is refused, or has failed for as long as the server's patience. An attempt that
// lasts longer than that was getting somewhere, and the count starts again.
func (s server) persist(ctx context.Context, try func() error) error {
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval, pauses.MaxInterval = 50*time.Millisecond, time.Second
	var failingSince time.Time
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		began := time.Now()
		err := try()
		if failingSince.IsZero() || time.Since(began) > max(s.patience, time.Minute) {
			failingSince = time.Now()
		}
		switch {
		case err == nil:
		case !canPass(err):
			err = backoff.Permanent(connectors.Permanent{Err: withDetail(err)})
		case time.Since(failingSince) >= s.patience:
			err = backoff.Permanent(unreachable(err))
		}
		return struct{}{}, err
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))
	if err != nil && ctx.Err() != nil { // The job is stopping, which is no fault of its own.
		return unreachable(ctx.Err())
	}
	return s.options.Hide(err)
}

func unreachable(err error) error {
	return fmt.Errorf("the database %w: %w", connectors.ErrUnreachable, err)
}

// check runs a table's checks at submit, when nobody wants to wait for a server that is down.
func (s server) check(ctx context.Context, checks func(*pgx.Conn) error, session ...string) error {
	s.patience = min(s.patience, 3*time.Second)
	return s.persist(ctx, func() error { return s.visit(ctx, checks, session...) })
}

// passingStates are a lost connection, a deadlock, a want of resources, a shutdown, a lock or a slot that another
// session holds, a transaction left idle in a pause, and a server that has become a standby.
var passingStates = regexp.MustCompile(`^(08|40|53|57P|55P03|55006|25P03|25006)`)

func canPass(err error) bool {
	if _, refused := errors.AsType[connectors.Permanent](err); refused {
		return false
	}
	answer, answered := errors.AsType[*pgconn.PgError](err)
	return !answered || passingStates.MatchString(answer.Code)
}

func hasState(err error, codes ...string) bool {
	answer, answered := errors.AsType[*pgconn.PgError](err)
	return answered && slices.Contains(codes, answer.Code)
}

// withDetail adds what the server says of the row at fault.
func withDetail(err error) error {
	if answer, answered := errors.AsType[*pgconn.PgError](err); answered && answer.Detail+answer.Where != "" {
		return fmt.Errorf("%w: %s", err, cmp.Or(answer.Detail, answer.Where))
	}
	return err
}

// refuse returns an error that is not worth a retry.
func refuse(format string, args ...any) error {
	return connectors.Permanent{Err: fmt.Errorf(format, args...)}
}
