package json

import "encoding/binary"

// literal is text that is expected, ready to be compared a word at a time.
type literal struct {
	words, masks [2]uint64 // Of its first 16 bytes.
	text         []byte
}

// sixteen returns so many bytes of data, which has them.
func sixteen(data []byte, at int) *[16]byte { return (*[16]byte)(data[at : at+16 : at+16]) }

func (l *literal) set(text []byte) {
	l.text = append(l.text[:0], text...)
	var first, mask [16]byte
	for i := range copy(first[:], text) {
		mask[i] = 0xff
	}
	for i := range l.words {
		l.words[i], l.masks[i] = binary.LittleEndian.Uint64(first[8*i:]), binary.LittleEndian.Uint64(mask[8*i:])
	}
}

// starts reports whether data agrees with the literal as far as both go.
func (l *literal) starts(data *[16]byte) bool {
	return binary.LittleEndian.Uint64(data[:])&l.masks[0] == l.words[0] && binary.LittleEndian.Uint64(data[8:])&l.masks[1] == l.words[1]
}

// continues compares the rest of the literal with data, which is long enough.
func (l *literal) continues(data []byte, at int) bool {
	for i := len(l.text) - 8; i > 8; i -= 8 {
		if [8]byte(l.text[i:]) != [8]byte(data[at+i:]) {
			return false
		}
	}
	return true
}

// isAt reports whether data has the literal at at. It may miss one in the last 16 bytes.
func (l *literal) isAt(data []byte, at int) bool {
	return at+max(16, len(l.text)) <= len(data) && l.starts(sixteen(data, at)) && l.continues(data, at)
}
