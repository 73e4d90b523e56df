package parquet

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/parquet-go/parquet-go"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// slot is an entry of a leaf in the making.
type slot struct {
	row                    int32 // In the vector at hand, or noRow below a NULL or an empty list.
	definition, repetition uint8
}

const noRow = -1

// leafWriter writes one of a file's leaves.
type leafWriter struct {
	*parquet.ColumnWriter
	stored parquet.Type
}

// leavesOf lists a writer's leaves.
func leavesOf(writer *parquet.GenericWriter[any]) []leafWriter {
	var leaves []leafWriter
	for i, path := range writer.Schema().Columns() {
		leaf, _ := writer.Schema().Lookup(path...)
		leaves = append(leaves, leafWriter{writer.ColumnWriters()[i], leaf.Node.Type()})
	}
	return leaves
}

// shredder takes vectors apart into the entries of their leaves, in the schema's order.
type shredder struct {
	leaves []leafWriter
	leaf   int // The next to write.

	slots  [maxTypeDepth + 2][]slot // One list for each depth of nesting.
	spare  []slot
	values []parquet.Value
	fixed  []byte // The bytes of values that are not stored as a vector has them.
}

var shredders = sync.Pool{New: func() any { return new(shredder) }}

func (s *shredder) release() {
	s.leaves = nil
	shredders.Put(s)
}

func (s *shredder) writeColumn(v *column.Vector, first, end int) error {
	s.slots[0] = s.slots[0][:0]
	for row := first; row < end; row++ {
		s.slots[0] = append(s.slots[0], slot{row: int32(row)})
	}
	return s.write(v, 0, 0, true)
}

// write writes the rows of v that the slots of a depth name. lists is how many arrays and maps hold v.
func (s *shredder) write(v *column.Vector, depth int, lists uint8, optional bool) error {
	s.slots[depth+1] = append(s.slots[depth+1][:0], s.slots[depth]...)
	slots := s.slots[depth+1]
	for i := range slots {
		switch slot := &slots[i]; {
		case slot.row == noRow:
		case !v.IsNull(int(slot.row)):
			if optional {
				slot.definition++
			}
		case optional:
			slot.row = noRow
		default:
			return errors.New("a map has a NULL key, which Parquet does not allow")
		}
	}
	if !v.Type.IsNested() {
		return s.writeLeaf(v, slots)
	}
	if v.Layout == column.Lists {
		lists++
		s.slots[depth+1], s.spare = elementSlots(s.spare[:0], slots, v.Offsets, lists), slots
	}
	for i, child := range v.Children {
		isKey := i == 0 && v.Type.IsMap()
		if err := s.write(child, depth+1, lists, !isKey); err != nil {
			return err
		}
	}
	return nil
}

// elementSlots appends a slot for each element of each list, and one for each list that has none.
func elementSlots(elements, lists []slot, offsets []int, repetition uint8) []slot {
	for _, list := range lists {
		if list.row == noRow || offsets[list.row] == offsets[list.row+1] {
			elements = append(elements, slot{noRow, list.definition, list.repetition})
			continue
		}
		element := slot{int32(offsets[list.row]), list.definition + 1, list.repetition}
		for ; int(element.row) < offsets[list.row+1]; element.row++ {
			elements = append(elements, element)
			element.repetition = repetition
		}
	}
	return elements
}

func (s *shredder) writeLeaf(v *column.Vector, slots []slot) (err error) {
	s.values, s.fixed = column.Resize(s.values, len(slots)), s.fixed[:0]
	stored := s.leaves[s.leaf].stored
	kind, width := stored.Kind(), stored.Length()
	for i, slot := range slots {
		switch row := int(slot.row); {
		case row == noRow:
			s.values[i] = parquet.NullValue()
		case kind == parquet.Int64:
			s.values[i] = parquet.Int64Value(integerAt(v, row))
		case kind == parquet.ByteArray:
			s.values[i] = parquet.ByteArrayValue(v.Bytes(row))
		case kind == parquet.Int32:
			s.values[i] = parquet.Int32Value(int32(integerAt(v, row)))
		case kind == parquet.Double:
			s.values[i] = parquet.DoubleValue(v.Floats[row])
		case kind == parquet.Float:
			s.values[i] = parquet.FloatValue(float32(v.Floats[row]))
		case kind == parquet.Boolean:
			s.values[i] = parquet.BooleanValue(v.Bools[row])
		default:
			if s.fixed, err = appendFixedWidth(s.fixed, v, row); err != nil {
				return err
			}
			s.values[i] = parquet.FixedLenByteArrayValue(s.fixed[len(s.fixed)-width:])
		}
	}
	for i, slot := range slots {
		s.values[i] = s.values[i].Level(int(slot.repetition), int(slot.definition), s.leaf)
	}
	_, err = s.leaves[s.leaf].WriteRowValues(s.values)
	s.leaf++
	return err
}

func integerAt(v *column.Vector, row int) int64 {
	if v.Layout == column.Decimals {
		return int64(v.Decimals[row].Lo)
	}
	return v.Ints[row]
}

// appendFixedWidth adds bytes that end with the stored form of a wide decimal or an interval.
func appendFixedWidth(dst []byte, v *column.Vector, row int) ([]byte, error) {
	if v.Layout == column.Decimals {
		value := v.Decimals[row]
		return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(value.Hi)), value.Lo), nil
	}
	value := v.Ints[row]
	parts := [...]int64{value, 0, 0}
	if v.Type.Kind == types.KindIntervalMillis {
		days := floorDivide(value, millisPerDay)
		parts = [...]int64{0, days, value - days*millisPerDay}
	}
	for _, part := range parts {
		if part != int64(int32(part)) {
			return nil, errors.New("an interval is too long for Parquet")
		}
		dst = binary.LittleEndian.AppendUint32(dst, uint32(part))
	}
	return dst, nil
}
