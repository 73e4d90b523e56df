// Package scan finds the bytes that give a text format its structure, many at a time. Start at [Marks].
package scan

import (
	"encoding/binary"
	"math/bits"

	"github.com/millrace-engine/millrace/internal/column"
)

const (
	blockBytes = 64
	// WindowBytes is how many bytes one [Marks.Window] covers.
	WindowBytes = 56
)

// Marks has a bit for each byte of some text, so that a scanner can jump to the next byte that matters without a
// branch for those between. The place just after the text is marked too.
type Marks []byte

// Find marks the control characters of data and each a, b or c in it. It reports whether data is all ASCII.
func (m *Marks) Find(data []byte, a, b, c byte) (ascii bool) {
	body := len(data) &^ (blockBytes - 1)
	*m = column.Resize(*m, body/8+16) // The last block, and room for a window that starts in it.
	var last [blockBytes]byte         // Its padding is zeros, which are control characters.
	copy(last[:], data[body:])
	ascii = mark(*m, data[:body], a, b, c)
	return mark((*m)[body/8:], last[:], a, b, c) && ascii
}

// Window returns the marks of the [WindowBytes] bytes from at, the first in the lowest bit.
func (m Marks) Window(at int) uint64 {
	first := at >> 3
	return binary.LittleEndian.Uint64(m[first:first+8:first+8]) >> (at & 7) & (1<<WindowBytes - 1)
}

// Next returns the first marked place from at on. That is the length of the text if there is no other.
func (m Marks) Next(at int) int {
	for ; ; at += WindowBytes {
		if window := m.Window(at); window != 0 {
			return at + bits.TrailingZeros64(window)
		}
	}
}

// Any reports whether a byte from start up to end is marked.
func (m Marks) Any(start, end int) bool {
	for ; end-start > WindowBytes; start += WindowBytes {
		if m.Window(start) != 0 {
			return true
		}
	}
	return m.Window(start)&(1<<(uint(end-start)&63)-1) != 0
}

// markPortable marks whole blocks a word at a time.
func markPortable(marks, blocks []byte, a, b, c byte) (ascii bool) {
	const (
		ones   = 0x0101010101010101
		low    = 0x7f * ones
		gather = 0x0002040810204081 // Multiplying moves the top bit of each byte into the top byte.
	)
	nonzero := func(word uint64) uint64 { return (word&low + low) | word }
	var all uint64
	for i := range len(blocks) / 8 {
		word := binary.LittleEndian.Uint64(blocks[8*i:])
		plain := nonzero(word^uint64(a)*ones) & nonzero(word^uint64(b)*ones) & nonzero(word^uint64(c)*ones) &
			nonzero(word&(0xe0*ones))
		marks[i] = byte(^(plain | low) * gather >> 56)
		all |= word
	}
	return all&^low == 0
}
