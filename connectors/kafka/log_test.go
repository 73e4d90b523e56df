package kafka

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-engine/millrace/connectors"
)

func FuzzLog(f *testing.F) {
	seed := kmsg.Record{Key: []byte("k"), Value: []byte("v"), Headers: []kmsg.Header{{Key: "h"}}}
	seed.Length = int32(len(seed.AppendTo(nil)) - 1)
	batch := kmsg.RecordBatch{Magic: 2, NumRecords: 1, Records: seed.AppendTo(nil)}
	batch.Length = int32(len(batch.AppendTo(nil)) - lengthEnd)
	f.Add(batch.AppendTo(nil))
	f.Fuzz(func(t *testing.T, log []byte) {
		if log = bytes.Clone(log); len(log) > crcEnd { // Or hardly any change would get past the checksum.
			binary.BigEndian.PutUint32(log[magicAt+1:], crc32.Checksum(log[crcEnd:], castagnoli))
		}
		batches, _, _ := readBatches(&kmsg.FetchResponseTopicPartition{RecordBatches: log}, 0)
		for _, batch := range batches {
			records, _ := appendRecords(nil, &batch, batch.Records, 0)
			if len(records) > int(batch.NumRecords) {
				t.Errorf("%d records came of a batch of %d", len(records), batch.NumRecords)
			}
			for _, r := range records {
				(&fields{data: r.headers}).headers(func(_, _ []byte) {})
			}
		}
	})
}

func TestABatchThatUnpacksPastTheLimitIsRefused(t *testing.T) {
	options := connectors.NewOptions(map[string]string{"properties.bootstrap.servers": "127.0.0.1:1"})
	c, err := readBrokers(connectors.Table{Options: options}).connect(t.Context()) // Which dials nothing until it is asked.
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	frame, _ := (&zstd.Header{HasFCS: true, FrameContentSize: maxBatchBytes + 1, WindowSize: 1 << 20}).AppendTo(nil)
	_, err = decompress(c.decompressor, &kmsg.RecordBatch{FirstOffset: 7, Attributes: int16(kgo.CodecZstd), Records: append(frame, 1, 0, 0)})
	if err == nil || !strings.Contains(err.Error(), "offset 7 unpacks to more than the limit of 256 MiB") {
		t.Errorf("the error is: %v", err)
	}
}
