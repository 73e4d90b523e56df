package column

import (
	"encoding/binary"
	"errors"
	"slices"
	"unsafe"

	"github.com/millrace-engine/millrace/internal/types"
)

// Marshal appends the batch, whose vectors are flat, to dst. The encoding is the types and then each slice as it
// lies in memory, little-endian, so neither direction works row by row. It has no version or checksum of its own.
func (b *Batch) Marshal(dst []byte) []byte {
	e := encoder{slices.Grow(dst, b.Size()+64*len(b.Columns))}
	e.number(b.Len)
	appendSlice(&e, b.Changes)
	appendSlice(&e, []bool{b.Partial, b.HasOrigins()})
	e.number(len(b.Columns))
	for _, v := range b.Columns {
		e.describe(v.Type)
		e.vector(v)
	}
	if b.HasOrigins() {
		e.vector(b.Origins)
	}
	return e.data
}

type encoder struct{ data []byte }

func (e *encoder) number(n int) { e.data = binary.AppendUvarint(e.data, uint64(n)) }

func appendSlice[T any](e *encoder, values []T) {
	e.number(len(values))
	e.data = append(e.data, memoryOf(values)...)
}

func memoryOf[T any](values []T) []byte {
	var value T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(value)))
}

func (e *encoder) describe(t types.Type) {
	for _, n := range [...]int{int(t.Kind), t.Precision, t.Scale, len(t.Fields)} {
		e.number(n)
	}
	for _, field := range t.Fields {
		appendSlice(e, []byte(field.Name))
		e.describe(field.Type)
	}
}

func (e *encoder) vector(v *Vector) {
	appendSlice(e, v.Nulls)
	switch v.Layout {
	case Bools:
		appendSlice(e, v.Bools)
	case Ints:
		appendSlice(e, v.Ints)
	case Floats:
		appendSlice(e, v.Floats)
	case Decimals:
		appendSlice(e, v.Decimals)
	case Strings, Lists:
		appendSlice(e, v.Offsets)
		appendSlice(e, v.Data)
	}
	for _, child := range v.Children {
		e.vector(child)
	}
}

// ErrDamaged means that bytes are not a batch.
var ErrDamaged = errors.New("the encoded rows are damaged")

// Unmarshal makes b the batch that data encodes, keeping b's memory and none of data.
func (b *Batch) Unmarshal(data []byte) error {
	d := decoder{data: data}
	b.resetMarks()
	b.Len = d.number(1 << 31)
	b.Changes = readSlice(&d, b.Changes)
	d.check(len(b.Changes) == 0 || len(b.Changes) == b.Len && slices.Max(b.Changes) <= Delete)
	flags := Extend(readSlice[bool](&d, nil), 2)
	b.Partial, b.Columns = flags[0], Resize(b.Columns, 0)
	for n := d.number(len(data)); n > 0 && !d.damaged; n-- {
		t := d.describe(0)
		if d.damaged {
			break
		}
		b.Columns = Resize(b.Columns, len(b.Columns)+1)
		d.vector(retype(b.Columns[len(b.Columns)-1:], 1, func(int) types.Type { return t })[0], b.Len)
	}
	if flags[1] {
		d.vector(b.origins(), b.Len)
	}
	if d.damaged || len(d.data) > 0 {
		return ErrDamaged
	}
	return nil
}

// decoder goes on after damage, reading zeros, so that callers check once.
type decoder struct {
	data    []byte
	damaged bool
}

func (d *decoder) check(sound bool) bool {
	if !sound {
		d.data, d.damaged = nil, true
	}
	return sound
}

func (d *decoder) number(limit int) int {
	n, width := binary.Uvarint(d.data)
	if !d.check(width > 0 && n <= uint64(limit)) {
		return 0
	}
	d.data = d.data[width:]
	return int(n)
}

func readSlice[T any](d *decoder, into []T) []T {
	var value T
	n := d.number(len(d.data))
	if !d.check(n*int(unsafe.Sizeof(value)) <= len(d.data)) {
		n = 0
	}
	into = Resize(into, n)
	d.data = d.data[copy(memoryOf(into), d.data):]
	return into
}

func (d *decoder) describe(depth int) types.Type {
	const maxDepth = 256
	t := types.Type{Kind: types.Kind(d.number(int(types.KindRow))), Precision: d.number(1 << 31), Scale: d.number(1 << 31)}
	for n := d.number(len(d.data)); n > 0 && !d.damaged && d.check(depth < maxDepth); n-- {
		t.Fields = append(t.Fields, types.Field{Name: string(readSlice[byte](d, nil)), Type: d.describe(depth + 1)})
	}
	d.check(t.IsNested() == (len(t.Fields) > 0))
	return t
}

func (d *decoder) vector(v *Vector, rows int) {
	v.Nulls = readSlice(d, v.Nulls)
	v.Nulls.Truncate(rows)
	childRows := rows
	switch v.Layout {
	case Bools:
		v.Bools = readSlice(d, v.Bools)
	case Ints:
		v.Ints = readSlice(d, v.Ints)
	case Floats:
		v.Floats = readSlice(d, v.Floats)
	case Decimals:
		v.Decimals = readSlice(d, v.Decimals)
	case Strings, Lists:
		v.Offsets, v.Data = readSlice(d, v.Offsets), readSlice(d, v.Data)
		if !d.check(len(v.Offsets) > 0 && v.Offsets[0] == 0 && slices.IsSorted(v.Offsets)) {
			return
		}
		childRows = v.Offsets[len(v.Offsets)-1]
		d.check(v.Layout == Lists || childRows == len(v.Data))
	}
	for _, child := range v.Children {
		d.vector(child, childRows)
	}
	d.check(v.Len() == rows)
}
