package kafka

import (
	"bytes"
	"unicode/utf8"

	"github.com/millrace-engine/millrace/internal/column"
)

// fillMetadata adds one of the things that Kafka knows of each row's record.
func (c *chunk) fillMetadata(key string, into *column.Vector) {
	for _, owner := range c.rowRecords {
		switch r := &c.records[owner]; key {
		case timestampKey:
			appendKnown(into, r.millis)
		case offsetKey:
			into.Ints = append(into.Ints, r.offset)
		case partitionKey:
			into.Ints = append(into.Ints, int64(c.id.number))
		case leaderEpochKey:
			appendKnown(into, int64(r.batch.PartitionLeaderEpoch))
		case topicKey:
			into.AppendString(c.id.topic)
		case timestampTypeKey:
			into.AppendString(r.timestampType())
		case headersKey:
			appendHeaders(into, r.headers)
		}
	}
}

// appendKnown adds NULL for the -1 that means none to Kafka.
func appendKnown(into *column.Vector, n int64) {
	if n == -1 {
		into.AppendNull()
	} else {
		into.Ints = append(into.Ints, n)
	}
}

func (r *record) timestampType() string {
	if r.batch.Attributes&appendTimeBit != 0 {
		return "LogAppendTime"
	}
	return "CreateTime"
}

// appendHeaders adds a map. Of headers with the same key, it keeps the last.
func appendHeaders(into *column.Vector, headers []byte) {
	type header struct{ key, value []byte }
	var room [8]header
	distinct := room[:0]
	var places map[string]int // Only for a record with many.
	f := fields{data: headers}
	f.headers(func(key, value []byte) {
		if !utf8.Valid(key) {
			key = bytes.ToValidUTF8(key, []byte("\uFFFD"))
		}
		at, seen := places[string(key)]
		for i := 0; i < min(len(distinct), len(room)) && !seen; i++ {
			at, seen = i, bytes.Equal(distinct[i].key, key)
		}
		if seen {
			distinct[at].value = value
			return
		}
		if len(distinct) == len(room) {
			places = map[string]int{}
		}
		if places != nil {
			places[string(key)] = len(distinct)
		}
		distinct = append(distinct, header{key, value})
	})
	keys, values := into.Children[0], into.Children[1]
	for _, h := range distinct {
		if keys.AppendBytes(h.key); h.value == nil {
			values.AppendNull()
		} else {
			values.AppendBytes(h.value)
		}
	}
	into.EndList()
}
