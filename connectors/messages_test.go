package connectors_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/connectors/csv"
	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/connectors/json"
	"github.com/millrace-engine/millrace/connectors/raw"
	"github.com/millrace-engine/millrace/internal/types"
)

var idAndName = formattest.Fields("id name", types.Int, types.String)

func TestJSONMessages(t *testing.T) {
	table := formattest.Table{Format: json.Format(), Columns: idAndName}
	table.CheckMessages(t, []string{"{\r\n \"id\": 1\r\n}\n", `{"id":`, `2}`, formattest.Null, `[{"id":3},{"id":4}]`, "{\"name\":\"a\nb\"}", `{"id":5}`},
		"1|NULL", "3|NULL", "4|NULL", `NULL|"a\nb"`, "5|NULL", "bad 1: ...", "bad 2: ...")
	table.CheckMessages(t, []string{`{"ID":1}`}, "error ...exact letter case...")
	formattest.Table{Format: json.Format(), Columns: formattest.Scalars}.CheckMessageRoundTrip(t)
}

func TestCSVMessages(t *testing.T) {
	table := formattest.Table{Format: csv.Format(), Columns: idAndName}.With("csv.null-literal", "-")
	table.CheckMessages(t, []string{`1,"open`, `2,closed"`, formattest.Null, "3,\"a\nb\"\n", "id,name", ","},
		`2|"closed\""`, `3|"a\nb"`, `NULL|""`, "bad 0: ...never closed...", "bad 4: ...")
	table.Columns = formattest.Scalars
	table.CheckMessageRoundTrip(t)
}

func TestRawMessages(t *testing.T) {
	of := func(t types.Type) formattest.Table {
		return formattest.Table{Format: raw.Format(), Columns: formattest.Fields("v", t)}
	}
	of(types.String).CheckMessages(t, []string{"a\nb", "", formattest.Null, "\xff"}, `"a\nb"`, `""`, "NULL", "bad 3: ...UTF-8...")
	of(types.SmallInt).CheckMessages(t, []string{"\xff\xfe", "\x01"}, "-2", "bad 1: ...is 2 bytes, and this has 1")
	of(types.Int).With("raw.endianness", "little-endian").CheckMessages(t, []string{"\x01\x01\x00\x00"}, "257")
	for _, each := range []types.Type{types.Boolean, types.TinyInt, types.Int, types.BigInt, types.Float, types.Double, types.String, types.Bytes} {
		of(each).CheckMessageRoundTrip(t)
	}
}

func TestOptionsFromTheEnvironmentAreNeverShown(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	options := connectors.NewOptions(map[string]string{"key.login": "me:${env:SECRET}", "key.port": "${env:SECRET}"})
	under := options.Under("key.")
	if got := under.Required("login") + " " + under.Written("login"); got != "me:hunter2 me:${env:SECRET}" {
		t.Errorf("the option and its text are %s", got)
	}
	under.Int("port", 0)
	if err := options.CheckKnown(); err == nil || !strings.HasPrefix(err.Error(), "option 'key.port' is '${env:SECRET}'") {
		t.Errorf("the fault is: %v", err)
	}
	cause := errors.New("hunter2 is wrong")
	if err := options.Hide(fmt.Errorf("login: %w", cause)); err.Error() != "login: ${env:SECRET} is wrong" || !errors.Is(err, cause) {
		t.Errorf("the error is: %v", err)
	}
	unset := connectors.NewOptions(map[string]string{"a": "${env:NO_SUCH_VARIABLE}"})
	if unset.Required("a"); !errors.Is(unset.Err(), connectors.ErrUnsetVariable) {
		t.Errorf("the fault is: %v", unset.Err())
	}
}
