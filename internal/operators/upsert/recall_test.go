package upsert

import (
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestRecallPairsRowsInEitherOrder(t *testing.T) {
	columns := []types.Type{types.BigInt, types.BigInt}
	b, recall := column.NewBatch(columns), NewRecall(columns, 1)
	b.Changes = []column.Change{column.Insert, column.Delete, column.UpdateBefore, column.UpdateAfter, column.Insert, column.Delete}
	b.Len, b.Columns[0].Ints, b.Columns[1].Ints = 6, []int64{1, 2, 1, 1, 2, 1}, []int64{10, 20, 30, 40, 50, 60}
	if err := recall.Push(b); err != nil {
		t.Fatal(err)
	}
	out, err := recall.Next()
	if want := []int64{10, 20, 10, 40, 20, 40}; err != nil || !slices.Equal(out.Columns[1].Ints, want) {
		t.Fatalf("got %v, %v; want %v", out.Columns[1].Ints, err, want)
	}
}
