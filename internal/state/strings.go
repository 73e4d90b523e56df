package state

import (
	"bytes"
	"encoding/binary"

	"github.com/millrace-engine/millrace/internal/column"
)

// stringMismatches appends each place where a slot's text differs from its row's.
func stringMismatches(wrong []int32, stored *column.Vector, slots []int32, given *column.Vector, rows []int32) []int32 {
	const stride, word = 128, 8
	for i, slot := range slots {
		if i%stride == 0 && len(stored.Offsets) > cachedEntries {
			warmStrings(stored, slots[i:min(i+stride, len(slots))])
		}
		if slot < 0 {
			continue
		}
		a, b := stored.Bytes(int(slot)), given.Bytes(int(rows[i]))
		var equal bool
		// Keys are mostly short, and a call would cost more than reading a word past their ends and masking it off.
		if n := len(a); n == len(b) && n <= word && cap(a) >= word && cap(b) >= word {
			equal = (binary.LittleEndian.Uint64(a[:word])^binary.LittleEndian.Uint64(b[:word]))<<uint(64-8*n) == 0
		} else {
			equal = bytes.Equal(a, b)
		}
		if !equal {
			wrong = append(wrong, int32(i))
		}
	}
	return wrong
}

// warmStrings loads the slots' text in a loop whose steps do not depend on each other, so that their cache misses overlap.
//
//go:noinline
func warmStrings(stored *column.Vector, slots []int32) (unused byte) { //nolint:unparam // The result keeps the loads from being compiled away.
	for _, slot := range slots {
		if at := stored.Offsets[max(slot, 0)]; at < len(stored.Data) {
			unused += stored.Data[at]
		}
	}
	return unused
}
