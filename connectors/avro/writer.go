package avro

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/text"
	"github.com/millrace-engine/millrace/internal/types"
)

// writer encodes values, and remembers the first that does not fit the schema.
type writer struct{ err error }

func (w *writer) fail(n *node, cause string, args ...any) {
	if w.err == nil {
		w.err = fmt.Errorf("column %q: %s", n.path, fmt.Sprintf(cause, args...))
	}
}

func (w *writer) record(dst []byte, n *node, from []*column.Vector, row int) []byte {
	for i, field := range n.children {
		if target := n.targets[i]; target >= 0 {
			dst = w.value(dst, field, from[target], row)
		} else {
			dst = binary.AppendVarint(dst, int64(field.null))
		}
	}
	return dst
}

func (w *writer) value(dst []byte, n *node, from *column.Vector, row int) []byte {
	if from.IsNull(row) {
		if n.null >= 0 {
			return binary.AppendVarint(dst, int64(n.null))
		} else if n.kind != nullKind {
			w.fail(n, "it is NULL, which its Avro type does not allow")
		}
		return dst
	}
	switch n.kind {
	case unionKind:
		if n.branch >= 0 {
			return w.value(binary.AppendVarint(dst, int64(n.branch)), n.children[n.branch], from, row)
		}
	case booleanKind:
		if from.Bools[row] {
			return append(dst, 1)
		}
		return append(dst, 0)
	case numberKind:
		value, fits := n.convert(from.Ints[row])
		if !fits {
			w.fail(n, "%d is out of range for its Avro type", from.Ints[row])
		}
		return binary.AppendVarint(dst, value)
	case floatKind:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(from.Floats[row])))
	case doubleKind:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(from.Floats[row]))
	case bytesKind, fixedKind:
		if n.isDecimal {
			return w.decimal(dst, n, from, row)
		}
		return w.bytes(dst, n, from.Bytes(row))
	case enumKind:
		choice := slices.IndexFunc(n.symbols, func(symbol string) bool { return symbol == string(from.Bytes(row)) })
		if choice < 0 {
			w.fail(n, "%s is not one of its enum's symbols", text.Quote(from.Bytes(row)))
		}
		return binary.AppendVarint(dst, int64(choice))
	case recordKind:
		return w.record(dst, n, from.Children, row)
	case arrayKind, mapKind:
		return w.items(dst, n, from, row)
	}
	w.fail(n, "it has a value, and its Avro type is null")
	return dst
}

func appendBytes(dst, value []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(value))), value...)
}

func (w *writer) bytes(dst []byte, n *node, value []byte) []byte {
	if n.kind == bytesKind {
		return appendBytes(dst, value)
	}
	if len(value) != n.size {
		w.fail(n, "it has %d bytes, and its Avro type is fixed at %d", len(value), n.size)
	}
	return append(dst, value...)
}

func (w *writer) decimal(dst []byte, n *node, from *column.Vector, row int) []byte {
	unscaled, fits := from.Decimals[row].Rescale(from.Type.Scale, n.scale)
	var word [16]byte
	binary.BigEndian.PutUint64(word[:], uint64(unscaled.Hi))
	binary.BigEndian.PutUint64(word[8:], unscaled.Lo)
	value := shortest(word[:])
	if !fits || !unscaled.Fits(min(n.precision, types.MaxDecimalPrecision)) || n.kind == fixedKind && len(value) > n.size {
		w.fail(n, "%s is out of range for its Avro type", from.Decimals[row].Append(nil, from.Type.Scale))
	}
	if n.kind == bytesKind {
		return appendBytes(dst, value)
	}
	for range n.size - len(value) {
		dst = append(dst, byte(unscaled.Hi>>63))
	}
	return append(dst, value...)
}

func (w *writer) items(dst []byte, n *node, from *column.Vector, row int) []byte {
	first, end := from.Offsets[row], from.Offsets[row+1]
	if first < end {
		dst = binary.AppendVarint(dst, int64(end-first))
	}
	for at := first; at < end; at++ {
		if n.kind == mapKind {
			if from.Children[0].IsNull(at) {
				w.fail(n, "a key of a map is NULL, which Avro does not allow")
			}
			dst = appendBytes(dst, from.Children[0].Bytes(at))
		}
		dst = w.value(dst, n.children[0], from.Children[len(from.Children)-1], at)
	}
	return append(dst, 0)
}
