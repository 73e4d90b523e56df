package scan

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMarksAgreeWithALoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var marks Marks
	for size := range 600 {
		data := bytes.Repeat([]byte("x"), size)
		for range random.IntN(size+1) >> random.IntN(8) {
			data[random.IntN(size)] = byte(random.Uint32()) >> (size % 2)
		}
		a, b, c := byte(random.Uint32()), byte(','), byte(0)
		ascii := marks.Find(data, a, b, c)
		if ascii == slices.ContainsFunc(data, func(x byte) bool { return x >= 0x80 }) {
			t.Fatalf("%q: ascii is %v", data, ascii)
		}
		for at, next := size, size; at >= 0; at-- {
			if at < size && (data[at] < ' ' || data[at] == a || data[at] == b) {
				next = at
			}
			if end := at + random.IntN(size-at+1); marks.Next(at) != next || marks.Any(at, end) != (next < end) {
				t.Fatalf("%q from %d to %d: next is %d, want %d; any is %v", data, at, end, marks.Next(at), next, marks.Any(at, end))
			}
		}
		blocks := data[:size&^(blockBytes-1)]
		native, portable := make([]byte, len(blocks)/8), make([]byte, len(blocks)/8)
		if mark(native, blocks, a, b, c) != markPortable(portable, blocks, a, b, c) || !bytes.Equal(native, portable) {
			t.Fatalf("%q: marks are %x, and the portable ones %x", blocks, native, portable)
		}
	}
}

func BenchmarkMark(b *testing.B) {
	blocks, marks := bytes.Repeat([]byte("mill,race,stream"), 1<<14), make([]byte, 1<<15)
	for name, kernel := range map[string]func(marks, blocks []byte, a, b, c byte) bool{"native": mark, "portable": markPortable} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(blocks)))
			for b.Loop() {
				kernel(marks, blocks, ',', '"', 0)
			}
		})
	}
}
