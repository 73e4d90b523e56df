package query

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
)

// segment is some rows that never change, found by the hash of their key. A key can have many.
type segment struct {
	batches []*column.Batch
	starts  []int32 // The number of each batch's first row.
	bytes   int64

	hashes []uint64
	first  []int32 // By the high bits of a hash: a row plus 1.
	next   []int32 // By row: a later one with those bits, plus 1.
}

// add copies rows, whose key is the given columns.
func (s *segment) add(rows *column.Batch, key []int) {
	const perRow, perColumn = 20, 300
	copied := new(column.Batch)
	copied.Copy(rows)
	s.batches, s.starts = append(s.batches, copied), append(s.starts, int32(len(s.hashes)))
	s.hashes = append(s.hashes, column.Hash(nil, column.Pick(copied.Columns, key), rows.Len)...)
	s.bytes += int64(rows.Size() + perRow*rows.Len + perColumn*len(rows.Columns))
}

// seal follows the last add.
func (s *segment) seal() {
	s.first, s.next = make([]int32, 1<<bits.Len(uint(len(s.hashes)))), make([]int32, len(s.hashes))
	for row, hash := range slices.Backward(s.hashes) {
		home := &s.first[s.home(hash)]
		s.next[row], *home = *home, int32(row)+1
	}
}

// home mixes the hash first, since those of one partition have some bits in common.
func (s *segment) home(hash uint64) uint64 {
	home, _ := bits.Mul64(hash*0x9e3779b97f4a7c15, uint64(len(s.first)))
	return home
}

// find yields, in order, the rows of each batch that have a hash.
func (s *segment) find(hash uint64) iter.Seq[*column.Batch] {
	return func(yield func(*column.Batch) bool) {
		for at := s.first[s.home(hash)] - 1; at >= 0; {
			if s.hashes[at] != hash {
				at = s.next[at] - 1
				continue
			}
			after, _ := slices.BinarySearch(s.starts, at+1)
			batch, start := s.batches[after-1], s.starts[after-1]
			var rows []int32
			for ; at >= 0 && int(at-start) < batch.Len; at = s.next[at] - 1 {
				if s.hashes[at] == hash {
					rows = append(rows, at-start)
				}
			}
			found := new(column.Batch)
			if found.Select(batch, rows); !yield(found) {
				return
			}
		}
	}
}
