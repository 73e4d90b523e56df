package query

import (
	"cmp"
	"strings"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// answer passes a query's rows on, up to its limit.
type answer struct {
	Header
	to               Receiver
	limit, size      int
	begun, truncated bool
}

// sink gives an updating query's net changes a few times a second, which are far fewer than all of them.
func (a *answer) sink(columns []types.Field, updating, endless bool, zone *time.Location) connectors.Sink {
	if a.Header = (Header{Columns: columns, Zone: zone, Updating: updating, Endless: endless}); updating {
		return taker{connectors.Update, a.take}
	}
	return taker{connectors.Changelog, a.take}
}

func (a *answer) begin() error {
	if a.begun {
		return nil
	}
	a.begun = true
	return a.to.Begin(a.Header)
}

func (a *answer) take(rows *column.Batch) error {
	if err := a.begin(); err != nil {
		return err
	}
	for row := 0; row < rows.Len && a.limit > 0; row++ {
		if rows.Change(row).Retracts() {
			a.size--
		} else if a.size++; a.size > a.limit {
			var some column.Batch
			some.Select(rows, column.Sequence(nil, 0, row))
			a.truncated = true
			return cmp.Or(a.to.Rows(&some), errUnwanted)
		}
	}
	return a.to.Rows(rows)
}

// explain gives a plan as a row for each line.
func (a *answer) explain(plan string) error {
	a.Columns, a.Zone, a.Updating, a.Endless = []types.Field{{Name: "plan", Type: types.String}}, time.UTC, false, false
	rows := column.NewBatch(types.Of(a.Columns))
	for line := range strings.Lines(plan) {
		rows.Columns[0].AppendString(strings.TrimSuffix(line, "\n"))
		rows.Len++
	}
	if err := a.take(rows); !a.truncated {
		return err
	}
	return nil
}
