package file

import "github.com/millrace-engine/millrace/internal/column"

// sorter divides a batch among partitions, and keeps the order of each one's rows.
type sorter struct {
	layout *layout

	keys           []*column.Vector
	hashes         []uint64
	byHash         map[uint64]int // Places in groups.
	groups         [][]int32
	stored, picked column.Batch
}

// sort gives each partition its rows, without the partition columns.
func (s *sorter) sort(rows *column.Batch, add func(folder string, rows *column.Batch) error) error {
	s.keys = pick(s.keys, rows, s.layout.keys)
	s.stored = column.Batch{Len: rows.Len, Changes: rows.Changes, Columns: pick(s.stored.Columns, rows, s.layout.others)}
	s.group(rows.Len)
	for _, group := range s.groups {
		folder, err := s.layout.folderOf(s.keys, int(group[0]))
		if err != nil {
			return err
		}
		some := &s.stored
		if len(s.groups) > 1 {
			some = &s.picked
			some.Select(&s.stored, group)
		}
		if err := add(folder, some); err != nil {
			return err
		}
	}
	return nil
}

func pick(into []*column.Vector, rows *column.Batch, places []int) []*column.Vector {
	into = into[:0]
	for _, at := range places {
		into = append(into, rows.Columns[at])
	}
	return into
}

// group gathers the rows that have equal keys.
func (s *sorter) group(n int) {
	if s.byHash == nil {
		s.byHash = map[uint64]int{}
	}
	clear(s.byHash)
	s.hashes, s.groups = column.Hash(s.hashes, s.keys, n), s.groups[:0]
	for row, hash := range s.hashes {
		at, found := s.byHash[hash]
		for found && column.CompareRows(s.keys, row, s.keys, int(s.groups[at][0])) != 0 {
			hash++
			at, found = s.byHash[hash]
		}
		if !found {
			at = len(s.groups)
			s.byHash[hash], s.groups = at, column.Resize(s.groups, at+1)
			s.groups[at] = s.groups[at][:0]
		}
		s.groups[at] = append(s.groups[at], int32(row))
	}
}
