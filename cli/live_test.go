package cli

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestLiveTableKeepsOnlySoManyRows(t *testing.T) {
	const columns, kept = 500, maxLiveCells / 500
	fields := make([]types.Field, columns)
	for i := range fields {
		fields[i] = types.Field{Name: "n", Type: types.BigInt}
	}
	live := newLiveTable(newTable(newTerminal(io.Discard, io.Discard), fields, time.UTC, false), true, true)
	write := func(change column.Change, from, to int) {
		b := column.NewBatch(types.Of(fields))
		for n := from; n < to; n++ {
			for _, v := range b.Columns {
				v.Ints = append(v.Ints, int64(n))
			}
			b.Changes, b.Len = append(b.Changes, change), b.Len+1
		}
		if err := live.Write(b); err != nil {
			t.Fatal(err)
		}
	}
	write(column.Insert, 0, kept+500)
	if live.rows.Len() != kept || len(live.places) != kept {
		t.Errorf("it holds %d rows and %d hashes, want %d", live.rows.Len(), len(live.places), kept)
	}
	write(column.Delete, 2, kept+499)
	if drawn, size := live.view(10); size != "The last 1 of 3 rows" || !strings.Contains(drawn, " 1499 ") {
		t.Errorf("got %s:\n%.100s", size, drawn)
	}
}
