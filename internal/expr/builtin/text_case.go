package builtin

import (
	"encoding/binary"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/millrace-engine/millrace/internal/column"
	"github.com/millrace-engine/millrace/internal/expr/function"
	"github.com/millrace-engine/millrace/internal/expr/kernel"
)

var letterCases = []function.Definition{
	function.Bound("UPPER or UCASE(text STRING) STRING", "In upper case.", changeCase('a', cases.Upper)),
	function.Bound("LOWER or LCASE(text STRING) STRING", "In lower case.", changeCase('A', cases.Lower)),
	function.New("INITCAP(text STRING) STRING", "Each run of ASCII letters and digits with its first in upper case and the rest in lower.",
		kernel.Build1(capitalize)),
}

// changeCase flips the 26 ASCII letters from first on, and leaves other text to Unicode's rules.
func changeCase(first byte, newCaser func(language.Tag, ...cases.Option) cases.Caser) binder {
	return func(*function.Call) (kernel.Kernel, error) {
		caser := newCaser(language.Und)
		rowWise := kernel.Build1(func(dst []byte, s string) ([]byte, error) {
			if flipped, ascii := appendFlipped(dst, kernel.Bytes(s), first); ascii {
				return flipped, nil
			}
			return append(dst, caser.String(s)...), nil
		})
		return func(out *column.Vector, args []*column.Vector, n int) error {
			in := args[0]
			flipped, ascii := appendFlipped(out.Data, in.Data, first)
			if out.Data = flipped[:0]; !ascii || in.Len() != n {
				return rowWise(out, args, n)
			}
			out.Data, out.Offsets = flipped, append(out.Offsets[:0], in.Offsets...)
			return nil
		}, nil
	}
}

// Words with one bit set in every byte, for working on eight bytes at a time.
const (
	lowBits  = 0x0101010101010101
	highBits = lowBits << 7
)

// appendFlipped is right only if it finds that src is all ASCII.
func appendFlipped(dst, src []byte, first byte) (_ []byte, ascii bool) {
	reachesFirst, passesLast := uint64(0x80-first)*lowBits, uint64(0x80-first-26)*lowBits
	var seen uint64
	flip := func(to, from []byte) {
		word := binary.LittleEndian.Uint64(from)
		seen |= word
		binary.LittleEndian.PutUint64(to, word^((word+reachesFirst)&^(word+passesLast)&highBits)>>2)
	}
	const block = 32
	end, whole := len(dst)+len(src), len(src)&^(block-1)
	out := column.Grow(&dst, whole+block)
	for at := 0; at < whole; at += block {
		to, from := (*[block]byte)(out[at:at+block:at+block]), (*[block]byte)(src[at:at+block:at+block])
		flip(to[:], from[:])
		flip(to[8:], from[8:])
		flip(to[16:], from[16:])
		flip(to[24:], from[24:])
	}
	var tail [block]byte
	for at, size := 0, copy(tail[:], src[whole:]); at < size; at += 8 {
		flip(out[whole+at:], tail[at:])
	}
	return dst[:end], seen&highBits == 0
}

func capitalize(dst []byte, s string) ([]byte, error) {
	inWord := false
	for _, c := range kernel.Bytes(s) {
		letter := c|0x20 >= 'a' && c|0x20 <= 'z'
		if letter && inWord {
			c |= 0x20
		} else if letter {
			c &^= 0x20
		}
		dst, inWord = append(dst, c), letter || c-'0' <= 9
	}
	return dst, nil
}
