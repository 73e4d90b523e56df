package ranking

import "github.com/millrace-engine/millrace/internal/column"

// rowIndex finds a stored row by its values. Its zero value is empty.
type rowIndex struct {
	newest map[uint64]int32 // By hash: a row plus 1.
	older  []int32          // By row: the next with its hash, plus 1.
	hashes []uint64
}

// hash returns the hashes of n rows, which are valid until the next call.
func (x *rowIndex) hash(columns []*column.Vector, n int) []uint64 {
	x.hashes = column.Hash(x.hashes, columns, n)
	return x.hashes
}

// add indexes the next stored row.
func (x *rowIndex) add(hash uint64, row int32) {
	if x.newest == nil {
		x.newest = map[uint64]int32{}
	}
	x.older = append(x.older, x.newest[hash])
	x.newest[hash] = row + 1
}

// take removes the newest stored row that equals a row of columns, and returns it, or else -1.
func (x *rowIndex) take(hash uint64, columns []*column.Vector, row int, stored []*column.Vector) int32 {
	newer, found := int32(-1), x.newest[hash]-1
	for found >= 0 && column.CompareRows(columns, row, stored, int(found)) != 0 {
		newer, found = found, x.older[found]-1
	}
	switch {
	case found < 0:
	case newer >= 0:
		x.older[newer] = x.older[found]
	case x.older[found] == 0:
		delete(x.newest, hash)
	default:
		x.newest[hash] = x.older[found]
	}
	return found
}
