package csv

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors/internal/formattest"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestRoundTrip(t *testing.T) {
	for _, columns := range [][]types.Field{formattest.Scalars, formattest.Scalars[:1], words.Columns, lists.Columns[1:]} {
		file := formattest.Table{Format: Format(), Columns: columns}.With("csv.null-literal", "NULL").With("csv.array-element-delimiter", "~")
		file.CheckRoundTrip(t)
		file.With("csv.header", "true").With("csv.field-delimiter", "§").With("csv.quote-character", "'").CheckRoundTrip(t)
		file.With("csv.field-delimiter", ", ").With("csv.escape-character", `\`).With("csv.decimal-separator", ",").CheckRoundTrip(t)
		file.With("csv.field-delimiter", "-").With("csv.allow-comments", "true").CheckRoundTrip(t)
	}
	all := formattest.Table{Format: Format(), Columns: formattest.Scalars}.With("csv.null-literal", `\N`)
	all.With("csv.disable-quote-character", "true").With("csv.escape-character", `\`).CheckRoundTrip(t)
	table("a b", types.Int, types.Date).CheckRoundTrip(t)
	table("a", types.Int).CheckRoundTrip(t)
}

func TestWhatIsWritten(t *testing.T) {
	const lines = "1,\"a,\"\"b\"\"\"\n,\"\"\n"
	rows := people.Rows(t, lines)
	updating := people
	updating.Updating = true
	for want, file := range map[string]formattest.Table{
		lines:                              people,
		"user_id,name\n" + lines:           people.With("csv.header", "true"),
		"1;a,\"b\"\nNULL;''\n":             people.With("csv.field-delimiter", ";").With("csv.quote-character", "'").With("csv.null-literal", "NULL"),
		"+I,1,\"a,\"\"b\"\"\"\n+I,,\"\"\n": updating,
	} {
		if got, err := file.Write(rows); got != want || err != nil {
			t.Errorf("wrote %q, %v; want %q", got, err, want)
		}
	}
}

func TestARowLikeTheHeaderSurvives(t *testing.T) {
	written, err := words.Write(words.With("csv.header", "false").Rows(t, "word,meaning\n"))
	if err != nil {
		t.Fatal(err)
	}
	words.Check(t, written, `"word"|"meaning"`)
}

func TestValuesThatCannotBeWritten(t *testing.T) {
	_, err := people.With("csv.disable-quote-character", "true").Write(people.Rows(t, `1,"a,b"`))
	if err == nil || !strings.Contains(err.Error(), "set 'csv.escape-character'") {
		t.Errorf("got %v", err)
	}
	_, err = lists.Write(lists.With("csv.array-element-delimiter", "~").Rows(t, "1,2~a;b"))
	if err == nil || !strings.Contains(err.Error(), "set another 'csv.array-element-delimiter'") {
		t.Errorf("got %v", err)
	}
}

func TestDisplay(t *testing.T) {
	file := table("tags at", types.Array(types.Int), types.TimestampLTZ(3))
	display := Display(file.Columns, time.FixedZone("east", 3600), true)
	rows := file.Rows(t, "1;2,2024-01-31 12:00:00Z\n")
	rows.Changes = []column.Change{column.Delete}
	if got, err := formattest.Encode(display, rows); got != "_op,tags,at\n-D,\"[1, 2]\",2024-01-31 13:00:00.000\n" || err != nil {
		t.Errorf("wrote %q, %v", got, err)
	}
	var empty strings.Builder
	if err := display(&empty).Close(); empty.String() != "_op,tags,at\n" || err != nil {
		t.Errorf("with no rows, wrote %q, %v", empty.String(), err)
	}
}
