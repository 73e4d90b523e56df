package debezium

import (
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

var table = formattest.Table{Format: Format(), Columns: formattest.Fields("id name", types.Int, types.String)}

const events = `{"before":null,"after":{"id":1,"name":"a"},"source":{"db":"shop"},"op":"r","ts_ms":1}
{"op":"c","after":{"id":2}}
{"before":{"id":1,"name":"a"},"after":{"id":1,"name":"b"},"op":"u"}
{"before":{"id":2,"name":null},"after":null,"op":"d"}
`

var changes = []string{`+I 1|"a"`, `+I 2|NULL`, `-U 1|"a"`, `+U 1|"b"`, `-D 2|NULL`}

func TestEvents(t *testing.T) {
	table.Check(t, events, changes...)
	table.Check(t, "null\n"+events+"null\n\n null \n", changes...)
	table.Check(t, strings.Repeat(strings.SplitAfter(events, "\n")[2], 50), strings.Split(strings.Repeat(`;-U 1|"a";+U 1|"b"`, 50), ";")[1:]...)
}

func TestSchemaEnvelope(t *testing.T) {
	var messages string
	for event := range strings.Lines(events) {
		messages += `{"schema":{"type":"struct","fields":[{"field":"op"}]},"payload":` + strings.TrimSpace(event) + "}\n"
	}
	table.With(schemaOption, "true").Check(t, messages+`{"schema":null,"payload":null}`, changes...)
	table.Check(t, strings.SplitAfter(messages, "\n")[0], `bad ...: the message has no "op"; 'debezium-json.schema-include' must be...`)
}

func TestOnlyWantedColumnsAreRead(t *testing.T) {
	some := table
	some.Wanted = []int{1}
	some.Check(t, `{"op":"c","after":{"id":"no number","name":"a"}}`, `+I "a"`)
	some.Wanted = []int{}
	some.Check(t, events, "+I ", "+I ", "-U ", "+U ", "-D ")
}

const updateWithNoBefore = `{"before":null,"after":{"id":1,"name":"b"},"op":"u"}`

func TestBadEvents(t *testing.T) {
	for event, cause := range map[string]string{
		`{"op":"t"}`:                          `"op" is "t", and must be "c", "r", "u" or "d"`,
		`{"op":"c"}`:                          `...has no "after"`,
		`{"op":"d","after":{"id":1}}`:         `...has no "before"...`,
		updateWithNoBefore:                    `...REPLICA IDENTITY FULL...`,
		`{"op":"c","after":{"id":"x"}}`:       `column "after": field "id": ...`,
		`{"op":"c","after":{"id":1},"source"`: `...`,
	} {
		table.Check(t, `{"op":"c","after":{"id":7}}`+"\n"+event+"\n"+events, append([]string{"+I 7|NULL", "bad " + event + ": " + cause}, changes...)...)
	}
	table.With("debezium-json.ignore-parse-errors", "true").Check(t, `{"op":"t"}`, `skipped ...`)
}

func TestUpsertsNeedAKeyAndNoOldValues(t *testing.T) {
	upserts := table.With(modeOption, "upsert")
	upserts.Check(t, updateWithNoBefore, "error: ...PRIMARY KEY")
	upserts.PrimaryKey = []int{0}
	upserts.Check(t, updateWithNoBefore, `+U 1|"b"`)
}

func TestWrite(t *testing.T) {
	const want = `{"before":null,"after":{"id":1,"name":"a"},"op":"c"}
{"before":null,"after":{"id":2,"name":null},"op":"c"}
{"before":{"id":1,"name":"a"},"after":null,"op":"d"}
{"before":null,"after":{"id":1,"name":"b"},"op":"c"}
{"before":{"id":2,"name":null},"after":null,"op":"d"}
`
	if got, err := table.Write(table.Rows(t, events)); got != want || err != nil {
		t.Errorf("got %s%v", got, err)
	}
	if _, err := table.With(schemaOption, "true").Write(nil); err == nil {
		t.Error("a schema was not refused")
	}
}

func FuzzRead(f *testing.F) {
	f.Add(events)
	f.Fuzz(func(t *testing.T, input string) { table.Read(t, input) })
}
