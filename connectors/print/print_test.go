package print

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

func printed(t *testing.T, options map[string]string, rows *column.Batch) string {
	t.Helper()
	var out strings.Builder
	sink, err := Connector().Sink(connectors.Table{Options: connectors.NewOptions(options), Stdout: &out, Stderr: &out})
	if err != nil {
		t.Fatal(err)
	}
	writer, err := sink.Open(t.Context(), connectors.WriteRequest{})
	if err != nil {
		t.Fatal(err)
	}
	if err := writer.Write(rows); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func vector(t *testing.T, of types.Type, values ...string) *column.Vector {
	t.Helper()
	v := column.New(of)
	for _, value := range values {
		if value == "NULL" {
			v.AppendNull()
		} else if err := text.NewParser(of, time.UTC)(v, []byte(value)); err != nil {
			t.Fatal(err)
		}
	}
	return v
}

func TestChangesAndIdentifier(t *testing.T) {
	rows := &column.Batch{
		Len:     2,
		Columns: []*column.Vector{vector(t, types.String, "a", "NULL"), vector(t, types.Int, "1", "2")},
		Changes: []column.Change{column.UpdateBefore, column.UpdateAfter},
	}
	got := printed(t, map[string]string{"print-identifier": "id"}, rows)
	if want := "id> -U[a, 1]\nid> +U[null, 2]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// The expected text is what Flink 2.2 prints for these values.
func TestValues(t *testing.T) {
	nested := func(of types.Type, children ...*column.Vector) *column.Vector {
		v := column.New(of)
		if v.Children = children; v.Layout == column.Lists {
			v.EndList()
		}
		return v
	}
	data := column.New(types.Bytes)
	data.AppendBytes([]byte{1, 255})
	got := printed(t, nil, &column.Batch{Len: 1, Columns: []*column.Vector{
		vector(t, types.Double, "1e7"), vector(t, types.Decimal(5, 2), "1.5"), data,
		vector(t, types.Timestamp(3), "2024-01-01 00:00:00"), vector(t, types.Timestamp(6), "2024-01-01 00:00:01.1234"),
		vector(t, types.TimestampLTZ(3), "1970-01-01 00:01:00"), vector(t, types.Time(0), "10:00:00"),
		nested(types.Array(types.Boolean), vector(t, types.Boolean, "true", "NULL")),
		nested(types.Map(types.String, types.Int), vector(t, types.String, "a"), vector(t, types.Int, "1")),
		nested(types.Tuple(types.Int, types.String), vector(t, types.Int, "1"), vector(t, types.String, "z")),
	}})
	want := "+I[1.0E7, 1.50, [1, -1], 2024-01-01T00:00, 2024-01-01T00:00:01.123400, 1970-01-01T00:01:00Z, 10:00, " +
		"[true, null], {a=1}, +I[1, z]]\n"
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}
