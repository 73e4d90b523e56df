package ranking

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
	"github.com/millrace-engine/millrace/internal/types"
)

// rowIndex finds a stored row by its values. Rows with the same hash form a chain.
type rowIndex struct {
	chains *state.Keys
	newest []int32 // By chain: a row plus 1.
	older  []int32 // By row: the next in its chain, plus 1.
	hashes []uint64
	keys   []*column.Vector
}

func newRowIndex() rowIndex {
	key := []types.Type{types.BigInt}
	return rowIndex{chains: state.NewKeys(key), keys: column.NewVectors(key)}
}

// locate returns the chains of n rows, which are valid until the next call.
func (x *rowIndex) locate(columns []*column.Vector, n int) []int32 {
	x.hashes, x.keys[0].Ints = column.Hash(x.hashes, columns, n), column.Resize(x.keys[0].Ints, n)
	for row, hash := range x.hashes {
		x.keys[0].Ints[row] = int64(hash)
	}
	chains := x.chains.Locate(x.keys, n)
	x.newest = column.Extend(x.newest, x.chains.Len())
	state.Warm(x.newest, chains)
	return chains
}

// add indexes the next stored row.
func (x *rowIndex) add(chain, row int32) {
	x.older, x.newest[chain] = append(x.older, x.newest[chain]), row+1
}

// take removes the newest stored row that equals a row of columns, and returns it, or else -1.
func (x *rowIndex) take(chain int32, columns []*column.Vector, row int, stored []*column.Vector) int32 {
	for link := &x.newest[chain]; *link != 0; link = &x.older[*link-1] {
		if found := *link - 1; column.CompareRows(columns, row, stored, int(found)) == 0 {
			*link = x.older[found]
			return found
		}
	}
	return -1
}
