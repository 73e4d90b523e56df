package canal

import (
	"testing"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/types"
)

var table = formattest.Table{Format: Format(), Columns: formattest.Fields("id name size", types.Int, types.String, types.Int)}

// An old row lists only the columns that changed, so a missing key is not a null.
const messages = `{"data":[{"id":"1","name":"a","size":null},{"id":"2","name":"b","size":"5"}],"old":null,"type":"INSERT"}
{"data":null,"isDdl":true,"sql":"ALTER TABLE t ADD c INT","type":"ALTER"}
{"data":[{"id":"1","name":"a","size":"3"},{"id":"2","name":"c","size":"5"}],"old":[{"size":null},{"name":"b"}],"type":"UPDATE"}
{"data":null,"type":"CREATE"}
{"data":[{"id":"2","name":"c","size":"5"}],"type":"DELETE"}
`

func TestMessages(t *testing.T) {
	table.Check(t, messages, `+I 1|"a"|NULL`, `+I 2|"b"|5`, `-U 1|"a"|NULL`, `+U 1|"a"|3`, `-U 2|"b"|5`, `+U 2|"c"|5`, `-D 2|"c"|5`)
	some := table
	some.Wanted = []int{2}
	some.Check(t, messages, `+I NULL`, `+I 5`, `-U NULL`, `+U 3`, `-U 5`, `+U 5`, `-D 5`)
}

func TestOtherTablesAreLeftOut(t *testing.T) {
	table.With("canal-json.database.include", "shop").With("canal-json.table.include", "orders_\\d").Check(t,
		`{"data":[{"id":"1"}],"database":"shop","table":"orders_1","type":"INSERT"}
{"data":[{"id":"2"}],"database":"shop2","table":"orders_1","type":"INSERT"}
{"data":[{"id":"no number"}],"database":"shop","table":"users","type":"INSERT"}
{"data":[{"id":"no number"}],"database":"shop","table":"orders_2","type":"INSERT"}
`, `+I 1|NULL|NULL`, `bad ...orders_2...: column "data": field "id": ...`)
}

func TestBadMessages(t *testing.T) {
	for message, cause := range map[string]string{
		`{"id":1}`:                         `"type" is "", and must be...`,
		`{"isDdl":true,"type":"TRUNCATE"}`: `the table was truncated...`,
		`{"type":"INSERT"}`:                `"data" must be an array of rows`,
		`{"data":[null],"type":"DELETE"}`:  `"data" must be an array of rows`,
		`{"data":[{"id":1},{"id":2}],"old":[{}],"type":"UPDATE"}`: `"old" must have a row for each of the 2 in "data"`,
	} {
		table.Check(t, message, "bad "+message+": "+cause)
	}
}

func TestWrite(t *testing.T) {
	const want = `{"data":[{"id":1,"name":"b","size":null}],"type":"DELETE"}
{"data":[{"id":1,"name":"a","size":null}],"type":"INSERT"}
`
	if got, err := table.Write(table.Rows(t, `{"data":[{"id":1,"name":"a"}],"old":[{"name":"b"}],"type":"UPDATE"}`)); got != want || err != nil {
		t.Errorf("got %s%v", got, err)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(messages)
	f.Fuzz(func(t *testing.T, input string) { table.Read(t, input) })
}
