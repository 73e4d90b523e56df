package postgres

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// CDCConnector returns the 'postgres-cdc' connector, which reads a table and then its changes.
func CDCConnector() connectors.Connector {
	return connectors.Connector{Name: "postgres-cdc", Source: newCDC, Metadata: []connectors.Metadata{
		{Key: commitTimeKey, Type: types.TimestampLTZ(3)},
		{Key: databaseKey, Type: types.String, Steady: true},
		{Key: schemaKey, Type: types.String, Steady: true},
		{Key: tableKey, Type: types.String, Steady: true},
	}}
}

// The keys of METADATA columns.
const (
	commitTimeKey = "op_ts"
	databaseKey   = "database_name"
	schemaKey     = "schema_name"
	tableKey      = "table_name"
)

type cdc struct {
	declared
	slot, publication string
	snapshots         bool
	upserts           bool
	skipsTruncates    bool
}

var slotName = regexp.MustCompile(`^[a-z0-9_]{1,63}$`)

func newCDC(table connectors.Table) (connectors.Source, error) {
	options := table.Options
	s := newServer(options)
	s.keywords["host"], s.keywords["port"] = options.Required("hostname"), options.String("port", defaultPort)
	s.keywords["user"], s.password = options.Required("username"), options.String("password", "")
	s.keywords["dbname"] = options.Required("database-name")
	s.keywords["row_security"] = "off"    // The log has every row, so a snapshot that a policy would filter is an error.
	s.keywords["statement_timeout"] = "0" // A snapshot is one query, and goes at the job's pace.
	for _, keyword := range []string{"sslmode", "sslrootcert", "sslcert", "sslkey"} {
		s.keywords[keyword] = options.String("debezium.database."+keyword, "")
	}
	c := &cdc{
		declared:       declared{table, s, readName(options, "table-name", options.String("schema-name", "public")+"."+options.Required("table-name"))},
		slot:           options.Required("slot.name"),
		snapshots:      options.Choice("scan.startup.mode", "initial", "latest-offset") == "initial",
		upserts:        options.Choice("changelog-mode", "all", "upsert") == "upsert",
		skipsTruncates: options.Choice("debezium.skipped.operations", "none", "t") == "t",
	}
	c.publication = options.String("debezium.publication.name", c.slot)
	options.Choice("decoding.plugin.name", "pgoutput")
	options.Ignore("scan.incremental.", "scan.snapshot.fetch.size", "chunk-key.", "chunk-meta.", "heartbeat.interval.ms",
		"connect.timeout", "connect.max-retries", "connection.pool.size", "scan.lsn-commit.checkpoints-num-delay")
	switch {
	case !slotName.MatchString(c.slot):
		options.Fail("slot.name", "must be at most 63 lower-case letters, digits and '_'")
	case c.upserts && len(table.PrimaryKey) == 0:
		options.Fail("changelog-mode", "is 'upsert', for which the table must declare its PRIMARY KEY")
	case !c.upserts && slices.ContainsFunc(table.Metadata, func(m connectors.Metadata) bool { return m.Key == commitTimeKey }):
		options.Fail("changelog-mode", "must be 'upsert' for a table with '%s', since the log does not say when an old row was written", commitTimeKey)
	}
	c.checkTypes()
	return c, options.Err()
}

func (c *cdc) String() string {
	return "changes to " + c.declared.String() + " in slot " + c.Options.Written("slot.name")
}

func (c *cdc) Endless() bool    { return true }
func (c *cdc) Replayable() bool { return true }

// Changes implements [connectors.Changing].
func (c *cdc) Changes() connectors.Changes {
	if c.upserts {
		return connectors.Upserts
	}
	return connectors.Retractions
}

// Check implements [connectors.Checker].
func (c *cdc) Check(ctx context.Context) error {
	err := c.server.check(ctx, func(conn *pgx.Conn) error {
		_, _, err := c.survey(ctx, conn)
		return err
	})
	if err != nil {
		return err
	}
	return c.server.check(ctx, func(*pgx.Conn) error { return nil }, replicating...)
}

// identityQuery looks at every partition too, since each logs its old rows in its own way.
const identityQuery = `
SELECT current_setting('wal_level'), bool_and(c.relreplident = 'f'), bool_and(c.relreplident IN ('f', 'd')),
	bool_and(c.relpersistence = 'p' AND c.relkind IN ('r', 'p')),
	EXISTS (SELECT FROM pg_constraint WHERE conrelid = $1::oid AND contype = 'p' AND condeferrable)
FROM pg_class c WHERE c.oid = $1::oid OR c.oid IN (SELECT relid FROM pg_partition_tree($1::oid::regclass))`

// survey returns the table and its declared columns, if the log will say all that is needed of them.
func (c *cdc) survey(ctx context.Context, conn *pgx.Conn) (*relation, []attribute, error) {
	table, columns, err := c.readable(ctx, conn)
	if err != nil {
		return nil, nil, err
	}
	var level string
	var full, keyed, logged, deferrable bool
	if err := conn.QueryRow(ctx, identityQuery, table.oid).Scan(&level, &full, &keyed, &logged, &deferrable); err != nil {
		return nil, nil, err
	}
	key, declaredKey := namesOf(table.primaryKey()), namesOf(column.Pick(columns, c.PrimaryKey))
	generated := slices.DeleteFunc(slices.Concat(columns, table.primaryKey()), func(a attribute) bool { return !a.Generated })
	switch {
	case level != "logical":
		err = refuse("the server's wal_level is %s; run ALTER SYSTEM SET wal_level = logical, and restart it", level)
	case !logged:
		err = refuse("%s is a view or an unlogged table, whose changes are not in the log", table)
	case len(key) == 0 || deferrable:
		err = refuse("%s needs a primary key that is not DEFERRABLE, by which a snapshot can resume", table)
	case len(generated) > 0:
		err = refuse("column %s is generated, and so is not in the log; declare it as a computed column", quoted(generated))
	case !full && !c.upserts:
		err = refuse("the log does not have the old rows of %s; %s, or set 'changelog-mode' = 'upsert'", table, logWholeRows(table))
	case !keyed:
		err = refuse("the log does not have the primary keys of %s; %s", table, logWholeRows(table))
	case c.upserts && !slices.Equal(slices.Sorted(slices.Values(key)), slices.Sorted(slices.Values(declaredKey))):
		err = refuse("the declared PRIMARY KEY must be that of %s, which is (%s)", table, strings.Join(key, ", "))
	}
	return table, columns, err
}

func logWholeRows(table *relation) string {
	advice := "run ALTER TABLE " + table.String() + " REPLICA IDENTITY FULL"
	if table.partitioned {
		advice += ", and the same for each partition"
	}
	return advice
}

// alone names a table without those that inherit from it, whose changes are not its own.
func alone(table *relation) string {
	if table.partitioned {
		return table.String()
	}
	return "ONLY " + table.String()
}
