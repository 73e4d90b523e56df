package upsert

import (
	"slices"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestRecall(t *testing.T) {
	const in, before, after, out = column.Insert, column.UpdateBefore, column.UpdateAfter, column.Delete
	for name, c := range map[string]struct {
		forgets    bool
		changes    []column.Change
		keys, want []int64 // Each row comes with its number, from 1, as its value.
	}{
		"a retraction can overtake its row": {false, []column.Change{in, out, before, after, in, out}, []int64{1, 2, 1, 1, 2, 1}, []int64{1, 2, 1, 4, 2, 4}},
		"the new half can come first":       {false, []column.Change{in, after, before, out}, []int64{1, 1, 1, 1}, []int64{1, 2, 1, 2}},
		"equal rows go oldest first":        {false, []column.Change{in, in, in, out, in, out, out, out}, make([]int64, 8), []int64{1, 2, 3, 1, 5, 2, 3, 5}},
		"a forgotten row starts afresh":     {true, []column.Change{before, after, out}, []int64{1, 1, 1}, []int64{1, 2, 2}},
	} {
		for _, moves := range []bool{false, true} {
			columns := []types.Type{types.BigInt, types.BigInt}
			b, recall := column.NewBatch(columns), NewRecall(columns, 1, c.forgets)
			var got []int64
			for row := range c.changes {
				b.Len, b.Changes, b.Columns[0].Ints, b.Columns[1].Ints = 1, c.changes[row:row+1], c.keys[row:row+1], []int64{int64(row + 1)}
				if err := recall.Push(b); err != nil {
					t.Fatal(err)
				}
				given, err := recall.Next()
				if err != nil {
					t.Fatal(err)
				}
				if got = append(got, given.Columns[1].Ints...); moves {
					old := recall
					recall = NewRecall(columns, 1, c.forgets)
					if err := state.Move(old, recall, nil); err != nil {
						t.Fatal(err)
					}
				}
			}
			if !slices.Equal(got, c.want) {
				t.Errorf("%s, restored %t: got %v, want %v", name, moves, got, c.want)
			}
		}
	}
}
