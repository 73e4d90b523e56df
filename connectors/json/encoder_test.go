package json

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestRoundTrip(t *testing.T) {
	all := formattest.Table{Format: Format(), Columns: slices.Concat(formattest.Scalars, shapes.Columns)}
	all.CheckRoundTrip(t)
	all.With("json.timestamp-format.standard", "ISO-8601").With("json.encode.ignore-null-fields", "true").
		With("json.encode.decimal-as-plain-number", "false").CheckRoundTrip(t)
}

func TestWhatIsWritten(t *testing.T) {
	const line = `{"s":"a\"\u0001","n":null,"d":"NaN","x":100.00,"ts":"2024-01-31 23:59:00","at":"2024-01-31 23:59:59.12Z"}` + "\n"
	file := table("s n d x ts at", types.String, types.Int, types.Double, types.Decimal(5, 2), types.Timestamp(3), types.TimestampLTZ(3))
	rows := file.Rows(t, line)
	check := func(want string) func(string, error) {
		return func(got string, err error) {
			t.Helper()
			if got != want || err != nil {
				t.Errorf("wrote %s, %v; want %s", got, err, want)
			}
		}
	}
	check(line)(file.Write(rows))
	flink := file.With("json.timestamp-format.standard", "ISO-8601").With("json.encode.ignore-null-fields", "true").
		With("json.encode.decimal-as-plain-number", "false")
	check(`{"s":"a\"\u0001","d":"NaN","x":1E+2,"ts":"2024-01-31T23:59:00","at":"2024-01-31T23:59:59.12Z"}` + "\n")(flink.Write(rows))

	file.Updating = true
	check(`{"_op":"+I",` + line[1:])(file.Write(rows))
	const shown = `"s":"a\"\u0001","n":null,"d":"NaN","x":100.00,"ts":"2024-01-31 23:59:00.000","at":"2024-02-01 00:59:59.120"}` + "\n"
	display := Display(file.Columns, time.FixedZone("east", 3600))
	check("{" + shown)(formattest.Encode(display, rows))
	rows.Changes = []column.Change{column.UpdateBefore}
	check(`{"_op":"-U",` + shown)(formattest.Encode(display, rows))
}

func TestNullMapKeys(t *testing.T) {
	maps := table("m", types.Map(types.Int, types.Int))
	rows := maps.Rows(t, `{"m":{"1":2,"3":4}}`)
	rows.Columns[0].Children[0].Nulls.Add(1)
	if _, err := maps.Write(rows); err == nil || !strings.Contains(err.Error(), "json.map-null-key.mode") {
		t.Errorf("got %v", err)
	}
	for mode, want := range map[string]string{"DROP": `{"m":{"1":2}}`, "LITERAL": `{"m":{"1":2,"none":4}}`} {
		if got, err := maps.With("json.map-null-key.mode", mode).With("json.map-null-key.literal", "none").Write(rows); got != want+"\n" || err != nil {
			t.Errorf("%s: wrote %s, %v", mode, got, err)
		}
	}
}
