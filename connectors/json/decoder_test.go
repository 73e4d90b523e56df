package json

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

func table(names string, of ...types.Type) formattest.Table {
	return formattest.Table{Format: Format(), Columns: formattest.Fields(names, of...)}
}

var (
	people = table("id name", types.BigInt, types.String)
	point  = types.Row(formattest.Fields("x y", types.Int, types.Int)...)
	shapes = table("at path tags", point, types.Array(point), types.Map(types.String, types.Int))
)

func TestValues(t *testing.T) {
	for input, want := range map[string]string{
		`{"id":9223372036854775807,"name":"Ann"}`: `9223372036854775807|"Ann"`,
		` { "name" : "Bo" ,	"id" : -0 } `:         `0|"Bo"`,
		`{"id":"7","name":null}`:                  `7|NULL`,
		`{}`:                                      `NULL|NULL`,
		`{"id":1,"id":2.0,"name":1.50}`:           `2|"1.50"`,
		`{"name":{"a": [1, true, "b c"]}}`:        `NULL|"{\"a\":[1,true,\"b c\"]}"`,
		`{"\u0069d":1,"name":"\"\\\/\n\u00e9\ud83d\ude00\ud83d"}`: "1|\"\\\"\\\\/\\né😀\ufffd\"",
		`{"skip":{"id":9,"l":[1e-3,{"x":"}]"}]},"id":4}`:          `4|NULL`,
		"{\"name\":\"a\tb\"}":                                     `NULL|"a\tb"`,
	} {
		people.Check(t, input, want)
		people.Check(t, strings.Repeat(input+"\n", 3), want, want, want) // Now with keys that are expected.
	}
	table("exact", types.Decimal(38, 6)).Check(t, `{"exact":12345678901234567890123456789012.3456785}`, "12345678901234567890123456789012.345679")
}

func TestNestedValues(t *testing.T) {
	shapes.Check(t, `{"at":{"y":2,"z":[],"x":1},"path":[{"x":3},null],"tags":{"a":1,"b":null,"a":3}}
{"at":null,"path":[],"tags":{}}
{"path":[{"x":1},{"x":"one"}]}
{"at":[1,2]}
{"at":{"x":1},"at":{"y":2}}`,
		"(1, 2)|[(3, NULL), NULL]|{b=NULL, a=3}", "NULL|[]|{}",
		`bad ...: column "path": field "x": "one" is not a whole number`, `bad ...: column "at": "[1,2]" is not ROW<x INT, y INT>`,
		"(NULL, 2)|NULL|NULL")
}

func TestBadRecordsLeaveNoTrace(t *testing.T) {
	for input, want := range map[string]string{
		`{"name":"x","id":1.5}`:                 `column "id": "1.5" is not a whole number`,
		`{"name":"x","id":9223372036854775808}`: `column "id": ... is out of range for BIGINT`,
		`{"id":1,"name":"cut`:                   `column "name": the JSON is cut off where the end of a string should follow`,
		`{"id":1,"name":`:                       `column "name": the JSON is cut off where a value should follow`,
		`{"id":1,"other":[1,]}`:                 `malformed JSON: found "]}" where a value should be`,
		`{"id":01,"name":"padding for words"}`:  `malformed JSON: found "1,...`,
		`{"id":1,}`:                             `...where a key in double quotes should be`,
		`{"id":1} and more`:                     `...where the end of the line should be`,
		`{"id":1,"other":"\x"}`:                 `...where an escape should be`,
		`[INFO] started`:                        `...where an object should be`,
		"{\"id\":1,\"name\":\"caf\xe9\"}":       `column "name": "caf\xe9" is not valid UTF-8...`,
		"{\"id\":1,\"other\":\"caf\xe9\"}":      `the record is not valid UTF-8...`,
		`{"other":` + strings.Repeat("[", 1001): `the JSON is nested more than 1000 deep`,
	} {
		const good = `{"id":2,"name":"Bo"}` + "\n"
		bad := "bad " + strings.ToValidUTF8(input[:min(len(input), 30)], "...") + "...: " + want
		people.Check(t, input+"\n"+good+input+"\r\n"+good, bad, `2|"Bo"`, bad, `2|"Bo"`)
	}
}

