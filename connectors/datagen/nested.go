package datagen

import (
	"github.com/millrace-engine/millrace/connectors"
	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

const (
	defaultListLength = 3
	maxMultiplicity   = 10
)

func (s spec) structs() field {
	parts := make([]field, len(s.Fields))
	for i, part := range s.Fields {
		parts[i] = s.child(part.Name, part.Type).random()
	}
	return sideBySide(parts...)
}

// sideBySide fills the children of a vector, one with each part.
func sideBySide(parts ...field) (whole field) {
	for _, part := range parts {
		whole.bytes += part.bytes
	}
	whole.generate = func(into *column.Vector, rows run) {
		for i, part := range parts {
			part.generate(into.Children[i], rows)
		}
	}
	return whole
}

func (s spec) lists() field {
	var entries field
	switch s.Kind {
	case types.KindMap:
		entries = sideBySide(s.child("key", s.Element()).random(), s.child("value", s.Fields[1].Type).random())
	case types.KindMultiset:
		entries = sideBySide(s.child("element", s.Element()).random(), s.child("count", types.Int).ints(1, maxMultiplicity))
	default:
		entries = sideBySide(s.child("element", s.Element()).random())
	}
	length := int(wholeNumber(s.table.Options, s.key("length"), defaultListLength, 0, connectors.MaxRecordBytes))
	return field{bytes: wordBytes + int64(length)*entries.bytes, generate: func(into *column.Vector, rows run) {
		all := run{first: rows.first * int64(length), count: rows.count * length, now: rows.now}
		if s.Kind == types.KindArray {
			entries.generate(into, all)
			for range rows.count {
				into.Offsets = append(into.Offsets, into.Offsets[len(into.Offsets)-1]+length)
			}
			return
		}
		drawn := column.New(s.Type)
		entries.generate(drawn, all)
		appendMaps(into, drawn.Children, rows.count, length)
	}}
}

// appendMaps makes count maps from length entries each, leaving out those that repeat a key.
func appendMaps(into *column.Vector, entries []*column.Vector, count, length int) {
	hashes := column.Hash(nil, entries[:1], count*length)
	seen := make(map[uint64]bool, length)
	kept, base := make([]int32, 0, len(hashes)), into.Children[0].Len()
	for row := range count {
		clear(seen)
		for at := row * length; at < (row+1)*length; at++ {
			if !seen[hashes[at]] {
				seen[hashes[at]], kept = true, append(kept, int32(at))
			}
		}
		into.Offsets = append(into.Offsets, base+len(kept))
	}
	for i, child := range into.Children {
		child.AppendRows(entries[i], kept)
	}
}
