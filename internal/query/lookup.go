package query

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/control"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// Lookup asks for the rows of a job's table that have a key.
type Lookup struct {
	Job, Table string   // The table can be "" if the job has only one.
	By         []string // The columns of the key; nil for the table's own.
	Key        []string // A value for each, written as in a CSV file.
}

// Found is the answer to a lookup.
type Found struct {
	Header
	Rows    *column.Batch
	Notices []string
}

// MaxFoundRows is the most rows that one key can have.
const MaxFoundRows = 100_000

// Lookup finds rows in an index, which its first use builds.
func (s *Service) Lookup(ctx context.Context, lookup Lookup) (found Found, err error) {
	id := indexID{lookup.Job, lookup.Table, strings.Join(lookup.By, "\x00")}
	for range maxAttempts {
		var e *edition
		if e, err = s.edition(ctx, id); err == nil {
			found, err = e.lookUp(ctx, lookup.Key)
		}
		if !errors.Is(err, errMovedOn) && !errors.Is(err, errDropped) {
			break
		}
	}
	return found, err
}

func (e *edition) lookUp(ctx context.Context, written []string) (Found, error) {
	fields := column.Pick(e.table.Columns, e.key)
	if len(written) != len(fields) {
		return Found{}, control.Invalid("the key of table %q is (%s), so it takes %d of its values and not %d",
			e.table.Name, strings.Join(types.Names(fields), ", "), len(fields), len(written))
	}
	key := column.NewVectors(types.Of(fields))
	for i, field := range fields {
		if err := text.NewParser(field.Type, e.graph.Zone)(key[i], []byte(written[i])); err != nil {
			return Found{}, control.Invalid("key column %q: %w", field.Name, err)
		}
	}
	if e.tooLarge { // Then it is as much work as a query.
		endTurn, err := e.takeTurn()
		if err != nil {
			return Found{}, err
		}
		defer endTurn()
	}
	found := Found{Header: Header{Columns: e.table.Columns, Zone: e.graph.Zone, Epoch: e.epoch()}, Rows: column.NewBatch(types.Of(e.table.Columns))}
	err := e.candidates(ctx, key, func(rows *column.Batch) error {
		keys := column.Pick(rows.Columns, e.key)
		for row := range rows.Len {
			if column.CompareRows(keys, row, key, 0) != 0 {
				continue
			}
			for i, v := range found.Rows.Columns {
				v.AppendRow(rows.Columns[i], row)
			}
			if found.Rows.Len++; found.Rows.Len > MaxFoundRows {
				return control.Invalid("that key has over %d rows; ask for them with a query", MaxFoundRows)
			}
		}
		return nil
	})
	found.Notices = e.noted()
	return found, err
}
