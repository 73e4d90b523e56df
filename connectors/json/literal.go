package json

import "encoding/binary"

// literal is text that is expected, ready to be compared a word at a time.
type literal struct {
	words, masks [2]uint64 // Of its first 16 bytes.
	text         []byte
}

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

// isAt reports whether data has the literal at at. It may miss one in the last 16 bytes.
func (l *literal) isAt(data []byte, at int) bool {
	end := at + len(l.text)
	return at+16 <= len(data) && l.starts((*[16]byte)(data[at:])) &&
		(len(l.text) <= 16 || end <= len(data) && string(data[at+16:end]) == string(l.text[16:]))
}
