package parquet

import (
	"encoding/binary"
	"math"

	"github.com/parquet-go/bitpack"

	"github.com/millrace-engine/millrace/internal/column"
)

// deltas reads integers that are stored as blocks of bit-packed differences.
type deltas struct {
	data          []byte // Followed by padding.
	miniblocks    int    // In a block.
	miniblockSize int
	left          int // How many values are not yet unpacked.

	least  int64  // The block's least difference.
	widths []byte // Of the block's later miniblocks.

	packed     []byte // What is left of the miniblock,
	packedLeft int    // which is this many values
	width      int    // of this many bits.

	last  int64
	ready []int64 // The unread end of piece.
	piece [128]int64
}

func newDeltas(data []byte) (*deltas, error) {
	var header [3]int
	for i := range header {
		value, n := binary.Uvarint(data)
		if n <= 0 || value > math.MaxInt32 {
			return nil, errShortPage
		}
		header[i], data = int(value), data[n:]
	}
	blockSize, miniblocks, count := header[0], header[1], header[2]
	first, n := binary.Varint(data)
	if n <= 0 || miniblocks == 0 || blockSize == 0 || blockSize%(8*miniblocks) != 0 {
		return nil, damaged("a page of differences has an impossible header")
	}
	d := &deltas{data: data[n:], miniblocks: miniblocks, miniblockSize: blockSize / miniblocks, last: first}
	if count > 0 {
		d.left, d.ready = count-1, append(d.piece[:0], first)
	}
	return d, nil
}

// cutDeltas splits a run of differences off the start of data.
func cutDeltas(data []byte) (d *deltas, rest []byte, err error) {
	if d, err = newDeltas(data); err != nil {
		return nil, nil, err
	}
	scout := *d
	for ; scout.left > 0; scout.left -= scout.packedLeft {
		if !scout.nextMiniblock() {
			return nil, nil, errShortPage
		}
	}
	return d, scout.data, nil
}

// read appends the next n values to out.
func (d *deltas) read(out []int64, n int) ([]int64, error) {
	for n > 0 {
		if len(d.ready) == 0 && !d.unpack() {
			return nil, errShortPage
		}
		taken := min(n, len(d.ready))
		out, d.ready, n = append(out, d.ready[:taken]...), d.ready[taken:], n-taken
	}
	return out, nil
}

func (d *deltas) unpack() bool {
	if d.left == 0 || d.packedLeft == 0 && !d.nextMiniblock() {
		return false
	}
	n := min(d.packedLeft, len(d.piece))
	ready := d.piece[:n]
	if d.width == 0 {
		clear(ready)
	} else {
		bitpack.Unpack(ready, d.packed, uint(d.width))
	}
	last, least := d.last, d.least
	for i, difference := range ready {
		last += least + difference
		ready[i] = last
	}
	d.last, d.ready, d.packed, d.packedLeft, d.left = last, ready, d.packed[n*d.width/8:], d.packedLeft-n, d.left-n
	return true
}

func (d *deltas) nextMiniblock() bool {
	if len(d.widths) == 0 {
		least, n := binary.Varint(d.data)
		if n <= 0 || d.miniblocks > len(d.data)-n {
			return false
		}
		d.least, d.widths, d.data = least, d.data[n:n+d.miniblocks], d.data[n+d.miniblocks:]
	}
	d.width, d.widths = int(d.widths[0]), d.widths[1:]
	size := min(d.miniblockSize*d.width/8, len(d.data)) // Some writers do not fill the last miniblock.
	d.packed, d.data, d.packedLeft = d.data[:size], d.data[size:], min(d.miniblockSize, d.left)
	return d.width <= 64 && d.packedLeft*d.width <= 8*size
}

// deltaIntegers decodes DELTA_BINARY_PACKED.
func deltaIntegers(data []byte, width int) (decoder, error) {
	d, err := newDeltas(data)
	return func(into *column.Vector, n int) (err error) {
		start := len(into.Ints)
		if into.Ints, err = d.read(into.Ints, n); err == nil && width == 4 {
			for i, value := range into.Ints[start:] {
				into.Ints[start+i] = int64(int32(value)) // The differences may have wrapped round.
			}
		}
		return err
	}, err
}

// deltaLengthStrings decodes DELTA_LENGTH_BYTE_ARRAY: all the lengths, then all the bytes.
func deltaLengthStrings(data []byte) (decoder, error) {
	d, data, err := cutDeltas(data)
	var lengths []int64
	return func(into *column.Vector, n int) (err error) {
		if lengths, err = d.read(lengths[:0], n); err != nil {
			return err
		}
		size := 0
		for _, length := range lengths {
			if size += int(uint32(length)); size > len(data) {
				return errShortPage
			}
			into.Offsets = append(into.Offsets, len(into.Data)+size)
		}
		into.Data, data = append(into.Data, data[:size]...), data[size:]
		return nil
	}, err
}

// deltaStrings decodes DELTA_BYTE_ARRAY: how much each value shares with the one before, then the rest of each.
// Every value must have the given width, unless that is 0.
func deltaStrings(data []byte, width int) (decoder, error) {
	d, data, err := cutDeltas(data)
	if err != nil {
		return nil, err
	}
	readSuffixes, err := deltaLengthStrings(data)
	var shared []int64
	var value []byte
	suffixes := newRaw(column.Strings)
	return func(into *column.Vector, n int) (err error) {
		if shared, err = d.read(shared[:0], n); err != nil {
			return err
		}
		suffixes.Reset()
		if err = readSuffixes(suffixes, n); err != nil {
			return err
		}
		for i, length := range shared {
			prefix, suffix := int(uint32(length)), suffixes.Bytes(i)
			if prefix > len(value) || width > 0 && prefix+len(suffix) != width {
				return damaged("a value has an impossible length")
			}
			if value = append(value[:prefix], suffix...); len(into.Data)+len(value) > maxColumnBytes {
				return errTooLarge
			}
			into.AppendBytes(value)
		}
		return nil
	}, err
}
