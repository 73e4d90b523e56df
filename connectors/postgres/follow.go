package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	// gatherTime is the longest that changes wait for their chunk to fill.
	gatherTime     = 50 * time.Millisecond
	reportInterval = 500 * time.Millisecond
	// maxSilence is how long a server can leave reports unanswered before its connection is given up.
	maxSilence = time.Minute
)

// follower reads the log over one connection.
type follower struct {
	*capture
	log     *pgconn.PgConn
	reports *time.Ticker
	silence time.Duration

	pending *chunk
	reached logPosition // After the pending rows.
	transaction
	places []int // In the log's rows: of the requested columns, and then of the key's.
}

func (c *capture) follow(ctx context.Context, log *pgconn.PgConn) error {
	var end pglogrepl.LSN
	if err := c.conn.QueryRow(ctx, "SELECT pg_current_wal_flush_lsn()::text").Scan(&end); err != nil {
		return err
	}
	err := pglogrepl.StartReplication(ctx, log, quote(c.slot), c.at.LSN, pglogrepl.StartReplicationOptions{Mode: pglogrepl.LogicalReplication,
		PluginArgs: []string{"proto_version '1'", "publication_names " + literal(quote(c.publication))}})
	if err != nil {
		return err
	}
	if err := c.checkSlot(ctx); err != nil { // Now that nobody else can move it.
		return err
	}
	f := &follower{capture: c, log: log, reports: time.NewTicker(reportInterval), pending: c.newChunk(), reached: c.at}
	defer f.reports.Stop()
	defer f.report(false) //nolint:errcheck // If the last commit is not heard of, the next run reports it.
	for !c.request.Once || c.at.LSN < end {
		if err := errors.Join(f.gather(ctx), ctx.Err()); err != nil {
			return err
		}
		if err := f.flush(ctx); err != nil {
			return err
		}
	}
	c.end(nil)
	for err == nil { // The last epoch has yet to commit.
		err = f.wait(ctx)
	}
	return nil
}

// report advances the slot to what has been committed, and shows the server that the job is alive. The answer to it
// says how far the log goes, which moves the position of a table that is quiet.
func (f *follower) report(wantsAnswer bool) error {
	return pglogrepl.SendStandbyStatusUpdate(context.Background(), f.log,
		pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(f.committed.Load()), ReplyRequested: wantsAnswer})
}

func (f *follower) wait(ctx context.Context) error {
	select {
	case <-f.reports.C:
		return f.report(false)
	case <-ctx.Done():
		return ctx.Err()
	}
}

// gather reads until a chunk is full or has waited long enough.
func (f *follower) gather(ctx context.Context) error {
	select {
	case <-f.reports.C:
		if err := f.report(true); err != nil {
			return err
		}
	default:
	}
	if f.silence += gatherTime; f.silence > maxSilence {
		return errors.New("the server has stopped answering")
	}
	limited, cancel := context.WithTimeout(ctx, gatherTime)
	defer cancel()
	for f.pending.size() < f.request.ChunkBytes {
		message, err := f.log.ReceiveMessage(limited)
		if err != nil && limited.Err() != nil && !f.log.IsClosed() {
			return nil
		} else if err != nil {
			return err
		}
		f.silence = 0
		if err := f.receive(ctx, message); err != nil {
			return err
		}
	}
	return nil
}

func (f *follower) receive(ctx context.Context, message pgproto3.BackendMessage) error {
	switch message := message.(type) {
	case *pgproto3.ErrorResponse:
		return pgconn.ErrorResponseToPgError(message)
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return errors.New("the server has ended replication")
	case *pgproto3.CopyData:
		if len(message.Data) == 0 {
			return refuse("the server sent an empty message")
		} else if message.Data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
			alive, err := pglogrepl.ParsePrimaryKeepaliveMessage(message.Data[1:])
			if f.commit == 0 {
				f.pass(alive.ServerWALEnd)
				f.setCaughtUp(true)
			}
			return err
		}
		data, err := pglogrepl.ParseXLogData(message.Data[1:])
		if err != nil {
			return err
		}
		change, err := parseChange(data.WALData)
		if err != nil {
			return refuse("the log cannot be read at %s: %w", data.WALStart, err)
		}
		return f.take(ctx, change)
	}
	return nil
}

// parseChange keeps a message that is cut short, on which the library panics, from ending the process.
func parseChange(data []byte) (_ pglogrepl.Message, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("a message is cut short")
		}
	}()
	return pglogrepl.Parse(data)
}

// pass notes that every transaction that committed before some point has been read.
func (f *follower) pass(lsn pglogrepl.LSN) {
	at := &f.reached
	if at.LSN = max(at.LSN, lsn); len(at.Ranges) > 0 && at.LSN >= at.Ranges[len(at.Ranges)-1].AsOf {
		at.Ranges = nil
	}
}

// flush queues the pending rows, and goes on reporting while the queue is full.
func (f *follower) flush(ctx context.Context) error {
	if len(f.pending.changes) == 0 && f.reached.LSN == f.at.LSN {
		return nil
	}
	fetch, next := newFetch(f.pending, f.reached), f.pending.next()
	for {
		limited, cancel := context.WithTimeout(ctx, reportInterval)
		err := f.send(limited, fetch)
		if cancel(); err == nil {
			f.at, f.rows, f.pending = f.reached, next.before, next
			return nil
		}
		if err := errors.Join(f.report(false), ctx.Err()); err != nil {
			return err
		}
	}
}
