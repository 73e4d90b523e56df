package postgres

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// logPosition is how far a table's changes have been read.
type logPosition struct {
	Table uint32        // Its OID.
	LSN   pglogrepl.LSN // Every transaction that committed before this has been read. It is 0 until there is a start.
	// Partial is the commit of a transaction of which only the first so many changes have been read.
	Partial pglogrepl.LSN
	Changes int64
	// Ranges is what snapshots have read, in the order of the key. It is emptied when the log has passed them all.
	Ranges []keyRange
}

// keyRange is the rows after those of the range before it, as they were at one point in the log. A snapshot ends with
// its connection, so one that is cut short leaves a range, and the rest of the table is read as of a later point.
type keyRange struct {
	AsOf    pglogrepl.LSN
	Through []string // Its last key; nil at the end of the table.
}

// capture is a reader of a table's changes.
type capture struct {
	*cdc
	*feed
	request   connectors.ReadRequest
	committed atomic.Uint64 // The LSN that the slot may be advanced to.

	// These belong to the goroutine that fills the feed.
	at       logPosition // After what has been queued.
	rows     int64
	decoder  *decoder
	conn     *pgx.Conn
	table    *relation
	columns  []attribute // Those that are requested.
	metadata []string    // The keys of the requested columns that follow them.
}

func (c *cdc) Open(ctx context.Context, request connectors.ReadRequest) (connectors.Reader, error) {
	r := &capture{cdc: c, feed: newFeed(request), request: request}
	if err := restore(request.Positions, &r.at); err != nil {
		return nil, err
	}
	r.committed.Store(uint64(r.at.LSN))
	fields := slices.Clone(c.Columns)
	for i, m := range c.Metadata {
		if fields = append(fields, types.Field{Name: m.Key, Type: m.Type}); slices.Contains(request.Columns, len(c.Columns)+i) {
			r.metadata = append(r.metadata, m.Key)
		}
	}
	r.decoder = c.newDecoder(column.Pick(fields, request.Columns))
	r.start(ctx, c, func(ctx context.Context) error {
		return c.server.persist(ctx, func() error {
			defer r.setCaughtUp(false)
			return c.server.visit(ctx, func(conn *pgx.Conn) error { return r.run(ctx, conn) })
		})
	})
	return r, nil
}

// Commit implements [connectors.Committer].
func (c *capture) Commit(positions map[string][]byte) error {
	var at logPosition
	err := restore(positions, &at)
	c.committed.Store(max(uint64(at.LSN), c.committed.Load()))
	return err
}

func (c *capture) run(ctx context.Context, conn *pgx.Conn) (err error) {
	var columns []attribute
	if c.table, columns, err = c.survey(ctx, conn); err != nil {
		return err
	}
	if c.at.LSN != 0 && c.at.Table != c.table.oid {
		return refuse("%s is not the table that the job has been reading, which was dropped or renamed; %s", c.table, startAfresh)
	}
	c.conn, c.at.Table = conn, c.table.oid
	c.columns = column.Pick(columns, c.request.Columns[:len(c.request.Columns)-len(c.metadata)])
	if err := c.publish(ctx); err != nil {
		return err
	}
	if err := c.begin(ctx); err != nil {
		return err
	}
	return c.server.visit(ctx, func(log *pgx.Conn) error { return c.follow(ctx, log.PgConn()) }, replicating...)
}

// begin reads whatever comes before the log.
func (c *capture) begin(ctx context.Context) error {
	if c.at.LSN == 0 {
		start, err := c.ensureSlot(ctx)
		if err != nil {
			return err
		} else if c.snapshots {
			return c.snapshot(ctx, nil)
		}
		c.at.LSN = start
	}
	if err := c.checkSlot(ctx); err != nil || len(c.at.Ranges) == 0 {
		return err
	}
	if after := c.at.Ranges[len(c.at.Ranges)-1].Through; after != nil {
		return c.snapshot(ctx, after)
	}
	return nil
}

// snapshot reads the rows after a key.
func (c *capture) snapshot(ctx context.Context, after []string) error {
	asOf, err := c.beginSnapshot(ctx)
	if err != nil {
		return err
	}
	earlier := slices.Clip(c.at.Ranges)
	q := scanQuery{from: alone(c.table), columns: c.columns, key: c.table.primaryKey(), after: after,
		constants: c.metadataAt(time.Unix(0, 0)), chunkBytes: c.request.ChunkBytes}
	err = q.run(ctx, c.conn, c.newChunk(), func(rows *chunk, through []string) error {
		c.at.Ranges = append(earlier, keyRange{asOf, through}) //nolint:gocritic // The last range is replaced.
		c.at.LSN, c.rows = c.at.Ranges[0].AsOf, rows.next().before
		return c.send(ctx, newFetch(rows, c.at))
	})
	if err != nil {
		return err
	}
	return execute(ctx, c.conn, "COMMIT")
}

// beginSnapshot opens a transaction that sees just what committed before some point in the log. Only the making of a
// slot gives such a point, so it makes one that lasts a moment.
func (c *capture) beginSnapshot(ctx context.Context) (asOf pglogrepl.LSN, err error) {
	err = c.server.visit(ctx, func(log *pgx.Conn) error {
		made, err := pglogrepl.CreateReplicationSlot(ctx, log.PgConn(), "millrace_"+strings.ToLower(rand.Text()), "pgoutput",
			pglogrepl.CreateReplicationSlotOptions{Temporary: true, Mode: pglogrepl.LogicalReplication, SnapshotAction: "EXPORT_SNAPSHOT"})
		if err != nil {
			return err
		}
		if asOf, err = pglogrepl.ParseLSN(made.ConsistentPoint); err != nil {
			return err
		}
		return execute(ctx, c.conn, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY", "SET TRANSACTION SNAPSHOT "+literal(made.SnapshotName))
	}, replicating...)
	return asOf, err
}

// literal quotes text for a command that takes no parameters.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// inSnapshot reports whether the snapshot of a row already had a commit. Only the server knows how keys are ordered.
func (c *capture) inSnapshot(ctx context.Context, key [][]byte, commit pglogrepl.LSN) (bool, error) {
	later := slices.IndexFunc(c.at.Ranges, func(r keyRange) bool { return r.AsOf > commit })
	if later <= 0 {
		return later == 0, nil
	}
	columns := c.table.primaryKey()
	query := fmt.Sprintf("SELECT WHERE (%s) > (%s)", parameters(columns, 1), parameters(columns, 1+len(columns)))
	result := c.conn.PgConn().ExecParams(ctx, query, slices.Concat(key, asBytes(c.at.Ranges[later-1].Through)), nil, nil, nil).Read()
	return result.CommandTag.RowsAffected() == 1, result.Err
}

func (c *capture) newChunk() *chunk { return &chunk{decoder: c.decoder, before: c.rows} }

// metadataAt returns the requested METADATA values of a commit's rows.
func (c *capture) metadataAt(commit time.Time) (values [][]byte) {
	for _, key := range c.metadata {
		values = append(values, []byte(map[string]string{
			commitTimeKey: commit.UTC().Format("2006-01-02 15:04:05.000Z"),
			databaseKey:   c.server.keywords["dbname"], schemaKey: c.table.schema, tableKey: c.table.name,
		}[key]))
	}
	return values
}
