package parquet

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"github.com/millrace-engine/millrace/internal/column"
)

var errShortPage = damaged("a page has fewer values than its header says")

// hybrid reads Parquet's mix of repeated and bit-packed runs, which holds levels, dictionary codes and booleans. It
// decodes only as much as it is asked for, since a few bytes can stand for billions of values.
type hybrid struct {
	data  []byte // Followed by padding.
	width int    // In bits, up to 32.

	value, repeats int32 // What is left of a repeated run.
	packed         int   // How many values of a bit-packed run are still in data.
	group          [8]int32
	spare          []int32 // The end of group, when a read stopped inside one.
}

// constant returns a hybrid of n zeros, for levels that are not stored.
func constant(n int32) hybrid { return hybrid{repeats: n} }

// read appends the next n values to out.
func (h *hybrid) read(out []int32, n int) ([]int32, error) {
	out = column.Resize(out, len(out)+n)
	for rest := out[len(out)-n:]; len(rest) > 0; rest = rest[n:] {
		switch n = 0; {
		case len(h.spare) > 0:
			n = copy(rest, h.spare)
			h.spare = h.spare[n:]
		case h.repeats > 0:
			n = min(len(rest), int(h.repeats))
			fill(rest[:n], h.value)
			h.repeats -= int32(n)
		case h.packed >= 8 && len(rest) >= 8:
			n = min(len(rest), h.packed) &^ 7
			h.unpack(rest[:n])
		case h.packed > 0:
			h.spare = h.group[:min(h.packed, 8)]
			h.unpack(h.spare)
		case !h.nextRun():
			return nil, errShortPage
		}
	}
	return out, nil
}

// skipRepeats passes over up to n values for as long as they equal value, and returns how many. It may stop sooner.
func (h *hybrid) skipRepeats(value int32, n int) (skipped int) {
	for skipped < n {
		switch {
		case len(h.spare) > 0 && h.spare[0] == value:
			h.spare, skipped = h.spare[1:], skipped+1
		case len(h.spare) > 0, h.repeats > 0 && h.value != value, h.packed > 8:
			return skipped
		case h.repeats > 0:
			run := min(n-skipped, int(h.repeats))
			h.repeats, skipped = h.repeats-int32(run), skipped+run
		case h.packed > 0: // Some writers pack the last few values of a page, though they are all alike.
			h.spare = h.group[:h.packed]
			h.unpack(h.spare)
		case !h.nextRun():
			return skipped // The read that follows says what is wrong.
		}
	}
	return skipped
}

func (h *hybrid) unpack(out []int32) {
	bitpack.Unpack(out, h.data, uint(h.width))
	h.data, h.packed = h.data[(len(out)*h.width+7)/8:], h.packed-len(out)
}

func (h *hybrid) nextRun() bool {
	header, n := binary.Uvarint(h.data)
	if n <= 0 || header > math.MaxUint32 {
		return false
	}
	count, isPacked, data := int(header>>1), header&1 != 0, h.data[n:]
	switch valueBytes := (h.width + 7) / 8; {
	case isPacked && h.width == 0:
		h.data, h.value, h.repeats = data, 0, int32(min(8*count, math.MaxInt32))
	case isPacked:
		h.data, h.packed = data, min(8*count, 8*len(data)/h.width) // Some writers do not fill the last run.
	case valueBytes > len(data):
		return false
	default:
		var value [4]byte
		copy(value[:], data[:valueBytes])
		h.data, h.value, h.repeats = data[valueBytes:], int32(binary.LittleEndian.Uint32(value[:])), int32(count)
	}
	return true
}

func fill[T any](s []T, value T) {
	for i := range s {
		s[i] = value
	}
}

// cutPrefixed splits off the bytes that follow a four-byte length.
func cutPrefixed(data []byte) (value, rest []byte, err error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errShortPage
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

// levelsIn returns the reader of n levels, none above greatest, that data holds.
func levelsIn(data []byte, greatest, n int32) hybrid {
	if greatest == 0 {
		return constant(n)
	}
	return hybrid{data: data, width: bits.Len32(uint32(greatest))}
}

// cutLevels splits n levels off the start of a version 1 page.
func cutLevels(page []byte, encoding format.Encoding, greatest, n int32) (levels hybrid, rest []byte, err error) {
	levels = levelsIn(nil, greatest, n)
	switch {
	case greatest == 0:
		rest = page
	case encoding == format.RLE:
		levels.data, rest, err = cutPrefixed(page)
	case encoding == format.BitPacked:
		levels.data, rest, err = cutBitPacked(page, levels.width, int(n))
	default:
		err = damaged("levels cannot have the encoding %s", encoding)
	}
	return levels, rest, err
}

// cutBitPacked splits off levels in the oldest encoding, whose bits run from the highest down, and recodes them.
func cutBitPacked(page []byte, width, n int) (runs, rest []byte, err error) {
	size := (n*width + 7) / 8
	if size > len(page) {
		return nil, nil, errShortPage
	}
	levels := make([]uint8, n)
	for bit := range n * width {
		levels[bit/width] = levels[bit/width]<<1 | page[bit/8]>>(7-bit%8)&1
	}
	runs, err = (&rle.Encoding{BitWidth: width}).EncodeLevels(nil, levels)
	return append(runs, make([]byte, padding)...)[:len(runs)], page[size:], err
}