func TestOnlyWantedColumnsAreConverted(t *testing.T) {
	names := people
	names.Wanted = []int{1}
	names.Check(t, `{"id":"x","name":"Ann"}`+"\n"+`{"id":tru,"name":"Bo"}`, `"Ann"`, `bad ...: column "id": malformed JSON...`)
	names.Wanted = []int{}
	names.Check(t, "{}\n{\"id\":1}\n", "", "")
}

func TestOptions(t *testing.T) {
	shapes.With("json.ignore-parse-errors", "true").Check(t, `{"at":{"x":"q","y":2},"path":5,"tags":{"a":[],"b":1}}`+"\n"+`{"at":{"x":`,
		"(NULL, 2)|NULL|{a=NULL, b=1}", `skipped {"at":{"x":: column "at": the JSON is cut off...`)
	strict := people.With("json.fail-on-missing-field", "true")
	strict.Check(t, `{"id":1,"name":null}`+"\n"+`{"id":2}`, "1|NULL", `bad {"id":2}: column "name": the key is missing...`)
	strict.With("json.ignore-parse-errors", "true").Check(t, "", "error: ...cannot be true together...")
	table("m", types.Map(point, types.Int)).Check(t, "", `error: column "m" is MAP<...a key in JSON cannot be...`)
}

func TestLayouts(t *testing.T) {
	const ann, bo = `{"id":1,"name":"Ann}"}`, `{"id":2,"name":"\"{"}`
	pretty := strings.NewReplacer(`{"id"`, "{\n  \"id\"", `,"name"`, ",\n  \"name\"", `"}`, "\"\n}").Replace
	for _, input := range []string{
		ann + "\n" + bo, "\ufeff" + ann + "\r\n\r\n \r\n" + bo + "\r\n", ann + "\r" + bo + "\r", ann + bo,
		"[" + ann + "," + bo + "]", "[]\n[" + ann + "]\n[" + bo + "]\n", ann + "\n[" + bo + "]\n", ann + ",\n" + bo + ",\n",
		pretty(ann + "\n" + bo + "\n"), pretty("[\n" + ann + ",\n" + bo + "\n]\n"),
	} {
		people.Check(t, input, `1|"Ann}"`, `2|"\"{"`)
	}
	people.Check(t, `[{"id":1},null,{"id":},{"id":2,{"id":3},{"id":4`,
		"1|NULL", "bad null,: ...", `bad {"id":}: ...`, `bad {"id":2,: ...cut off...`, "3|NULL", `bad {"id":4: ...cut off...`)
	people.Check(t, "{\n \"name\": \"cut\n{\n \"id\": 2\n}\n", "bad ...cut off...", "2|NULL")
}

func TestKeysInAnotherLetterCase(t *testing.T) {
	const upper, lower = `{"id":1,"Name":"A"}` + "\n", `{"id":2,"name":"b"}` + "\n"
	people.Check(t, upper+upper, "error: column \"name\" is not in the first records, but \"Name\" is...")
	people.Check(t, strings.Repeat(upper, caseRecords)+lower, "error: ...")
	people.Check(t, upper+lower, "1|NULL", `2|"b"`)
	people.Check(t, lower+upper, `2|"b"`, "1|NULL")
	shapes.Check(t, `{"at":{"X":1}}`, `error: column "at.x" is not in...`)
	table("name Name", types.String, types.String).Check(t, upper, `NULL|"A"`)
}

func TestOneRecordIsEnoughToBegin(t *testing.T) {
	for _, head := range []string{"{\"id\":1}\n", "{\n \"id\": 1\n}", `[{"id":1}`, "oops\n"} {
		if _, _, _, err := people.Begin([]byte(head), false); err != nil {
			t.Errorf("%q: %v", head, err)
		}
	}
}

func TestManyAndLongKeys(t *testing.T) {
	var input strings.Builder
	for i := range 2 * maxKeys {
		fmt.Fprintf(&input, `"a_rather_long_key_%d":%d,`, i, i)
	}
	record := "{" + input.String() + `"id":7}` + "\n"
	table("a_rather_long_key_900 id", types.Int, types.Int).Check(t, record+record, "900|7", "900|7")
}
