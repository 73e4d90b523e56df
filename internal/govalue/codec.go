package govalue

import (
	"fmt"
	"reflect"
	"unsafe"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// Codec stores values of a type whole, as bytes or as one column. It is safe for concurrent use.
type Codec[T any] struct {
	// Type is that of the column: a number's, a string's or a bool's own, and otherwise BYTES.
	Type types.Type
	// Mutable says that a copy of a value can share memory with it, so that only encoding sets the two apart.
	Mutable bool

	coder  *coder
	scalar *mapping // Nil if the column holds the encoding.
}

// CodecFor returns the codec of a type, or says which part of it cannot be stored.
func CodecFor[T any]() (*Codec[T], error) { return newCodec[T](false) }

// KeyCodecFor returns a codec that gives equal values the same bytes, on every machine and after fields are added or
// moved. It makes no difference between 0 and -0, nil and empty, or one instant in two zones.
func KeyCodecFor[T any]() (*Codec[T], error) { return newCodec[T](true) }

func newCodec[T any](key bool) (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	root, err := (&compiler{key: key, coders: map[reflect.Type]*coder{}}).compile(t)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be stored: %w", t, err)
	}
	c := &Codec[T]{Type: types.Bytes, Mutable: mutable(t), coder: root}
	if kind := t.Kind(); kind != reflect.Uint && kind != reflect.Uint64 { // BIGINT holds only half of those.
		if c.scalar = mapScalar(t); c.scalar != nil {
			c.Type = c.scalar.Type
		}
	}
	return c, nil
}

// Append appends a value's encoding.
func (c *Codec[T]) Append(dst []byte, value *T) []byte {
	return c.coder.encode(dst, unsafe.Pointer(value), 0)
}

// Decode overwrites a value with the one that data encodes. It keeps none of data.
func (c *Codec[T]) Decode(data []byte, into *T) {
	*into = *new(T)
	c.coder.decode(string(data), unsafe.Pointer(into))
}

// Put appends a value to a column.
func (c *Codec[T]) Put(into *column.Vector, value *T) {
	if c.scalar != nil {
		c.scalar.put(into, run{unsafe.Pointer(value), 1, 0})
		return
	}
	into.Data = c.Append(into.Data, value)
	into.EndString()
}

// PutAll appends values to a column.
func (c *Codec[T]) PutAll(into *column.Vector, values []T) {
	if c.scalar != nil {
		c.scalar.put(into, runOf(values))
		return
	}
	for i := range values {
		c.Put(into, &values[i])
	}
}

// Get overwrites a value with a row of a column, or with zero for NULL. It shares memory with no other row's.
func (c *Codec[T]) Get(from *column.Vector, row int, into *T) {
	switch *into = *new(T); {
	case c.scalar != nil:
		c.scalar.get(from, row, run{unsafe.Pointer(into), 1, 0})
	case !from.IsNull(row):
		c.Decode(from.Bytes(row), into)
	}
}

// GetAll overwrites values with every row of a column. Their strings are parts of one allocation, which makes them
// quick to read and wasteful to keep.
func (c *Codec[T]) GetAll(values []T, from *column.Vector) []T {
	values = column.Extend(values[:0], from.Len())
	if c.scalar != nil {
		c.scalar.get(from, 0, runOf(values))
		return values
	}
	data := string(from.Data)
	for row := range values {
		if !from.IsNull(row) {
			c.coder.decode(data[from.Offsets[row]:from.Offsets[row+1]], unsafe.Pointer(&values[row]))
		}
	}
	return values
}
