package avro

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hamba/avro/v2"
	"github.com/hamba/avro/v2/ocf"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

var everything = append(slices.Clone(formattest.Scalars[:len(formattest.Scalars)-1]), formattest.Fields("list dict pair",
	types.Array(types.Row(formattest.Fields("a b", types.Int, types.Array(types.String))...)), types.Map(types.String, types.Double),
	types.Row(formattest.Fields("x y", types.Date, types.Decimal(5, 1))...))...)

func TestMessagesReadBack(t *testing.T) {
	formattest.Table{Format: Format(), Columns: everything}.CheckMessageRoundTrip(t)
}

// The other side of these tests is the schema library's own codec.
const order = `{"type":"record","name":"Order","fields":[
	{"name":"id","type":"long"},
	{"name":"next","type":["null","Order"],"default":null},
	{"name":"state","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]}},
	{"name":"price","type":{"type":"fixed","name":"Price","size":6,"logicalType":"decimal","precision":10,"scale":2}},
	{"name":"at","type":{"type":"long","logicalType":"timestamp-micros"}},
	{"name":"note","type":["string","null","int"]},
	{"name":"tags","type":{"type":"map","values":{"type":"array","items":"int"}}}]}`

var orderColumns = formattest.Fields("id state price at note tags",
	types.Int, types.String, types.Decimal(12, 3), types.Timestamp(3), types.String, types.Map(types.String, types.Array(types.BigInt)))

const orderLine = `|"PAID"|-12.500|1969-12-31 23:59:59.999|"hi"|{a=[1, -2]}`

func newOrder(id int64, note any) map[string]any {
	return map[string]any{"id": id, "next": nil, "state": "PAID", "price": big.NewRat(-25, 2), "at": time.UnixMicro(-1000).UTC(),
		"note": note, "tags": map[string]any{"a": []any{1, -2}}}
}

func marshal(t testing.TB, value any) string {
	t.Helper()
	encoded, err := avro.Marshal(avro.MustParse(order), value)
	if err != nil {
		t.Fatal(err)
	}
	return string(encoded)
}

func TestMessagesOfAnotherWriter(t *testing.T) {
	table := formattest.Table{Format: Format(), Columns: orderColumns}.With("avro.schema", order)
	chained := newOrder(2, "hi")
	chained["next"] = map[string]any{"Order": newOrder(9, nil)}
	good := marshal(t, newOrder(1, "hi"))
	table.CheckMessages(t, []string{good, marshal(t, newOrder(1<<40, "hi")), marshal(t, newOrder(3, 7)), good[:5], good + "x",
		formattest.Null, "\x02" + strings.Repeat("\x02\x02", 5000), marshal(t, chained)},
		"1"+orderLine, "2"+orderLine, `bad 1: column "id": 1099511627776 is out of range for INT`, `bad 2: ...does not fit the Avro type int`,
		"bad 3: ...another schema", "bad 4: it goes on after...", "bad 6: it nests too deeply...")
	table.Wanted = []int{1}
	table.CheckMessages(t, []string{good}, `"PAID"`)
}

func TestSchemaThatDoesNotFit(t *testing.T) {
	for want, columns := range map[string][]types.Field{
		`"id" is STRING, which does not fit the Avro type long`: formattest.Fields("id", types.String),
		"exact letter case":                   formattest.Fields("ID", types.Int),
		"Avro type timestamp-micros long":     formattest.Fields("at", types.Date),
		`field "state" cannot be null`:        formattest.Fields("id", types.Int),
		`column "other" is not in the schema`: formattest.Fields("other", types.Int),
	} {
		_, err := formattest.Table{Format: Format(), Columns: columns}.With("avro.schema", order).WriteMessages(nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error should say %q, and is: %v", want, err)
		}
	}
}

func readFile(file []byte, columns []types.Field, skip int64) (lines []string, rows *column.Batch, err error) {
	format, _ := Format().File(connectors.Table{Columns: columns, Options: connectors.NewOptions(nil)})
	var all []int
	for place := range columns {
		all = append(all, place)
	}
	reader, err := format.Open(bytes.NewReader(file), int64(len(file)), all, skip)
	for consumed := 1; err == nil && consumed > 0; {
		var bad []connectors.BadRecord
		batch := column.NewBatch(types.Of(columns))
		if consumed, bad, err = reader.Read(batch, 7); err == nil && consumed > 0 {
			lines, rows = append(lines, formattest.Lines(batch)...), batch
		}
		for _, record := range bad {
			lines = append(lines, fmt.Sprint("bad ", record.Line))
		}
	}
	return lines, rows, err
}

