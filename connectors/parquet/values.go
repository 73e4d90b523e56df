package parquet

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/column"
)

// A decoder appends a page's next n values to a raw vector.
type decoder func(into *column.Vector, n int) error

// newRaw returns a vector for values as they are stored: it has no NULL, and no SQL type until it is converted.
func newRaw(layout column.Layout) *column.Vector {
	raw := &column.Vector{Layout: layout}
	raw.Reset()
	return raw
}

func (s storedType) layout() column.Layout {
	switch s.physical {
	case format.Boolean:
		return column.Bools
	case format.Int32, format.Int64:
		return column.Ints
	case format.Float, format.Double:
		return column.Floats
	}
	return column.Strings
}

// newDecoder reads values in any encoding but a dictionary's.
func newDecoder(stored storedType, encoding format.Encoding, data []byte) (decoder, error) {
	switch {
	case encoding == format.Plain && stored.physical == format.Boolean:
		return booleans(&hybrid{data: data, width: 1, packed: 8 * len(data)}), nil
	case encoding == format.Plain && stored.physical == format.ByteArray:
		return plainStrings(data), nil
	case encoding == format.Plain:
		return fixedWidth(stored, data), nil
	case encoding == format.RLE && stored.physical == format.Boolean:
		runs, _, err := cutPrefixed(data)
		return booleans(&hybrid{data: runs, width: 1}), err
	case encoding == format.ByteStreamSplit && stored.width > 0:
		return fixedWidth(stored, interleave(data, stored.width)), nil
	case encoding == format.DeltaBinaryPacked && stored.isInteger():
		return deltaIntegers(data, stored.width)
	case encoding == format.DeltaLengthByteArray && stored.physical == format.ByteArray:
		return deltaLengthStrings(data)
	case encoding == format.DeltaByteArray && stored.isBytes():
		return deltaStrings(data, stored.width)
	}
	return nil, fmt.Errorf("encoding %d (%s) is not supported for %s", encoding, encoding, stored.physical)
}

func booleans(runs *hybrid) decoder {
	var bits []int32
	return func(into *column.Vector, n int) (err error) {
		bits, err = runs.read(bits[:0], n)
		for _, bit := range bits {
			into.Bools = append(into.Bools, bit != 0)
		}
		return err
	}
}

func plainStrings(data []byte) decoder {
	return func(into *column.Vector, n int) error {
		const short = 16 // Up to this length one move of a fixed size beats a call to copy.
		if n > len(data)/4 {
			return errShortPage
		}
		page, from, to, at := data, 0, into.Data[:cap(into.Data)], len(into.Data)
		for i, ends := 0, column.Grow(&into.Offsets, n); i < len(ends); i++ {
			if from += 4; from > len(page) {
				return errShortPage
			}
			length := int(binary.LittleEndian.Uint32(page[from-4 : from]))
			switch {
			case length <= short && from+short <= len(page) && at+short <= len(to):
				*(*[short]byte)(to[at:]) = [short]byte(page[from:])
			case length > len(page)-from:
				return errShortPage
			default:
				if at+length > len(to) {
					to = column.Resize(to, at+length)
					to = to[:cap(to)]
				}
				copy(to[at:], page[from:from+length])
			}
			from, at = from+length, at+length
			ends[i] = at
		}
		data, into.Data = page[from:], to[:at]
		return nil
	}
}

func fixedWidth(stored storedType, data []byte) decoder {
	return func(into *column.Vector, n int) error {
		if n*stored.width > len(data) {
			return errShortPage
		}
		appendFixed(into, stored, data[:n*stored.width], n)
		data = data[n*stored.width:]
		return nil
	}
}

func appendFixed(into *column.Vector, stored storedType, data []byte, n int) {
	switch stored.physical {
	case format.Int32:
		for i, out := 0, column.Grow(&into.Ints, n); i < len(out); i++ {
			out[i] = int64(int32(binary.LittleEndian.Uint32(data[4*i : 4*i+4])))
		}
	case format.Int64:
		for i, out := 0, column.Grow(&into.Ints, n); i < len(out); i++ {
			out[i] = int64(binary.LittleEndian.Uint64(data[8*i : 8*i+8]))
		}
	case format.Float:
		for i, out := 0, column.Grow(&into.Floats, n); i < len(out); i++ {
			out[i] = float64(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i : 4*i+4])))
		}
	case format.Double:
		for i, out := 0, column.Grow(&into.Floats, n); i < len(out); i++ {
			out[i] = math.Float64frombits(binary.LittleEndian.Uint64(data[8*i : 8*i+8]))
		}
	default:
		for i, out := 0, column.Grow(&into.Offsets, n); i < len(out); i++ {
			out[i] = len(into.Data) + (i+1)*stored.width
		}
		into.Data = append(into.Data, data...)
	}
}

// interleave undoes BYTE_STREAM_SPLIT, which stores the first byte of every value, then the second, and so on.
func interleave(streams []byte, width int) []byte {
	n := len(streams) / width
	values := make([]byte, n*width)
	for place := 0; place < width && n > 0; place++ {
		for i, b := range streams[place*n : (place+1)*n] {
			values[i*width+place] = b
		}
	}
	return values
}
