package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/zeebo/xxh3"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/failpoint"
)

// label says what to do with an epoch's rows. A part is rows, then the label as JSON, then the label's length.
type label struct {
	Layout  layout
	Markers pgx.Identifier // Empty for rows that are written at least once.
	Sink    string
	Epoch   uint64
}

func (l label) attach(parts [][]byte) error {
	encoded, err := json.Marshal(l)
	for i, rows := range parts {
		parts[i] = be.AppendUint32(append(rows, encoded...), uint32(len(encoded)))
	}
	return err
}

func (l *label) detach(part []byte) (rows []byte, err error) {
	end := len(part) - 4
	if end < 0 || int64(be.Uint32(part[end:])) > int64(end) {
		return nil, errors.New("a part is cut short")
	}
	start := end - int(be.Uint32(part[end:]))
	return part[:start], json.Unmarshal(part[start:end], l)
}

// publisher writes each committed epoch once, whoever else is trying to.
//
// A marker is the last epoch that a sink has published. A transaction starts by raising it, which also locks it, and
// writes nothing if it was that high already. So a node that wakes from a pause finds that the marker has moved on,
// and so does one that never heard whether its commit went through.
type publisher struct {
	session
	id string // The key of its marker.
}

// Publish takes the parts of one epoch.
func (p *publisher) Publish(parts [][]byte) (err error) {
	if len(parts) == 0 {
		return nil
	}
	var l label
	rows := make([][]byte, len(parts))
	for i, part := range parts {
		if rows[i], err = l.detach(part); err != nil {
			return refuse("the staged rows for Postgres cannot be read: %w", err)
		}
	}
	if err := p.transact(l, rows); err != nil {
		return p.server.options.Hide(fmt.Errorf("cannot publish epoch %d to %s; its rows stay in the job's state, "+
			"and are written when the job is next run: %w", l.Epoch, l.Layout.Table.Sanitize(), err))
	}
	return nil
}

// A commit that a crash of the server could undo would lose the epoch.
const beginDurably = `BEGIN ISOLATION LEVEL READ COMMITTED;
	SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`

func (p *publisher) transact(l label, rows [][]byte) error {
	return p.persist(func() error {
		if err := execute(p.ctx, p.conn, beginDurably); err != nil {
			return err
		}
		if len(l.Markers) > 0 {
			if raised, err := p.raiseMarker(l); err != nil {
				return err
			} else if !raised {
				return execute(p.ctx, p.conn, "ROLLBACK")
			}
			failpoint.Reach("after-marker")
		}
		if err := l.Layout.write(p.ctx, p.conn, rows); err != nil {
			return err
		}
		failpoint.Reach("in-transaction")
		return execute(p.ctx, p.conn, "COMMIT")
	})
}

// raiseMarker does not wait long for the lock, since the next connection ends the session of whoever holds it.
func (p *publisher) raiseMarker(l label) (raised bool, err error) {
	if err := execute(p.ctx, p.conn, "SET LOCAL lock_timeout = '3s'"); err != nil {
		return false, err
	}
	tag, err := p.conn.Exec(p.ctx, "INSERT INTO "+l.Markers.Sanitize()+` AS m (sink, epoch) VALUES ($1, $2)
		ON CONFLICT (sink) DO UPDATE SET epoch = excluded.epoch WHERE m.epoch < excluded.epoch`, l.Sink, l.Epoch)
	if err != nil {
		return false, err
	}
	return tag.RowsAffected() == 1, execute(p.ctx, p.conn, "SET LOCAL lock_timeout TO DEFAULT")
}

// newPublisher returns one whose connections first end any transaction that the sink left open earlier, in a node that
// is paused or cut off. That is only to free its locks: the marker would keep the output right without it.
func newPublisher(ctx context.Context, s server, request connectors.WriteRequest) publisher {
	const evict = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
		WHERE application_name COLLATE "C" BETWEEN $1 AND $2 AND usename = session_user AND xact_start IS NOT NULL AND pid <> pg_backend_pid()`
	id := fmt.Sprintf("%s-%d", request.JobID, request.Sink)
	family := fmt.Sprintf("millrace %016x ", xxh3.HashString(id))
	name := fmt.Sprintf("%s%016x", family, request.Generation)
	return publisher{id: id, session: session{server: s, ctx: ctx, settings: []string{"application_name", name}, greet: func(conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, evict, family, name); !hasState(err, insufficientPrivilege) {
			return err
		}
		return nil
	}}}
}

const (
	insufficientPrivilege = "42501"
	markerColumns         = "(sink text PRIMARY KEY, epoch bigint NOT NULL)"
)

// madeMeanwhile are the states of a CREATE that another session got to first.
var madeMeanwhile = []string{"23505", "42P07", "42710"}

func prepareMarkers(ctx context.Context, conn *pgx.Conn, name pgx.Identifier) error {
	var exists bool
	err := conn.QueryRow(ctx, "SELECT to_regclass($1) IS NOT NULL", name.Sanitize()).Scan(&exists)
	if err == nil && !exists {
		err = execute(ctx, conn, "CREATE TABLE "+name.Sanitize()+" "+markerColumns)
	}
	if err == nil || hasState(err, madeMeanwhile...) {
		err = checkMarkers(ctx, conn, name)
	}
	if err != nil && !canPass(err) {
		return refuse("%w. Exactly-once output keeps its markers in %s %s. Allow CREATE on its schema, or SELECT, INSERT and UPDATE on it, "+
			"or name another in 'sink.marker-table', or set 'sink.delivery-guarantee' = 'at-least-once'", err, name.Sanitize(), markerColumns)
	}
	return err
}

func checkMarkers(ctx context.Context, conn *pgx.Conn, name pgx.Identifier) error {
	table, err := describe(ctx, conn, tableName{name, name})
	if err != nil {
		return err
	}
	columns, err := table.find([]string{"sink", "epoch"})
	if err == nil && quoted(table.primaryKey()) != quote("sink") {
		err = refuse("the primary key of %s is not its column sink", table)
	}
	for _, privilege := range []string{"SELECT", "INSERT", "UPDATE"} {
		if err == nil {
			err = table.require(ctx, conn, privilege, columns)
		}
	}
	return err
}