func TestFilesOfAnotherWriterAndForAnotherReader(t *testing.T) {
	for _, codec := range []ocf.CodecName{ocf.Null, ocf.Deflate, ocf.Snappy, ocf.ZStandard} {
		var file bytes.Buffer
		encoder, _ := ocf.NewEncoder(order, &file, ocf.WithCodec(codec), ocf.WithBlockLength(2))
		for _, id := range []int64{1, 2, 3, 4, 1 << 40, 6} {
			if err := encoder.Encode(newOrder(id, "hi")); err != nil {
				t.Fatal(err)
			}
		}
		if err := encoder.Close(); err != nil {
			t.Fatal(err)
		}
		lines, rows, err := readFile(file.Bytes(), orderColumns, 3)
		if want := []string{"4" + orderLine, "6" + orderLine, "bad 5"}; err != nil || !slices.Equal(lines, want) {
			t.Fatalf("%s: got %q and %v, want %q", codec, lines, err, want)
		}
		if _, _, err := readFile(file.Bytes()[:file.Len()-1], orderColumns, 0); err == nil {
			t.Errorf("%s: a file that is cut off was read", codec)
		}

		written, err := formattest.Table{Format: Format(), Columns: orderColumns}.With("avro.schema", order).With("avro.codec", string(codec)).Write(rows)
		if err != nil {
			t.Fatal(err)
		}
		var first any
		decoder, err := ocf.NewDecoder(strings.NewReader(written))
		if err != nil || !decoder.HasNext() || decoder.Decode(&first) != nil || marshal(t, first) != marshal(t, newOrder(4, "hi")) {
			t.Errorf("%s: the first record that was written is %v; %v", codec, first, err)
		}
	}
}

func TestFilesReadBackAndDamageIsAnError(t *testing.T) {
	table := formattest.Table{Format: Format(), Columns: everything}
	rows := table.RandomRows(5000)
	file, _ := table.Write(rows)
	if lines, _, err := readFile([]byte(file), everything, 0); err != nil || !slices.Equal(lines, formattest.Lines(rows)) {
		t.Fatalf("%d of %d rows read back, or they differ: %v", len(lines), rows.Len, err)
	}
	file, _ = table.Write(table.RandomRows(3))
	for at := len(file) - 200; at < len(file); at++ {
		damaged := []byte(file)
		damaged[at] ^= 0x55
		if _, _, err := readFile(damaged, everything, 0); err == nil {
			t.Errorf("damage at byte %d of %d was not noticed", at, len(file))
		}
	}
}

func TestSchemaRegistry(t *testing.T) {
	const older = `{"type":"record","name":"P","fields":[{"name":"id","type":"int"},{"name":"home","type":"Town"}]}`
	const town = `{"type":"record","name":"Town","fields":[{"name":"name","type":"string"}]}`
	type answer map[string]any
	answers, outages := map[string]answer{
		"/schemas/ids/1":            {"schema": older, "references": []answer{{"name": "Town", "subject": "town", "version": 3}}},
		"/subjects/town/versions/3": {"schema": town},
	}, 1
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		reply := answers[request.URL.Path]
		switch user, password, _ := request.BasicAuth(); {
		case outages > 0:
			outages--
			w.WriteHeader(http.StatusServiceUnavailable)
		case user != "me" || password != "secret":
			w.WriteHeader(http.StatusUnauthorized)
		case request.Method == http.MethodPost && request.URL.Path == "/subjects/people/versions":
			_ = json.NewDecoder(request.Body).Decode(&reply)
			answers["/schemas/ids/2"], reply = reply, answer{"id": 2}
		case reply == nil:
			reply = answer{"error_code": 40403}
			w.WriteHeader(http.StatusNotFound)
		}
		_ = json.NewEncoder(w).Encode(reply)
	}))
	defer server.Close()
	anonymous := formattest.Table{Format: ConfluentFormat(), Columns: formattest.Fields("id name", types.BigInt, types.String)}.
		With("avro-confluent.url", server.URL).With("avro-confluent.subject", "people")
	table := anonymous.With("avro-confluent.basic-auth.user-info", "me:secret")

	rows := table.RandomRows(1)
	written, err := table.WriteMessages(rows)
	if err != nil || !strings.HasPrefix(written[0], "\x00\x00\x00\x00\x02") {
		t.Fatalf("wrote %q: %v", written, err)
	}
	table.CheckMessages(t, []string{"\x00\x00\x00\x00\x01\x0e\x06Ely", written[0], "\x00\x00\x00\x00\x09", "{}"},
		"7|NULL", formattest.Lines(rows)[0], "bad 2: it has schema 9: the registry has no...", "bad 3: it does not start with...")
	anonymous.CheckMessages(t, written, "error ...status 401...")
}
