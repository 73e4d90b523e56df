package kafka

import (
	"fmt"
	"slices"
	"sort"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// maxChunkBytes keeps places within a chunk's messages from overflowing, however well they were compressed.
const maxChunkBytes = 1 << 30

// decoder says where each of the columns that a scan wants comes from.
type decoder struct {
	upsert     bool
	key, value side
	metadata   map[int]string // The keys, by the columns' places in the batch.
	workspaces sync.Pool

	decompressor kgo.Decompressor
}

// side decodes the keys, or the values.
type side struct {
	connectors.MessageDecoder
	targets []int // The places in the batch of the columns that it decodes.
}

func newDecoder(s *source, columns []int) *decoder {
	d := &decoder{upsert: s.upsert, metadata: map[int]string{}}
	d.workspaces.New = func() any { return new(workspace) }
	// A column that is in both comes from the value, unless there may be no value.
	inKey := func(place int) bool {
		return slices.Contains(s.key.places, place) && (s.upsert || !slices.Contains(s.value.places, place))
	}
	d.value = newSide(s.newValues, s.value.places, columns, func(place int) bool { return !inKey(place) })
	if slices.ContainsFunc(columns, inKey) {
		d.key = newSide(s.newKeys, s.key.places, columns, inKey)
	}
	for target, place := range columns {
		if place >= len(s.Columns) {
			d.metadata[target] = s.Metadata[place-len(s.Columns)].Key
		}
	}
	return d
}

func newSide(newDecoder connectors.NewMessageDecoder, places, columns []int, gives func(place int) bool) (s side) {
	var wanted []int
	for field, place := range places {
		if target := slices.Index(columns, place); target >= 0 && gives(place) {
			wanted, s.targets = append(wanted, field), append(s.targets, target)
		}
	}
	s.MessageDecoder = newDecoder(wanted)
	return s
}

// chunk is the records of some batches whose offsets are in a range.
type chunk struct {
	*decoder
	*workspace // Nil until it is decoded.
	id         partitionID
	name       string
	batches    []kmsg.RecordBatch
	from, end  int64
}

// workspace is the memory that decoding one chunk needs.
type workspace struct {
	records      []record
	keys, values decoded
	rowRecords   []int32 // Each row's record.
}

// decoded is the keys, or the values, of a chunk.
type decoded struct {
	messages connectors.Messages
	spans    connectors.Spans
	rows     column.Batch
	spare    []*column.Vector // The columns of rows, when they are not those of the output.
	owners   []int32          // Each row's record.
	taken    []int32          // The rows that are in the output; -1 for NULLs.
}

func (c *chunk) Decode(into *column.Batch) (bad []connectors.BadRecord, err error) {
	c.workspace = c.workspaces.Get().(*workspace)
	if err := c.unpack(); err != nil {
		return nil, fmt.Errorf("%s, from offset %d: %w", c.name, c.from, err)
	}
	keyed := c.key.MessageDecoder != nil
	if bad, err = c.decodeSide(c.value, &c.values, into, keyed); err == nil && keyed {
		bad, err = c.joinKeys(into, bad)
	} else {
		c.rowRecords, into.Changes = append(c.rowRecords[:0], c.values.owners...), append(into.Changes, c.values.rows.Changes...)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	into.Len = len(c.rowRecords)
	for target, key := range c.metadata {
		c.fillMetadata(key, into.Columns[target])
	}
	return bad, nil
}

func (c *chunk) unpack() error {
	c.records = c.records[:0]
	c.keys.messages.Reset()
	c.values.messages.Reset()
	for i, size := 0, 0; i < len(c.batches); i++ {
		data, err := decompress(c.decompressor, &c.batches[i])
		if size += len(data); size > maxChunkBytes {
			return fmt.Errorf("its records unpack to more than the limit of %d MiB", maxChunkBytes>>20)
		}
		if err == nil {
			c.records, err = appendRecords(c.records, &c.batches[i], data, c.from)
		}
		if err != nil {
			return err
		}
	}
	c.records = c.records[:sort.Search(len(c.records), func(i int) bool { return c.records[i].offset >= c.end })]
	for i := range c.records {
		r := &c.records[i]
		if c.values.messages.Add(r.value); c.key.MessageDecoder != nil {
			c.keys.messages.Add(r.key)
		}
	}
	return nil
}

// decodeSide decodes straight into the output's columns, unless the rows must be kept apart for now.
func (c *chunk) decodeSide(s side, d *decoded, into *column.Batch, apart bool) (bad []connectors.BadRecord, err error) {
	d.rows.Columns = d.rows.Columns[:0]
	for i, target := range s.targets {
		vector := into.Columns[target]
		if apart {
			if i == len(d.spare) {
				d.spare = append(d.spare, column.New(vector.Type))
			}
			vector = d.spare[i]
		}
		d.rows.Columns = append(d.rows.Columns, vector)
	}
	d.rows.Reset()
	d.spans.Rows, d.spans.Bad, d.owners = d.spans.Rows[:0], d.spans.Bad[:0], d.owners[:0]
	if err := s.DecodeMessages(&d.messages, &d.rows, &d.spans); err != nil {
		return nil, err
	}
	messages, owner := d.messages.Spans, int32(0)
	for _, span := range d.spans.Rows {
		for span.Start > messages[owner].End {
			owner++
		}
		d.owners = append(d.owners, owner)
	}
	for _, span := range d.spans.Bad {
		owner := sort.Search(len(messages), func(i int) bool { return messages[i].End >= span.Start })
		bad = append(bad, connectors.BadRecord{Origin: c.originOf(owner), Fault: span.Fault})
	}
	return bad, nil
}

// joinKeys gives each of a record's rows its key, and makes a row of each tombstone if the table is one of upserts.
func (c *chunk) joinKeys(into *column.Batch, bad []connectors.BadRecord) ([]connectors.BadRecord, error) {
	badKeys, err := c.decodeSide(c.key, &c.keys, into, true)
	rejected := map[int64]bool{}
	for _, record := range bad {
		rejected[record.Line] = true
	}
	spoilt := map[int64]bool{}
	for _, record := range badKeys {
		if record.Cause, spoilt[record.Line] = "in the key: "+record.Cause, true; !rejected[record.Line] {
			bad, rejected[record.Line] = append(bad, record), true
		}
	}
	slices.SortStableFunc(bad, func(a, b connectors.BadRecord) int { return int(a.Line - b.Line) })
	c.pair(into, spoilt)
	for i, target := range c.key.targets {
		into.Columns[target].AppendRows(c.keys.rows.Columns[i], c.keys.taken)
	}
	for i, target := range c.value.targets {
		into.Columns[target].AppendRows(c.values.rows.Columns[i], c.values.taken)
	}
	return bad, err
}

// pair chooses the rows of keys and of values that make each row of the output, leaving out some offsets.
func (c *chunk) pair(into *column.Batch, without map[int64]bool) {
	keys, values := &c.keys, &c.values
	c.rowRecords, keys.taken, values.taken = c.rowRecords[:0], keys.taken[:0], values.taken[:0]
	var nextKey, nextValue int32
	for owner := range int32(len(c.records)) {
		key, first := int32(-1), nextValue
		for ; int(nextKey) < len(keys.owners) && keys.owners[nextKey] == owner; nextKey++ {
			key = nextKey
		}
		for int(nextValue) < len(values.owners) && values.owners[nextValue] == owner {
			nextValue++
		}
		end := nextValue
		if len(without) > 0 && without[c.records[owner].offset] {
			continue
		} else if c.upsert && c.records[owner].value == nil {
			first, end = -1, 0
		}
		for value := first; value < end; value++ {
			c.rowRecords, keys.taken, values.taken = append(c.rowRecords, owner), append(keys.taken, key), append(values.taken, value)
			switch {
			case value < 0:
				into.Changes = append(into.Changes, column.Delete)
			case c.upsert:
				into.Changes = append(into.Changes, column.UpdateAfter)
			case len(values.rows.Changes) > 0:
				into.Changes = append(into.Changes, values.rows.Changes[value])
			}
		}
	}
}

func (c *chunk) Origin(row int) connectors.Origin { return c.originOf(int(c.rowRecords[row])) }

func (c *chunk) originOf(record int) connectors.Origin {
	return connectors.Origin{Split: c.name, Unit: "offset", Line: c.records[record].offset, Record: c.records[record].value}
}

func (c *chunk) Release() {
	if c.workspace != nil {
		clear(c.records) // They would keep the whole fetch in memory.
		c.workspaces.Put(c.workspace)
		c.workspace = nil
	}
}
