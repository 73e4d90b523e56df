package kafka

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
)

// noTimestamp stands for the time at which a record is sent.
const noTimestamp = math.MinInt64

// recordOverhead is more than a batch of one record adds to it.
const recordOverhead = 128

// encoder turns rows into records, in the form that [messages.KafkaPart] describes.
type encoder struct {
	*sink
	keys, values encoding
	topic        []byte // The last that was checked.
	// The places of the METADATA columns, or -1.
	topicAt, timestampAt, headersAt int
}

// encoding is the keys, or the values, of a batch.
type encoding struct {
	connectors.MessageEncoder
	rows     column.Batch
	messages connectors.Messages
}

func newEncoder(s *sink) *encoder {
	e := &encoder{sink: s, topicAt: s.metadataPlace(topicKey), timestampAt: s.metadataPlace(timestampKey), headersAt: s.metadataPlace(headersKey)}
	if e.values.MessageEncoder = s.newValues(); s.newKeys != nil {
		e.keys.MessageEncoder = s.newKeys()
	}
	return e
}

func (e *encoding) encode(rows *column.Batch, places []int, changes []column.Change) error {
	e.rows = column.Batch{Len: rows.Len, Columns: e.rows.Columns[:0], Changes: changes}
	for _, place := range places {
		e.rows.Columns = append(e.rows.Columns, rows.Columns[place])
	}
	e.messages.Reset()
	return e.EncodeMessages(&e.rows, &e.messages)
}

// appendRecords refuses now whatever it knows that the brokers would refuse later, when the epoch has committed.
func (e *encoder) appendRecords(dst []byte, rows *column.Batch) (_ []byte, err error) {
	if err = e.values.encode(rows, e.value.places, rows.Changes); err == nil && e.newKeys != nil {
		err = e.keys.encode(rows, e.key.places, nil)
	}
	for row := 0; row < rows.Len && err == nil; row++ {
		dst, err = e.appendRecord(dst, rows, row)
	}
	if err != nil {
		return dst, e.Options.Hide(fmt.Errorf("table %s: %w", e.Name, err))
	}
	return dst, nil
}

func (e *encoder) appendRecord(dst []byte, rows *column.Batch, row int) ([]byte, error) {
	topic, err := e.topicOf(rows, row)
	if err != nil {
		return dst, connectors.Permanent{Err: err}
	}
	var key, value []byte
	if e.newKeys != nil {
		key = e.keys.messages.At(row)
	}
	if !e.upsert || !rows.Change(row).Retracts() {
		value = e.values.messages.At(row)
	}
	millis := int64(noTimestamp)
	if e.timestampAt >= 0 && !rows.Columns[e.timestampAt].IsNull(row) {
		if millis = rows.Columns[e.timestampAt].Ints[row]; millis < 0 {
			return dst, connectors.Permanent{Err: fmt.Errorf("a record's timestamp cannot be before 1970, and one is %s", time.UnixMilli(millis).UTC())}
		}
	}
	start := len(dst)
	dst = e.appendHeaders(binary.AppendVarint(appendBytes(appendBytes(appendBytes(dst, topic), key), value), millis), rows, row)
	if size := len(dst) - start + recordOverhead; size > e.writing.maxRecordBytes {
		return dst, connectors.Permanent{Err: fmt.Errorf("a record has about %d bytes; raise 'properties.max.request.size', "+
			"and the topic's max.message.bytes, above that", size)}
	}
	return dst, nil
}

// topicOf returns nil for the table's only topic.
func (e *encoder) topicOf(rows *column.Batch, row int) ([]byte, error) {
	if e.topicAt < 0 || rows.Columns[e.topicAt].IsNull(row) {
		if len(e.topics) != 1 {
			return nil, errors.New("a row's topic is NULL, and the table has more than one")
		}
		return nil, nil
	}
	if topic := rows.Columns[e.topicAt].Bytes(row); e.topic == nil || string(topic) != string(e.topic) {
		if name := string(topic); !e.hasTopic(name) || isBadTopic(name) || name == e.writing.markerTopic {
			return nil, fmt.Errorf("a row's topic is %q, which the table's 'topic' or 'topic-pattern' does not allow", topic)
		}
		e.topic = append(e.topic[:0], topic...)
	}
	return e.topic, nil
}

func (e *encoder) appendHeaders(dst []byte, rows *column.Batch, row int) []byte {
	if e.headersAt < 0 || rows.Columns[e.headersAt].IsNull(row) {
		return binary.AppendVarint(dst, 0)
	}
	headers := rows.Columns[e.headersAt]
	dst = binary.AppendVarint(dst, int64(headers.Offsets[row+1]-headers.Offsets[row]))
	for at := headers.Offsets[row]; at < headers.Offsets[row+1]; at++ {
		for _, part := range headers.Children {
			if part.IsNull(at) {
				dst = appendBytes(dst, nil)
			} else {
				dst = append(binary.AppendVarint(dst, int64(len(part.Bytes(at)))), part.Bytes(at)...)
			}
		}
	}
	return dst
}

// readRecord reads what [encoder.appendRecord] wrote. A record with no topic of its own keeps the one that it has.
func readRecord(f *fields, into *kgo.Record) {
	if topic := f.bytes(); topic != nil && string(topic) != into.Topic {
		into.Topic = string(topic)
	}
	into.Key, into.Value = f.bytes(), f.bytes()
	if millis := f.number(); millis != noTimestamp {
		into.Timestamp = time.UnixMilli(millis)
	}
	f.headers(func(key, value []byte) {
		into.Headers = append(into.Headers, kgo.RecordHeader{Key: string(key), Value: value})
	})
}
