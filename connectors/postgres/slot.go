package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
)

// replicating are the settings of a session that reads the log. The timeout frees the slot from a node that is paused.
var replicating = []string{"replication", "database", "wal_sender_timeout", "20s"}

const startAfresh = "start the job afresh, with a new snapshot"

// publicationQuery also works before version 15, which has no row filters.
const publicationQuery = `
SELECT p.pubinsert AND p.pubupdate AND p.pubdelete AND (p.pubtruncate OR $4) AND EXISTS (SELECT FROM pg_publication_tables t
	WHERE t.pubname = p.pubname AND t.schemaname = $2 AND t.tablename = $3 AND to_jsonb(t) ->> 'rowfilter' IS NULL)
FROM pg_publication p WHERE p.pubname = $1`

// publish makes sure that the publication has every change to the table. Only a job that is new makes one.
func (c *capture) publish(ctx context.Context) error {
	create := "CREATE PUBLICATION " + quote(c.publication) + " FOR TABLE " + alone(c.table) + " WITH (publish_via_partition_root)"
	var whole bool
	err := c.conn.QueryRow(ctx, publicationQuery, c.publication, c.table.schema, c.table.name, c.skipsTruncates).Scan(&whole)
	switch missing := errors.Is(err, pgx.ErrNoRows); {
	case missing && c.at.LSN != 0:
		return refuse("publication %s has been dropped, so changes may be lost; %s", c.publication, startAfresh)
	case missing:
		if err = execute(ctx, c.conn, create); hasState(err, insufficientPrivilege) {
			return refuse("%w; have the table's owner run %s", err, create)
		}
	case err == nil && !whole:
		return refuse("publication %s does not have every change to %s; name another in 'debezium.publication.name', "+
			"and give each table a slot of its own", c.publication, c.table)
	}
	return err
}

// confirmedInSlot returns where the slot's changes start, or 0 if there is no slot.
func (c *capture) confirmedInSlot(ctx context.Context) (confirmed pglogrepl.LSN, err error) {
	const query = `SELECT coalesce(confirmed_flush_lsn, '0/0')::text, coalesce(plugin = 'pgoutput' AND database = current_database(), false),
		wal_status IS NOT DISTINCT FROM 'lost' FROM pg_replication_slots WHERE slot_name = $1`
	var fits, lost bool
	switch err = c.conn.QueryRow(ctx, query, c.slot).Scan(&confirmed, &fits, &lost); {
	case errors.Is(err, pgx.ErrNoRows):
		return 0, nil
	case err == nil && !fits:
		err = refuse("slot %s is for another database, or another plugin than pgoutput; choose another 'slot.name'", c.slot)
	case lost:
		err = refuse("the server has removed log that slot %s needed (see max_slot_wal_keep_size); drop the slot, and %s", c.slot, startAfresh)
	}
	return confirmed, err
}

// checkSlot finds any gap between the job's position and the slot. The server would pass over one without a word.
func (c *capture) checkSlot(ctx context.Context) error {
	switch confirmed, err := c.confirmedInSlot(ctx); {
	case err != nil:
		return err
	case confirmed == 0:
		return refuse("slot %s has been dropped, so the changes since %s are lost; %s", c.slot, c.at.LSN, startAfresh)
	case confirmed > c.at.LSN:
		return refuse("slot %s is at %s and the job is at %s, so the changes between are lost: the slot was made anew, "+
			"or another job has used it; %s", c.slot, confirmed, c.at.LSN, startAfresh)
	}
	return nil
}

// ensureSlot returns where the slot's changes start.
func (c *capture) ensureSlot(ctx context.Context) (pglogrepl.LSN, error) {
	if confirmed, err := c.confirmedInSlot(ctx); err != nil || confirmed != 0 {
		return confirmed, err
	}
	c.request.Log.Info("making slot " + c.Options.Written("slot.name") + ", which waits for open transactions; " +
		"the server keeps its log for the slot until that is dropped")
	var start pglogrepl.LSN
	err := c.conn.QueryRow(ctx, "SELECT lsn::text FROM pg_create_logical_replication_slot($1, 'pgoutput')", c.slot).Scan(&start)
	return start, err
}
