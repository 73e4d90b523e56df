package kafka

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// This file reads Kafka's log as a fetch returns it. The client library would do it on the fetching goroutine, into
// a large struct for each record. Here only the batches' headers are read in order, and the rest on every core.

// The parts of a batch's attributes.
const (
	compressionBits  = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

// The places of a batch's first fields.
const (
	lengthAt  = 8
	lengthEnd = 12
	magicAt   = 16
	crcEnd    = 21
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("its records are damaged")
)

// readBatches returns the fetched batches that have records from an offset on, without those of aborted
// transactions, and the offset that follows all that was fetched.
func readBatches(fetched *kmsg.FetchResponseTopicPartition, from int64) (batches []kmsg.RecordBatch, next int64, err error) {
	aborts, aborting := fetched.AbortedTransactions, map[int64]bool{}
	slices.SortFunc(aborts, func(a, b kmsg.FetchResponseTopicPartitionAbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	next = from
	for data := fetched.RecordBatches; len(data) > crcEnd; {
		length := lengthEnd + int(binary.BigEndian.Uint32(data[lengthAt:]))
		if length > len(data) {
			break // A fetch can end in the middle of a batch.
		}
		var batch kmsg.RecordBatch
		if data[magicAt] != 2 {
			return nil, 0, fmt.Errorf("the records at offset %d are in the format of Kafka 0.10 or older, which is not supported", next)
		} else if batch.ReadFrom(data[:length]) != nil || uint32(batch.CRC) != crc32.Checksum(data[crcEnd:length], castagnoli) {
			return nil, 0, fmt.Errorf("the batch at offset %d fails its checksum", next)
		}
		end := batch.FirstOffset + int64(batch.LastOffsetDelta) + 1
		for ; len(aborts) > 0 && aborts[0].FirstOffset < end; aborts = aborts[1:] {
			aborting[aborts[0].ProducerID] = true
		}
		if batch.Attributes&controlBit != 0 {
			if isAbortMarker(&batch) {
				delete(aborting, batch.ProducerID)
			}
		} else if aborted := batch.Attributes&transactionalBit != 0 && aborting[batch.ProducerID]; !aborted && end > from && batch.NumRecords > 0 {
			batches = append(batches, batch)
		}
		data, next = data[length:], max(next, end)
	}
	return batches, next, nil
}

func isAbortMarker(batch *kmsg.RecordBatch) bool {
	records, _ := appendRecords(nil, batch, batch.Records, 0) // A broker does not compress its markers.
	var key kmsg.ControlRecordKey
	return len(records) > 0 && key.ReadFrom(records[0].key) == nil && key.Type == kmsg.ControlRecordKeyTypeAbort
}

// record is one record of a batch.
type record struct {
	batch               *kmsg.RecordBatch
	offset, millis      int64
	key, value, headers []byte
}

// maxBatchBytes is the most that one batch may unpack to. The client's decompressor is told so.
const maxBatchBytes = 256 << 20

// decompress returns the bytes of a batch's records.
func decompress(decompressor kgo.Decompressor, batch *kmsg.RecordBatch) ([]byte, error) {
	data, err := decompressor.Decompress(batch.Records, kgo.CompressionCodecType(batch.Attributes&compressionBits))
	if errors.Is(err, kgo.ErrMaxDecompress) {
		err = fmt.Errorf("the batch at offset %d unpacks to more than the limit of %d MiB", batch.FirstOffset, maxBatchBytes>>20)
	}
	return data, err
}

// appendRecords adds a batch's records, whose bytes are data, from an offset on.
func appendRecords(records []record, batch *kmsg.RecordBatch, data []byte, from int64) ([]record, error) {
	all := fields{data: data}
	for range batch.NumRecords {
		body := all.bytes()
		if len(body) == 0 {
			return records, errDamaged
		}
		f := fields{data: body[1:]} // Its attributes mean nothing.
		r := record{batch: batch, millis: batch.FirstTimestamp + f.number(), offset: batch.FirstOffset + f.number(), key: f.bytes(), value: f.bytes()}
		if r.headers = f.data; f.damaged {
			return records, errDamaged
		}
		if batch.Attributes&appendTimeBit != 0 {
			r.millis = batch.MaxTimestamp
		}
		if r.offset >= from {
			records = append(records, r)
		}
	}
	return records, nil
}

// fields reads the variable-length numbers and bytes that records are made of.
type fields struct {
	data    []byte
	damaged bool
}

func (f *fields) number() int64 {
	n, size := binary.Varint(f.data)
	if size <= 0 {
		f.damaged = true
		return 0
	}
	f.data = f.data[size:]
	return n
}

// bytes returns nil for a null.
func (f *fields) bytes() (value []byte) {
	if length := f.number(); length > int64(len(f.data)) {
		f.damaged = true
	} else if length >= 0 {
		value, f.data = f.data[:length:length], f.data[length:]
	}
	return value
}

// headers calls visit with each of the headers that come next.
func (f *fields) headers(visit func(key, value []byte)) {
	for count := f.number(); count > 0 && !f.damaged; count-- {
		visit(f.bytes(), f.bytes())
	}
}

// appendBytes writes what [fields.bytes] reads.
func appendBytes(dst, value []byte) []byte {
	if value == nil {
		return binary.AppendVarint(dst, -1)
	}
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}
