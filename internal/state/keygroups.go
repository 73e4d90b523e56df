package state

// KeyGroups is how many groups a job's keys fall into. It is fixed for the job's life, and bounds its parallelism.
type KeyGroups int

// DefaultKeyGroups suits up to some hundreds of partitions.
const DefaultKeyGroups KeyGroups = 1024

// Of returns the group of a key's hash. It takes the low half, since a [Table] places keys by the high half.
func (g KeyGroups) Of(hash uint64) int { return int(uint64(uint32(hash)) * uint64(g) >> 32) }

// Range returns the groups of one of n partitions.
func (g KeyGroups) Range(partition, n int) Range {
	return Range{partition * int(g) / n, (partition + 1) * int(g) / n}
}

// Range is the key groups from First up to End.
type Range struct{ First, End int }

// Contains reports whether a group is in the range.
func (r Range) Contains(group int) bool { return r.First <= group && group < r.End }

// Overlaps reports whether two ranges share a group.
func (r Range) Overlaps(other Range) bool { return r.First < other.End && other.First < r.End }
