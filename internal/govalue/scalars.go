package govalue

import (
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/types"
)

// mapScalar returns the mapping of a number, a bool or a string, and nil for any other type.
func mapScalar(t reflect.Type) *mapping { return scalarMappings[t.Kind()] }

var scalarMappings = map[reflect.Kind]*mapping{
	reflect.Int: mapInt[int](types.BigInt), reflect.Int8: mapInt[int8](types.TinyInt), reflect.Int16: mapInt[int16](types.SmallInt),
	reflect.Int32: mapInt[int32](types.Int), reflect.Int64: mapInt[int64](types.BigInt),
	reflect.Uint: mapInt[uint](types.BigInt), reflect.Uint8: mapInt[uint8](types.SmallInt), reflect.Uint16: mapInt[uint16](types.Int),
	reflect.Uint32: mapInt[uint32](types.BigInt), reflect.Uint64: mapInt[uint64](types.BigInt),
	reflect.Float32: mapFloat[float32](types.Float), reflect.Float64: mapFloat[float64](types.Double),
	reflect.Bool:   {types.Boolean, putBools, getBools},
	reflect.String: {types.String, putStrings, getStrings},
}

func mapInt[N signed | unsigned](t types.Type) *mapping {
	return &mapping{t,
		func(into *column.Vector, values run) {
			for i := range values.n {
				n := *(*N)(values.at(i))
				if n > 0 && int64(n) < 0 {
					failf("%d does not fit in %s", n, t)
				}
				into.Ints = append(into.Ints, int64(n))
			}
		},
		func(from *column.Vector, first int, values run) {
			for i, n := range from.Ints[first:][:values.n] {
				if from.IsNull(first + i) {
					continue
				}
				if int64(N(n)) != n || n < 0 && N(n) > 0 {
					failf("%d does not fit in %T", n, N(0))
				}
				*(*N)(values.at(i)) = N(n)
			}
		}}
}

func mapFloat[F float](t types.Type) *mapping {
	return &mapping{t,
		func(into *column.Vector, values run) {
			for i := range values.n {
				into.Floats = append(into.Floats, float64(*(*F)(values.at(i))))
			}
		},
		func(from *column.Vector, first int, values run) {
			for i, f := range from.Floats[first:][:values.n] {
				if !from.IsNull(first + i) {
					*(*F)(values.at(i)) = F(f)
				}
			}
		}}
}

func putBools(into *column.Vector, values run) {
	for i := range values.n {
		into.Bools = append(into.Bools, *(*bool)(values.at(i)))
	}
}

func getBools(from *column.Vector, first int, values run) {
	for i, b := range from.Bools[first:][:values.n] {
		*(*bool)(values.at(i)) = b && !from.IsNull(first+i)
	}
}

func putStrings(into *column.Vector, values run) {
	data, offsets := into.Data, into.Offsets
	for i := range values.n {
		data = append(data, *(*string)(values.at(i))...)
		offsets = append(offsets, len(data))
	}
	into.Data, into.Offsets = data, offsets
}

func getStrings(from *column.Vector, first int, values run) {
	offsets := from.Offsets[first : first+values.n+1]
	base := offsets[0]
	all := string(from.Data[base:offsets[values.n]])
	for i := range values.n {
		if !from.IsNull(first + i) {
			*(*string)(values.at(i)) = all[offsets[i]-base : offsets[i+1]-base]
		}
	}
}

var bytesMapping = single{types.Bytes,
	func(into *column.Vector, p unsafe.Pointer) { into.AppendBytes(*(*[]byte)(p)) },
	func(from *column.Vector, row int, p unsafe.Pointer) {
		*(*[]byte)(p) = append([]byte{}, from.Bytes(row)...)
	},
}

const secondsPerDay = 86_400

var dateMapping = single{types.Date,
	func(into *column.Vector, p unsafe.Pointer) {
		year, month, day := timeAt(p).Date()
		into.Ints = append(into.Ints, time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay)
	},
	func(from *column.Vector, row int, p unsafe.Pointer) {
		*timeAt(p) = time.Unix(from.Ints[row]*secondsPerDay, 0).UTC()
	},
}

// mapTime maps a time by the option in its field's tag.
func mapTime(option string) (*mapping, error) {
	isZero := func(p unsafe.Pointer) bool { return timeAt(p).IsZero() }
	switch option {
	case "":
		return instantMapping(9, func(n int64) time.Time { return time.Unix(0, n) }).mapping(isZero), nil
	case "micros":
		return instantMapping(6, time.UnixMicro).mapping(isZero), nil
	case "millis":
		return instantMapping(3, time.UnixMilli).mapping(isZero), nil
	case "date":
		return dateMapping.mapping(isZero), nil
	}
	return nil, fmt.Errorf("its tag has the option %q, and a time takes millis, micros or date", option)
}

func instantMapping(precision int, fromTicks func(int64) time.Time) single {
	t := types.TimestampLTZ(precision)
	perSecond := t.TicksPerSecond()
	limit, nanosPerTick := math.MaxInt64/perSecond, 1e9/perSecond
	return single{t,
		func(into *column.Vector, p unsafe.Pointer) {
			seconds := timeAt(p).Unix()
			if seconds >= limit || seconds <= -limit {
				failf("%s does not fit in %s; tag its field `millrace:\",micros\"`", timeAt(p), t)
			}
			into.Ints = append(into.Ints, seconds*perSecond+int64(timeAt(p).Nanosecond())/nanosPerTick)
		},
		func(from *column.Vector, row int, p unsafe.Pointer) { *timeAt(p) = fromTicks(from.Ints[row]).UTC() }}
}
