package avro

import (
	"bytes"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
)

func FuzzMessages(f *testing.F) {
	table := formattest.Table{Format: Format(), Columns: everything}
	seeds, err := table.WriteMessages(table.RandomRows(8))
	if err != nil {
		f.Fatal(err)
	}
	table.FuzzMessages(f, seeds...)
}

// The schema and the block are fuzzed apart, since few changes to a whole file get past its lengths and markers.
func FuzzSchemaAndBlock(f *testing.F) {
	f.Add(order, []byte(marshal(f, newOrder(1, "hi"))), uint8(1))
	f.Add(`["null",{"type":"record","name":"R","fields":[{"name":"a","type":{"type":"array","items":"null"}}]}]`, []byte("\x02\x10\x00"), uint8(1))
	f.Fuzz(func(t *testing.T, schema string, block []byte, rows uint8) {
		var file bytes.Buffer
		w := newContainerWriter(&file, schema, nil, "null")
		if w.block, w.rows = bytes.Clone(block), int64(rows); w.Close() != nil {
			t.Fatal("the file cannot be made")
		}
		if lines, _, err := readFile(file.Bytes(), orderColumns, 0); err == nil && len(lines) != int(rows) {
			t.Errorf("%d records gave %q", rows, lines)
		}
	})
}

func FuzzFile(f *testing.F) {
	for _, codec := range strings.Fields("null snappy deflate zstandard") {
		table := formattest.Table{Format: Format(), Columns: orderColumns[:2]}.With("avro.codec", codec)
		file, err := table.Write(table.RandomRows(5))
		if err != nil {
			f.Fatal(err)
		}
		f.Add([]byte(file))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		if _, _, err := readFile(file, orderColumns[:2], 1); err != nil && err.Error() == "" {
			t.Error("the error says nothing")
		}
	})
}
