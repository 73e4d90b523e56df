package cli

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// results returns the maker of the sink that prints a SELECT.
func (t *terminal) results(format string) func([]types.Field, bool, bool, *time.Location) connectors.Sink {
	return func(columns []types.Field, updating, endless bool, zone *time.Location) connectors.Sink {
		switch {
		case format == "csv":
			return printer{connectors.Changelog, func() connectors.Writer { return encoded{csv.Display(columns, zone, updating)(t.stdout())} }}
		case !t.showsTables(format):
			return printer{connectors.Changelog, func() connectors.Writer { return encoded{json.Display(columns, zone)(t.stdout())} }}
		case updating && !endless: // A person wants the table that the changes leave, not the changes.
			last := &lastTable{table: newTable(t, columns, zone, false)}
			return last.rankedSink(connectors.Complete, last)
		}
		return printer{connectors.Changelog, func() connectors.Writer {
			return &growingTable{table: newTable(t, columns, zone, updating), live: endless}
		}}
	}
}

func (t *terminal) showsTables(format string) bool {
	return format == "table" || format == "" && isTerminal(t.out)
}

// printer is a sink to standard output, which cannot commit.
type printer struct {
	mode connectors.OutputMode
	open func() connectors.Writer
}

func (printer) String() string                { return "standard output" }
func (p printer) Mode() connectors.OutputMode { return p.mode }
func (printer) Transactional() bool           { return false }
func (printer) Prints()                       {}

func (p printer) Open(context.Context, connectors.WriteRequest) (connectors.Writer, error) {
	return p.open(), nil
}

// encoded prints rows as they come.
type encoded struct{ encoder connectors.Encoder }

func (e encoded) Write(rows *column.Batch) error { return e.encoder.Encode(rows) }
func (encoded) Stage(uint64) ([][]byte, error)   { return nil, nil }
func (encoded) Publish([][]byte) error           { return nil }
func (e encoded) Close(bool) error               { return e.encoder.Close() }

// verbatim prints a column of text as it is, line breaks and all.
type verbatim struct{ to io.Writer }

func (v verbatim) Encode(rows *column.Batch) (err error) {
	for row := 0; row < rows.Len && err == nil; row++ {
		_, err = fmt.Fprintln(v.to, printable(string(rows.Columns[0].Bytes(row)), "\n\t"))
	}
	return err
}

func (verbatim) Close() error { return nil }

// growingTable prints rows in pages, so that columns can fit them, or if live as they come.
type growingTable struct {
	*table
	live bool
}

func (g *growingTable) Write(rows *column.Batch) error {
	const pageRows = 1000
	if g.add(rows); g.live || len(g.rows) >= pageRows {
		return g.print()
	}
	return nil
}

func (g *growingTable) Stage(uint64) ([][]byte, error) { return nil, g.print() }
func (*growingTable) Publish([][]byte) error           { return nil }
func (*growingTable) Close(bool) error                 { return nil }

// lastTable is given the whole table in each epoch that changes it, and prints it once, at the end.
type lastTable struct {
	*table
	whole bool // The rows that it holds are those of a finished epoch.
}

func (l *lastTable) Write(rows *column.Batch) error {
	if l.whole {
		l.rows, l.whole = nil, false
	}
	l.add(rows)
	return nil
}

func (l *lastTable) Stage(uint64) ([][]byte, error) {
	l.whole = true
	return nil, nil
}

func (*lastTable) Publish([][]byte) error { return nil }

func (l *lastTable) Close(bool) error {
	if !l.whole {
		return nil
	}
	l.sort(l.rows)
	return l.print()
}
