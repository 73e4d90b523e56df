package postgres

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"regexp"
	"strconv"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// decoder reads values in Postgres's text form, which queries and the replication log share.
type decoder struct {
	origin  string
	fields  []types.Field
	parsers []text.Parser
}

func (d *declared) newDecoder(fields []types.Field) *decoder {
	made := &decoder{origin: d.String(), fields: fields}
	for _, field := range fields {
		made.parsers = append(made.parsers, newParser(field.Type, d.Zone))
	}
	return made
}

// chunk is rows as the server sent them.
type chunk struct {
	*decoder
	values  connectors.Messages // Row after row.
	changes []column.Change
	before  int64 // How many rows came in earlier chunks.
	kept    []int
}

func (c *chunk) add(change column.Change, values, constants [][]byte) {
	for _, value := range values {
		c.values.Add(value)
	}
	for _, value := range constants {
		c.values.Add(value)
	}
	c.changes = append(c.changes, change)
}

// size counts the rows too, since they may have no columns.
func (c *chunk) size() int { return len(c.values.Data) + len(c.changes) }

func (c *chunk) next() *chunk {
	return &chunk{decoder: c.decoder, before: c.before + int64(len(c.changes))}
}

func (c *chunk) Decode(into *column.Batch) (bad []connectors.BadRecord, _ error) {
	c.kept = c.kept[:0]
	for row, change := range c.changes {
		if fault := c.decodeRow(into, row); fault != nil {
			for _, v := range into.Columns {
				v.Truncate(min(into.Len, v.Len()))
			}
			bad = append(bad, connectors.BadRecord{Origin: c.originOf(row), Fault: *fault})
			continue
		}
		if change != column.Insert || len(into.Changes) > 0 {
			into.Changes = append(column.Extend(into.Changes, into.Len), change)
		}
		into.Len, c.kept = into.Len+1, append(c.kept, row)
	}
	return bad, nil
}

func (c *chunk) decodeRow(into *column.Batch, row int) *connectors.Fault {
	for i, parse := range c.parsers {
		if value := c.values.At(row*len(c.parsers) + i); value == nil {
			into.Columns[i].AppendNull()
		} else if err := parse(into.Columns[i], value); err != nil {
			return &connectors.Fault{Column: c.fields[i].Name, Cause: err.Error()}
		}
	}
	return nil
}

func (c *chunk) Origin(row int) connectors.Origin { return c.originOf(c.kept[row]) }

func (c *chunk) originOf(row int) connectors.Origin {
	values := make([][]byte, len(c.fields))
	for i := range values {
		if values[i] = c.values.At(row*len(values) + i); values[i] == nil {
			values[i] = []byte("NULL")
		}
	}
	return connectors.Origin{Split: c.origin, Unit: "row", Line: c.before + int64(row) + 1, Record: bytes.Join(values, []byte(", "))}
}

func (c *chunk) Release() {}

// newParser returns a parser that may leave part of a value behind when it fails.
func newParser(t types.Type, zone *time.Location) text.Parser {
	switch {
	case t.Kind == types.KindArray:
		return arrayParser(newParser(element(t), zone))
	case t.IsBinary():
		return parseBytes
	case t.Kind == types.KindIntervalMillis, t.Kind == types.KindIntervalMonths:
		return parseInterval
	}
	parse := text.NewParser(t, zone)
	switch t.Kind {
	case types.KindBoolean:
		return func(into *column.Vector, value []byte) error {
			if string(value) != "t" && string(value) != "f" {
				return parse(into, value)
			}
			into.Bools = append(into.Bools, value[0] == 't')
			return nil
		}
	case types.KindTimestamp: // An instant is shown on the job's wall clock.
		return func(into *column.Vector, value []byte) error {
			err := parse(into, value)
			if err == nil && bytes.HasSuffix(value, []byte("+00")) {
				ticks := &into.Ints[len(into.Ints)-1]
				seconds, _ := text.SplitTicks(*ticks, t.TicksPerSecond())
				*ticks += (text.WallClock(seconds, zone) - seconds) * t.TicksPerSecond()
			}
			return err
		}
	}
	return parse
}

func parseBytes(into *column.Vector, value []byte) error {
	digits, isHex := bytes.CutPrefix(value, []byte(`\x`))
	data, err := hex.AppendDecode(into.Data, digits)
	if !isHex || err != nil {
		return fmt.Errorf("%s is not a bytea", text.Quote(value))
	}
	into.Data = data
	into.EndString()
	return nil
}

var isoInterval = regexp.MustCompile(`^P(?:(-?\d{1,10})Y)?(?:(-?\d{1,10})M)?(?:(-?\d{1,10})D)?(?:T(?:(-?\d{1,10})H)?(?:(-?\d{1,10})M)?(?:(-?[\d.]{1,9})S)?)?$`)

func parseInterval(into *column.Vector, value []byte) error {
	parts := isoInterval.FindSubmatch(value)
	if parts != nil {
		whole := func(i int) int64 {
			n, _ := strconv.ParseInt(string(parts[i]), 10, 64) // A part that is left out is zero.
			return n
		}
		seconds, _ := time.ParseDuration(string(parts[6]) + "s")
		wanted, other := ((whole(3)*24+whole(4))*60+whole(5))*60e3+seconds.Milliseconds(), whole(1)*12+whole(2)
		if into.Type.Kind == types.KindIntervalMonths {
			wanted, other = other, wanted
		}
		if other == 0 {
			into.Ints = append(into.Ints, wanted)
			return nil
		}
	}
	return fmt.Errorf("%s is not an %s", text.Quote(value), into.Type)
}

func arrayParser(parseElement text.Parser) text.Parser {
	return func(into *column.Vector, value []byte) error {
		a := arrayText{whole: value, rest: value, parseElement: parseElement}
		if bytes.HasPrefix(value, []byte("[")) { // Its bounds, if they do not start at 1.
			_, a.rest, _ = bytes.Cut(value, []byte("="))
		}
		return a.list(into)
	}
}

// arrayText reads an array such as {{1,NULL},{"a \"b\"",c}}.
type arrayText struct {
	whole, rest  []byte
	parseElement text.Parser
	unquoted     []byte
}

func (a *arrayText) skip(c byte) (skipped bool) {
	if skipped = len(a.rest) > 0 && a.rest[0] == c; skipped {
		a.rest = a.rest[1:]
	}
	return skipped
}

func (a *arrayText) list(into *column.Vector) error {
	read := a.element
	if into.Children[0].Layout == column.Lists {
		read = a.list
	}
	if !a.skip('{') {
		return a.misfit()
	}
	for first := true; !a.skip('}'); first = false {
		if !first && !a.skip(',') {
			return a.misfit()
		}
		if err := read(into.Children[0]); err != nil {
			return err
		}
	}
	into.EndList()
	return nil
}

func (a *arrayText) element(into *column.Vector) error {
	if a.skip('"') {
		for a.unquoted = a.unquoted[:0]; !a.skip('"'); a.rest = a.rest[1:] {
			if a.skip('\\'); len(a.rest) == 0 {
				return a.misfit()
			}
			a.unquoted = append(a.unquoted, a.rest[0])
		}
		return a.parseElement(into, a.unquoted)
	}
	end := bytes.IndexAny(a.rest, ",{}")
	if end <= 0 {
		return a.misfit()
	}
	value := a.rest[:end]
	if a.rest = a.rest[end:]; string(value) == "NULL" {
		into.AppendNull()
		return nil
	}
	return a.parseElement(into, value)
}

func (a *arrayText) misfit() error {
	return fmt.Errorf("%s is not an array with the declared number of dimensions", text.Quote(a.whole))
}
