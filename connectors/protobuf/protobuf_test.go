package protobuf

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
	_ "google.golang.org/protobuf/types/known/durationpb"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// The other side of these tests is the Protobuf library's own codec.
const shop = `syntax = "proto3"; package shop; import "google/protobuf/timestamp.proto";
	message Order {
		enum State { NEW = 0; PAID = 1; }
		message Line { string item = 1; sint32 count = 2; }
		int64 id = 1; State state = 2; optional string note = 3; repeated sfixed32 codes = 4; repeated Line lines = 5; Line best = 6;
		map<string, double> prices = 7; google.protobuf.Timestamp at = 8; oneof payer { string card = 9; uint32 account = 10; } uint64 big = 100;
	}`

var (
	line   = types.Row(formattest.Fields("item count", types.String, types.Int)...)
	orders = tableOf(shop, "com.example.ShopProtos$Order", formattest.Fields("id state note codes lines best prices at card account big",
		types.Int, types.String, types.String, types.Array(types.Int), types.Array(line), line, types.Map(types.String, types.Double),
		types.TimestampLTZ(3), types.String, types.BigInt, types.Decimal(20, 0)))
)

func tableOf(schema, name string, columns []types.Field) formattest.Table {
	return formattest.Table{Format: Format(), Columns: columns}.With("protobuf.schema", schema).With("protobuf.message-class-name", name)
}

func emptyOrder() *dynamicpb.Message {
	return dynamicpb.NewMessage(findMessage(connectors.NewOptions(orders.Options).Under("protobuf."), ""))
}

func wire(t testing.TB, text string) string {
	t.Helper()
	order := emptyOrder()
	if err := prototext.Unmarshal([]byte(text), order); err != nil {
		t.Fatal(err)
	}
	encoded, _ := proto.MarshalOptions{Deterministic: true}.Marshal(order)
	return string(encoded)
}

const full = `id: -1 state: PAID note: "" codes: [1, -2] lines: [{item: "a" count: -3}, {}] best: {count: 1} prices: {key: "k" value: 0.5}
	at: {seconds: -1 nanos: 250000000} account: 4000000000 big: 18446744073709551615`

func TestMessagesOfAnotherWriter(t *testing.T) {
	whole := wire(t, full)
	merged := wire(t, `id: 1 best: {item: "a"} card: "c" codes: 1`) + wire(t, `id: 2 best: {count: 5} account: 7 codes: 2`)
	orders.CheckMessages(t, []string{whole, "", formattest.Null, merged, wire(t, "id: 3000000000"), wire(t, "state: 9"), whole[:len(whole)-1], "\x00\x00\x00\x00\x01", "\x0a\x00"},
		`-1|"PAID"|""|[1, -2]|[(a, -3), (, 0)]|(, 1)|{k=0.5}|1969-12-31 23:59:59.250|NULL|4000000000|18446744073709551615`,
		`0|"NEW"|NULL|NULL|NULL|NULL|NULL|NULL|NULL|NULL|0`,
		`2|"NEW"|NULL|[1, 2]|NULL|(a, 5)|NULL|NULL|NULL|7|0`,
		`bad 4: column "id": 3000000000 is out of range for INT`, "bad 5: ...has no value 9...", "bad 6: it is cut off...", "bad 7: ...registry", "bad 8: ...another type")
	orders.With("protobuf.read-default-values", "true").With("protobuf.ignore-parse-errors", "true").CheckMessages(t, []string{"", "\xff"},
		`0|"NEW"|""|[]|[]|(, 0)|{}|1970-01-01 00:00:00.000|""|0|0`, "skipped 1: ...")
	card := orders
	card.Wanted = []int{8}
	card.CheckMessages(t, []string{merged}, "NULL")
	orders.ReadDamaged(t, []string{whole, whole, whole, whole, merged})
}

func TestMessagesForAnotherReader(t *testing.T) {
	var messages connectors.Messages
	messages.Add([]byte(wire(t, full)))
	rows := column.NewBatch(types.Of(orders.Columns))
	f, _, _ := configure(connectors.Table{Columns: orders.Columns, Options: connectors.NewOptions(orders.Options)})
	if err := f.newDecoder([]int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}).DecodeMessages(&messages, rows, new(connectors.Spans)); err != nil {
		t.Fatal(err)
	}
	written, err := orders.WriteMessages(rows)
	order := emptyOrder()
	if err != nil || proto.Unmarshal([]byte(written[0]), order) != nil || wire(t, prototext.Format(order)) != wire(t, full) {
		t.Errorf("wrote %v: %v", order, err)
	}
	rows.Columns[9].Ints[0] = -1
	if _, err := orders.WriteMessages(rows); err == nil || !strings.Contains(err.Error(), "-1 is not a value of its uint32 field") {
		t.Errorf("the error is: %v", err)
	}
}

func TestMessagesReadBack(t *testing.T) {
	const schema = `syntax = "proto2"; message M { optional bool a = 1; optional sint64 b = 2; optional sfixed64 c = 3; optional int32 d = 4;
		optional float e = 5; optional double f = 6; optional string g = 7; optional bytes h = 8; optional M i = 9; }`
	tableOf(schema, "M", formattest.Fields("a b c d e f g h i", types.Boolean, types.BigInt, types.BigInt, types.Int, types.Float, types.Double,
		types.String, types.Bytes, types.Row(formattest.Fields("g", types.String)...))).CheckMessageRoundTrip(t)
}

func TestWhereSchemasComeFrom(t *testing.T) {
	const schema = `syntax = "proto2"; message M { required int32 id = 1; optional sint32 n = 2 [default = -4]; }`
	columns, dir := formattest.Fields("id n", types.Int, types.Int), t.TempDir()
	inline := tableOf(schema, "M", columns)
	file := findMessage(connectors.NewOptions(inline.Options).Under("protobuf."), "").ParentFile()
	set, _ := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{protodesc.ToFileDescriptorProto(file)}})
	bare := formattest.Table{Format: Format(), Columns: columns}.With("protobuf.message-class-name", "M").With("protobuf.read-default-values", "true")
	for name, content := range map[string][]byte{"m.proto": []byte(schema), "m.binpb": set} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o644); err != nil {
			t.Fatal(err)
		}
		bare.With("protobuf.schema-file", filepath.Join(dir, name)).CheckMessages(t, []string{"\x08\x01", ""}, "1|-4", "bad 1: ...required...")
	}
	bare.CheckMessages(t, nil, "error ...names a Java class...")
	bare.With("protobuf.schema-file", filepath.Join(dir, "none")).CheckMessages(t, nil, "error ...cannot be used...")
	tableOf(schema, "N", columns).CheckMessages(t, nil, "error ...not the name of one message...")
	tableOf(schema, "M", formattest.Fields("id", types.String)).CheckMessages(t, nil, "error ...does not fit its field's type, int32")
	linked := formattest.Table{Format: Format(), Columns: formattest.Fields("seconds", types.BigInt)}
	linked.With("protobuf.message-class-name", "google.protobuf.Duration").CheckMessages(t, []string{"\x08\x05"}, "5")
}

func FuzzMessages(f *testing.F) {
	orders.FuzzMessages(f, wire(f, full), wire(f, `best: {item: "a"} card: "c"`)+wire(f, `best: {count: 5} account: 7`), "\x7b\x7b\x7c\x7c")
}

func TestDeepGroupsAreABadRecord(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("\x7b", depth) + strings.Repeat("\x7c", depth) }
	orders.CheckMessages(t, []string{nested(10_000), nested(1 << 20)}, `0|"NEW"|...`, "bad 1: ...")
}
