package state

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

func TestTableGivesEachKeyOneSlotEvenWhenHashesCollide(t *testing.T) {
	keyTypes := []types.Type{types.Int, types.String}
	for _, hashMask := range []uint64{1<<64 - 1, 0x1f << 59} {
		random, table, slotOf := rand.New(rand.NewPCG(1, hashMask)), NewTable(keyTypes), map[string]int32{}
		for round := range 20 {
			keys, names := column.NewVectors(keyTypes), make([]string, 600)
			for row := range names {
				number, word := random.Int64N(40), fmt.Sprint(random.IntN(30))
				if keys[1].AppendString(word); number == 0 && round > 9 {
					keys[0].AppendNull()
					number = -1
				} else {
					keys[0].Ints = append(keys[0].Ints, number)
				}
				names[row] = fmt.Sprint(number, " ", word)
			}
			hashes, rows := column.Hash(nil, keys, len(names)), column.Sequence(nil, 0, len(names))
			for i := range hashes {
				hashes[i] &= hashMask
			}
			for row, slot := range table.Find(nil, keys, hashes, rows) {
				if known, present := slotOf[names[row]]; present != (slot >= 0) || present && slot != known {
					t.Fatalf("found %s in slot %d; present: %v, in %d", names[row], slot, present, known)
				}
			}
			for row, slot := range table.Insert(nil, keys, hashes, rows) {
				if column.CompareRows(table.Keys, int(slot), keys, row) != 0 {
					t.Fatalf("%s was given another key's slot", names[row])
				}
				slotOf[names[row]] = slot
			}
			if table.Len() != len(slotOf) {
				t.Fatalf("%d keys have %d slots", len(slotOf), table.Len())
			}
		}
	}
}

func TestPartitionsCoverEveryKeyGroupOnce(t *testing.T) {
	for n := 1; n <= 70; n++ {
		next := 0
		for partition := range n {
			owned := DefaultKeyGroups.Range(partition, n)
			if owned.First != next || owned.End <= owned.First {
				t.Fatalf("partition %d of %d has %v", partition, n, owned)
			}
			next = owned.End
		}
		if last := DefaultKeyGroups.Of(1<<64 - 1); next != last+1 {
			t.Fatalf("%d partitions end at %d, and the last group is %d", n, next, last)
		}
	}
}
