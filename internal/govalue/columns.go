package govalue

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// mapping moves values of one Go type to and from a flat vector of its SQL type.
type mapping struct {
	types.Type
	put func(into *column.Vector, values run)
	// get reads the rows from first on into zero values, which stay zero for NULL.
	get func(from *column.Vector, first int, values run)
}

// Column maps a Go type to one SQL type, in which a struct is a ROW. Nil and the zero time are NULL, and NULL is read
// as the zero value. It is safe for concurrent use.
type Column[T any] struct {
	Type    types.Type
	mapping *mapping
}

// ColumnFor returns the mapping of a type, or says which part of it SQL has no type for.
func ColumnFor[T any]() (*Column[T], error) {
	m, err := mapType(reflect.TypeFor[T](), "", nil)
	if err != nil {
		return nil, fmt.Errorf("%s cannot be put in columns: %w", reflect.TypeFor[T](), err)
	}
	return &Column[T]{m.Type, m}, nil
}

// Put appends values to a vector.
func (c *Column[T]) Put(into *column.Vector, values []T) { c.mapping.put(into, runOf(values)) }

// Get overwrites values with as many rows of a flat vector, from first on. Their strings can share an allocation.
func (c *Column[T]) Get(values []T, from *column.Vector, first int) {
	clear(values)
	c.mapping.get(from, first, runOf(values))
}

// Columns maps a Go type to a table's columns: one for each field of a struct, or else one named value.
type Columns[T any] struct {
	Fields []types.Field
	whole  *Column[T]
}

// ColumnsFor returns the columns of a type, or says which part of it SQL has no type for.
func ColumnsFor[T any]() (*Columns[T], error) {
	whole, err := ColumnFor[T]()
	switch {
	case err != nil:
		return nil, err
	case whole.Type.Kind == types.KindRow:
		return &Columns[T]{whole.Type.Fields, whole}, nil
	}
	return &Columns[T]{[]types.Field{{Name: "value", Type: whole.Type}}, whole}, nil
}

func (c *Columns[T]) asOne(vectors []*column.Vector) *column.Vector {
	if c.whole.Type.Kind != types.KindRow {
		return vectors[0]
	}
	return &column.Vector{Type: c.whole.Type, Layout: column.Structs, Children: vectors[:len(c.Fields)]}
}

// Put appends values to the leading vectors.
func (c *Columns[T]) Put(into []*column.Vector, values []T) { c.whole.Put(c.asOne(into), values) }

// Get overwrites values with every row of the leading vectors, which are flat.
func (c *Columns[T]) Get(values []T, from []*column.Vector) []T {
	values = column.Resize(values, from[0].Len())
	c.whole.Get(values, c.asOne(from), 0)
	return values
}

// mapType maps a type that lies within others, which it must not be one of.
func mapType(t reflect.Type, option string, within []reflect.Type) (*mapping, error) {
	if slices.Contains(within, t) {
		return nil, fmt.Errorf("%s contains itself", t)
	}
	switch kind := t.Kind(); {
	case t == timeType:
		return mapTime(option)
	case kind == reflect.Struct:
		return mapStruct(t, append(within, t))
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return nullable(bytesMapping), nil
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		return mapContainer(t, option, append(within, t))
	}
	if scalar := mapScalar(t); scalar != nil {
		return scalar, nil
	}
	return nil, fmt.Errorf("SQL has no type for %s", t)
}

func mapStruct(t reflect.Type, within []reflect.Type) (*mapping, error) {
	fields, err := fieldsOf(t)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		return nil, fmt.Errorf("%s has no fields", t)
	}
	parts, row := make([]*mapping, len(fields)), types.Row()
	for i, f := range fields {
		if parts[i], err = mapType(f.Type, f.option, within); err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
		if slices.Contains(types.Names(row.Fields), f.column) {
			return nil, fmt.Errorf("two fields of %s would both be the column %s; tag one `millrace:\"another name\"`", t, f.column)
		}
		row.Fields = append(row.Fields, types.Field{Name: f.column, Type: parts[i].Type})
	}
	return &mapping{row,
		func(into *column.Vector, values run) {
			for i, part := range parts {
				part.put(into.Children[i], values.field(fields[i].Offset))
			}
		},
		func(from *column.Vector, first int, values run) {
			for i, part := range parts {
				part.get(from.Children[i], first, values.field(fields[i].Offset))
			}
			for i := 0; from.MayHaveNulls() && i < values.n; i++ {
				if from.IsNull(first + i) {
					reflect.NewAt(t, values.at(i)).Elem().SetZero()
				}
			}
		}}, nil
}

// single maps one value at a time, and is never given NULL.
type single struct {
	types.Type
	put func(into *column.Vector, p unsafe.Pointer)
	get func(from *column.Vector, row int, p unsafe.Pointer)
}

func (s single) mapping(isNull func(unsafe.Pointer) bool) *mapping {
	return &mapping{s.Type,
		func(into *column.Vector, values run) {
			for i := range values.n {
				if isNull(values.at(i)) {
					into.AppendNull()
				} else {
					s.put(into, values.at(i))
				}
			}
		},
		func(from *column.Vector, first int, values run) {
			for i := range values.n {
				if !from.IsNull(first + i) {
					s.get(from, first+i, values.at(i))
				}
			}
		}}
}

// nullable maps a pointer, a slice or a map, each of which starts with an address.
func nullable(s single) *mapping {
	return s.mapping(func(p unsafe.Pointer) bool { return *(*unsafe.Pointer)(p) == nil })
}

func mapContainer(t reflect.Type, option string, within []reflect.Type) (*mapping, error) {
	element, err := mapType(t.Elem(), option, within)
	switch {
	case err != nil:
		return nil, err
	case t.Kind() == reflect.Pointer:
		return nullable(single{element.Type,
			func(into *column.Vector, p unsafe.Pointer) { element.put(into, run{*(*unsafe.Pointer)(p), 1, 0}) },
			func(from *column.Vector, row int, p unsafe.Pointer) {
				element.get(from, row, run{allocate(t, p), 1, 0})
			}}), nil
	case t.Kind() == reflect.Slice:
		return nullable(mapList(t, element)), nil
	case t.Kind() == reflect.Array:
		return mapList(t, element).mapping(func(unsafe.Pointer) bool { return false }), nil
	}
	key, err := mapType(t.Key(), "", within)
	if err != nil {
		return nil, err
	}
	return nullable(mapMap(t, key, element)), nil
}

func mapList(t reflect.Type, element *mapping) single {
	return single{types.Array(element.Type),
		func(into *column.Vector, p unsafe.Pointer) {
			element.put(into.Children[0], elementsOf(t, p))
			into.EndList()
		},
		func(from *column.Vector, row int, p unsafe.Pointer) {
			element.get(from.Children[0], from.Offsets[row], makeElements(t, p, from.Offsets[row+1]-from.Offsets[row]))
		}}
}

func mapMap(t reflect.Type, key, value *mapping) single {
	return single{types.Map(key.Type, value.Type),
		func(into *column.Vector, p unsafe.Pointer) {
			keys, values := entriesOf(t, p)
			key.put(into.Children[0], keys)
			value.put(into.Children[1], values)
			into.EndList()
		},
		func(from *column.Vector, row int, p unsafe.Pointer) {
			first, n := from.Offsets[row], from.Offsets[row+1]-from.Offsets[row]
			keys, values := newRun(t.Key(), n), newRun(t.Elem(), n)
			key.get(from.Children[0], first, keys)
			value.get(from.Children[1], first, values)
			makeMap(t, p, keys, values)
		}}
}
