package govalue

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/zeebo/xxh3"
)

// coder encodes and decodes the values of one type. decode is given a zero value, and returns the rest of its data.
type coder struct {
	encode func(dst []byte, p unsafe.Pointer, depth int) []byte
	decode func(data string, p unsafe.Pointer) string
}

// compiler makes the coders of a type and its parts.
type compiler struct {
	key    bool
	coders map[reflect.Type]*coder // A type that contains itself finds its own here, before that is filled in.
}

func (c *compiler) compile(t reflect.Type) (made *coder, err error) {
	if made = c.coders[t]; made != nil {
		return made, nil
	}
	made = new(coder)
	c.coders[t] = made
	switch kind := t.Kind(); {
	case t == timeType:
		*made = timeCoder(c.key)
	case kind == reflect.Struct:
		*made, err = c.structure(t)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		*made = c.orNil(t, bytesCoder)
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		*made, err = c.container(t)
	default:
		*made, err = scalarCoder(t, c.key)
	}
	return made, err
}

func (c *compiler) container(t reflect.Type) (coder, error) {
	element, err := c.compile(t.Elem())
	switch {
	case err != nil:
		return coder{}, err
	case t.Kind() == reflect.Pointer:
		return c.orNil(t, pointerCoder(t, element)), nil
	case t.Kind() == reflect.Array:
		return listCoder(t, element), nil
	case t.Kind() == reflect.Slice:
		return c.orNil(t, listCoder(t, element)), nil
	}
	key, err := c.compile(t.Key())
	return c.orNil(t, mapCoder(t, key, element, c.key)), err
}

// orNil adds nil to the values of a pointer, a slice or a map, each of which starts with an address.
func (c *compiler) orNil(t reflect.Type, present coder) coder {
	emptyIsNil := c.key && t.Kind() != reflect.Pointer
	return coder{
		func(dst []byte, p unsafe.Pointer, depth int) []byte {
			if *(*unsafe.Pointer)(p) == nil || emptyIsNil && reflect.NewAt(t, p).Elem().Len() == 0 {
				return append(dst, tagNil)
			}
			return present.encode(dst, p, deeper(depth))
		},
		func(data string, p unsafe.Pointer) string {
			if data[0] == tagNil {
				return data[1:]
			}
			return present.decode(data, p)
		},
	}
}

func pointerCoder(t reflect.Type, target *coder) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer, depth int) []byte {
			return target.encode(append(dst, tagPointer), *(*unsafe.Pointer)(p), depth)
		},
		func(data string, p unsafe.Pointer) string {
			return target.decode(expect(data, tagPointer), allocate(t, p))
		},
	}
}

func listCoder(t reflect.Type, element *coder) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer, depth int) []byte {
			items := elementsOf(t, p)
			dst = appendHead(dst, tagList, uint64(items.n))
			for i := range items.n {
				dst = element.encode(dst, items.at(i), depth)
			}
			return dst
		},
		func(data string, p unsafe.Pointer) string {
			n, data := readCount(data, tagList)
			items := makeElements(t, p, n)
			for i := range items.n {
				data = element.decode(data, items.at(i))
			}
			return data
		},
	}
}

func mapCoder(t reflect.Type, key, value *coder, sorted bool) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer, depth int) []byte {
			keys, values := entriesOf(t, p)
			dst = appendHead(dst, tagMap, uint64(keys.n))
			var entries [][]byte
			for i := range keys.n {
				if sorted {
					entries = append(entries, value.encode(key.encode(nil, keys.at(i), depth), values.at(i), depth))
				} else {
					dst = value.encode(key.encode(dst, keys.at(i), depth), values.at(i), depth)
				}
			}
			slices.SortFunc(entries, bytes.Compare)
			return append(dst, bytes.Join(entries, nil)...)
		},
		func(data string, p unsafe.Pointer) string {
			n, data := readCount(data, tagMap)
			keys, values := newRun(t.Key(), n), newRun(t.Elem(), n)
			for i := range keys.n {
				data = value.decode(key.decode(data, keys.at(i)), values.at(i))
			}
			makeMap(t, p, keys, values)
			return data
		},
	}
}

// member is a field of a struct. Its number comes from its name, so fields can be added, removed and moved.
type member struct {
	*coder
	number uint32
	field
}

func (c *compiler) structure(t reflect.Type) (coder, error) {
	if isMessage(t) {
		return messageCoder(t), nil
	}
	fields, err := fieldsOf(t)
	if err != nil {
		if own, has := marshalerCoder(t); has {
			return own, nil
		}
		return coder{}, err
	}
	members := make([]member, len(fields))
	for i, f := range fields {
		members[i] = member{number: max(1, uint32(xxh3.HashString(f.stored))), field: f}
		if members[i].coder, err = c.compile(f.Type); err != nil {
			return coder{}, fmt.Errorf("field %s: %w", f.Name, err)
		}
		if slices.ContainsFunc(members[:i], func(m member) bool { return m.number == members[i].number }) {
			return coder{}, fmt.Errorf("two fields of %s would both be saved as %s; tag one `millrace:\"another name\"`", t, f.stored)
		}
	}
	slices.SortFunc(members, func(a, b member) int { return cmp.Compare(a.number, b.number) })
	return coder{structEncoder(members, c.key), structDecoder(members)}, nil
}

// structEncoder leaves a key's zero fields out, so that a field which is added changes no key that was saved.
func structEncoder(members []member, key bool) func([]byte, unsafe.Pointer, int) []byte {
	return func(dst []byte, p unsafe.Pointer, depth int) []byte {
		dst = append(dst, tagStruct)
		for i := range members {
			m, start := &members[i], len(dst)
			dst = m.encode(binary.LittleEndian.AppendUint32(dst, m.number), unsafe.Add(p, m.Offset), depth)
			if key && isZero(m.Type, dst[start+4:], unsafe.Add(p, m.Offset)) {
				dst = dst[:start]
			}
		}
		return append(dst, 0, 0, 0, 0)
	}
}

// isZero reports whether part of a key equals the zero value of its type. The encoding mostly shows that.
func isZero(t reflect.Type, encoded []byte, p unsafe.Pointer) bool {
	switch encoded[0] {
	case tagNil:
		return true
	case tagPointer:
		return false
	case tagStruct:
		return len(encoded) == 5
	case tagTime:
		return timeAt(p).IsZero()
	case tagList, tagOpaque:
		return encoded[1] == 0 || reflect.NewAt(t, p).Elem().IsZero()
	}
	return encoded[1] == 0
}

func structDecoder(members []member) func(string, unsafe.Pointer) string {
	return func(data string, p unsafe.Pointer) string {
		number, data := readFieldNumber(expect(data, tagStruct))
		for next := 0; number != 0; number, data = readFieldNumber(data) {
			for next < len(members) && members[next].number < number {
				next++
			}
			if next < len(members) && members[next].number == number {
				data = members[next].decode(data, unsafe.Add(p, members[next].Offset))
			} else {
				data = skip(data)
			}
		}
		return data
	}
}
