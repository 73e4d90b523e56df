package operators

import (
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestMatchesThatFillSeveralBatchesStayWithTheirRows(t *testing.T) {
	two := []types.Type{types.BigInt, types.BigInt}
	table, rows := NewLookupTable(two[:1], two[1:]), column.NewBatch(two)
	sizes := []int64{0, 3, 2*column.BatchRows + 5, column.BatchRows} // By key. A key's values count from 0.
	for key, size := range sizes {
		for value := range size {
			rows.Columns[0].Ints, rows.Columns[1].Ints = append(rows.Columns[0].Ints, int64(key)), append(rows.Columns[1].Ints, value)
			rows.Len++
		}
	}
	table.Add(rows)
	atLeast, err := expr.Session{}.Call(">=", expr.Column(1, "value", types.BigInt), expr.Column(0, "least", types.BigInt))
	if err != nil {
		t.Fatal(err)
	}
	for _, condition := range []*expr.Expr{nil, atLeast} {
		in := column.NewBatch(two)
		in.Len, in.Columns[0].Ints, in.Columns[1].Ints = 7, []int64{1, 0, 5000, 9, 9000, 0, 2}, []int64{1, 0, 2, 3, 2, 0, 1}
		m := NewMatches(table, types.Array(types.Tuple(types.BigInt)), two, condition)
		row, batches, err := 0, 0, m.Push(in)
		for out := in; err == nil; batches++ {
			if out, err = m.Next(); out == nil {
				break
			}
			for at, lists := 0, out.Columns[2]; at < out.Len; at, row = at+1, row+1 {
				var want []int64
				for value := range sizes[in.Columns[1].Ints[row]] {
					if condition == nil || value >= in.Columns[0].Ints[row] {
						want = append(want, value)
					}
				}
				got := lists.Children[0].Children[0].Ints[lists.Offsets[at]:lists.Offsets[at+1]]
				if !slices.Equal(got, want) || out.Columns[0].Ints[at] != in.Columns[0].Ints[row] {
					t.Errorf("where %v, row %d has %d matches, want %d", condition, row, len(got), len(want))
				}
			}
		}
		if err != nil || row != in.Len || batches < 2 {
			t.Errorf("where %v: %d rows in %d batches, and error %v", condition, row, batches, err)
		}
	}
}
