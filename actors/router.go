package actors

import (
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/state"
)

// router copies a step's rows into a batch for each channel of an edge.
type router struct {
	edge   *edge
	groups state.KeyGroups
	owners []uint16 // The partition of each key group.
	hashes []uint64
	shares [][]int32
}

func newRouter(e *edge, groups state.KeyGroups) *router {
	r := &router{edge: e, groups: groups, owners: make([]uint16, groups), shares: make([][]int32, e.to.partitions)}
	for partition := range e.to.partitions {
		owned := groups.Range(partition, e.to.partitions)
		for group := owned.First; group < owned.End; group++ {
			r.owners[group] = uint16(partition)
		}
	}
	return r
}

func (r *router) route(b *column.Batch, out port) {
	if b.Len == 0 {
		return
	}
	if broadcast := r.edge.to.Head().Broadcast; len(r.shares) == 1 || r.edge.place < len(broadcast) && broadcast[r.edge.place] {
		for partition := range r.shares {
			copied := borrowBatch()
			copied.Copy(b)
			out.rows(r.edge.firstOutput+partition, copied)
		}
		return
	}
	r.hashes = column.Hash(r.hashes, b.Columns[:r.edge.to.Head().Keys], b.Len)
	for row, hash := range r.hashes {
		share := &r.shares[r.owners[r.groups.Of(hash)]]
		*share = append(*share, int32(row))
	}
	for partition, rows := range r.shares {
		if len(rows) > 0 {
			share := borrowBatch()
			share.Select(b, rows)
			out.rows(r.edge.firstOutput+partition, share)
			r.shares[partition] = rows[:0]
		}
	}
}
