package govalue

import (
	"reflect"
	"unsafe"
)

// run is n values that lie a stride apart, such as one field of each struct in a slice.
type run struct {
	first  unsafe.Pointer
	n      int
	stride uintptr
}

func runOf[T any](values []T) run {
	return run{unsafe.Pointer(unsafe.SliceData(values)), len(values), unsafe.Sizeof(*new(T))}
}

// newRun returns n zero values.
func newRun(t reflect.Type, n int) run {
	return run{reflect.MakeSlice(reflect.SliceOf(t), n, n).UnsafePointer(), n, t.Size()}
}

func (r run) at(i int) unsafe.Pointer { return unsafe.Add(r.first, uintptr(i)*r.stride) }

// field returns the part of each value that starts at an offset.
func (r run) field(offset uintptr) run {
	if r.n > 0 {
		r.first = unsafe.Add(r.first, offset)
	}
	return r
}

// allocate points the pointer at p to a new value, and returns that.
func allocate(pointer reflect.Type, p unsafe.Pointer) unsafe.Pointer {
	*(*unsafe.Pointer)(p) = reflect.New(pointer.Elem()).UnsafePointer()
	return *(*unsafe.Pointer)(p)
}

// sliceHeader is how any slice lies in memory.
type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// elementsOf returns the elements of the slice or array at p.
func elementsOf(t reflect.Type, p unsafe.Pointer) run {
	if t.Kind() == reflect.Array {
		return run{p, t.Len(), t.Elem().Size()}
	}
	return run{(*sliceHeader)(p).data, (*sliceHeader)(p).len, t.Elem().Size()}
}

// makeElements gives the slice or array at p n zero elements, and returns them.
func makeElements(t reflect.Type, p unsafe.Pointer, n int) run {
	if t.Kind() == reflect.Slice {
		*(*sliceHeader)(p) = sliceHeader{reflect.MakeSlice(t, n, n).UnsafePointer(), n, n}
	} else if n > t.Len() {
		failf("%d elements do not fit in %s", n, t)
	}
	return run{elementsOf(t, p).first, n, t.Elem().Size()}
}

// entriesOf returns a copy of the keys and values of the map at p.
func entriesOf(t reflect.Type, p unsafe.Pointer) (keys, values run) {
	m := reflect.NewAt(t, p).Elem()
	keys, values = newRun(t.Key(), m.Len()), newRun(t.Elem(), m.Len())
	for i, entry := 0, m.MapRange(); entry.Next(); i++ {
		reflect.NewAt(t.Key(), keys.at(i)).Elem().SetIterKey(entry)
		reflect.NewAt(t.Elem(), values.at(i)).Elem().SetIterValue(entry)
	}
	return keys, values
}

// makeMap puts a new map at p.
func makeMap(t reflect.Type, p unsafe.Pointer, keys, values run) {
	m := reflect.MakeMapWithSize(t, keys.n)
	for i := range keys.n {
		m.SetMapIndex(reflect.NewAt(t.Key(), keys.at(i)).Elem(), reflect.NewAt(t.Elem(), values.at(i)).Elem())
	}
	reflect.NewAt(t, p).Elem().Set(m)
}
