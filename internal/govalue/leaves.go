package govalue

import (
	"encoding"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"reflect"
	"strings"
	"sync"
	"time"
	"unsafe"

	"google.golang.org/protobuf/proto"
)

type (
	signed interface {
		int | int8 | int16 | int32 | int64
	}
	unsigned interface {
		uint | uint8 | uint16 | uint32 | uint64
	}
	float interface{ float32 | float64 }
)

var scalarCoders = map[reflect.Kind]coder{
	reflect.Int: intCoder[int](), reflect.Int8: intCoder[int8](), reflect.Int16: intCoder[int16](),
	reflect.Int32: intCoder[int32](), reflect.Int64: intCoder[int64](),
	reflect.Uint: uintCoder[uint](tagUint), reflect.Uint8: uintCoder[uint8](tagUint), reflect.Uint16: uintCoder[uint16](tagUint),
	reflect.Uint32: uintCoder[uint32](tagUint), reflect.Uint64: uintCoder[uint64](tagUint),
	reflect.Bool: uintCoder[uint8](tagBool),
	reflect.String: {
		func(dst []byte, p unsafe.Pointer, _ int) []byte { return appendBytes(dst, tagText, *(*string)(p)) },
		func(data string, p unsafe.Pointer) string {
			*(*string)(p), data = readBytes(data, tagText)
			return data
		},
	},
}

var bytesCoder = coder{
	func(dst []byte, p unsafe.Pointer, _ int) []byte { return appendBytes(dst, tagText, *(*[]byte)(p)) },
	func(data string, p unsafe.Pointer) string {
		value, rest := readBytes(data, tagText)
		*(*[]byte)(p) = []byte(value)
		return rest
	},
}

func scalarCoder(t reflect.Type, key bool) (coder, error) {
	switch t.Kind() {
	case reflect.Float32:
		return floatCoder[float32](key), nil
	case reflect.Float64:
		return floatCoder[float64](key), nil
	case reflect.Interface:
		return coder{}, fmt.Errorf("%s is an interface, which could hold anything; use a concrete type, or a struct with a pointer for each case", t)
	}
	if known, is := scalarCoders[t.Kind()]; is {
		return known, nil
	}
	return coder{}, fmt.Errorf("a %s has no stored form", t)
}

func intCoder[N signed]() coder {
	return coder{
		func(dst []byte, p unsafe.Pointer, _ int) []byte {
			return appendHead(dst, tagInt, zigzag(int64(*(*N)(p))))
		},
		func(data string, p unsafe.Pointer) string {
			n, rest := readHead(data, tagInt)
			*(*N)(p) = narrow[N](unzigzag(n))
			return rest
		},
	}
}

func uintCoder[N unsigned](tag byte) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer, _ int) []byte { return appendHead(dst, tag, uint64(*(*N)(p))) },
		func(data string, p unsafe.Pointer) string {
			n, rest := readHead(data, tag)
			*(*N)(p) = narrow[N](n)
			return rest
		},
	}
}

// narrow converts an integer that must fit.
func narrow[To, From signed | unsigned](n From) To {
	if From(To(n)) != n || To(n) < 0 != (n < 0) {
		failf("%d does not fit in %T", n, To(0))
	}
	return To(n)
}

func floatCoder[F float](key bool) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer, _ int) []byte {
			f := float64(*(*F)(p))
			if key && f == 0 {
				f = 0
			} else if key && math.IsNaN(f) {
				f = math.NaN()
			}
			return appendHead(dst, tagFloat, bits.ReverseBytes64(math.Float64bits(f)))
		},
		func(data string, p unsafe.Pointer) string {
			n, rest := readHead(data, tagFloat)
			*(*F)(p) = F(math.Float64frombits(bits.ReverseBytes64(n)))
			return rest
		},
	}
}

func timeAt(p unsafe.Pointer) *time.Time { return (*time.Time)(p) }

func timeCoder(key bool) coder {
	var zones sync.Map // By the encoded offset and name, since loading one reads a file.
	return coder{
		func(dst []byte, p unsafe.Pointer, _ int) []byte {
			t, scratch := *timeAt(p), make([]byte, 0, 64)
			scratch = binary.AppendUvarint(binary.AppendUvarint(scratch, zigzag(t.Unix())), uint64(t.Nanosecond()))
			if !key && t.Location() != time.UTC {
				_, offset := t.Zone()
				scratch = append(binary.AppendUvarint(scratch, zigzag(int64(offset))), t.Location().String()...)
			}
			return appendBytes(dst, tagTime, scratch)
		},
		func(data string, p unsafe.Pointer) string {
			value, rest := readBytes(data, tagTime)
			seconds, value := readVarint(value)
			nanos, zone := readVarint(value)
			t := time.Unix(unzigzag(seconds), int64(nanos)).UTC()
			if zone != "" {
				known, found := zones.Load(zone)
				if !found {
					zone = strings.Clone(zone)
					known, _ = zones.LoadOrStore(zone, zoneOf(zone, t))
				}
				t = t.In(known.(*time.Location))
			}
			*timeAt(p) = t
			return rest
		},
	}
}

// zoneOf returns the zone with an encoded name, if this machine agrees on its offset at t, and otherwise the offset.
func zoneOf(encoded string, t time.Time) *time.Location {
	offset, name := readVarint(encoded)
	if zone, err := time.LoadLocation(name); err == nil && name != "" {
		if _, here := t.In(zone).Zone(); int64(here) == unzigzag(offset) {
			return zone
		}
	}
	return time.FixedZone(name, int(unzigzag(offset)))
}

// opaqueCoder is for a type that encodes itself, through an interface that a pointer to it has.
func opaqueCoder[I any](t reflect.Type, marshal func(I) ([]byte, error), unmarshal func([]byte, I) error) coder {
	return coder{
		func(dst []byte, p unsafe.Pointer, _ int) []byte {
			data, err := marshal(reflect.NewAt(t, p).Interface().(I))
			if err != nil {
				failf("encoding a %s: %w", t, err)
			}
			return appendBytes(dst, tagOpaque, data)
		},
		func(data string, p unsafe.Pointer) string {
			value, rest := readBytes(data, tagOpaque)
			if err := unmarshal([]byte(value), reflect.NewAt(t, p).Interface().(I)); err != nil {
				failf("decoding a %s: %w", t, err)
			}
			return rest
		},
	}
}

func messageCoder(t reflect.Type) coder {
	return opaqueCoder(t, proto.MarshalOptions{Deterministic: true, AllowPartial: true}.Marshal, proto.UnmarshalOptions{AllowPartial: true}.Unmarshal)
}

type (
	binaryForm interface {
		encoding.BinaryMarshaler
		encoding.BinaryUnmarshaler
	}
	textForm interface {
		encoding.TextMarshaler
		encoding.TextUnmarshaler
	}
)

// marshalerCoder serves a struct with hidden fields, such as netip.Addr or big.Int, that has an encoding of its own.
func marshalerCoder(t reflect.Type) (own coder, has bool) {
	hasOwn := func(methods reflect.Type) bool {
		return reflect.PointerTo(t).Implements(methods) && !embeds(t, methods)
	}
	if hasOwn(reflect.TypeFor[binaryForm]()) {
		return opaqueCoder(t, binaryForm.MarshalBinary, func(data []byte, v binaryForm) error { return v.UnmarshalBinary(data) }), true
	}
	return opaqueCoder(t, textForm.MarshalText, func(data []byte, v textForm) error { return v.UnmarshalText(data) }),
		hasOwn(reflect.TypeFor[textForm]())
}
