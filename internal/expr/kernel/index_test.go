package kernel

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestIndexAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(letters, length int) string {
		text := make([]byte, length)
		for i := range text {
			text[i] = byte(0x7e + random.IntN(letters))
		}
		return string(text)
	}
	for range 100_000 {
		letters := 1 + random.IntN(12)
		s, needle := word(letters, random.IntN(200)), word(letters, random.IntN(1+random.IntN(40)))
		// What follows the text is a match, which must not be seen.
		if s = (s + needle + needle)[:len(s)+random.IntN(len(needle)+1)]; Index(s, needle) != strings.Index(s, needle) {
			t.Fatalf("found %q in %q at %d", needle, s, Index(s, needle))
		}
	}
}

func BenchmarkIndex(b *testing.B) {
	trace := strings.Repeat("at shop.cart.handler.call(handler.java:417) then at the next frame ", 8) + "timeout"
	for name, index := range map[string]func(s, needle string) int{"ours": Index, "library": strings.Index} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(trace)))
			for b.Loop() {
				index(trace, "timeout")
			}
		})
	}
}
