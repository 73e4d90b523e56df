package postgres

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"

	"github.com/millrace-engine/millrace/internal/column"
)

// transaction is the one whose changes are arriving.
type transaction struct {
	commit    pglogrepl.LSN // 0 between transactions.
	changes   int64         // To the table, so far.
	constants [][]byte      // The METADATA values of its rows.
}

// backlogAge is the age of a commit that shows more to be on their way.
const backlogAge = 5 * time.Second

// take turns one of pgoutput's messages into rows.
func (f *follower) take(ctx context.Context, message pglogrepl.Message) error {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		f.transaction = transaction{commit: m.FinalLSN, constants: f.metadataAt(m.CommitTime)}
		f.setCaughtUp(time.Since(m.CommitTime) < backlogAge)
	case *pglogrepl.CommitMessage:
		f.transaction = transaction{}
		f.pass(m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		return f.learn(m)
	case *pglogrepl.InsertMessage:
		return f.change(ctx, m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		return f.change(ctx, m.RelationID, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return f.change(ctx, m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		if slices.Contains(m.RelationIDs, f.table.oid) && !f.skipsTruncates {
			return refuse("%s was truncated at %s, and the log does not say which rows that removed; %s, "+
				"or set 'debezium.skipped.operations' = 't' to go on as if they were still there", f.table, f.commit, startAfresh)
		}
	}
	return nil
}

// learn takes the table's shape, which comes before its first change and after each ALTER TABLE.
func (f *follower) learn(m *pglogrepl.RelationMessage) error {
	if m.RelationID != f.table.oid {
		return nil
	}
	if m.ReplicaIdentity != 'f' && (m.ReplicaIdentity != 'd' || !f.upserts) {
		return refuse("the REPLICA IDENTITY of %s was changed, and the log lacks its old rows at %s; %s, and %s",
			f.table, f.commit, logWholeRows(f.table), startAfresh)
	}
	f.places = f.places[:0]
	for _, a := range slices.Concat(f.columns, f.table.primaryKey()) {
		place := slices.IndexFunc(m.Columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == a.Name })
		if place < 0 {
			return refuse("the changes to %s at %s have no column %q; leave it out of the declaration, or %s", f.table, f.commit, a.Name, startAfresh)
		}
		f.places = append(f.places, place)
	}
	return nil
}

// change adds the rows of one change. An update of the key is a delete and an insert, which can be in different ranges.
func (f *follower) change(ctx context.Context, table uint32, oldTuple, newTuple *pglogrepl.TupleData) error {
	if table != f.table.oid {
		return nil
	}
	if f.changes++; f.commit == f.reached.Partial && f.changes <= f.reached.Changes {
		return nil
	}
	f.reached.Partial, f.reached.Changes = f.commit, f.changes
	before, err := f.values(oldTuple, nil)
	if err != nil {
		return err
	}
	after, err := f.values(newTuple, before)
	if err != nil {
		return err
	}
	removal, addition := column.Delete, column.Insert
	if key := len(f.columns); before != nil && after != nil && slices.EqualFunc(before[key:], after[key:], bytes.Equal) {
		if removal, addition = column.UpdateBefore, column.UpdateAfter; f.upserts {
			before = nil
		}
	}
	if err := f.add(ctx, removal, before); err != nil {
		return err
	}
	return f.add(ctx, addition, after)
}

// values returns the requested columns and then the key. A large value that an update left alone is in the old row only.
func (f *follower) values(tuple *pglogrepl.TupleData, old [][]byte) ([][]byte, error) {
	if tuple == nil {
		return nil, nil
	}
	if len(f.places) < len(f.columns) || slices.ContainsFunc(f.places, func(place int) bool { return place >= len(tuple.Columns) }) {
		return nil, refuse("a change at %s does not have the columns that the log gave for %s", f.commit, f.table)
	}
	values := make([][]byte, len(f.places))
	for i, place := range f.places {
		switch value := tuple.Columns[place]; {
		case value.DataType == pglogrepl.TupleDataTypeText:
			values[i] = value.Data
		case value.DataType == pglogrepl.TupleDataTypeNull:
		case old != nil && old[i] != nil:
			values[i] = old[i]
		default:
			return nil, refuse("an update at %s left a large (TOASTed) value of column %q unchanged, and the log does not have it; %s, and %s",
				f.commit, slices.Concat(f.columns, f.table.primaryKey())[i].Name, logWholeRows(f.table), startAfresh)
		}
	}
	return values, nil
}

func (f *follower) add(ctx context.Context, change column.Change, values [][]byte) error {
	if values == nil {
		return nil
	}
	had, err := f.inSnapshot(ctx, values[len(f.columns):], f.commit)
	if err == nil && !had {
		f.pending.add(change, values[:len(f.columns)], f.constants)
	}
	return err
}
